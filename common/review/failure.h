/* failure.h: why an attempt failed, and what that says about trying again. */
#pragma once

#include <stdint.h>

#include "common/base/problem.h"

enum failure_kind {
    FAILURE_FINAL,     /* the same request would fail the same way */
    FAILURE_PASSING,   /* another attempt may work */
    FAILURE_THROTTLED, /* the endpoint wants less traffic: uses no attempt, and slows the fleet */
    FAILURE_OUTAGE,    /* no call to this endpoint can work now: uses no attempt, and puts it on hold */
};

struct failure {
    enum failure_kind kind;
    struct problem problem;
    int64_t retry_after_ms; /* what the endpoint asked for, or 0 */
};
