#include "merger/merge.h"

#include <stdlib.h>

#include "common/base/json.h"
#include "merger/wording.h"

#define ENOUGH_LIKENESS 0.6
#define ENOUGH_LIKENESS_UNDER_ONE_RULE 0.35
/* A finding is compared with this many of the groups before it, which keeps the time linear. Word-for-word repeats are
 * found at any distance. */
#define NEIGHBOURS 128

/* One finding of one call. An array holds them in the order of the contributions, so their addresses do too. */
struct entry {
    const struct finding *finding;
    const struct contribution *source;
    struct wording message;
    uint64_t passage;      /* the quote's digest, where it has no location */
    struct entry *founder; /* of its group: the member that comes first in the document */
    struct entry *speaker; /* in a founder: the member whose words the report shows */
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static bool is_located(const struct entry *entry)
{
    return entry->finding->location.end > 0;
}

static int64_t position_of(const struct entry *entry)
{
    return is_located(entry) ? entry->finding->location.start : INT64_MAX;
}

/* At least half of the shorter quote lies within the other. */
static bool share_passage(const struct entry *a, const struct entry *b)
{
    if (!is_located(a) || !is_located(b))
        return is_located(a) == is_located(b) && a->passage == b->passage;
    struct location left = a->finding->location, right = b->finding->location;
    int64_t overlap = MIN(left.end, right.end) - MAX(left.start, right.start);
    return overlap > 0 && overlap >= MIN(left.end - left.start, right.end - right.start) / 2;
}

static struct entry *find_alike(const GPtrArray *founders, struct entry *entry)
{
    struct entry *best = NULL;
    double best_likeness = 0;
    for (unsigned i = founders->len; i > 0 && founders->len - i < NEIGHBOURS; i--) {
        struct entry *founder = founders->pdata[i - 1];
        /* A call that words two findings differently means two findings. */
        bool is_repeat = founder->message.digest == entry->message.digest;
        if (!share_passage(founder, entry) || (founder->source == entry->source && !is_repeat))
            continue;
        bool one_rule = entry->finding->rule.size && slices_equal(entry->finding->rule, founder->finding->rule);
        double likeness = is_repeat ? 1 : wording_likeness(&founder->message, &entry->message);
        if (likeness >= (one_rule ? ENOUGH_LIKENESS_UNDER_ONE_RULE : ENOUGH_LIKENESS) && likeness > best_likeness) {
            best = founder;
            best_likeness = likeness;
        }
    }
    return best;
}

static guint hash_repeat(const void *key)
{
    const struct entry *entry = key;
    return (guint)(entry->message.digest ^ entry->passage ^ (uint64_t)position_of(entry));
}

static gboolean equal_repeat(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->message.digest == b->message.digest && a->passage == b->passage && position_of(a) == position_of(b);
}

static int compare_places(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    if (position_of(a) != position_of(b))
        return COMPARE(position_of(a), position_of(b));
    return a->passage != b->passage ? COMPARE(a->passage, b->passage) : COMPARE(a, b);
}

/* The gravest member speaks for a group, and of those the first in the plan. */
static bool outranks(const struct entry *a, const struct entry *b)
{
    return a->finding->severity != b->finding->severity ? a->finding->severity < b->finding->severity : a < b;
}

static void form_groups(struct entry **order, size_t count)
{
    qsort(order, count, sizeof *order, compare_places);
    g_autoptr(GPtrArray) founders = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_repeat, equal_repeat);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = order[i];
        const struct entry *twin = g_hash_table_lookup(seen, entry);
        entry->founder = twin ? twin->founder : find_alike(founders, entry);
        if (!entry->founder) {
            entry->founder = entry->speaker = entry;
            g_ptr_array_add(founders, entry);
        } else if (outranks(entry, entry->founder->speaker)) {
            entry->founder->speaker = entry;
        }
        g_hash_table_add(seen, entry);
    }
}

/* The report's order, with the members of each group side by side. */
static int compare_for_report(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    if (a->founder == b->founder)
        return COMPARE(a, b);
    a = a->founder->speaker;
    b = b->founder->speaker;
    if (a->finding->severity != b->finding->severity)
        return COMPARE(a->finding->severity, b->finding->severity);
    return position_of(a) != position_of(b) ? COMPARE(position_of(a), position_of(b)) : COMPARE(a, b);
}

