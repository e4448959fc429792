#include "common/base/utf8.h"

#include "common/base/vector.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool is_valid_stretch(struct slice bytes)
{
    for (const char *stop; bytes.size && !g_utf8_validate_len(bytes.data, bytes.size, &stop);) {
        if (*stop)
            return false;
        bytes = slice_from(bytes, (size_t)(stop + 1 - bytes.data));
    }
    return true;
}

static bool has_ascii_vector_at(struct slice bytes, size_t at)
{
    return at + VECTOR_BYTES <= bytes.size && vector_first(vector_at(bytes.data + at) < 0) == VECTOR_BYTES;
}

/* GLib takes ASCII a byte at a time, so it gets only the stretches between. */
bool utf8_is_valid(struct slice bytes)
{
    for (size_t start = 0, end = 0; start < bytes.size; start = end) {
        while (has_ascii_vector_at(bytes, start))
            start += VECTOR_BYTES;
        for (end = start; end < bytes.size && !has_ascii_vector_at(bytes, end);)
            end = MIN(end + VECTOR_BYTES, bytes.size);
        if (!is_valid_stretch((struct slice){bytes.data + start, end - start}))
            return false;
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

/* Every byte but those of the form 10xxxxxx begins one. */
int64_t utf8_count_characters(struct slice text)
{
    int64_t count = (int64_t)text.size;
    size_t at = 0;
    for (; at + VECTOR_BYTES <= text.size; at += VECTOR_BYTES)
        count -= (int64_t)vector_count(vector_at(text.data + at) < (int8_t)0xC0);
    for (; at < text.size; at++)
        count -= (text.data[at] & 0xC0) == 0x80;
    return count;
}
