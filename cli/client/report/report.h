/* report.h: items, written out for people and for programs. No I/O. */
#pragma once

#include "cli/client/item.h"
#include "cli/terminal.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_CSV,
};

/* Takes a format's name or its file extension. */
bool format_parse(const char *name, enum format *out);

/* Every item appears, whatever became of it. */
void report_write(GString *out, enum format format, struct terminal terminal, const GPtrArray *items, bool is_single);
void report_write_csv(GString *out, const GPtrArray *items);

/* Id, status and name of each item that has a review and no problem, parted by tabs. */
void report_write_lines(GString *out, const GPtrArray *items);
void report_write_list(GString *out, struct terminal terminal, const GPtrArray *items);
