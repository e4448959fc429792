/* rules_list.c: rules as people type them: one to a line, or as the items of a list, which may then run over lines.
 *
 * An item starts with a bullet, a number ("1.", "(2)", "3.1", "四、"), an id ("R1:", "[PAY-2]"), or a bullet and an id.
 * A list's introduction ("It must not hold:", "Payment") goes before each item, whose sense it may reverse. A title,
 * and Markdown's headings, fences and ruled lines, are not rules. Every other line is kept. */
#include "cli/client/item.h"
#include "cli/client/rules.h"

static const char item_pattern[] =
    "^(?<bullet>[-*+–]\\s+|[•·●▪◦]\\s*)?"
    "(?<label>(?|(?<id>[A-Za-z]+[-_]?\\d[\\d.]*?)(?:[:：]\\s*|[.)]\\s+|\\t\\s*|\\s+[-–]\\s+)"
    "|\\[(?<id>[\\w.-]{2,})\\]\\s+)"
    "|\\d{1,4}(?:\\.\\d+)*(?:[.)]\\s+|\\t\\s*)|\\d+(?:\\.\\d+)+\\s+(?=\\p{Lu})|[a-z][.)]\\s+"
    "|[(（][\\da-z一二三四五六七八九十]{1,4}[)）]\\s*|[\\d一二三四五六七八九十]{1,4}[、．]\\s*)?"
    "(?<text>.*)";

static const char stop_pattern[] = "[.!?;:。！？；：][\"'”’)）*]*$";
static const char title_pattern[] =
    "(?i)(^rules for .+|\\b(rules|checklist|playbook|guidelines)|规则|清单|要点)[\\s(（v\\d.)）:：-]*$";
static const char demand_pattern[] =
    "(?i)\\b(must|shall|should|may|is|are|no|not|never|follow|apply|comply)\\b|[应须不得禁]";
static const char ban_pattern[] =
    "(?i)\\b(not|never|forbid|prohibit|banned|avoid|unacceptable|red flag)(s|ed|den)?\\b|不得|不允许|禁止|负面";

