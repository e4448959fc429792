/* What the client prints: reports, estimates and times. */
#include "tests/unit/unit.h"

#include "cli/client/estimate.h"
#include "cli/client/list.h"

#define assert_holds(text, part) assert_non_null(strstr(text, part))
#define assert_lacks(text, part) assert_null(strstr(text, part))

static char *report_with(enum report_format format, size_t width, const char *status, struct slice message)
{
    g_autoptr(GPtrArray) items = items_new();
    items_add_review(items, "2034597939818225665")->review =
        json_pack("{s:s, s:s, s:s%, s:{s:i}, s:[{s:s, s:s%, s:s%, s:[s]}]}", "status", status, "finished_at", "now",
                  "name", message.data, message.size, "counts", "high", 1, "findings", "severity", "high", "message",
                  message.data, message.size, "quote", message.data, message.size, "agents", "rule");
    GString *out = g_string_new(NULL);
    report_write(out, format, (struct terminal){.width = width}, items, false);
    return g_string_free(out, FALSE);
}

static char *report_of(enum report_format format, const char *message)
{
    return report_with(format, 0, "completed", slice_of(message));
}

TEST(no_format_passes_on_a_control_character_or_loses_what_follows_one)
{
    static const char message[] = "a\033[2J\0\xC2\x9B\xE2\x80\xAE\x7Fthe end";
    for (enum report_format format = REPORT_TEXT; format <= REPORT_CSV; format++) {
        g_autofree char *report = report_with(format, 0, "completed", (struct slice){message, sizeof message - 1});
        assert_null(strpbrk(report, "\033\x7F"));
        assert_lacks(report, "\xC2\x9B");
        assert_lacks(report, "\xE2\x80\xAE");
        assert_holds(report, "the end");
    }
}

TEST(markup_and_formulas_stay_text)
{
    g_autofree char *html = report_of(REPORT_HTML, "<script>&");
    assert_holds(html, "&lt;script&gt;&amp;");
    assert_lacks(html, "<script");

    g_autofree char *markdown = report_of(REPORT_MARKDOWN, "1. ![a](http://b.example) <i> | @c\n# d");
    assert_holds(markdown, "  > 1\\. !\\[a\\](http:\u2060//b.example) \\<i\\> \\| @\u2060c \\# d\n");

    g_autofree char *csv = report_of(REPORT_CSV, "\t =1+\"2\"");
    assert_holds(csv, "\r\n\"'=1+\"\"2\"\"\",\"completed\",\"finding\",\"high\",\"'=1+");
    assert_holds(csv, ",\"'2034597939818225665\"\r\n");
}

TEST(a_terminal_gets_lines_that_fit_it)
{
    g_autoptr(GString) message = g_string_new(NULL);
    for (int i = 0; i < 30; i++)
        g_string_append(message, i < 15 ? "付款期限" : " payment");
    g_autofree char *report = report_with(REPORT_TEXT, 60, "completed", slice_of_string(message));
    *strstr(report, "\nagent") = '\0'; /* tables are not wrapped */
    g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
    for (char **line = lines; *line; line++)
        assert_true(text_width(*line) < 60);
    assert_int_equal(text_width("付款 a"), 6);
}

TEST(an_estimate_counts_parts_stages_and_batches)
{
    struct problem problem;
    g_autoptr(json_t) plan = json_parse(
        slice_of("{\"rules\": 0, \"checks\": 7, \"agents\": [{\"stages\": 1, \"needs_rules\": true},"
                 "{\"stages\": 2, \"batch\": 5, \"prompt_bytes\": 400, \"room_bytes\": 6, \"input_price\": 1e6}]}"),
        &problem);
    struct estimate estimate = estimate_text(&(struct submission){.plan = plan}, slice_of("four付款"));
    /* Two parts, each read by the choosing call and by two batches. The agent without rules is skipped. */
    assert_int_equal(estimate.calls, 6);
    assert_int_equal(estimate.input_tokens, 3 * (3 + 2 * 100));
    assert_true(estimate.cost == 609);
}

TEST(a_time_without_a_zone_is_local)
{
    g_setenv("TZ", "CST-8", TRUE);
    static const char *const times[][2] = {
        {"2027-01-02", "2027-01-01T16:00:00.000Z"},
        {"2027-01-02 09:00", "2027-01-02T01:00:00.000Z"},
        {"2027-01-02T09:00:01.250Z", "2027-01-02T09:00:01.250Z"},
        {"01/02/2027", NULL},
        {"12", NULL},
        {"-1h", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        g_autofree char *time = list_time(times[i][0]);
        assert_string_equal(time ? time : "refused", times[i][1] ? times[i][1] : "refused");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_format_passes_on_a_control_character_or_loses_what_follows_one),
        cmocka_unit_test(markup_and_formulas_stay_text),
        cmocka_unit_test(a_terminal_gets_lines_that_fit_it),
        cmocka_unit_test(an_estimate_counts_parts_stages_and_batches),
        cmocka_unit_test(a_time_without_a_zone_is_local),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
