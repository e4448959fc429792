#include "common/net/spread.h"

#include <math.h>

enum {
    RUNS_PER_SECOND = 256
};

uint32_t spread_next(struct spread *spread, int64_t now_ms)
{
    if (now_ms != spread->now_ms)
        spread->recent *= exp((double)(spread->now_ms - now_ms) / 1000);
    spread->now_ms = now_ms;
    spread->recent++;

    if (spread->left == 0 || spread_is_light(spread)) {
        spread->turn++;
        spread->left = 1 + (unsigned)(spread->recent / RUNS_PER_SECOND);
    }
    spread->left--;
    return spread->turn;
}

bool spread_is_light(const struct spread *spread)
{
    return spread->recent < RUNS_PER_SECOND;
}
