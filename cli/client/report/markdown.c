/* markdown.c: the layout for pull requests and wikis. No text can become a link, an image, a mention or HTML. */
#include "cli/client/report/page.h"

#define WORD_JOINER "\u2060"

static void append_text(GString *out, const char *before, const char *text, const char *after)
{
    g_string_append(out, before);
    bool could_start_list = true;
    for (const char *at = text; *at; at++) {
        if (strchr("\\`*_[]<>|&~#$", *at) || (could_start_list && strchr("-+=.)", *at)))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
        could_start_list &= g_ascii_isdigit(*at);
        /* GitHub links addresses and mentions even where they are escaped. */
        bool ends_www = *at == '.' && at - text >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0;
        if (*at == '@' || (*at == ':' && at[1] == '/'))
            g_string_append(out, WORD_JOINER);
        else if (ends_www)
            g_string_insert(out, (gssize)out->len - 1, WORD_JOINER);
    }
    g_string_append(out, after);
}

static void write_heading(struct page *page, const char *text)
{
    append_text(page->out, "## ", text, "\n\n");
}

static void write_note(struct page *page, enum tone tone, const char *text)
{
    const char *mark = tone == TONE_PLAIN ? "" : tone == TONE_ASIDE ? "*" : "**";
    append_text(page->out, mark, text, mark);
    g_string_append(page->out, "\n\n");
}

static void write_finding(struct page *page, const struct finding_words *finding)
{
    append_text(page->out, "- **", finding->severity, "**: ");
    append_text(page->out, "", finding->message, "\n\n");
    if (*finding->quote)
        append_text(page->out, "  > ", finding->quote, "\n\n");
    if (*finding->suggestion)
        append_text(page->out, "  Suggestion: ", finding->suggestion, "\n\n");
    append_text(page->out, "  *", finding->origin, "*\n\n");
}

static void write_table(struct page *page, const struct table *table)
{
    size_t columns = strlen(table->alignment);
    for (size_t i = 0; i < table->cells->len; i++) {
        append_text(page->out, "| ", table->cells->pdata[i], (i + 1) % columns ? " " : " |\n");
        if (i + 1 != columns)
            continue;
        for (const char *alignment = table->alignment; *alignment; alignment++)
            g_string_append(page->out, *alignment == 'r' ? "|--:" : "|---");
        g_string_append(page->out, "|\n");
    }
    g_string_append_c(page->out, '\n');
}

const struct layout markdown_layout = {"", write_heading, write_note, write_finding, write_table, ""};
