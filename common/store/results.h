/* results.h: what mergers do: apply results, finish reviews, and sweep for whatever is overdue. */
#pragma once

#include "common/store/store.h"

enum applied {
    APPLIED,
    APPLIED_NOTHING, /* a duplicate, or too late */
    APPLY_FAILED,    /* try again */
};

typedef void store_applied_fn(void *data, enum applied applied);
void store_apply(struct store *store, const struct context *context, const struct result *result,
                 store_applied_fn *done, void *data);

/* What one call found. */
struct contribution {
    const char *agent;
    struct slice findings; /* as `findings_pack` wrote them */
};

/* A review whose calls are all done. The contributions are in the plan's order, then the document's. */
struct merge_job {
    const struct context *context;
    const char *review;
    const char *token;
    const struct contribution *contributions;
    size_t count;
};

struct report {
    GBytes *findings; /* the public JSON array, compressed */
    int64_t counts[SEVERITY_COUNT];
};

/* Completes the run, or with a NULL report fails it with `problem`. */
void store_finish(struct store *store, const char *tenant, const char *review, const char *token,
                  const struct report *report, const struct problem *problem);

struct sweep {
    bool has_more;
    bool needs_limits; /* Redis has lost them */
    const char *const *dead_workers;
    size_t dead_count;
};

/* While any merger is not `caught_up` with the results, no step is presumed lost for lack of one.
 * `reconnected` has the sweep find out whether this is still the same Redis. */
typedef void store_sweep_fn(void *data, const struct sweep *sweep);
void store_sweep(struct store *store, bool caught_up, bool reconnected, store_sweep_fn *done, void *data);
