#include "worker/document/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static bool is_untidy(unsigned char byte)
{
    return byte < ' ' && byte != '\n' && byte != '\t' && byte != '\f';
}

static size_t count_untidy(struct slice text, char except)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += is_untidy((unsigned char)text.data[i]) && text.data[i] != except;
    return count;
}

bool text_is_plain(struct slice bytes)
{
    return slice_is_utf8(bytes) && count_untidy(bytes, '\r') <= 2 + bytes.size / 50;
}

GBytes *text_tidy(GBytes *text)
{
    struct slice in = slice_of_bytes(text);
    size_t start = in.size >= 3 && memcmp(in.data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    if (!count_untidy(in, '\n'))
        return g_bytes_new_from_bytes(text, start, in.size - start);

    char *out = g_malloc(in.size);
    size_t size = 0;
    for (size_t i = start; i < in.size; i++) {
        char byte = in.data[i];
        if (!is_untidy((unsigned char)byte))
            out[size++] = byte;
        else if (byte == '\v' || (byte == '\r' && (i + 1 == in.size || in.data[i + 1] != '\n')))
            out[size++] = '\n';
    }
    return g_bytes_new_take(out, size);
}

bool text_is_blank(struct slice text)
{
    for (size_t i = 0; i < text.size; i += (size_t)g_utf8_skip[(unsigned char)text.data[i]]) {
        gunichar character = g_utf8_get_char(text.data + i);
        if (g_unichar_isgraph(character) && !g_unichar_isspace(character))
            return false;
    }
    return true;
}
