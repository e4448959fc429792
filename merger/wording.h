/* wording.h: whether two messages say the same thing, judged by their words alone.
 *
 * A word is a run of letters or of digits, one Chinese character, or a sign such as "<". In doubt two messages differ:
 * a finding that is shown twice costs the reader less than one that is hidden behind another. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

struct wording {
    uint64_t digest;     /* the same for texts that differ only in case, spacing, width and punctuation */
    struct slice unread; /* the text, borrowed, until a comparison has filled in what follows */
    uint32_t *words;     /* hashes of the stems that carry meaning, in order */
    size_t count;
    uint32_t *vocabulary; /* the same, sorted and distinct */
    size_t vocabulary_size;
    bool is_denial; /* it has a "not", or the like */
};

struct wording wording_of(struct slice text);
void wording_clear(struct wording *wording);

/* From 0 to 1: the share of their words that they have in common, or 0 if they differ in what looks like the point. */
double wording_likeness(struct wording *a, struct wording *b);
