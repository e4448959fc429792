/* html.c: the layout of a page that stands alone, to be mailed or printed. It runs and loads nothing. */
#include "cli/client/report/page.h"

static const char opening[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>Review report</title>\n<style>\n"
    ":root { color-scheme: light dark }\n"
    "body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem;"
    " overflow-wrap: anywhere }\n"
    "h2 { margin-top: 2.5rem; border-bottom: 1px solid #8884 }\n"
    "article, .warning, .error { border-left: 4px solid var(--tone); padding: .1rem 1rem; margin: 1rem 0;"
    " break-inside: avoid }\n"
    ".warning, .error { padding-block: .6rem; background: #8881; font-weight: 600 }\n"
    ".high, .error { --tone: #d1453b } .medium, .warning { --tone: #b97a00 } .low { --tone: #3f7fc9 }\n"
    "article p, blockquote { margin: .4rem 0 } b { color: var(--tone); text-transform: capitalize }\n"
    "blockquote { background: #8881; padding: .4rem .8rem; font-family: serif }\n"
    ".aside { opacity: .7; font-size: .9em }\n"
    "table { border-collapse: collapse; width: 100%; margin: 1rem 0; font-size: .9em }\n"
    "td, th { text-align: left; padding: .3rem .6rem; border-bottom: 1px solid #8884 } .r { text-align: right }\n"
    ".r, th, td:not(:last-child) { overflow-wrap: normal }\n"
    "@media (max-width: 30rem) { table { font-size: .75em } td, th { padding-inline: .2rem } }\n"
    "</style>\n";

static void write_heading(struct page *page, const char *text)
{
    g_autofree char *html = g_markup_printf_escaped("<h2>%s</h2>\n", text);
    g_string_append(page->out, html);
}

static void write_element(struct page *page, const char *tag, const char *class, const char *text)
{
    g_autofree char *html = g_markup_printf_escaped("<%s class=\"%s\">%s</%s>\n", tag, class, text, tag);
    g_string_append(page->out, html);
}

static void write_note(struct page *page, enum tone tone, const char *text)
{
    static const char *const classes[] = {"plain", "aside", "warning", "error"};
    write_element(page, "p", classes[tone], text);
}

static void write_finding(struct page *page, const struct finding_words *finding)
{
    g_autofree char *head = g_markup_printf_escaped("<article class=\"%s\">\n<p><b>%s</b> %s</p>\n", finding->severity,
                                                    finding->severity, finding->message);
    g_string_append(page->out, head);
    if (*finding->quote)
        write_element(page, "blockquote", "quote", finding->quote);
    if (*finding->suggestion) {
        g_autofree char *suggestion = g_strconcat("Suggestion: ", finding->suggestion, NULL);
        write_note(page, TONE_PLAIN, suggestion);
    }
    write_note(page, TONE_ASIDE, finding->origin);
    g_string_append(page->out, "</article>\n");
}

static void write_table(struct page *page, const struct table *table)
{
    size_t columns = strlen(table->alignment);
    g_string_append(page->out, "<table>\n");
    for (size_t i = 0; i < table->cells->len; i++) {
        g_string_append(page->out, i % columns ? "" : "<tr>\n");
        write_element(page, i < columns ? "th" : "td", table->alignment[i % columns] == 'r' ? "r" : "l",
                      table->cells->pdata[i]);
    }
    g_string_append(page->out, "</table>\n");
}

const struct layout html_layout = {opening, write_heading, write_note, write_finding, write_table, "</html>\n"};
