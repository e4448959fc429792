/* clock.h: this machine's clocks. Times that processes share come from Redis instead. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

static inline int64_t clock_steady_ms(void)
{
    return g_get_monotonic_time() / 1000;
}

static inline int64_t clock_unix_ms(void)
{
    return g_get_real_time() / 1000;
}

#define TIMESTAMP_SIZE sizeof "2027-01-02T09:04:10.120Z"

void clock_format(int64_t unix_ms, char out[TIMESTAMP_SIZE]);
