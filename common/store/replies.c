/* replies.c: reading the views and the outbox that come back from the script. */
#include "common/store/operation.h"
#include "common/store/results.h"

const char *const *texts_read(struct unpacked *owner, const msgpack_object *map, const char *key, size_t *count)
{
    msgpack_object_array items = unpack_array(map, key);
    const char **texts = unpack_allocate(owner, items.size, sizeof *texts);
    *count = 0;
    for (uint32_t i = 0; i < items.size; i++) {
        texts[*count] = unpack_text(owner, &items.ptr[i], NULL);
        *count += texts[*count] != NULL;
    }
    return texts;
}

struct cause cause_read(struct unpacked *owner, const msgpack_object *map, const char *key)
{
    const msgpack_object *cause = unpack_field(map, key);
    return (struct cause){
        .code = unpack_text(owner, cause, "code"),
        .message = unpack_text(owner, cause, "message"),
        .agent = unpack_text(owner, cause, "agent"),
        .endpoint = unpack_text(owner, cause, "endpoint"),
    };
}

static const struct context *context_read(const msgpack_object *map, const char *key)
{
    struct problem problem;
    return context_unpack(unpack_slice(map, key), &problem);
}

static void read_gaps(struct unpacked *owner, msgpack_object_array items, struct review *review)
{
    struct gap *gaps = unpack_allocate(owner, items.size, sizeof *gaps);
    for (uint32_t i = 0; i < items.size; i++) {
        struct cause cause = cause_read(owner, &items.ptr[i], NULL);
        gaps[i] = (struct gap){cause.code, cause.message, cause.agent, (unsigned)unpack_integer(&items.ptr[i], "page")};
    }
    review->gaps = gaps;
    review->gap_count = items.size;
}

static void read_agents(struct unpacked *owner, msgpack_object_array items, struct review *review)
{
    struct agent_progress *agents = unpack_allocate(owner, items.size, sizeof *agents);
    for (uint32_t i = 0; i < items.size; i++) {
        const msgpack_object *item = &items.ptr[i];
        agents[i] = (struct agent_progress){
            .name = unpack_text(owner, item, "name"),
            .status = unpack_text(owner, item, "status"),
            .model = unpack_text(owner, item, "model"),
            .attempts = (unsigned)unpack_integer(item, "attempts"),
            .calls = (unsigned)unpack_integer(item, "calls"),
            .calls_done = (unsigned)unpack_integer(item, "calls_done"),
            .parts = (unsigned)unpack_integer(item, "parts"),
            .usage = {unpack_integer(item, "input_tokens"), unpack_integer(item, "output_tokens"),
                      unpack_real(item, "cost")},
        };
    }
    review->agents = agents;
    review->agent_count = items.size;
}

static struct step_history read_step(struct unpacked *owner, const msgpack_object *step)
{
    msgpack_object_array items = unpack_array(step, "history");
    struct moment *moments = unpack_allocate(owner, items.size, sizeof *moments);
    for (uint32_t i = 0; i < items.size; i++)
        moments[i] = (struct moment){unpack_text(owner, &items.ptr[i], "state"), unpack_integer(&items.ptr[i], "at"),
                                     unpack_text(owner, &items.ptr[i], "code")};
    return (struct step_history){
        .kind = unpack_text(owner, step, "kind"),
        .agent = unpack_text(owner, step, "agent"),
        .stage = (unsigned)unpack_integer(step, "stage"),
        .part = (unsigned)unpack_integer(step, "part"),
        .moments = moments,
        .moment_count = items.size,
    };
}

static void read_steps(struct unpacked *owner, msgpack_object_array items, struct review *review)
{
    struct step_history *steps = unpack_allocate(owner, items.size, sizeof *steps);
    for (uint32_t i = 0; i < items.size; i++)
        steps[i] = read_step(owner, &items.ptr[i]);
    review->steps = steps;
    review->step_count = items.size;
}

