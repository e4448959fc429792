#include "tests/unit/unit.h"

#include "cli/dev/sample/checks.h"
#include "common/base/json.h"

/* The messages, one a line. Each quote must stand in the text. */
static char *messages_for(const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    json_open(out, NULL, '[');
    check_placeholders(&(struct remarks){.text = slice_of(text), .out = out});
    check_clauses(&(struct remarks){.text = slice_of(text), .out = out});
    json_close(out, ']');

    struct problem problem;
    g_autoptr(json_t) findings = json_parse(slice_of_string(out), &problem);
    assert_non_null(findings);
    GString *messages = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        assert_non_null(strstr(text, json_string_value(json_object_get(finding, "quote"))));
        g_string_append_printf(messages, "%s%s", i ? "\n" : "", json_string_value(json_object_get(finding, "message")));
    }
    return g_string_free(messages, FALSE);
}

TEST(faults_are_found)
{
    static const char *const cases[][2] = {
        {"The price is TBD.", "The placeholder \"TBD\" has not been filled in."},
        {"Made on [insert date].", "The placeholder \"[insert date]\" has not been filled in."},
        {"Pay within ____ days.", "A blank has not been filled in."},
        {"价款：待定。", "占位内容“待定”尚未填写。"},
        {"价款为＿＿＿元。", "空白处尚未填写。"},
        {"1. Goods\r\n2. Price\r\n4. Term\r\n", "The numbering has a gap: 3 is missing."},
        {"## 1. Goods\n1.1 One.\n1.3 Three.\n## 2. Price\n2.1 One.", "The numbering has a gap: 1.2 is missing."},
        {"Section 1. Goods\nSection 3: Term", "The numbering has a gap: 2 is missing."},
        {"1. Goods\n2. Price\n2. Term", "The number 2 is used twice."},
        {"第九条 标的\n第十条 价款\n第十二条 期限", "编号不连续：缺少第 11 条。"},
        {"一、标的\n二、价款\n四、期限", "编号不连续：缺少第 3 条。"},
        {"1. Goods\n2. See clause 12.\n\n3. Term", "The text refers to clause 12, which does not exist."},
        {"1.1 Goods\n1.2 See Section 1.7 of this Agreement.", "The text refers to Section 1.7, which does not exist."},
        {"第一条 标的\n第二条 依照本合同第二十一条处理。", "引用的第二十一条不存在。"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *messages = messages_for(cases[i][0]);
        assert_string_equal(messages, cases[i][1]);
    }
}

TEST(sound_text_raises_no_alarm)
{
    static const char *const texts[] = {
        "",
        "Signature: ________\nName: ________ Date: ________\n[or if disclosed orally] [1]",
        "1. Goods\n2. Due by\n4 January, within\n30 days, under clause 1 and\nClause 2 above.\n3. Term",
        "1. Goods\n1. Price\n1. Term",
        "1. Goods\n2. Price. 3. Term is a year, see clause 3.\n4. Law",
        /* NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one text, wrapped */
        "1. Goods\n2. See section 6(1) of the Audit Act, Article 28 GDPR, Section 409A and Sections 7 and 8 of Annex "
        "B.",
        "1. Goods\n2. See clause 1.2, and 18 U.S.C. Section 33.",
        "An extract that refers to clause 9.",
        "第一条 依据《民法典》第五十七条、第五十八条订立。\n第二条 效力待定时，适用第1条。",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *messages = messages_for(texts[i]);
        assert_string_equal(messages, "");
    }
}

TEST(a_flood_of_findings_is_cut_and_says_so)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(text, "TBD ");
    g_autofree char *messages = messages_for(text->str);
    g_auto(GStrv) lines = g_strsplit(messages, "\n", -1);
    assert_int_equal(g_strv_length(lines), 201);
    assert_non_null(strstr(lines[200], "not listed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_found),
        cmocka_unit_test(sound_text_raises_no_alarm),
        cmocka_unit_test(a_flood_of_findings_is_cut_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
