/* running.h: turning a real event loop in a unit test. */
#pragma once

#include "common/base/clock.h"
#include "common/base/loop.h"
#include "tests/unit/unit.h"

static inline void run_for(struct event_base *loop, int64_t ms)
{
    event_base_loopexit(loop, &(struct timeval){.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000});
    event_base_loop(loop, EVLOOP_NO_EXIT_ON_EMPTY);
}

#define RUN_UNTIL(loop, condition) \
    for (int64_t deadline_ms = clock_steady_ms() + 30 * SECOND_MS; !(condition); run_for(loop, 1)) \
        if (clock_steady_ms() > deadline_ms) \
    fail_msg("still waiting for %s", #condition)
