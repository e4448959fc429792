#include "worker/document/chinese.h"

#define ENOUGH_CHARACTERS 128 /* for uchardet to know Chinese when it sees it */

/* Punctuation, and the 3,755 characters of GB2312's first level. */
static bool is_common(const guint8 *pair)
{
    return pair[0] >= 0xA1 && pair[0] <= 0xD7 && pair[1] >= 0xA1;
}

/* As an accented letter or an apostrophe does. */
static bool touches_word(struct slice bytes, size_t at)
{
    return (at && g_ascii_isalpha(bytes.data[at - 1])) || (at + 2 < bytes.size && g_ascii_isalpha(bytes.data[at + 2]));
}

/* Such as the "łą" of a Polish word, which is a common character too. */
static bool are_small_letters(const char *pair, const char *encoding)
{
    g_autofree char *text = g_convert(pair, 2, "UTF-8", encoding, NULL, NULL, NULL);
    for (const char *at = text; at && *at; at = g_utf8_next_char(at))
        if (!g_unichar_islower(g_utf8_get_char(at)) ||
            g_unichar_get_script(g_utf8_get_char(at)) != G_UNICODE_SCRIPT_LATIN)
            return false;
    return text;
}

bool chinese_rivals_guess(struct slice bytes, const char *guess)
{
    /* uchardet names these on the evidence of their own common characters, and does not name them for Chinese. */
    static const char *const trusted[] = {"GB18030", "BIG5", "SHIFT_JIS", "UHC", "EUC-KR", "UTF-16", "UTF-32", NULL};
    if (g_strv_contains(trusted, guess))
        return false;
    const guint8 *data = (const guint8 *)bytes.data;
    unsigned count = 0;
    bool has_chinese = false, has_kana = false;
    for (size_t at = 0; at + 1 < bytes.size; at++) {
        if (data[at] < 0x80)
            continue;
        if (++count == ENOUGH_CHARACTERS)
            return false;
        has_chinese |= !touches_word(bytes, at) || (is_common(data + at) && !are_small_letters(bytes.data + at, guess));
        has_kana |= data[at] == 0xA4 || data[at] == 0xA5;
        at++;
    }
    if (!has_chinese || (has_kana && g_str_equal(guess, "EUC-JP")))
        return false;
    g_autofree char *text = g_convert(bytes.data, (gssize)bytes.size, "UTF-8", "GB18030", NULL, NULL, NULL);
    return text;
}

/* Phonetic letters, accents on their own, and the far ends of Latin, Cyrillic and Armenian. */
static bool leads_rare_letter(guint8 lead)
{
    return (lead >= 0xC6 && lead <= 0xCD) || (lead >= 0xD2 && lead <= 0xD4) || lead == 0xD6;
}

static size_t skip_ascii(struct slice bytes, size_t at)
{
    for (guint64 eight; at + sizeof eight <= bytes.size; at += sizeof eight) {
        memcpy(&eight, bytes.data + at, sizeof eight);
        if (eight & G_GUINT64_CONSTANT(0x8080808080808080))
            break;
    }
    while (at < bytes.size && (guint8)bytes.data[at] < 0x80)
        at++;
    return at;
}

bool chinese_rivals_utf8(struct slice bytes)
{
    const guint8 *data = (const guint8 *)bytes.data;
    bool has_stray_letter = false;
    for (size_t at = skip_ascii(bytes, 0); at + 1 < bytes.size; at = skip_ascii(bytes, at + 2)) {
        if (!is_common(data + at))
            return false;
        has_stray_letter |= leads_rare_letter(data[at]) && !touches_word(bytes, at);
    }
    return has_stray_letter;
}
