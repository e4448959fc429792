#include "common/net/kafka_lag.h"

static bool query_topic(struct kafka_admin *admin, const struct config *config, kafka_metadata *metadata,
                        struct topic_lag *out, int64_t deadline_ms, struct problem *problem)
{
    const rd_kafka_metadata_topic_t *topic = kafka_metadata_topic(metadata, config->topics[out->topic], problem);
    /* The ends are read last, so that no commit can be ahead of them. */
    g_autoptr(rd_kafka_topic_partition_list_t) committed =
        topic ? kafka_admin_committed(admin, config->groups[out->group], topic, deadline_ms, problem) : NULL;
    if (!committed)
        return false;
    g_autoptr(rd_kafka_topic_partition_list_t) starts = NULL;
    for (int i = 0; i < committed->cnt && !starts; i++)
        if (committed->elems[i].offset < 0 &&
            !(starts = kafka_admin_offsets(admin, topic, RD_KAFKA_OFFSET_BEGINNING, deadline_ms, problem)))
            return false;
    g_autoptr(rd_kafka_topic_partition_list_t) ends =
        kafka_admin_offsets(admin, topic, RD_KAFKA_OFFSET_END, deadline_ms, problem);
    if (!ends)
        return false;

    out->partition_count = (size_t)ends->cnt;
    out->partitions = g_new0(struct partition_lag, ends->cnt);
    for (int i = 0; i < ends->cnt; i++) {
        struct partition_lag *partition = &out->partitions[i];
        partition->committed = committed->elems[i].offset;
        partition->end = ends->elems[i].offset;
        int64_t next = starts && partition->committed < 0 ? starts->elems[i].offset : partition->committed;
        partition->lag = MAX(partition->end - next, 0);
        out->lag += partition->lag;
    }
    return true;
}

static void note_owner(struct topic_lag *topic, const char *topic_name, const rd_kafka_MemberDescription_t *member)
{
    const rd_kafka_topic_partition_list_t *owned =
        rd_kafka_MemberAssignment_partitions(rd_kafka_MemberDescription_assignment(member));
    for (int i = 0; owned && i < owned->cnt; i++) {
        size_t number = (size_t)owned->elems[i].partition;
        if (!g_str_equal(owned->elems[i].topic, topic_name) || number >= topic->partition_count ||
            topic->partitions[number].owner)
            continue;
        topic->partitions[number].owner = g_utf8_make_valid(rd_kafka_MemberDescription_consumer_id(member), -1);
        topic->partitions[number].host = g_utf8_make_valid(rd_kafka_MemberDescription_host(member), -1);
    }
}

/* The broker of `dev` cannot describe a group, and librdkafka 2.0 aborts the process that asks it to. */
static bool knows_owners(struct kafka_admin *admin)
{
    char *cluster = rd_kafka_clusterid(kafka_admin_handle(admin), 0);
    bool is_mock = cluster && g_str_has_prefix(cluster, "mockCluster");
    rd_kafka_mem_free(kafka_admin_handle(admin), cluster);
    return !is_mock;
}

/* The lag stands without them, so a failure here is none. */
static void query_owners(struct kafka_admin *admin, const struct config *config, struct topic_lag *topic,
                         int64_t deadline_ms)
{
    const char *group = config->groups[topic->group];
    struct kafka_request request = kafka_request_begin(admin, deadline_ms);
    rd_kafka_DescribeConsumerGroups(kafka_admin_handle(admin), &group, 1, request.options, request.queue);
    g_autoptr(rd_kafka_event_t) result = kafka_request_end(request, "describe the group", &(struct problem){0});
    if (!result)
        return;
    const rd_kafka_ConsumerGroupDescription_t *description =
        rd_kafka_DescribeConsumerGroups_result_groups(result, &(size_t){0})[0];
    for (size_t i = 0; i < rd_kafka_ConsumerGroupDescription_member_count(description); i++)
        note_owner(topic, config->topics[topic->topic], rd_kafka_ConsumerGroupDescription_member(description, i));
}

struct kafka_lag *kafka_lag_query(struct kafka_admin *admin, const struct config *config, bool with_owners,
                                  int64_t deadline_ms, struct problem *problem)
{
    g_autoptr(kafka_metadata) metadata = kafka_admin_metadata(admin, deadline_ms, problem);
    if (!metadata)
        return NULL;
    g_autoptr(kafka_lag) lag = g_new(struct kafka_lag, 1);
    *lag = (struct kafka_lag){{
        [LAG_REQUESTS] = {.topic = TOPIC_REQUESTS, .group = GROUP_PRODUCERS, .name = "requests"},
        [LAG_DEFERRED] = {.topic = TOPIC_DEFERRED, .group = GROUP_DEFERRED, .name = "deferred"},
        [LAG_CALLS] = {.topic = TOPIC_CALLS, .group = GROUP_WORKERS, .name = "calls"},
        [LAG_RESULTS] = {.topic = TOPIC_RESULTS, .group = GROUP_MERGERS, .name = "results"},
    }};
    for (size_t i = 0; i < LAG_TOPIC_COUNT; i++)
        if (!query_topic(admin, config, metadata, &lag->topics[i], deadline_ms, problem))
            return NULL;
    for (size_t i = 0; with_owners && knows_owners(admin) && i < LAG_TOPIC_COUNT; i++)
        query_owners(admin, config, &lag->topics[i], deadline_ms);
    return g_steal_pointer(&lag);
}

void kafka_lag_free(struct kafka_lag *lag)
{
    for (struct topic_lag *topic = lag->topics; topic < lag->topics + LAG_TOPIC_COUNT; topic++) {
        for (size_t i = 0; i < topic->partition_count; i++) {
            g_free(topic->partitions[i].owner);
            g_free(topic->partitions[i].host);
        }
        g_free(topic->partitions);
    }
    g_free(lag);
}
