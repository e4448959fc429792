#include "cli/ops/table.h"

#include "cli/client/terminal.h"

enum {
    MAX_COLUMNS = 16,
    GAP = 2,
};

char *table_cell(struct slice text)
{
    return text.size ? printable(text) : g_strdup("-");
}

void table_align(GString *out, const char *rows)
{
    size_t widths[MAX_COLUMNS] = {0};
    g_auto(GStrv) lines = g_strsplit(rows, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, "\t", MAX_COLUMNS);
        for (size_t i = 0; cells[i]; i++)
            widths[i] = MAX(widths[i], text_width(cells[i]));
    }
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, "\t", MAX_COLUMNS);
        for (size_t i = 0; cells[i]; i++)
            g_string_append_printf(out, "%s%*s", cells[i],
                                   cells[i + 1] ? (int)(widths[i] - text_width(cells[i])) + GAP : 0, "");
        g_string_append_c(out, '\n');
    }
}
