#include "common/store/results.h"

#include "common/store/operation.h"

static void read_applied(const struct recipient *recipient, const struct reply *reply)
{
    enum applied applied = unpack_bool(reply->value, NULL) ? APPLIED : APPLIED_NOTHING;
    ((store_applied_fn *)recipient->done)(recipient->data, reply->value ? applied : APPLY_FAILED);
}

static void pack_usage(GString *out, const struct result *result)
{
    const struct usage *usage = &result->usage;
    if (!usage->input_tokens && !usage->output_tokens && usage->cost <= 0 && !result->model.data) {
        pack_text(out, NULL, NULL);
        return;
    }
    pack_array(out, 3 + (result->model.data != NULL));
    pack_integer(out, NULL, usage->input_tokens);
    pack_integer(out, NULL, usage->output_tokens);
    pack_real(out, NULL, usage->cost);
    if (result->model.data)
        pack_slice(out, NULL, result->model);
}

static void pack_cause(GString *out, const struct problem *problem, size_t more_fields)
{
    pack_map(out, 2 + more_fields);
    pack_text(out, "code", problem->code);
    pack_text(out, "message", problem->message);
}

void store_apply(struct store *store, const struct context *context, const struct result *result,
                 store_applied_fn *done, void *data)
{
    bool is_done = result->outcome == OUTCOME_DONE;
    GString *out = store_begin(store, "apply", MESSAGE_ARGUMENTS + 3 + !is_done, RECIPIENT(read_applied, done, data));
    store_pack_message(out, context, &result->ref);
    pack_text(out, NULL, is_done && result->stashed ? "stashed" : outcome_name(result->outcome));
    store_enclose(store, result->payload);
    pack_usage(out, result);
    if (!is_done) {
        pack_cause(out, &result->problem, 1);
        pack_integer(out, "wait_ms", result->wait_ms);
    }
    if (result->outcome == OUTCOME_FAILED)
        store_hasten(store);
}

void store_finish(struct store *store, const char *tenant, const char *review, const char *token,
                  const struct report *report, const struct problem *problem)
{
    GString *out = store_begin(store, "finish", 5 + !report, NO_RECIPIENT);
    pack_text(out, NULL, tenant);
    pack_text(out, NULL, review);
    pack_text(out, NULL, token);
    store_enclose(store, slice_of_bytes(report ? report->findings : NULL));
    pack_array(out, report ? SEVERITY_COUNT : 0);
    for (enum severity severity = 0; report && severity < SEVERITY_COUNT; severity++)
        pack_integer(out, NULL, report->counts[severity]);
    if (!report)
        pack_cause(out, problem, 0);
}

static void read_sweep(const struct recipient *recipient, const struct reply *reply)
{
    struct sweep sweep = {
        .has_more = unpack_bool(reply->value, "has_more"),
        .needs_limits = unpack_bool(reply->value, "needs_limits"),
    };
    if (reply->value)
        sweep.dead_workers = texts_read(reply->owner, reply->value, "dead_workers", &sweep.dead_count);
    ((store_sweep_fn *)recipient->done)(recipient->data, reply->value ? &sweep : NULL);
}

void store_sweep(struct store *store, bool caught_up, bool reconnected, store_sweep_fn *done, void *data)
{
    GString *out = store_begin(store, "sweep", 2, RECIPIENT(read_sweep, done, data));
    pack_bool(out, NULL, caught_up);
    pack_bool(out, NULL, reconnected);
}
