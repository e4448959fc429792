#include "tests/unit/unit.h"

#include "common/base/json.h"
#include "merger/merge.h"

struct said {
    const char *agent;
    const char *message;
    int64_t start;
    int64_t end;
    const char *rule;
    enum severity severity;
    const char *quote;
};

/* Each is a call of its own. */
static json_t *merge(const struct said *said, size_t count)
{
    g_autoptr(GPtrArray) payloads = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct contribution *contributions = g_new(struct contribution, count);
    for (size_t i = 0; i < count; i++) {
        struct finding finding = {.severity = said[i].severity,
                                  .message = slice_of(said[i].message),
                                  .quote = slice_of(said[i].quote),
                                  .rule = slice_of(said[i].rule),
                                  .location = {said[i].start, said[i].end, 0}};
        GString *packed = g_string_new(NULL);
        findings_pack(&finding, 1, packed);
        contributions[i] = (struct contribution){said[i].agent, slice_of_string(packed)};
        g_ptr_array_add(payloads, g_string_free(packed, false));
    }
    g_autoptr(GString) json = g_string_new(NULL);
    int64_t counts[SEVERITY_COUNT];
    struct problem problem;
    assert_true(merge_findings(contributions, count, json, counts, &problem));
    json_t *report = json_parse(slice_of_string(json), &problem);
    assert_true(json_is_array(report));
    assert_int_equal(json_array_size(report), counts[0] + counts[1] + counts[2]);
    return report;
}

static size_t count_merged(const char *first, const char *second, const char *rule)
{
    g_autoptr(json_t) report =
        merge((struct said[]){{"a", first, 10, 50, .rule = rule}, {"b", second, 20, 55, .rule = rule}}, 2);
    return json_array_size(report);
}

TEST(one_finding_names_all_its_agents_and_rules)
{
    const struct said said[] = {
        {"rule", "Payment after 90 days exceeds the limit.", 5, 30, "R1", SEVERITY_LOW, "pay in 90 days"},
        {"rule", "payment after 90 days exceeds the limit", 5, 30, "R1", SEVERITY_LOW, "pay in 90 days"},
        {"dynamic", "The limit is exceeded by payment at 90 days.", 9, 30, "C3", SEVERITY_HIGH, "in 90 days"},
    };
    g_autoptr(json_t) report = merge(said, G_N_ELEMENTS(said));
    g_autoptr(GString) json = g_string_new(NULL);
    json_put_tree(json, NULL, report);
    assert_string_equal(json->str,
                        "[{\"agents\":[\"rule\",\"dynamic\"],\"rules\":[\"R1\",\"C3\"],\"severity\":\"high\","
                        "\"message\":\"The limit is exceeded by payment at 90 days.\","
                        "\"other_messages\":[\"Payment after 90 days exceeds the limit.\"],\"suggestion\":null,"
                        "\"quote\":\"in 90 days\",\"location\":{\"start\":9,\"end\":30,\"page\":null}}]");
}

TEST(other_words_for_the_same_thing_are_merged)
{
    assert_int_equal(count_merged("Payment term of 90 days exceeds the 60 day limit.",
                                  "The 90-day payment period exceeds the allowed 60 days.", NULL),
                     1);
    assert_int_equal(count_merged("付款期限90天超过了60天的上限", "付款期限为９０天，超过60天上限。", NULL), 1);
    assert_int_equal(
        count_merged("The supplier's liability is not capped.", "No cap on the liability of the supplier.", "C1"), 1);
}

TEST(different_findings_on_one_passage_stay_apart)
{
    static const char *const pairs[][2] = {
        {"The payment term is too long.", "The currency is not stated."},
        {"The payment term is too long.", "The payment term is too short."},
        {"The buyer's liability is not capped.", "The seller's liability is not capped."},
        {"Clause 12 does not exist.", "It refers to clause 14, which does not exist."},
        {"Annex A is missing.", "Annex B is missing."},
        {"The fee must be < 5%.", "The fee must be > 5%."},
        {"The clause is enforceable in France.", "The clause is not enforceable in France."},
        {"付款期限过长", "付款方式未约定"},
        {"甲方的违约责任未约定", "乙方的违约责任未约定"},
        {"引用的第三条不存在", "第五条不存在，引用有误"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (count_merged(pairs[i][0], pairs[i][1], NULL) != 2 || count_merged(pairs[i][0], pairs[i][1], "R1") != 2)
            fail_msg("merged: %s / %s", pairs[i][0], pairs[i][1]);
}

TEST(the_same_words_about_different_passages_stay_apart_and_in_order)
{
    const struct said said[] = {
        {"a", "Unfilled.", .severity = SEVERITY_LOW, .quote = "not in the text"},
        {"a", "Unfilled.", 70, 73, .severity = SEVERITY_LOW},
        {"b", "Unfilled.", 10, 13, .severity = SEVERITY_LOW},
        {"c", "Unfilled.", .severity = SEVERITY_HIGH},
    };
    g_autoptr(json_t) report = merge(said, G_N_ELEMENTS(said));
    assert_int_equal(json_array_size(report), 4);
    static const int starts[] = {0, 10, 70, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        assert_int_equal(
            json_integer_value(json_object_get(json_object_get(json_array_get(report, i), "location"), "start")),
            starts[i]);
    assert_true(json_is_null(json_object_get(json_array_get(report, 3), "location")));
    assert_true(json_is_string(json_object_get(json_array_get(report, 3), "quote")));
}

TEST(repeats_are_found_among_thousands_on_one_passage)
{
    const size_t distinct = 5000;
    g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct said *said = g_new(struct said, 2 * distinct);
    for (size_t i = 0; i < distinct; i++) {
        g_ptr_array_add(messages, g_strdup_printf("Item %zu has no price.", i));
        said[i] = (struct said){"a", messages->pdata[i], 1, .end = 9};
        said[distinct + i] = (struct said){"b", messages->pdata[i], 1, .end = 9};
    }
    g_autoptr(json_t) report = merge(said, 2 * distinct);
    assert_int_equal(json_array_size(report), distinct);
    for (size_t i = 0; i < distinct; i++) {
        assert_string_equal(json_string_value(json_object_get(json_array_get(report, i), "message")),
                            messages->pdata[i]);
        assert_int_equal(json_array_size(json_object_get(json_array_get(report, i), "agents")), 2);
    }
}

TEST(a_malformed_contribution_is_not_an_empty_one)
{
    g_autoptr(GString) json = g_string_new(NULL);
    int64_t counts[SEVERITY_COUNT];
    struct problem problem;
    assert_false(merge_findings(&(struct contribution){"a", slice_of("\x91\x80")}, 1, json, counts, &problem));
    assert_true(merge_findings(&(struct contribution){.agent = "a"}, 1, json, counts, &problem));
    assert_string_equal(json->str, "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_finding_names_all_its_agents_and_rules),
        cmocka_unit_test(other_words_for_the_same_thing_are_merged),
        cmocka_unit_test(different_findings_on_one_passage_stay_apart),
        cmocka_unit_test(the_same_words_about_different_passages_stay_apart_and_in_order),
        cmocka_unit_test(repeats_are_found_among_thousands_on_one_passage),
        cmocka_unit_test(a_malformed_contribution_is_not_an_empty_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
