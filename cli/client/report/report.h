/* report.h: items, written out for people and for programs. No I/O. */
#pragma once

#include "cli/client/item.h"
#include "cli/terminal.h"

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_MARKDOWN,
    REPORT_HTML,
    REPORT_CSV,
};

/* Takes a format's name or its file extension. */
bool report_format_parse(const char *name, enum report_format *out);

/* Every item appears, whatever became of it. */
void report_write(GString *out, enum report_format format, struct terminal terminal, const GPtrArray *items,
                  bool is_single);
void report_write_json(GString *out, const GPtrArray *items, bool is_single);
void report_write_csv(GString *out, const GPtrArray *items);

/* Id, status and name of each item that has a review and no problem, parted by tabs. */
void report_write_lines(GString *out, const GPtrArray *items);
void report_write_list(GString *out, struct terminal terminal, const GPtrArray *items);
