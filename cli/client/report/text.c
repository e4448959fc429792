/* text.c: the layout for terminals and logs. Lines are wrapped only on a terminal, so that grep finds whole ones. */
#include "cli/client/report/page.h"

#define INDENT 8
#define MIN_WIDTH 40
#define MAX_WIDTH 110

/* The first line's indent is the caller's. */
static void append_wrapped(struct page *page, int indent, const char *style, const char *text)
{
    size_t width = page->terminal.width ? CLAMP(page->terminal.width, MIN_WIDTH, MAX_WIDTH) - indent - 1 : SIZE_MAX;
    for (;;) {
        size_t size = text_fitting(text, width);
        const char *space = text[size] ? memrchr(text, ' ', size + 1) : NULL;
        /* Chinese has no spaces, so one far back is no better a place than here. */
        if (space && (size_t)(space - text) > size / 2)
            size = (size_t)(space - text);
        terminal_append(page->out, page->terminal, style, (struct slice){text, size});
        text += size + (text[size] == ' ');
        if (!*text)
            break;
        g_string_append_printf(page->out, "\n%*s", indent, "");
    }
    g_string_append_c(page->out, '\n');
}

static void begin_block(struct page *page)
{
    if (page->out->len && !g_str_has_suffix(page->out->str + page->out->len - MIN(page->out->len, 2), "\n\n"))
        g_string_append_c(page->out, '\n');
}

static void write_heading(struct page *page, const char *text)
{
    begin_block(page);
    append_wrapped(page, 0, STYLE_BOLD, text);
    for (size_t i = MIN(text_width(text), MIN_WIDTH); i > 0; i--)
        g_string_append(page->out, "─");
    g_string_append_c(page->out, '\n');
}

static void write_note(struct page *page, enum tone tone, const char *text)
{
    static const char *const styles[] = {
        [TONE_ASIDE] = STYLE_DIM, [TONE_WARNING] = STYLE_YELLOW, [TONE_ERROR] = STYLE_RED};
    append_wrapped(page, 0, styles[tone], text);
}

static void write_detail(struct page *page, const char *style, const char *before, const char *text, const char *after)
{
    if (!*text)
        return;
    g_autofree char *line = g_strconcat(before, text, after, NULL);
    g_string_append_printf(page->out, "%*s", INDENT, "");
    append_wrapped(page, INDENT, style, line);
}

static void write_finding(struct page *page, const struct finding_words *finding)
{
    const char *style = g_str_equal(finding->severity, "high")     ? STYLE_RED
                        : g_str_equal(finding->severity, "medium") ? STYLE_YELLOW
                                                                   : STYLE_BLUE;
    g_autofree char *label = g_strdup_printf("%-*s", INDENT, finding->severity);
    begin_block(page);
    terminal_append(page->out, page->terminal, style, slice_of(label));
    append_wrapped(page, INDENT, STYLE_BOLD, finding->message);
    write_detail(page, NULL, "“", finding->quote, "”");
    write_detail(page, NULL, "Suggestion: ", finding->suggestion, "");
    write_detail(page, STYLE_DIM, "", finding->origin, "");
}

static void write_table(struct page *page, const struct table *table)
{
    begin_block(page);
    table_write(page->out, table, page->terminal);
}

const struct layout text_layout = {"", write_heading, write_note, write_finding, write_table, ""};
