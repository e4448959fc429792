/* replication.h: how many copies of a topic are safe. */
#pragma once

enum {
    REPLICATION_SAFE = 3
};

static inline int replication_for_cluster(int broker_count)
{
    return broker_count < REPLICATION_SAFE ? broker_count : REPLICATION_SAFE;
}

/* With three replicas, one broker may be away, and whatever was acknowledged is still on two. */
static inline const char *replication_min_in_sync(int replicas)
{
    return replicas >= REPLICATION_SAFE ? "2" : "1";
}