bool view_read(struct unpacked *owner, const msgpack_object *view, struct review *out)
{
    *out = (struct review){
        .context = context_read(view, "context"),
        .id = unpack_text(owner, view, "id"),
        .token = unpack_text(owner, view, "token"),
        .run = (unsigned)unpack_integer(view, "run"),
        .status = unpack_text(owner, view, "status"),
        .plan = unpack_text(owner, view, "plan"),
        .details = details_unpack(owner, unpack_slice(view, "details")),
        .created_ms = unpack_integer(view, "created"),
        .finished_ms = unpack_integer(view, "finished"),
        .error = cause_read(owner, view, "error"),
        .waiting = cause_read(owner, view, "waiting"),
        .text_key = unpack_text(owner, view, "text_key"),
        .text_size = (size_t)unpack_integer(view, "text_size"),
        .is_summary = !unpack_field(view, "agents"),
        .document = unpack_slice(view, "document"),
        .findings = unpack_slice(view, "findings"),
        .callback_status = unpack_text(owner, view, "callback"),
    };
    msgpack_object_array counts = unpack_array(view, "counts");
    for (uint32_t i = 0; i < MIN(counts.size, SEVERITY_COUNT); i++)
        out->counts[i] = unpack_integer(&counts.ptr[i], NULL);
    read_gaps(owner, unpack_array(view, "gaps"), out);
    read_agents(owner, unpack_array(view, "agents"), out);
    if (unpack_field(view, "steps"))
        read_steps(owner, unpack_array(view, "steps"), out);
    return out->context != NULL;
}

/* Each is {context, review, token, step, run, attempt}. */
static void read_calls(msgpack_object_array calls, const struct store_handlers *handlers)
{
    for (uint32_t i = 0; i < calls.size; i++) {
        const msgpack_object *call = unpack_array(&calls.ptr[i], NULL).ptr;
        const struct context *context CONTEXT_AUTO = context_read(&call[0], NULL);
        struct step_ref ref;
        slice_copy(unpack_slice(&call[1], NULL), ref.review, sizeof ref.review);
        slice_copy(unpack_slice(&call[2], NULL), ref.token, sizeof ref.token);
        slice_copy(unpack_slice(&call[3], NULL), ref.step, sizeof ref.step);
        ref.run = (unsigned)unpack_integer(&call[4], NULL);
        ref.attempt = (unsigned)unpack_integer(&call[5], NULL);
        if (context)
            handlers->on_call(handlers->data, context, &ref);
    }
}

static void read_ends(struct unpacked *owner, msgpack_object_array ends, const struct store_handlers *handlers)
{
    for (uint32_t i = 0; i < ends.size; i++) {
        struct review review;
        if (view_read(owner, &ends.ptr[i], &review))
            handlers->on_end(handlers->data, &review);
        context_unref(review.context);
    }
}

static void read_merge(struct unpacked *owner, const msgpack_object *merge, const struct store_options *options)
{
    msgpack_object_array items = unpack_array(merge, "contributions");
    struct contribution *contributions = unpack_allocate(owner, items.size, sizeof *contributions);
    for (uint32_t i = 0; i < items.size; i++)
        contributions[i] =
            (struct contribution){unpack_text(owner, &items.ptr[i], "agent"), unpack_slice(&items.ptr[i], "findings")};
    const struct context *context CONTEXT_AUTO = context_read(merge, "context");
    struct merge_job job = {context, unpack_text(owner, merge, "id"), unpack_text(owner, merge, "token"), contributions,
                            items.size};
    if (context)
        options->on_merge(options->data, &job);
}

void outbox_read(struct unpacked *batch_reply, const struct store_options *options)
{
    const msgpack_object *root = &batch_reply->root;
    if (options->handlers.on_call)
        read_calls(unpack_array(root, "calls"), &options->handlers);
    if (options->handlers.on_end)
        read_ends(batch_reply, unpack_array(root, "ends"), &options->handlers);
    msgpack_object_array merges = unpack_array(root, "merges");
    for (uint32_t i = 0; options->on_merge && i < merges.size; i++)
        read_merge(batch_reply, &merges.ptr[i], options);
}
