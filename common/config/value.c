#include "common/config/value.h"

#include <curl/curl.h>
#include <math.h>

#include "common/review/context.h"
#include "common/review/limits.h"

#define VARIABLE_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define LARGEST 1e15 /* exact in a double, so also in Redis's Lua */

#define refuse(problem, ...) problem_set(problem, "invalid_config", __VA_ARGS__)

struct unit {
    const char *suffix;
    double factor;
};

static const struct unit no_units[] = {{"", 1}, {0}};
static const struct unit time_units[] = {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {0}};
static const struct unit size_units[] = {
    {"", 1},         {"B", 1},       {"KB", 0x1p10},  {"KiB", 0x1p10}, {"MB", 0x1p20},
    {"MiB", 0x1p20}, {"GB", 0x1p30}, {"GiB", 0x1p30}, {"TB", 0x1p40},  {0},
};

char *value_expand(const char *text, struct problem *problem)
{
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text) {
        if (g_str_has_prefix(text, "$${")) {
            g_string_append(out, "${");
            text += 3;
        } else if (g_str_has_prefix(text, "${")) {
            size_t length = strspn(text + 2, VARIABLE_CHARACTERS);
            if (length == 0 || text[2 + length] != '}') {
                refuse(problem, "holds a ${ that is not a ${NAME}; write $${ for the characters themselves");
                return NULL;
            }
            g_autofree char *name = g_strndup(text + 2, length);
            const char *value = g_getenv(name);
            if (!value || !g_utf8_validate(value, -1, NULL)) {
                refuse(problem, "needs the environment variable %s, which is not %s", name, value ? "UTF-8" : "set");
                return NULL;
            }
            g_string_append(out, value);
            text += length + 3;
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(g_steal_pointer(&out), FALSE);
}

static bool find_word(const char *const *words, const char *text, int *index, struct problem *problem)
{
    for (*index = 0; words[*index]; ++*index)
        if (g_str_equal(words[*index], text))
            return true;
    g_autofree char *choices = g_strjoinv(", ", (char **)words);
    return refuse(problem, "must be %s%s", words[1] ? "one of " : "", choices);
}

static bool is_web_url(const char *text)
{
    g_autoptr(GString) example = g_string_new(text);
    g_string_replace(example, "{tenant}", "tenant", 0);
    CURLU *url = curl_url();
    bool parses = curl_url_set(url, CURLUPART_URL, example->str, 0) == CURLUE_OK;
    curl_url_cleanup(url);
    return parses && (g_str_has_prefix(text, "http://") || g_str_has_prefix(text, "https://"));
}

bool value_check_text(const struct option *option, const char *text, struct problem *problem)
{
    if (option->words)
        return find_word(option->words, text, &(int){0}, problem);
    if (option->type == OPTION_POINTER)
        return !*text || *text == '/' || refuse(problem, "must be a JSON Pointer, such as /data/items");
    if (!text[strspn(text, " \t\r\n")] && !option->may_be_empty)
        return refuse(problem, "is empty");
    if (option->type == OPTION_PROSE)
        return true;
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at))
            return refuse(problem, "holds a line break or another control character");
    switch (option->type) {
    case OPTION_NAME:
        return (strlen(text) <= MAX_ID_BYTES && !text[strspn(text, VARIABLE_CHARACTERS ".-")]) ||
               refuse(problem, "must be at most %d letters, digits, _, . and -", MAX_ID_BYTES);
    case OPTION_ID:
        return id_is_valid(slice_of(text)) ||
               refuse(problem, "must be at most %d bytes, with no space at either end", MAX_ID_BYTES);
    case OPTION_URL:
        return is_web_url(text) || refuse(problem, "must be a URL that starts with http:// or https://");
    default:
        return true;
    }
}

/* Digits, perhaps a fraction, then one of the units. Zero needs no unit. */
static bool parse_amount(const char *text, const struct unit *units, double *out)
{
    size_t length = strspn(text, G_CSET_DIGITS ".");
    char *end;
    double amount = g_ascii_strtod(text, &end);
    if (length == 0 || end != text + length)
        return false;
    end += *end == ' ';
    for (const struct unit *unit = units; unit->suffix; unit++) {
        /* "10M" could be months, so only sizes may be in either case. */
        bool matches = (units == size_units ? g_ascii_strcasecmp : strcmp)(end, unit->suffix) == 0;
        if (matches || (amount == 0 && !*end)) {
            *out = amount * unit->factor;
            return true;
        }
    }
    return false;
}

static bool parse_bounded(const struct option *option, const char *text, const struct unit *units, const char *form,
                          int64_t *out, struct problem *problem)
{
    double amount, bound;
    if (!parse_amount(text, units, &amount) || (units == no_units && strchr(text, '.')))
        return refuse(problem, "must be %s", form);
    if (option->min && parse_amount(option->min, units, &bound) && amount < bound)
        return refuse(problem, "must be at least %s", option->min);
    if (option->max && parse_amount(option->max, units, &bound) && amount > bound)
        return refuse(problem, "must be at most %s", option->max);
    if (amount > LARGEST)
        return refuse(problem, "is too large");
    *out = llround(amount);
    return true;
}

bool value_parse(const struct option *option, const char *text, void *out, struct problem *problem)
{
    switch (option->type) {
    case OPTION_NUMBER:
        return parse_bounded(option, text, no_units, "a whole number, in digits alone", out, problem);
    case OPTION_DURATION:
        return parse_bounded(option, text, time_units, "a duration with its unit, such as 500ms, 6s, 10m, 24h or 7d",
                             out, problem);
    case OPTION_SIZE:
        return parse_bounded(option, text, size_units, "a size, such as 512MB or 2GB", out, problem);
    case OPTION_PRICE:
        return (parse_amount(text, no_units, out) && *(double *)out <= LARGEST) ||
               refuse(problem, "must be a number, such as 2.50");
    case OPTION_CHOICE:
        return find_word(option->words, text, out, problem);
    case OPTION_BOOL:
        *(bool *)out = g_ascii_strcasecmp(text, "true") == 0;
        return *(bool *)out || g_ascii_strcasecmp(text, "false") == 0 || refuse(problem, "must be true or false");
    default:
        g_assert_not_reached();
    }
}
