/* chinese.h: when a text that declares no encoding could as well be Chinese in GB18030. Pure.
 *
 * A few Chinese characters are too little for uchardet, which takes them for Greek, Thai or accented letters, and some
 * are even valid UTF-8. Nothing can tell which was meant, so such a file is refused rather than misread. */
#pragma once

#include "common/base/slice.h"

/* `guess` is uchardet's name for the encoding. */
bool chinese_rivals_guess(struct slice bytes, const char *guess);
/* For valid UTF-8. True if all that it has beyond ASCII are common Chinese characters, and one of them would be a rare
 * letter that is not part of a word, as 元 would be Ԫ. */
bool chinese_rivals_utf8(struct slice bytes);
