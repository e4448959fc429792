#include "cli/client/report/report.h"

#include "cli/client/report/page.h"
#include "common/review/finding.h"

bool report_format_parse(const char *name, enum report_format *out)
{
    static const struct {
        const char *name;
        enum report_format format;
    } names[] = {
        {"text", REPORT_TEXT},   {"txt", REPORT_TEXT},  {"json", REPORT_JSON}, {"markdown", REPORT_MARKDOWN},
        {"md", REPORT_MARKDOWN}, {"html", REPORT_HTML}, {"htm", REPORT_HTML},  {"csv", REPORT_CSV},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(name, names[i].name) == 0) {
            *out = names[i].format;
            return true;
        }
    }
    return false;
}

static void write_agents(struct page *page, const json_t *review)
{
    g_auto(Table) table = table_new("lllrrr", (const char *[]){"agent", "status", "model", "tokens in", "out", "cost"});
    const char *name;
    json_t *agent;
    json_object_foreach(json_object_get(review, "agents"), name, agent)
    {
        const json_t *usage = json_object_get(agent, "usage");
        table_add(&table, name);
        table_add(&table, member_text(agent, "status"));
        table_add(&table, member_text(agent, "model"));
        table_take(&table, describe_number(member_count(usage, "input_tokens")));
        table_take(&table, describe_number(member_count(usage, "output_tokens")));
        table_take(&table, describe_cost(member_number(usage, "cost")));
    }
    page->layout->table(page, &table);
}

static bool is_fault_of_document(const json_t *review)
{
    const char *code = member_text(json_object_get(review, "error"), "code");
    const char *const codes[] = {"document_encrypted", "document_unsupported", "document_unreadable",
                                 "document_empty",     "document_too_large",   NULL};
    return code && g_strv_contains(codes, code);
}

static void write_outcome(struct page *page, const struct item *item)
{
    g_autofree char *obstacle = describe_obstacle(item);
    if (!obstacle) {
        g_autofree char *counts = describe_counts(item->review);
        page_note(page, TONE_PLAIN, "%s.", counts);
        return;
    }
    const char *status = item_status(item);
    bool is_under_way = item->review && !item_has_ended(item);
    page_note(page, is_under_way ? TONE_WARNING : TONE_ERROR, "%c%s: %s", g_ascii_toupper(*status),
              status + (*status != '\0'), obstacle);
    if (is_under_way)
        page_note(page, TONE_PLAIN, "To follow it: reviewfleet watch %s", item->id);
    else if (is_fault_of_document(item->review))
        page_note(page, TONE_PLAIN, "A retry would fail the same way: submit a copy that can be read.");
    else if (item->review)
        page_note(page, TONE_PLAIN, "To run what did not complete: reviewfleet retry %s", item->id);
}

static void write_item(struct page *page, const struct item *item)
{
    size_t index;
    json_t *value;
    page_heading(page, item_name(item));
    write_outcome(page, item);
    if (!item->review)
        return;
    if (review_used_no_model(item->review))
        page_note(page, TONE_WARNING, NO_MODEL_NOTICE);
    json_array_foreach(json_object_get(item->review, "gaps"), index, value)
    {
        g_autofree char *gap = describe_gap(value);
        page_note(page, TONE_WARNING, "Not reviewed: %s", gap);
    }
    json_array_foreach(json_object_get(item->review, "findings"), index, value)
    {
        g_auto(FindingWords) words = describe_finding(value);
        page->layout->finding(page, &words);
    }
    if (!is_fault_of_document(item->review))
        write_agents(page, item->review);
    page_note(page, TONE_ASIDE, "Review %s%s", item->id, item->was_reviewed ? ", from an earlier run" : "");
}

/* Counts are shown only for a review that completed: elsewhere a zero would read as "no findings". */
static void add_counts(struct table *table, const struct item *item)
{
    bool is_known = item_is(item, "completed");
    for (enum severity severity = SEVERITY_HIGH; severity < SEVERITY_COUNT; severity++) {
        long long count = member_count(json_object_get(item->review, "counts"), severity_name(severity));
        table_take(table, is_known ? describe_number(count) : NULL);
    }
    table_take(table,
               is_known ? describe_number((long long)json_array_size(json_object_get(item->review, "gaps"))) : NULL);
}

