/* The tables at the end of docs/configuration.md are made from the option table. To rewrite them, run this test with
 * UPDATE_DOCS=1. */
#include "tests/unit/unit.h"

#include "common/config/options.h"

#define PAGE SOURCE_DIR "/docs/configuration.md"
#define MARKER "<!-- The rest is made from common/config/options.c by tests/unit/config_reference_test.c. -->\n"

static void write_type(GString *out, const struct option *option)
{
    static const char *const names[] = {
        [OPTION_TEXT] = "text",     [OPTION_PROSE] = "text",        [OPTION_NAME] = "name",
        [OPTION_ID] = "id",         [OPTION_URL] = "URL",           [OPTION_POINTER] = "JSON Pointer",
        [OPTION_NUMBER] = "number", [OPTION_DURATION] = "duration", [OPTION_SIZE] = "size",
        [OPTION_BOOL] = "boolean",  [OPTION_PRICE] = "decimal",     [OPTION_JSON] = "JSON",
        [OPTION_IDS] = "ids",       [OPTION_URLS] = "URLs",         [OPTION_PAIRS] = "mapping",
        [OPTION_LIST] = "list",     [OPTION_HEADERS] = "mapping",   [OPTION_NAMED] = "mapping",
    };
    if (option->words) {
        g_autofree char *words = g_strjoinv("`, `", (char **)option->words);
        g_string_append_printf(out, "%s`%s`", option->type == OPTION_PAIRS ? "mapping to " : "", words);
    } else {
        g_string_append(out, names[option->type]);
    }
    if (option->min)
        g_string_append_printf(out, " from %s", option->min);
    if (option->max)
        g_string_append_printf(out, " %sto %s", option->min ? "" : "up ", option->max);
}

static void write_rows(GString *out, const struct option *options, const char *prefix);

static void write_option(GString *out, const struct option *option, const char *prefix)
{
    if (option->type != OPTION_GROUP) {
        g_string_append_printf(out, "| `%s%s` | ", prefix, option->key);
        write_type(out, option);
        if (option->fallback)
            g_string_append_printf(out, " | `%s` | %s |\n", option->fallback, option->help);
        else
            g_string_append_printf(out, " | %s | %s |\n", option->required ? "required" : "", option->help);
    }
    if (option->section && !option->section->inherits) {
        const char *entry = option->type == OPTION_LIST ? "[]" : option->type == OPTION_NAMED ? ".NAME" : "";
        g_autofree char *inner = g_strconcat(prefix, option->key, entry, ".", NULL);
        write_rows(out, option->section->options, inner);
    }
}

static void write_rows(GString *out, const struct option *options, const char *prefix)
{
    for (const struct option *option = options; option->key; option++)
        write_option(out, option, prefix);
}

static void write_reference(GString *out)
{
    for (const struct option *option = config_section.options; option->key; option++) {
        if (option->section || option == config_section.options)
            g_string_append_printf(out, "\n### %s\n\n| key | type | default | meaning |\n|---|---|---|---|\n",
                                   option->section ? option->key : "General");
        write_option(out, option, "");
    }
}

TEST(the_page_lists_the_options_as_they_are)
{
    g_autofree char *page = NULL;
    assert_true(g_file_get_contents(PAGE, &page, NULL, NULL));
    const char *marker = strstr(page, MARKER);
    assert_non_null(marker);
    g_autoptr(GString) expected = g_string_new_len(page, marker - page);
    g_string_append(expected, MARKER);
    write_reference(expected);
    if (g_getenv("UPDATE_DOCS"))
        assert_true(g_file_set_contents(PAGE, expected->str, -1, NULL));
    else if (!g_str_equal(page, expected->str))
        fail_msg("docs/configuration.md is out of date: run this test with UPDATE_DOCS=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_lists_the_options_as_they_are)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
