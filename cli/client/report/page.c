#include "cli/client/report/page.h"

struct page page_open(GString *out, enum report_format format, struct terminal terminal)
{
    struct page page = {&text_layout, terminal, out};
    if (format == REPORT_MARKDOWN)
        page.layout = &markdown_layout;
    else if (format == REPORT_HTML)
        page.layout = &html_layout;
    g_string_append(out, page.layout->opening);
    return page;
}

void page_close(struct page *page)
{
    g_string_append(page->out, page->layout->closing);
}

void page_heading(struct page *page, const char *text)
{
    g_autofree char *shown = printable(slice_of(text));
    page->layout->heading(page, shown);
}

void page_note(struct page *page, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = printable(slice_of(text));
    page->layout->note(page, tone, shown);
}
