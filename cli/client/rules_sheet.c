/* rules_sheet.c: rules from a spreadsheet's CSV. The header row says which column holds the text and which the id, and
 * so also which of comma, semicolon and tab parts them. A sheet of one column needs no header. */
#include "cli/client/rules.h"
#include "cli/terminal.h"

/* In order of preference: beside "text", a column "rule" holds something else. */
static const char *const text_headings[] = {"text",  "rule text", "description", "requirement", "rule",
                                            "rules", "内容",      "规则内容",    "规则",        NULL};
static const char *const id_headings[] = {"id", "rule id", "rule_id", "code", "no", "no.", "#", "编号", "序号", NULL};

/* Arrays of cells, without the rows that are blank. NULL if a quote mark is left open. */
static GPtrArray *split_rows(const char *text, char separator)
{
    g_autofree char *pattern =
        g_strdup_printf("\\G *+(?|\"((?:[^\"]++|\"\")*+)\" *+|(?!\")([^%c\\n]*+))(%c|\\n|\\z)", separator, separator);
    g_autoptr(GRegex) cell = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) row = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(cell, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *content = g_match_info_fetch(match, 1);
        g_autofree char *end = g_match_info_fetch(match, 2);
        g_autoptr(GString) unquoted = g_string_new(content);
        g_string_replace(unquoted, "\"\"", "\"", 0);
        g_ptr_array_add(row, printable(slice_of_string(unquoted)));
        if (*end == separator)
            continue;
        while (row->len && !*(char *)row->pdata[row->len - 1])
            g_ptr_array_remove_index(row, row->len - 1);
        if (row->len) {
            g_ptr_array_add(rows, row);
            row = g_ptr_array_new_with_free_func(g_free);
        }
        if (!*end)
            return g_steal_pointer(&rows);
    }
    return NULL;
}

static int find_column(const GPtrArray *row, const char *const *headings)
{
    for (; *headings; headings++) {
        for (unsigned i = 0; i < row->len; i++)
            if (g_ascii_strcasecmp(row->pdata[i], *headings) == 0)
                return (int)i;
    }
    return -1;
}

static const char *cell_at(const GPtrArray *row, int column)
{
    return column >= 0 && (unsigned)column < row->len ? row->pdata[column] : NULL;
}

/* Title rows may stand above a header of several columns. -1 if there is none. */
static int find_header(const GPtrArray *rows, unsigned min_columns)
{
    enum {
        MAX_TITLE_ROWS = 10
    };
    for (unsigned i = 0; rows && i < MIN(rows->len, min_columns > 1 ? MAX_TITLE_ROWS : 1); i++) {
        const GPtrArray *row = rows->pdata[i];
        if (row->len >= min_columns && find_column(row, text_headings) >= 0)
            return (int)i;
    }
    return -1;
}

/* `header` is -1 for a single column without one. */
static bool read_rows(const GPtrArray *rows, int header, json_t *rules, struct problem *problem)
{
    const GPtrArray *headings = header < 0 ? NULL : rows->pdata[header];
    int text = headings ? find_column(headings, text_headings) : 0;
    int id = headings ? find_column(headings, id_headings) : -1;
    for (unsigned i = (unsigned)(header + 1); i < rows->len; i++) {
        const GPtrArray *row = rows->pdata[i];
        if (row->len > (headings ? headings->len : 1))
            return problem_set(problem, "invalid_rules",
                               "the row that starts with \"%.40s\" has a column without a heading; start the sheet "
                               "with a row such as id,text and put a text that holds the separator in quote marks",
                               cell_at(row, 0));
        rules_add(rules, cell_at(row, id), cell_at(row, text));
    }
    return true;
}

bool rules_from_sheet(const char *text, json_t *rules, struct problem *problem)
{
    for (const char *separator = ",;\t"; *separator; separator++) {
        g_autoptr(GPtrArray) rows = split_rows(text, *separator);
        int header = find_header(rows, 2);
        if (header >= 0)
            return read_rows(rows, header, rules, problem);
    }
    g_autoptr(GPtrArray) rows = split_rows(text, ',');
    if (!rows)
        return problem_set(problem, "invalid_rules", "a quote mark is not closed, or text follows one that is");
    if (rows->len && find_column(rows->pdata[0], id_headings) >= 0)
        return problem_set(problem, "invalid_rules", "the header has no column called text");
    return read_rows(rows, find_header(rows, 1), rules, problem);
}
