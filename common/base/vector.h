/* vector.h: sixteen bytes at a time, in the compiler's vector type, which becomes SSE2 or NEON.
 *
 * Operators work on each byte. A comparison gives a mask: -1 where it holds, and 0 elsewhere. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define VECTOR_BYTES 16

typedef int8_t vector __attribute__((vector_size(VECTOR_BYTES)));

static inline vector vector_at(const char *bytes)
{
    vector loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* The place of the first byte for which the mask holds, or VECTOR_BYTES. */
static inline size_t vector_first(vector mask)
{
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    if (G_LIKELY(!(halves[0] | halves[1])))
        return VECTOR_BYTES;
    return (halves[0] ? __builtin_ctzll(GUINT64_FROM_LE(halves[0]))
                      : 64 + __builtin_ctzll(GUINT64_FROM_LE(halves[1]))) /
           8;
}

static inline size_t vector_count(vector mask)
{
    uint64_t halves[2];
    mask = -mask;
    memcpy(halves, &mask, sizeof halves);
    return ((halves[0] + halves[1]) * (UINT64_MAX / 255)) >> 56;
}
