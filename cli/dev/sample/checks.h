/* checks.h: what the sample agent can find without a model, in English and Chinese. Pure, and linear in the text.
 * Where a passage is ambiguous the checks stay silent: they miss things sooner than raise a false alarm. */
#pragma once

#include "common/base/slice.h"

/* Findings about `text`, written as the elements of a JSON array. */
struct remarks {
    struct slice text;
    GString *out;
    size_t count;
};

/* TBD, [insert name], 待定, and blanks within a sentence. */
void check_placeholders(struct remarks *remarks);
/* Numbers that are skipped or used twice, and references to clauses that the text does not have. */
void check_clauses(struct remarks *remarks);

/* For the checks themselves. */

/* `subject` lies within the text. It is quoted with its surroundings, whose script picks the message; a message's
 * "{}" stands for `detail`. */
void remarks_add(struct remarks *remarks, const char *severity, struct slice subject, struct slice detail,
                 const char *english, const char *chinese);

/* Patterns match bytes, since the text is known to be UTF-8; so Chinese goes in alternatives, not in [classes]. */
GRegex *pattern_new(const char *pattern);
GMatchInfo *pattern_search(const GRegex *pattern, struct slice text);
/* Absent if the group took no part in the match. */
struct slice pattern_group(const GMatchInfo *match, const char *name);
