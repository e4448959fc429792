#include "worker/retry.h"

#include <math.h>

struct retry_decision retry_decide(const struct retry_policy *policy, const struct failure *failure,
                                   unsigned attempts_used, int64_t time_left_ms, double jitter)
{
    const struct retry_decision give_up = {OUTCOME_FAILED, 0};
    if (failure->kind == FAILURE_OUTAGE)
        return (struct retry_decision){OUTCOME_POSTPONED, 0}; /* the gate does the waiting */
    bool uses_attempt = failure->kind == FAILURE_PASSING;
    if (failure->kind == FAILURE_FINAL || (uses_attempt && attempts_used + 1 >= policy->max_attempts))
        return give_up;

    double backoff_ms =
        fmin(ldexp((double)policy->first_wait_ms, (int)MIN(attempts_used, 40)), (double)policy->max_wait_ms);
    int64_t wait_ms = failure->retry_after_ms ? failure->retry_after_ms + (int64_t)(fmin(backoff_ms, 1000) * jitter / 2)
                                              : (int64_t)(backoff_ms * (1 + jitter) / 2);
    if (wait_ms >= time_left_ms)
        return give_up;
    return (struct retry_decision){uses_attempt ? OUTCOME_RETRY : OUTCOME_POSTPONED, wait_ms};
}
