#include "common/base/json.h"

#include "common/base/utf8.h"
#include "tests/unit/unit.h"

static void append_random_character(GRand *random, GString *text)
{
    static const gunichar ranges[][2] = {{0, 0x24}, {0x20, 0x80}, {0x5b, 0x5e}, {0x4e00, 0x9fff}, {0x1f600, 0x1f640}};
    const gunichar *range = ranges[g_rand_int_range(random, 0, G_N_ELEMENTS(ranges))];
    g_string_append_unichar(text, (gunichar)g_rand_int_range(random, (int)range[0], (int)range[1]));
}

TEST(any_text_reads_back_as_written)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 40); left; left--)
            append_random_character(random, text);
        g_autoptr(GString) out = g_string_new(NULL);
        json_put_slice(out, NULL, slice_of_string(text));

        struct problem problem;
        g_autoptr(json_t) read = json_parse(slice_of_string(out), &problem);
        assert_non_null(read);
        assert_int_equal(json_string_length(read), text->len);
        assert_memory_equal(json_string_value(read), text->str, text->len);
    }
}

TEST(validation_agrees_with_glib_wherever_a_character_falls)
{
    static const char *const pieces[] = {"a", "a stretch of plain words", "é", "合同", "😀", "\xe5", "\x90"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int left = g_rand_int_range(random, 0, 12); left; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        assert_int_equal(utf8_is_valid(slice_of_string(text)), g_utf8_validate(text->str, -1, NULL));
    }
}

TEST(unescaping_agrees_with_jansson_on_valid_and_broken_strings)
{
    static const char *const pieces[] = {
        "plain words ",   "\\n",     "\\\"",    "\\\\",  "\\/", "\\u0000", "\\u00e9", "合同",
        "\\ud83d\\ude00", "\\ud83d", "\\ude00", "\\u12", "\\x", "\\",      "\n",      "\xe5"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) string = g_string_new("\"");
        for (int left = g_rand_int_range(random, 0, 6); left; left--)
            g_string_append(string, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_string_append_c(string, '"');

        g_autoptr(json_t) expected = json_parse(slice_of_string(string), &(struct problem){0});
        g_autoptr(GString) text = g_string_new(NULL);
        assert_int_equal(json_unescape(text, (struct slice){string->str + 1, string->len - 2}), expected != NULL);
        if (expected) {
            assert_int_equal(text->len, json_string_length(expected));
            assert_memory_equal(text->str, json_string_value(expected), text->len);
        }
    }
}

TEST(the_writer_puts_in_the_commas)
{
    g_autoptr(GString) out = g_string_new(NULL);
    json_open(out, NULL, '{');
    json_put_integer(out, "least", INT64_MIN);
    json_open(out, "list", '[');
    json_put_text(out, NULL, "ends in [");
    json_put_text(out, NULL, NULL);
    json_put_real(out, NULL, 0.25);
    json_close(out, ']');
    json_put_time(out, "at", 1798880650120);
    json_close(out, '}');
    assert_string_equal(
        out->str,
        "{\"least\":-9223372036854775808,\"list\":[\"ends in [\",null,0.25],\"at\":\"2027-01-02T09:04:10.120Z\"}");
}

TEST(an_error_gives_the_position_and_quotes_nothing)
{
    struct problem problem;
    assert_null(json_parse(slice_of("{\"text\": secret}"), &problem));
    assert_string_equal(problem.code, "invalid_json");
    assert_non_null(strstr(problem.message, "line 1"));
    assert_null(strstr(problem.message, "secret"));

    assert_null(json_parse(slice_of("\"\xff\""), &problem));
    assert_string_equal(problem.code, "invalid_utf8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_reads_back_as_written),
        cmocka_unit_test(validation_agrees_with_glib_wherever_a_character_falls),
        cmocka_unit_test(unescaping_agrees_with_jansson_on_valid_and_broken_strings),
        cmocka_unit_test(the_writer_puts_in_the_commas),
        cmocka_unit_test(an_error_gives_the_position_and_quotes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
