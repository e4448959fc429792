/* page.h: a report for people is headings, notes, findings and tables. A layout says how one format writes them. */
#pragma once

#include "cli/client/report/describe.h"
#include "cli/client/report/report.h"
#include "cli/table.h"

enum tone {
    TONE_PLAIN,
    TONE_ASIDE,
    TONE_WARNING,
    TONE_ERROR,
};

struct page {
    const struct layout *layout;
    struct terminal terminal;
    GString *out;
};

/* All text that reaches a layout is printable. */
struct layout {
    const char *opening;
    void (*heading)(struct page *page, const char *text);
    void (*note)(struct page *page, enum tone tone, const char *text);
    void (*finding)(struct page *page, const struct finding_words *finding);
    void (*table)(struct page *page, const struct table *table);
    const char *closing;
};

extern const struct layout text_layout, markdown_layout, html_layout;

/* A format that is not for people gets text. */
struct page page_open(GString *out, enum report_format format, struct terminal terminal);
void page_close(struct page *page);
void page_heading(struct page *page, const char *text);
void page_note(struct page *page, enum tone tone, const char *format, ...) G_GNUC_PRINTF(3, 4);
