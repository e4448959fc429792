#include "merger/wording.h"

#include <stdlib.h>

#define STEM_LETTERS 6
#define NUMBER_BIT 1u /* of a word's hash */
#define HASH_SEED UINT64_C(14695981039346656037)

enum character_kind {
    CHARACTER_OTHER,
    CHARACTER_LETTER,
    CHARACTER_DIGIT,
    CHARACTER_SIGN, /* a word by itself */
};

/* FNV-1a, by character. */
static uint64_t hash_add(uint64_t hash, gunichar character)
{
    return (hash ^ character) * UINT64_C(1099511628211);
}

static gunichar character_at(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    bool is_full_width = character >= U'！' && character <= U'～';
    return g_unichar_tolower(is_full_width ? character - U'！' + '!' : character);
}

static enum character_kind kind_of(gunichar character)
{
    if (character >= 0x3400 && character <= 0x9FFF)
        return CHARACTER_SIGN;
    if (g_unichar_isdigit(character))
        return CHARACTER_DIGIT;
    if (g_unichar_isalpha(character) || g_unichar_ismark(character))
        return CHARACTER_LETTER;
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CURRENCY_SYMBOL || type == G_UNICODE_MATH_SYMBOL ? CHARACTER_SIGN : CHARACTER_OTHER;
}

/* `list` has a space on either side of each word. */
static bool is_among(struct slice word, const char *list)
{
    char needle[8] = " ";
    if (word.size + 3 > sizeof needle)
        return false;
    for (size_t i = 0; i < word.size; i++)
        needle[i + 1] = g_ascii_tolower(word.data[i]);
    needle[word.size + 1] = ' ';
    return strstr(list, needle) != NULL;
}

static bool is_filler(struct slice word)
{
    return is_among(word, " the an of to in on at by for is are was be it its this that which and as has have with s "
                          "的 了 是 在 为 该 此 其 中 与 和 及 ");
}

static bool is_negation(struct slice word)
{
    return is_among(word, " no not never t 不 未 无 没 ");
}

static bool is_numeral(struct slice character)
{
    return is_among(character, " 零 一 二 三 四 五 六 七 八 九 十 百 千 万 亿 ");
}

static uint32_t hash_stem(struct slice word, enum character_kind kind)
{
    bool is_number = kind == CHARACTER_DIGIT || (kind == CHARACTER_SIGN && is_numeral(word));
    const char *end = word.data + word.size;
    if (word.size > 3 && g_ascii_tolower(end[-1]) == 's')
        end--;
    uint64_t hash = HASH_SEED;
    size_t letters = 0;
    for (const char *at = word.data; at < end && (is_number || letters++ < STEM_LETTERS); at = g_utf8_next_char(at))
        hash = hash_add(hash, character_at(at));
    return (uint32_t)(hash ^ hash >> 32) << 1 | is_number;
}

static int compare_words(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static void add_vocabulary(struct wording *wording)
{
    if (!wording->count)
        return;
    uint32_t *sorted = g_memdup2(wording->words, wording->count * sizeof *sorted);
    qsort(sorted, wording->count, sizeof *sorted, compare_words);
    for (size_t i = 0; i < wording->count; i++)
        if (i == 0 || sorted[i] != sorted[i - 1])
            sorted[wording->vocabulary_size++] = sorted[i];
    wording->vocabulary = sorted;
}

struct wording wording_of(struct slice text)
{
    struct wording wording = {.digest = HASH_SEED};
    if (!text.size)
        return wording;
    wording.words = g_new(uint32_t, text.size);
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *start = at;
        gunichar character = character_at(at);
        enum character_kind kind = kind_of(character);
        at = g_utf8_next_char(at);
        if (kind == CHARACTER_OTHER)
            continue;
        wording.digest = hash_add(hash_add(wording.digest, ' '), character);
        for (; kind != CHARACTER_SIGN && at < end && kind_of(character = character_at(at)) == kind;
             at = g_utf8_next_char(at))
            wording.digest = hash_add(wording.digest, character);

        struct slice word = {start, at - start};
        wording.is_denial |= is_negation(word);
        if (!is_filler(word))
            wording.words[wording.count++] = hash_stem(word, kind);
    }
    wording.words = g_renew(uint32_t, wording.words, wording.count);
    add_vocabulary(&wording);
    return wording;
}

void wording_clear(struct wording *wording)
{
    g_free(wording->words);
    g_free(wording->vocabulary);
}

/* "The buyer's liability is not capped" and "The seller's liability is not capped": where two sentences are word for
 * word the same but for one stretch that is replaced, or that denies, that stretch is what they are about. */
static bool differ_in_one_stretch(const struct wording *a, const struct wording *b, size_t shared)
{
    size_t shorter = MIN(a->count, b->count), head = 0, tail = 0;
    while (head < shorter && a->words[head] == b->words[head])
        head++;
    while (head + tail < shorter && a->words[a->count - 1 - tail] == b->words[b->count - 1 - tail])
        tail++;
    return head + tail >= shared && (head + tail < shorter || a->is_denial != b->is_denial);
}

double wording_likeness(const struct wording *a, const struct wording *b)
{
    size_t shared = 0, i = 0, j = 0;
    bool a_has_own_number = false, b_has_own_number = false;
    while (i < a->vocabulary_size || j < b->vocabulary_size) {
        uint64_t left = i < a->vocabulary_size ? a->vocabulary[i] : UINT64_MAX;
        uint64_t right = j < b->vocabulary_size ? b->vocabulary[j] : UINT64_MAX;
        shared += left == right;
        a_has_own_number |= left < right && (left & NUMBER_BIT);
        b_has_own_number |= right < left && (right & NUMBER_BIT);
        i += left <= right;
        j += right <= left;
    }
    if (!shared || (a_has_own_number && b_has_own_number) || differ_in_one_stretch(a, b, shared))
        return 0;
    return 2.0 * (double)shared / (double)(a->vocabulary_size + b->vocabulary_size);
}
