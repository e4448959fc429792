/* compress.h: texts and reports as Redis keeps them: four bytes of size, little-endian, and an LZ4 block.
 *
 * Redis's memory is what limits a fleet, and each byte of its log is written again whenever the log is compacted, which
 * costs about as much as compressing it once. Safe on any thread. */
#pragma once

#include "common/base/slice.h"

GBytes *compressed_new(struct slice plain);

size_t compressed_plain_size(struct slice compressed);
/* Writes the first `size` bytes of the original. False if it has fewer, or is damaged. */
bool compressed_expand(struct slice compressed, char *out, size_t size);
