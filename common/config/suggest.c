#include "common/config/suggest.h"

#define LONGEST_KEY 24

/* Insertions, deletions and replacements that turn one into the other. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t row[LONGEST_KEY + 1], length = strlen(known);
    g_assert(length <= LONGEST_KEY);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*typed) != known[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_key(const struct option *options, const char *key)
{
    const char *nearest = NULL;
    size_t least = MAX(2, strlen(key) / 3) + 1;
    for (const struct option *option = options; option->key; option++) {
        size_t distance = edit_distance(key, option->key);
        if (distance < least) {
            least = distance;
            nearest = option->key;
        }
    }
    return nearest;
}

char *suggest_for_unknown_key(const struct option *options, const char *key)
{
    if (strpbrk(key, ":="))
        return g_strdup("has a key that runs into its value; write a colon and a space between them");
    bool is_short = strlen(key) <= LONGEST_KEY;
    const char *nearest = is_short ? nearest_key(options, key) : NULL;
    if (nearest && !key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_- ")])
        return g_strdup_printf("has no key '%s'; did you mean '%s'?", key, nearest);

    GString *message = g_string_new(NULL);
    if (is_short && !key[strspn(key, G_CSET_a_2_z "_.")])
        g_string_printf(message, "has no key '%s'; it takes ", key);
    else
        g_string_assign(message, "has an unknown key; it takes ");
    for (const struct option *option = options; option->key; option++)
        g_string_append_printf(message, "%s%s", option == options ? "" : ", ", option->key);
    return g_string_free(message, FALSE);
}
