/* csv.c: one sheet for many documents. Each finding and each gap is a row, and so is a document that has neither. */
#include "cli/client/report/describe.h"
#include "cli/client/report/report.h"

/* Excel holds 32,767 UTF-16 units in a cell, and spills the rest into rows of their own. */
#define MAX_CELL_BYTES 32000

static void put_cell(GString *out, const char *text, const char *separator)
{
    g_autofree char *shown = printable(slice_of(text));
    const char *end = shown + strlen(shown);
    if (end - shown > MAX_CELL_BYTES)
        end = g_utf8_find_prev_char(shown, shown + MAX_CELL_BYTES);

    /* A spreadsheet would run a formula, and would round a long number. The full-width signs count in Asian ones. */
    bool is_formula = *shown && g_utf8_strchr("=+-@＝＋－＠", -1, g_utf8_get_char(shown));
    bool is_long_number = strlen(shown) > 15 && strspn(shown, "0123456789") == strlen(shown);
    g_string_append(out, is_formula || is_long_number ? "\"'" : "\"");
    for (const char *at = shown; at < end; at++) {
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
    }
    g_string_append(out, *end ? "…\"" : "\"");
    g_string_append(out, separator);
}

static void put_row(GString *out, const struct item *item, const char *kind, const struct finding_words *words,
                    long long page_number)
{
    g_autofree char *page = page_number ? g_strdup_printf("%lld", page_number) : NULL;
    const char *const cells[] = {item_name(item), item_status(item), kind, words->severity, words->message,
                                 words->quote,    words->suggestion, page, words->rules,    words->agents};
    for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
        put_cell(out, cells[i], ",");
    put_cell(out, item->review ? item->id : NULL, "\r\n");
}

static void put_message(GString *out, const struct item *item, const char *kind, char *message, long long page)
{
    g_auto(FindingWords) words = {.message = message};
    put_row(out, item, kind, &words, page);
}

static void put_item(GString *out, const struct item *item)
{
    size_t index;
    json_t *value;
    const json_t *findings = json_object_get(item->review, "findings");
    if (!item_is(item, "completed"))
        put_message(out, item, "error", describe_obstacle(item), 0);
    else if (!json_array_size(findings))
        put_message(out, item, "none", describe_counts(item->review), 0);
    if (review_used_no_model(item->review))
        put_message(out, item, "notice", g_strdup(NO_MODEL_NOTICE), 0);
    json_array_foreach(json_object_get(item->review, "gaps"), index, value)
    {
        put_message(out, item, "gap", describe_gap(value), member_count(value, "page"));
    }
    json_array_foreach(findings, index, value)
    {
        g_auto(FindingWords) words = describe_finding(value);
        put_row(out, item, "finding", &words, member_count(json_object_get(value, "location"), "page"));
    }
}

void report_write_csv(GString *out, const GPtrArray *items)
{
    /* Without the byte order mark, Excel reads the file in the system's code page. */
    g_string_append(out, "\uFEFF"
                         "file,status,kind,severity,message,quote,suggestion,page,rules,agents,review\r\n");
    for (unsigned i = 0; i < items->len; i++)
        put_item(out, items->pdata[i]);
}
