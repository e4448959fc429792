#include "common/base/utf8.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

bool utf8_is_valid(struct slice bytes)
{
    for (const char *stop; bytes.size && !g_utf8_validate_len(bytes.data, bytes.size, &stop);) {
        if (*stop)
            return false;
        bytes = slice_from(bytes, (size_t)(stop + 1 - bytes.data));
    }
    return true;
}

void utf8_mend(char *text)
{
    for (const char *invalid = text; !g_utf8_validate(invalid, -1, &invalid);)
        text[invalid - text] = '?';
}

struct slice utf8_skip_bom(struct slice bytes)
{
    return slice_starts_with(bytes, BYTE_ORDER_MARK) ? slice_from(bytes, strlen(BYTE_ORDER_MARK)) : bytes;
}

bool utf8_is_blank(struct slice text)
{
    for (size_t at = 0; at < text.size; at = g_utf8_next_char(text.data + at) - text.data) {
        gunichar character = g_utf8_get_char(text.data + at);
        if (g_unichar_isgraph(character) && !g_unichar_isspace(character))
            return false;
    }
    return true;
}

/* Every byte but those of the form 10xxxxxx begins one. They are counted eight at a time. */
int64_t utf8_count_characters(struct slice text)
{
    const uint64_t ones = UINT64_MAX / 255;
    int64_t count = (int64_t)text.size;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        uint64_t continuations = (word >> 7) & ~(word >> 6) & ones;
        count -= (int64_t)((continuations * ones) >> 56);
    }
    for (; at < text.size; at++)
        count -= (text.data[at] & 0xC0) == 0x80;
    return count;
}
