/* view.c: a review's stored fields, which lua/formats.lua describes, made into a `struct review`. */
#include "common/store/operation.h"

enum {
    TOKEN_TIME_DIGITS = 13
};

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

static void read_head(struct unpacked *owner, const msgpack_object *head, struct review *review)
{
    char minted_us[TOKEN_TIME_DIGITS + 1];
    struct slice first_token = unpack_slice(head, "first_token");
    slice_copy((struct slice){first_token.data, MIN(first_token.size, TOKEN_TIME_DIGITS)}, minted_us, sizeof minted_us);

    review->token = unpack_text(owner, head, "token");
    review->run = (unsigned)unpack_integer(head, "run");
    review->status = unpack_text(owner, head, "status");
    review->created_ms = g_ascii_strtoll(minted_us, NULL, 16) / 1000;
    review->finished_ms = unpack_integer(head, "finished");
    review->error = cause_read(owner, head, "error");
    review->text_key = unpack_bool(head, "has_text") ? unpack_text(owner, head, "blob") : NULL;
    review->text_size = (size_t)unpack_integer(head, "blob_size");
    review->callback_status = unpack_bool(head, "has_callback") ? "pending" : NULL;
    read_gaps(owner, unpack_array(head, "gaps"), review);
    msgpack_object_array counts = unpack_array(head, "counts");
    for (uint32_t i = 0; i < MIN(counts.size, SEVERITY_COUNT); i++)
        review->counts[i] = unpack_integer(&counts.ptr[i], NULL);
}

static void tally(struct unpacked *owner, const msgpack_object *step, struct agent_progress *agent)
{
    struct slice state = unpack_slice(step, "state");
    unsigned starts = (unsigned)unpack_integer(step, "starts");
    unsigned parts = (unsigned)unpack_integer(step, "part_count");
    agent->calls++;
    agent->calls_done += slice_equals(state, "done");
    agent->attempts = MAX(agent->attempts, starts);
    agent->parts = MAX(parts, 1);
    agent->usage.input_tokens += unpack_integer(step, "input_tokens");
    agent->usage.output_tokens += unpack_integer(step, "output_tokens");
    agent->usage.cost += unpack_real(step, "cost");
    /* The fields come in any order, and the same review must always read the same. */
    const char *model = unpack_text(owner, step, "model");
    if (g_strcmp0(model, agent->model) > 0)
        agent->model = model;
    if (slice_equals(state, "failed"))
        agent->status = "failed";
}

static const char *agent_status(const struct review *review, const struct agent_progress *agent)
{
    if (agent->calls && agent->calls_done == agent->calls)
        return "completed";
    if (review_has_ended(review))
        return "cancelled";
    return agent->attempts ? "running" : "queued";
}

static struct agent_progress *read_outline(struct unpacked *owner, const msgpack_object *outline, struct review *review)
{
    msgpack_object_array items = unpack_array(outline, "agents");
    struct agent_progress *agents = unpack_allocate(owner, items.size, sizeof *agents);
    for (uint32_t i = 0; i < items.size; i++) {
        agents[i].name = unpack_text(owner, &items.ptr[i], "name");
        agents[i].status = unpack_bool(&items.ptr[i], "skipped") ? "skipped" : NULL;
    }
    review->plan = unpack_text(owner, outline, "name");
    review->agents = agents;
    review->agent_count = items.size;
    return agents;
}

/* `fields` has names and values in turn. */
static void read_fields(struct unpacked *owner, msgpack_object_array fields, struct agent_progress *agents,
                        struct review *review)
{
    struct slice webhook_state = {0};
    for (uint32_t i = 0; i + 1 < fields.size; i += 2) {
        struct slice name = unpack_slice(&fields.ptr[i], NULL);
        struct slice value = unpack_slice(&fields.ptr[i + 1], NULL);
        if (slice_equals(name, "context")) {
            struct problem problem;
            review->context = context_unpack(value, &problem);
        } else if (slice_equals(name, "details")) {
            review->details = details_unpack(owner, value);
        } else if (slice_equals(name, "document")) {
            review->document = value;
        } else if (slice_equals(name, "findings")) {
            review->findings = value;
        } else if (slice_equals(name, "head")) {
            read_head(owner, unpack_inner(owner, value), review);
        } else if (slice_equals(name, "webhook")) {
            webhook_state = unpack_slice(unpack_inner(owner, value), "state");
        } else {
            const msgpack_object *step = unpack_inner(owner, value);
            size_t place = (size_t)unpack_integer(step, "agent");
            if (place >= 1 && place <= review->agent_count)
                tally(owner, step, &agents[place - 1]);
        }
    }
    if (review_has_ended(review) && slice_equals(webhook_state, "done"))
        review->callback_status = "delivered";
    else if (review_has_ended(review) && slice_equals(webhook_state, "failed"))
        review->callback_status = "failed";
}

bool view_read(struct unpacked *owner, const msgpack_object *view, struct review *out)
{
    *out = (struct review){
        .id = unpack_text(owner, view, "id"),
        .waiting = cause_read(owner, view, "waiting"),
        .is_summary = unpack_bool(view, "is_summary"),
    };
    struct agent_progress *agents = read_outline(owner, unpack_inner(owner, unpack_slice(view, "outline")), out);
    read_fields(owner, unpack_array(view, "fields"), agents, out);
    for (size_t i = 0; i < out->agent_count; i++)
        if (!agents[i].status)
            agents[i].status = agent_status(out, &agents[i]);
    if (unpack_field(view, "steps"))
        read_steps(owner, unpack_array(view, "steps"), out);
    return out->context != NULL;
}
