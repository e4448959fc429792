/* digest.h: names for things, made from their content or at random. */
#pragma once

#include "common/base/slice.h"

#define DIGEST_SIZE 33 /* the first 128 bits of a SHA-256, in hexadecimal, and a NUL */

/* Where one piece ends and the next begins is part of the content. Safe on any thread. */
void digest_of(const struct slice *pieces, size_t count, char out[DIGEST_SIZE]);

/* Fills `out` with `size - 1` unpredictable hexadecimal digits and a NUL. */
void random_hex(char *out, size_t size);
