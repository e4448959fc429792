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
    if ((unsigned char)*at < 0x80)
        return g_ascii_isupper(*at) ? *at - 'A' + 'a' : *at;
    gunichar character = g_utf8_get_char(at);
    bool is_full_width = character >= U'！' && character <= U'～';
    return g_unichar_tolower(is_full_width ? character - U'！' + '!' : character);
}

/* For ASCII, a branch that is foreseen is quicker than a look in GLib's table. */
static const char *after(const char *at)
{
    return G_LIKELY((unsigned char)*at < 0x80) ? at + 1 : g_utf8_next_char(at);
}

static enum character_kind kind_of(gunichar character)
{
    if (character >= 'a' && character <= 'z')
        return CHARACTER_LETTER;
    if (character == ' ')
        return CHARACTER_OTHER;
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

struct word {
    struct slice text;
    enum character_kind kind;
};

/* Steps to the word after this one, if there is one before `end`, and adds it to the digest. */
static bool next_word(struct word *word, const char *end, uint64_t *digest)
{
    const char *start = word->text.data + word->text.size;
    while (start < end && (word->kind = kind_of(character_at(start))) == CHARACTER_OTHER)
        start = after(start);
    if (start >= end)
        return false;
    uint64_t hash = hash_add(hash_add(*digest, ' '), character_at(start));
    const char *at = after(start);
    for (gunichar next; word->kind != CHARACTER_SIGN && at < end && kind_of(next = character_at(at)) == word->kind;
         at = after(at))
        hash = hash_add(hash, next);
    *digest = hash;
    word->text = (struct slice){start, at - start};
    return true;
}

struct wording wording_of(struct slice text)
{
    struct wording wording = {.unread = text, .digest = HASH_SEED};
    for (struct word word = {.text.data = text.data};
         text.size && next_word(&word, text.data + text.size, &wording.digest);)
        continue;
    return wording;
}

/* Few findings share their passage with one that is worded differently, so this is left until it is needed. */
static void read_words(struct wording *wording)
{
    struct slice text = wording->unread;
    wording->unread = (struct slice){0};
    if (!text.size)
        return;
    wording->words = g_new(uint32_t, text.size);
    uint64_t digest = HASH_SEED;
    for (struct word word = {.text.data = text.data}; next_word(&word, text.data + text.size, &digest);) {
        wording->is_denial |= is_negation(word.text);
        if (!is_filler(word.text))
            wording->words[wording->count++] = hash_stem(word.text, word.kind);
    }
    wording->words = g_renew(uint32_t, wording->words, wording->count);
    add_vocabulary(wording);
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

double wording_likeness(struct wording *a, struct wording *b)
{
    read_words(a);
    read_words(b);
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
