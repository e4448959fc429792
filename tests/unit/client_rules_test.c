/* Files of rules, as people write and save them. */
#include "tests/unit/unit.h"

#include "cli/client/item.h"
#include "cli/client/rules.h"

#define TWO "R1=Pay in 60 days, at most.|R2=Cap liability.|"

static void expect_rules(const char *path, const char *text, const char *expected)
{
    struct problem problem = {0};
    g_autoptr(json_t) rules = rules_parse(path, text, &problem);
    assert_string_equal(problem.message, "");
    g_autoptr(GString) read = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        g_string_append_printf(read, "%s=%s|", member_text(rule, "id"), member_text(rule, "text"));
    }
    assert_string_equal(read->str, expected);
}

static void expect_refusal(const char *path, const char *text, const char *cause)
{
    struct problem problem;
    assert_null(rules_parse(path, text, &problem));
    if (!strstr(problem.message, cause))
        fail_msg("\"%s\" does not say \"%s\"", problem.message, cause);
}

TEST(every_form_gives_the_same_rules)
{
    static const char *const files[][2] = {
        {"r.txt", "Pay in 60 days, at most.\nCap liability."},
        {"r.txt", "\n  Pay in 60  days, at most. \n\n\nCap liability.\n\n"},
        {"r.md", "# Rules\n\n- Pay in 60 days,\n  at most.\n- Cap liability.\n---\n"},
        {"r.md", "Rules\n=====\n1. Pay in 60 days,\nat most.\n2) Cap liability.\n"},
        {"r.txt", "Procurement rules 2027\nPay in 60 days, at most.\nCap liability."},
        {"r.txt", "合同审查规则\n\n　　一、Pay in 60 days, at most.\n　　二、Cap liability."},
        {"r.md", "```text\nPay in 60 days, at most.\nCap liability.\n```\n"},
        {"r.docx", "•\tPay in 60 days, at most.\f•\tCap liability."},
        {"r.txt", "一、Pay in 60 days, at most.\n（二）Cap liability."},
        {"r.txt", "R1: Pay in 60 days, at most.\n* [R2] Cap liability."},
        {"r.json", "[\"Pay in 60 days, at most.\", {\"id\": \"R2\", \"text\": \"Cap liability.\"}]"},
        {"r.JSON", "{\"rules\": [\"Pay in 60 days, at most.\", \"Cap liability.\"]}"},
        {"r.yml", "rules:\n- {id: R1, text: 'Pay in 60 days, at most.'}\n- Cap liability.\n"},
        {"r.csv", "id,text\nR1,\"Pay in 60 days,\nat most.\"\n,\nR2,Cap liability.\n"},
        {"r.csv", "Rules;;\n;;\nText;Owner;ID\nPay in 60 days, at most.;Legal;R1\nCap liability.;;R2"},
        {"r.tsv", "id\trule\nR1\tPay in 60 days, at most.\nR2\tCap liability.\n"},
        {"r.csv", "\"Pay in 60 days, at most.\"\nCap liability.\n"},
        {"r.csv", "Rule\n\"Pay in 60 days, at most.\"\nCap liability.\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        expect_rules(files[i][0], files[i][1], TWO);
}

TEST(a_rule_keeps_the_words_that_only_look_like_a_mark)
{
    expect_rules("r.txt", "30 days is the limit.\n1.5 million is the cap.\n-5% is too low.\nISO9001 applies.",
                 "R1=30 days is the limit.|R2=1.5 million is the cap.|R3=-5% is too low.|R4=ISO9001 applies.|");
    expect_rules("r.txt", "1. The contract names:\n   - a price\n   - a date\n2. Say \"no\".",
                 "R1=The contract names: - a price - a date|R2=Say \"no\".|");
    expect_rules("r.txt", "Require:\n- a price\n- a date\nForbid:\n\n- fines\n\nBe brief.",
                 "R1=Require: a price|R2=Require: a date|R3=Forbid: fines|R4=Be brief.|");
    expect_rules("r.csv", "id,text\n7,\"Say \"\"no\"\".\"", "7=Say \"no\".|");
}

TEST(a_line_without_a_stop_is_never_lost)
{
    expect_rules("r.docx", "Payment\n•\tIn 60 days.\nLiability\n•\tCapped.",
                 "R1=Payment: In 60 days.|R2=Liability: Capped.|");
    expect_rules("r.txt", "The rules must not allow\n- fines", "R1=The rules must not allow: fines|");
    expect_rules("r.md", "## Terms\n- a price\n## Forbidden clauses\n\n- fines",
                 "R1=a price|R2=Forbidden clauses: fines|");
    expect_rules("r.txt", "- Pay in\n60 days\n- Cap it", "R1=Pay in 60 days|R2=Cap it|");
    expect_rules("r.txt", "Incoterms rules named\nLiability capped", "R1=Incoterms rules named|R2=Liability capped|");
    expect_rules("r.txt", "Follow the ICC rules\nCap liability.", "R1=Follow the ICC rules|R2=Cap liability.|");
    expect_rules("r.txt", "Our rules:\nPay.\nCap.", "R1=Pay.|R2=Cap.|");
    expect_refusal("r.txt", "It must not hold:\nfines\nrenewals", "belongs to \"It must not hold:\"");
    expect_rules("r.txt", "Policy exclusions\n- flood", "R1=Policy exclusions: flood|");
    expect_rules("r.txt", "负面清单\n一、罚款", "R1=负面清单: 罚款|");
    expect_rules("r.txt", "1. Payment\n1.1 In euros.\n2. No:\n(a) fines", "R1=Payment 1.1 In euros.|R2=No: (a) fines|");
    expect_refusal("r.txt", "Acme 2027\n\nCap liability.", "a title or a rule");
}

TEST(ids_are_kept_and_never_repeated)
{
    expect_rules("r.txt", "- First.\n- R1: Second.\n- PAY-2: Third.", "R2=First.|R1=Second.|PAY-2=Third.|");
    expect_rules("r.json", "[{\"id\": 2034597939818225665, \"text\": \"A.\"}]", "2034597939818225665=A.|");
    expect_refusal("r.txt", "R1: A.\nR1: B.", "two rules have the id R1");
}

TEST(what_is_ambiguous_or_broken_is_refused)
{
    expect_refusal("r.txt", "# Only a heading\n", "holds 0");
    expect_refusal("r.txt", "[\"A.\"]", ".json");
    expect_refusal("r.json", "[\"A.\",]", "line 1");
    expect_refusal("r.yaml", "- A.\n- Payment: 60 days\n", "line 2");
    expect_refusal("r.csv", "R1,Pay.\nR2,Cap.\n", "id,text");
    expect_refusal("r.csv", "id,text\nR1,Pay in 60 days, at most.\n", "quote marks");
    expect_refusal("r.csv", "id,text\nR1,\"Pay.\n", "not closed");
    expect_refusal("r.csv", "id\nR1\n", "no column called text");
    expect_refusal("r.csv", "id,text\nR1,\n", "R1 has no text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_rules),
        cmocka_unit_test(a_rule_keeps_the_words_that_only_look_like_a_mark),
        cmocka_unit_test(a_line_without_a_stop_is_never_lost),
        cmocka_unit_test(ids_are_kept_and_never_repeated),
        cmocka_unit_test(what_is_ambiguous_or_broken_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
