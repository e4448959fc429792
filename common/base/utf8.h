/* utf8.h: questions about text that is, or should be, UTF-8. Pure. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

/* Unlike GLib, takes NUL for the character that it is. */
bool utf8_is_valid(struct slice bytes);
/* Turns each byte that is not valid into "?", in place: for messages that were cut to fit, or quote others. */
void utf8_mend(char *text);
struct slice utf8_skip_bom(struct slice bytes);

/* These two are for valid text. */
bool utf8_is_blank(struct slice text); /* it has nothing to read */
int64_t utf8_count_characters(struct slice text);
