/* traffic.h: how many things happened in about the last second, for deciding whether a batch is worth waiting for. */
#pragma once

#include <math.h>
#include <stdint.h>

struct traffic {
    double per_second; /* each thing fades over about a second */
    int64_t at_ms;
};

static inline void traffic_count(struct traffic *traffic, double count, int64_t now_ms)
{
    if (now_ms != traffic->at_ms)
        traffic->per_second *= exp((double)(traffic->at_ms - now_ms) / 1000);
    traffic->at_ms = now_ms;
    traffic->per_second += count;
}
