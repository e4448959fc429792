#include <inttypes.h>

#include "cli/ops/lag_view.h"
#include "cli/ops/outlook.h"
#include "cli/ops/table.h"
#include "common/base/clock.h"

static void put_duration(GString *out, int64_t ms)
{
    int64_t seconds = (ms + SECOND_MS - 1) / SECOND_MS;
    if (ms < 0)
        g_string_append(out, "unknown");
    else if (seconds < 120)
        g_string_append_printf(out, "%" PRId64 " s", seconds);
    else if (seconds < 7200)
        g_string_append_printf(out, "%" PRId64 " min", seconds / 60);
    else
        g_string_append_printf(out, "%.1f h", (double)seconds / 3600);
}

static void put_partitions(GString *out, const struct config *config, const struct kafka_lag *lag)
{
    g_autoptr(GString) rows = g_string_new("GROUP\tTOPIC\tPARTITION\tCOMMITTED\tEND\tLAG\tOWNER\tHOST\n");
    for (const struct topic_lag *topic = lag->topics; topic < lag->topics + LAG_TOPIC_COUNT; topic++) {
        for (size_t i = 0; i < topic->partition_count; i++) {
            const struct partition_lag *partition = &topic->partitions[i];
            g_autofree char *committed = g_strdup_printf("%" PRId64, partition->committed);
            g_autofree char *owner = table_cell(slice_of(partition->owner));
            g_autofree char *host = table_cell(slice_of(partition->host));
            g_string_append_printf(rows, "%s\t%s\t%zu\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s\n",
                                   config->groups[topic->group], config->topics[topic->topic], i,
                                   partition->committed < 0 ? "-" : committed, partition->end, partition->lag, owner,
                                   host);
        }
    }
    table_align(out, rows->str);
    g_string_append_c(out, '\n');
}

/* A row up to its last two cells. */
static void put_counts(GString *rows, const char *lane, const struct tenant_backlog *counts)
{
    g_autofree char *tenant = table_cell(slice_of(counts->tenant));
    g_string_append_printf(rows, "%s\t%s\t%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t", lane, tenant, counts->held,
                           counts->queued, counts->running);
    put_duration(rows, counts->oldest_wait_ms);
    g_string_append_c(rows, '\t');
}

static void put_lane(GString *rows, const struct backlog *backlog, const struct lane_backlog *lane)
{
    put_counts(rows, lane->name,
               &(struct tenant_backlog){"(all)", lane->held, lane->queued, lane->running, lane->oldest_wait_ms, NULL});
    put_duration(rows, outlook_drain_ms(lane));
    g_autofree char *cause = table_cell(slice_of(lane->hold.message));
    g_string_append_printf(rows, "\t%s%s%s\n", outlook_explain(outlook_held_by(backlog, lane)),
                           lane->hold.code ? ": " : "", lane->hold.code ? cause : "");
    for (size_t i = 0; i < lane->tenant_count; i++) {
        put_counts(rows, "", &lane->tenants[i]);
        g_string_append_printf(rows, "\t%s\n", outlook_explain(lane->tenants[i].held_by));
    }
}

static void put_backlog(GString *out, const struct backlog *backlog)
{
    g_autoptr(GString) rows =
        g_string_new("ENDPOINT\tTENANT\tHELD\tQUEUED\tRUNNING\tOLDEST WAIT\tDRAINS IN\tHELD BACK BY\n");
    for (const struct lane_backlog *lane = backlog->lanes; lane < backlog->lanes + backlog->lane_count; lane++)
        if (lane->is_endpoint || lane->held + lane->queued + lane->running)
            put_lane(rows, backlog, lane);
    table_align(out, rows->str);

    struct call_totals totals = outlook_totals(backlog);
    g_string_append_printf(out,
                           "\nReviews: %" PRId64 " pending. Workers: %" PRId64 ", with %" PRId64 " slots.\n"
                           "Calls: %" PRId64 " held, %" PRId64 " queued, %" PRId64 " running. Time to drain: ",
                           backlog->pending_reviews, backlog->workers, backlog->slots, totals.held, totals.queued,
                           totals.running);
    put_duration(out, totals.drain_ms);
    g_string_append(out, ".\n");
    if (backlog->workers && totals.queued && backlog->slots < totals.max_in_flight)
        g_string_append_printf(out,
                               "The slots do not cover the endpoints' max_in_flight of %" PRId64
                               ", so calls wait in Kafka, where tenants do not take turns. Add workers.\n",
                               totals.max_in_flight);
}

/* The summary comes last, where it stays on the screen. */
void lag_write_text(GString *out, const struct config *config, const struct kafka_lag *lag,
                    const struct backlog *backlog)
{
    if (lag)
        put_partitions(out, config, lag);
    if (backlog)
        put_backlog(out, backlog);
    for (size_t i = 0; lag && i < LAG_TOPIC_COUNT; i++)
        g_string_append_printf(out, "%s%" PRId64 " %s%s", i ? ", " : "Lag: ", lag->topics[i].lag, lag->topics[i].name,
                               i + 1 < LAG_TOPIC_COUNT ? "" : ".\n");
}
