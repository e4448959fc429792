#include "cli/dev/sample/checks.h"

#define FIELD "(?:insert|enter|specify|full|name|date|amount|address|city|company|party|number|to be|brief)\\b"

static const char placeholder_pattern[] =
    "(?<word>"
    "\\[(?i:" FIELD ")[^][\\n]{0,80}\\]"
    "|(?:\\[|【) ?(?:●|•|\\*|_{1,40}|\\.{3}|…|　|  ) ?(?:\\]|】)"
    "|\\{\\{ ?\\w[\\w .]{0,40}\\}\\}"
    "|\\b(?:TBD|TBC|TBA|TODO|X{4,20})\\b"
    "|(?<!效力)待定|待填写?|待补充|待确[认定](?!后)"
    ")"
    /* A blank that the sentence runs on from. One that ends its line is more likely there to be signed on. */
    "|(?<blank>(?<!_)_{3,}+|(?<!＿)(?:＿){2,200}+)(?= ?(?:[a-z,.%]|\\([a-z]|元|年|月|日|天|个|，|。))";

void check_placeholders(struct remarks *remarks)
{
    g_autoptr(GRegex) pattern = pattern_new(placeholder_pattern);
    g_autoptr(GMatchInfo) match = pattern_search(pattern, remarks->text);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        struct slice word = pattern_group(match, "word"), blank = pattern_group(match, "blank");
        if (word.data)
            remarks_add(remarks, "high", word, word, "The placeholder \"{}\" has not been filled in.",
                        "占位内容“{}”尚未填写。");
        else
            remarks_add(remarks, "medium", (struct slice){blank.data, 3}, slice_of(""),
                        "A blank has not been filled in.", "空白处尚未填写。");
    }
}
