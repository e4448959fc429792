/* retry.h: whether a failed attempt runs again, and when.
 *
 * Throttling and outages cost time but no attempt: the review's deadline bounds them.
 * No I/O and no clock; the caller supplies the time and the randomness. */
#pragma once

#include "common/review/failure.h"
#include "common/review/message.h"

struct retry_policy {
    int64_t max_attempts;
    int64_t first_wait_ms; /* doubles with each attempt */
    int64_t max_wait_ms;
};

struct retry_decision {
    enum outcome outcome; /* never done */
    int64_t wait_ms;      /* never less than the endpoint asked for */
};

/* `attempts_used` does not count this one. `jitter` is in [0, 1), so that calls which failed together don't return
 * together. */
struct retry_decision retry_decide(const struct retry_policy *policy, const struct failure *failure,
                                   unsigned attempts_used, int64_t time_left_ms, double jitter);