static double cost_of(const json_t *review)
{
    double cost = 0;
    const char *name;
    json_t *agent;
    json_object_foreach(json_object_get(review, "agents"), name, agent)
    {
        cost += member_number(json_object_get(agent, "usage"), "cost");
    }
    return cost;
}

static void write_summary(struct page *page, const GPtrArray *items)
{
    g_auto(Table) table = table_new("lrrrrl", (const char *[]){"status", "high", "medium", "low", "gaps", "document"});
    g_autoptr(GHashTable) paid = g_hash_table_new(g_str_hash, g_str_equal); /* copies of a file share one review */
    unsigned completed = 0, reused = 0;
    double cost = 0;
    for (unsigned i = 0; i < items->len; i++) {
        const struct item *item = items->pdata[i];
        table_add(&table, item_status(item));
        add_counts(&table, item);
        table_add(&table, item_name(item));
        completed += item_is(item, "completed");
        reused += item->was_reviewed;
        if (item->review && !item->was_reviewed && g_hash_table_add(paid, item->id))
            cost += cost_of(item->review);
    }
    page_heading(page, "Summary");
    page_note(page, completed < items->len ? TONE_ERROR : TONE_PLAIN, "%u of %u documents reviewed.", completed,
              items->len);
    if (reused)
        page_note(page, TONE_PLAIN, "Reviewed in an earlier run, and not paid for again: %u.", reused);
    if (cost > 0) {
        g_autofree char *amount = describe_cost(cost);
        page_note(page, TONE_PLAIN, "Cost: %s.", amount);
    }
    page->layout->table(page, &table);
}

void report_write(GString *out, enum report_format format, struct terminal terminal, const GPtrArray *items,
                  bool is_single)
{
    if (format == REPORT_JSON) {
        report_write_json(out, items, is_single);
        return;
    }
    if (format == REPORT_CSV) {
        report_write_csv(out, items);
        return;
    }
    /* The summary goes where the reader looks first: the top of a file, the bottom of a terminal. */
    struct page page = page_open(out, format, terminal);
    if (!is_single && format != REPORT_TEXT)
        write_summary(&page, items);
    for (unsigned i = 0; i < items->len; i++)
        write_item(&page, items->pdata[i]);
    if (!is_single && format == REPORT_TEXT)
        write_summary(&page, items);
    page_close(&page);
}

void report_write_lines(GString *out, const GPtrArray *items)
{
    for (unsigned i = 0; i < items->len; i++) {
        const struct item *item = items->pdata[i];
        const char *const fields[] = {item->id, item_status(item), item_name(item)};
        for (size_t field = 0; field < G_N_ELEMENTS(fields) && !item_has_problem(item); field++) {
            g_autofree char *shown = printable(slice_of(fields[field]));
            g_string_append_printf(out, "%s%c", shown, field + 1 < G_N_ELEMENTS(fields) ? '\t' : '\n');
        }
    }
}

static char *describe_local_time(const char *timestamp)
{
    g_autoptr(GDateTime) time = timestamp ? g_date_time_new_from_iso8601(timestamp, NULL) : NULL;
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    return local ? g_date_time_format(local, "%F %R") : NULL;
}

void report_write_list(GString *out, struct terminal terminal, const GPtrArray *items)
{
    g_auto(Table) table =
        table_new("lllrrrrl", (const char *[]){"id", "submitted", "status", "high", "medium", "low", "gaps", "name"});
    for (unsigned i = 0; i < items->len; i++) {
        const struct item *item = items->pdata[i];
        table_add(&table, item->id);
        table_take(&table, describe_local_time(member_text(item->review, "created_at")));
        table_add(&table, item_status(item));
        add_counts(&table, item);
        table_add(&table, member_text(item->review, "name"));
    }
    struct page page = page_open(out, REPORT_TEXT, terminal);
    page.layout->table(&page, &table);
}
