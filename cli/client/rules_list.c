/* rules_list.c: rules as people type them: one to a line, or as the items of a list, which may then run over lines.
 *
 * An item starts with a bullet, a number ("1.", "(2)", "3.1", "四、"), an id ("R1:", "[PAY-2]"), or a bullet and an id.
 * A list's introduction ("It must not hold:") goes before each item, whose sense it may reverse. Markdown's headings
 * and ruled lines are not rules. Every other line is kept. */
#include "cli/client/rules.h"

static const char item_pattern[] =
    "^(?<bullet>[-*+–]\\s+|[•·●▪◦]\\s*)?"
    "(?<label>(?|(?<id>[A-Za-z]+[-_]?\\d[\\d.]*?)(?:[:：]\\s*|[.)]\\s+|\\t\\s*|\\s+[-–]\\s+)"
    "|\\[(?<id>[\\w.-]{2,})\\]\\s+)"
    "|\\d{1,4}(?:\\.\\d+)*(?:[.)]\\s+|\\t\\s*)|\\d+(?:\\.\\d+)+\\s+(?=\\p{Lu})|[a-z][.)]\\s+"
    "|[(（][\\da-z一二三四五六七八九十]{1,4}[)）]\\s*|[\\d一二三四五六七八九十]{1,4}[、．]\\s*)?"
    "(?<text>.*)";

struct reader {
    json_t *rules;
    char *id;
    GString *text;
    char *introduction; /* of the list in hand; may be NULL */
    bool is_item;       /* the rule in hand began with a mark, so lines without one continue it */
    size_t indent;      /* of its first line */
};

static void end_rule(struct reader *reader)
{
    rules_add(reader->rules, reader->id, reader->text->str);
    g_clear_pointer(&reader->id, g_free);
    g_string_truncate(reader->text, 0);
    reader->is_item = false;
}

static bool ends_in_colon(const char *text)
{
    return g_str_has_suffix(text, ":") || g_str_has_suffix(text, "：");
}

static void read_line(struct reader *reader, const GRegex *item, const char *line, size_t indent)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(item, line, 0, &match);
    g_autofree char *text = g_match_info_fetch_named(match, "text");
    bool is_marked = strlen(text) < strlen(line);
    /* What is indented under an item belongs to it, and would mean little alone. */
    if (reader->is_item && (indent > reader->indent + 1 || (!is_marked && !ends_in_colon(line)))) {
        g_string_append_printf(reader->text, " %s", line);
        return;
    }
    if (!is_marked) {
        g_clear_pointer(&reader->introduction, g_free);
    } else if (!reader->is_item && !reader->introduction && ends_in_colon(reader->text->str)) {
        reader->introduction = g_strdup(reader->text->str);
        g_string_truncate(reader->text, 0);
    }
    end_rule(reader);
    reader->id = g_match_info_fetch_named(match, "id");
    reader->is_item = is_marked;
    reader->indent = indent;
    g_string_printf(reader->text, "%s %s", reader->introduction ? reader->introduction : "", text);
}

bool rules_from_list(const char *text, json_t *rules, struct problem *problem)
{
    if (g_regex_match_simple("\\A\\s*(\\{|\\[\\s*[{\"])", text, 0, 0))
        return problem_set(problem, "invalid_rules", "this looks like JSON; give the file a name that ends in .json");
    g_autoptr(GRegex) item = g_regex_new(item_pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GString) held = g_string_new(NULL);
    struct reader reader = {.rules = rules, .text = held};

    g_auto(GStrv) lines = g_strsplit_set(text, "\n\f", -1);
    for (char **line = lines; *line; line++) {
        size_t indent = strspn(*line, " ") + 4 * strspn(*line, "\t");
        const char *bare = g_strstrip(*line);
        bool is_heading = bare[0] == '#' && !g_ascii_isdigit(bare[1]);
        bool is_underline = bare[0] == '=' && !reader.is_item && bare[strspn(bare, "=")] == '\0';
        if (is_heading)
            g_clear_pointer(&reader.introduction, g_free);
        if (is_underline && json_array_size(rules) == 0)
            g_string_truncate(reader.text, 0);
        if (is_heading || bare[strspn(bare, "-=*_")] == '\0')
            reader.is_item = false;
        else
            read_line(&reader, item, bare, indent);
    }
    end_rule(&reader);
    g_free(reader.introduction);
    return true;
}