struct reader {
    json_t *rules;
    GRegex *item;
    GRegex *stop;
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

static bool has_mark(const struct reader *reader, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(reader->item, line, 0, &match);
    int start = 0;
    g_match_info_fetch_named_pos(match, "text", &start, NULL);
    return start > 0;
}

static bool has_stop(const struct reader *reader, const char *text)
{
    return g_regex_match(reader->stop, text, 0, NULL);
}

/* Words without a stop above a list, unless they are the end of the item in hand. */
static bool heads_a_list(const struct reader *reader, const char *line, const char *next)
{
    return !has_mark(reader, line) && !has_stop(reader, line) && has_mark(reader, next) &&
           (!reader->is_item || has_stop(reader, reader->text->str));
}

static void read_line(struct reader *reader, const char *line, size_t indent)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(reader->item, line, 0, &match);
    g_autofree char *text = g_match_info_fetch_named(match, "text");
    bool is_marked = has_mark(reader, line);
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

/* Chinese paragraphs and text from web pages are indented with spaces beyond ASCII's. */
static const char *skip_indent(const char *line)
{
    while (g_unichar_isspace(g_utf8_get_char(line)))
        line = g_utf8_next_char(line);
    return line;
}

static bool is_markup(const char *line)
{
    return (line[0] == '#' && !g_ascii_isdigit(line[1])) || g_str_has_prefix(line, "```") ||
           line[strspn(line, "-=*_")] == '\0';
}

static const char *next_words(char *const *line)
{
    while (*++line)
        if (!is_markup(skip_indent(*line)))
            return skip_indent(*line);
    return "";
}

/* As a title does: it has no stop but a colon, and what follows it is a list or a sentence. */
static bool stands_apart(const struct reader *reader, char *const *line)
{
    const char *first = skip_indent(*line), *next = next_words(line);
    return *next && !has_mark(reader, first) && (ends_in_colon(first) || !has_stop(reader, first)) &&
           (has_mark(reader, next) || has_stop(reader, next));
}

/* Without the heading "Forbidden clauses", each item under it would read as a demand. */
static bool turns_the_sense(const char *heading)
{
    return g_regex_match_simple(ban_pattern, heading, 0, 0);
}

static bool names_the_rules(const char *line)
{
    return g_regex_match_simple(title_pattern, line, 0, 0) && !g_regex_match_simple(demand_pattern, line, 0, 0) &&
           !turns_the_sense(line);
}

/* Blanks the title, if there is one. To guess wrongly would drop a rule or make one up, so a doubt is refused. */
static bool drop_title(const struct reader *reader, char **line, struct problem *problem)
{
    while (*line && !*skip_indent(*line))
        line++;
    if (!*line || is_markup(skip_indent(*line)) || !line[1])
        return true;
    bool is_apart = stands_apart(reader, line);
    if (line[1][0] == '=' || (is_apart && names_the_rules(*line)))
        **line = '\0';
    else if (is_apart && !ends_in_colon(*line) && is_markup(line[1]) && !has_mark(reader, next_words(line)))
        return problem_set(problem, "invalid_rules",
                           "its first line may be a title or a rule; start a title with #, or end a rule with a stop");
    return true;
}

/* "1.1" and "(a)" lie under "1.", also where no white space shows it. */
static size_t indent_of(const char *line)
{
    const char *bare = skip_indent(line);
    size_t digits = strspn(bare, "0123456789");
    bool is_numbered_below = digits && bare[digits] == '.' && g_ascii_isdigit(bare[digits + 1]);
    bool is_lettered = bare[0] == '(' && g_ascii_islower(bare[1]);
    return strspn(line, " ") + 4 * strspn(line, "\t") + (is_lettered ? 4 : is_numbered_below ? 2 : 0);
}

static void read_lines(struct reader *reader, char *const *lines)
{
    for (char *const *line = lines; *line; line++) {
        size_t indent = indent_of(*line);
        const char *bare = skip_indent(*line);
        if (bare[0] == '#' && is_markup(bare) && turns_the_sense(bare) && has_mark(reader, next_words(line))) {
            reader->is_item = false;
            bare += strspn(bare, "# ");
        }
        if (is_markup(bare)) {
            if (bare[0] == '#')
                g_clear_pointer(&reader->introduction, g_free);
            reader->is_item = false;
        } else if (heads_a_list(reader, bare, next_words(line))) {
            g_autofree char *introduction = g_strconcat(bare, ":", NULL);
            read_line(reader, introduction, indent);
        } else {
            read_line(reader, bare, indent);
        }
    }
    end_rule(reader);
    g_free(reader->introduction);
}

/* Without marks, nothing says how many of the next lines an introduction covers. */
static bool check_introductions(const json_t *rules, struct problem *problem)
{
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const char *text = member_text(json_array_get(rules, i), "text");
        if (ends_in_colon(text) && i + 1 < json_array_size(rules))
            return problem_set(problem, "invalid_rules", "indent, and start with -, each line that belongs to \"%s\"",
                               text);
    }
    return true;
}

bool rules_from_list(const char *text, json_t *rules, struct problem *problem)
{
    if (g_regex_match_simple("\\A\\s*(\\{|\\[\\s*[{\"])", text, 0, 0))
        return problem_set(problem, "invalid_rules", "this looks like JSON; give the file a name that ends in .json");
    g_autoptr(GRegex) item = g_regex_new(item_pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GRegex) stop = g_regex_new(stop_pattern, 0, 0, NULL);
    g_autoptr(GString) held = g_string_new(NULL);
    struct reader reader = {.rules = rules, .item = item, .stop = stop, .text = held};

    g_auto(GStrv) lines = g_strsplit_set(text, "\n\f", -1);
    for (char **line = lines; *line; line++)
        g_strchomp(*line);
    if (!drop_title(&reader, lines, problem))
        return false;
    read_lines(&reader, lines);
    return check_introductions(rules, problem);
}
