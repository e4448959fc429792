#include "cli/dev/broker.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

struct broker {
    rd_kafka_t *host; /* never connects anywhere: a mock cluster needs a client to live in */
    rd_kafka_mock_cluster_t *cluster;
};

struct broker *broker_new(const struct config *config, struct problem *problem)
{
    char reason[256] = "it could not listen on loopback";
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    rd_kafka_conf_set(settings, "log_level", "3", NULL, 0);
    struct broker *broker = g_new0(struct broker, 1);
    broker->host = rd_kafka_new(RD_KAFKA_PRODUCER, settings, reason, sizeof reason);
    if (broker->host)
        broker->cluster = rd_kafka_mock_cluster_new(broker->host, 1);
    else
        rd_kafka_conf_destroy(settings);
    if (!broker->cluster) {
        problem_set(problem, "dev_failed", "cannot start the in-process broker: %s", reason);
        broker_free(broker);
        return NULL;
    }
    for (int topic = 0; topic < TOPIC_COUNT; topic++)
        rd_kafka_mock_topic_create(broker->cluster, config->topics[topic], (int)config->kafka.partitions[topic], 1);
    return broker;
}

void broker_free(struct broker *broker)
{
    if (!broker)
        return;
    g_clear_pointer(&broker->cluster, rd_kafka_mock_cluster_destroy);
    g_clear_pointer(&broker->host, rd_kafka_destroy);
    g_free(broker);
}

const char *broker_address(const struct broker *broker)
{
    return rd_kafka_mock_cluster_bootstraps(broker->cluster);
}
