/* spread.h: which partition takes the next record without a key. Pure.
 *
 * Going round one by one shares calls best among workers, but each partition visited costs the broker a request. So
 * records stay on a partition for a run, whose length grows with the traffic: whatever the rate, there are only a few
 * hundred runs a second, and no run is more than a small share of what was sent lately. */
#pragma once

#include <stdbool.h>

#include "common/base/traffic.h"

struct spread {
    uint32_t turn; /* modulo the partition count, it is the partition */
    unsigned left; /* of the current run */
    struct traffic traffic;
};

/* Counts a record, and returns its turn. */
uint32_t spread_next(struct spread *spread, int64_t now_ms);
/* Whether records are so few that waiting for a batch would gain nothing. */
bool spread_is_light(const struct spread *spread);
