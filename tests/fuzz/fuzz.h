/* fuzz.h: what libFuzzer calls. scripts/fuzz builds and runs every target in this folder. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's first byte chooses among a target's modes, and the rest is what gets parsed. */
static inline unsigned fuzz_split(const uint8_t *data, size_t size, struct slice *rest)
{
    *rest = size ? (struct slice){(const char *)data + 1, size - 1} : slice_of("");
    return size ? data[0] : 0;
}
