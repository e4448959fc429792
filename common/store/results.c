#include "common/store/results.h"

#include "common/store/operation.h"

static void read_applied(const struct recipient *recipient, const struct reply *reply)
{
    enum applied applied = unpack_bool(reply->value, NULL) ? APPLIED : APPLIED_NOTHING;
    ((store_applied_fn *)recipient->done)(recipient->data, reply->value ? applied : APPLY_FAILED);
}

void store_apply(struct store *store, const struct context *context, const struct result *result,
                 store_applied_fn *done, void *data)
{
    GString *out = store_begin(store, "apply", 3, RECIPIENT(read_applied, done, data));
    store_pack_context(out, context);
    result_pack(result, out);
    if (result->outcome == OUTCOME_FAILED)
        store_hasten(store);
}

void store_finish(struct store *store, const char *tenant, const char *review, const char *token,
                  const struct report *report, const struct problem *problem)
{
    GString *out = store_begin(store, "finish", 4, NO_RECIPIENT);
    pack_text(out, NULL, tenant);
    pack_text(out, NULL, review);
    pack_text(out, NULL, token);
    pack_map(out, 2);
    if (report) {
        pack_slice(out, "findings", report->findings);
        pack_key(out, "counts");
        pack_array(out, SEVERITY_COUNT);
        for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
            pack_integer(out, NULL, report->counts[severity]);
    } else {
        pack_text(out, "code", problem->code);
        pack_text(out, "message", problem->message);
    }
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