static void write_agents(struct entry *const *members, size_t count, GString *json)
{
    json_open(json, "agents", '[');
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(members[i]->source->agent, members[i - 1]->source->agent) != 0)
            json_put_text(json, NULL, members[i]->source->agent);
    json_close(json, ']');
}

static void write_rules(struct entry *const *members, size_t count, GString *json)
{
    g_autoptr(GHashTable) seen = count > 1 ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    json_open(json, "rules", '[');
    for (size_t i = 0; i < count; i++) {
        struct slice rule = members[i]->finding->rule;
        if (rule.size && (!seen || g_hash_table_add(seen, g_strndup(rule.data, rule.size))))
            json_put_slice(json, NULL, rule);
    }
    json_close(json, ']');
}

/* Likeness is a guess, so what the other members said stays in the report. */
static void write_other_messages(struct entry *const *members, size_t count, struct entry *speaker, GString *json)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_hash_table_add(seen, &speaker->message.digest);
    for (size_t i = 0; i < count; i++) {
        if (!g_hash_table_add(seen, &members[i]->message.digest))
            continue;
        if (g_hash_table_size(seen) == 2)
            json_open(json, "other_messages", '[');
        json_put_slice(json, NULL, members[i]->finding->message);
    }
    if (g_hash_table_size(seen) > 1)
        json_close(json, ']');
}

static void write_location(struct location location, GString *json)
{
    if (!location.end) {
        json_put_null(json, "location");
        return;
    }
    json_open(json, "location", '{');
    json_put_integer(json, "start", location.start);
    json_put_integer(json, "end", location.end);
    json_put_count(json, "page", location.page);
    json_close(json, '}');
}

static void write_group(struct entry *const *members, size_t count, GString *json)
{
    struct entry *speaker = members[0]->founder->speaker;
    struct slice suggestion = speaker->finding->suggestion;
    for (size_t i = 0; i < count && !suggestion.size; i++)
        suggestion = members[i]->finding->suggestion;

    json_open(json, NULL, '{');
    write_agents(members, count, json);
    write_rules(members, count, json);
    json_put_text(json, "severity", severity_name(speaker->finding->severity));
    json_put_slice(json, "message", speaker->finding->message);
    if (count > 1)
        write_other_messages(members, count, speaker, json);
    json_put_slice(json, "suggestion", suggestion);
    json_put_slice(json, "quote", speaker->finding->quote);
    write_location(speaker->finding->location, json);
    json_close(json, '}');
}

static void write_groups(struct entry **order, size_t count, GString *json, int64_t counts[SEVERITY_COUNT])
{
    qsort(order, count, sizeof *order, compare_for_report);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && order[end]->founder == order[start]->founder)
            end++;
        write_group(order + start, end - start, json);
        counts[order[start]->founder->speaker->finding->severity]++;
    }
}

static struct entry entry_of(const struct finding *finding, const struct contribution *source)
{
    struct entry entry = {.finding = finding, .source = source, .message = wording_of(finding->message)};
    if (!is_located(&entry))
        entry.passage = wording_of(finding->quote).digest;
    return entry;
}

bool merge_findings(const struct contribution *contributions, size_t count, GString *json,
                    int64_t counts[SEVERITY_COUNT], struct problem *problem)
{
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(struct finding));
    g_autofree size_t *ends = g_new(size_t, count);
    for (size_t i = 0; i < count; i++) {
        if (contributions[i].findings.size && !findings_unpack(contributions[i].findings, findings, problem))
            return false;
        ends[i] = findings->len;
    }

    g_autofree struct entry *entries = g_new(struct entry, findings->len);
    g_autofree struct entry **order = g_new(struct entry *, findings->len);
    for (size_t i = 0, source = 0; i < findings->len; i++) {
        while (i >= ends[source])
            source++;
        entries[i] = entry_of(&g_array_index(findings, struct finding, i), &contributions[source]);
        order[i] = &entries[i];
    }

    memset(counts, 0, SEVERITY_COUNT * sizeof *counts);
    json_open(json, NULL, '[');
    if (findings->len) {
        form_groups(order, findings->len);
        write_groups(order, findings->len, json, counts);
    }
    json_close(json, ']');
    for (size_t i = 0; i < findings->len; i++)
        wording_clear(&entries[i].message);
    return true;
}
