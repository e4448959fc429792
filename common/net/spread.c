#include "common/net/spread.h"

enum {
    LIGHT_PER_SECOND = 256,
    /* The traffic above light that adds a record to a run, and a millisecond to the wait. */
    STEP_PER_SECOND = 40,
    TURN_MS = 200,
};

static unsigned steps_above_light(const struct traffic *traffic)
{
    return (unsigned)(fmax(traffic->per_second - LIGHT_PER_SECOND, 0) / STEP_PER_SECOND);
}

uint32_t spread_next(struct spread *spread, int64_t now_ms)
{
    traffic_count(&spread->traffic, 1, now_ms);
    unsigned steps = steps_above_light(&spread->traffic);
    if (spread->left == 0 || steps == 0) {
        spread->turn++;
        spread->left = 1 + steps;
    }
    spread->left--;
    return spread->turn;
}

uint32_t spread_by_time(const struct spread *spread, int64_t now_ms)
{
    return spread->turn + (uint32_t)(now_ms / TURN_MS);
}

int64_t spread_wait_ms(const struct traffic *traffic)
{
    unsigned steps = steps_above_light(traffic);
    return steps < SPREAD_LONGEST_WAIT_MS ? steps : SPREAD_LONGEST_WAIT_MS;
}
