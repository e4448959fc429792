#include "common/net/spread.h"

enum {
    RUNS_PER_SECOND = 256
};

uint32_t spread_next(struct spread *spread, int64_t now_ms)
{
    traffic_count(&spread->traffic, 1, now_ms);
    if (spread->left == 0 || spread_is_light(spread)) {
        spread->turn++;
        spread->left = 1 + (unsigned)(spread->traffic.per_second / RUNS_PER_SECOND);
    }
    spread->left--;
    return spread->turn;
}

bool spread_is_light(const struct spread *spread)
{
    return spread->traffic.per_second < RUNS_PER_SECOND;
}
