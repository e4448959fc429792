/* rota.h: whether a worker takes calls, and whether it keeps its partitions while it does not.
 *
 * Kafka shares partitions out evenly, however busy their readers are, so calls could wait minutes behind a full worker
 * while others idle. Such a worker sits out: it leaves the group, and comes back when it has room. That costs everybody
 * two rebalances, so it happens only while calls wait and another worker has slots to spare. A fleet in which all are
 * busy never rebalances. */
#pragma once

#include "worker/task.h"

struct rota {
    unsigned beats_in_the_way;
    bool sits_out;
    /* As of the last heartbeat that was answered. */
    bool others_have_spare;
    bool calls_wait;
};

bool rota_has_room(const struct tasks *tasks);
/* Room enough to be worth a rebalance, and the means to use it. */
bool rota_has_spare(const struct tasks *tasks);

/* Once a beat. */
void rota_decide(struct rota *rota, const struct tasks *tasks);
