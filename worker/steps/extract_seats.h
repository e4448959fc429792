/* extract_seats.h: a few seats, and a line for them in which tenants take turns. Pure. */
#pragma once

#include "common/role/role.h"

struct seats {
    const struct role *role; /* its `extraction.processes` is how many there are */
    void (*on_seated)(void *holder);
    GQueue seated; /* the holders of tickets */
    GQueue waiting;
    uint64_t turn; /* of the ticket that was seated last */
};

struct ticket {
    GList link; /* its data is the holder */
    struct seats *seats;
    const char *tenant;
    GQueue *queue; /* which of the two it is in, if any */
    uint64_t turn; /* of those that wait, the lowest is seated first */
};

struct ticket ticket_for(struct seats *seats, const char *tenant, void *holder);
/* True if it has a seat now, or had one already. It does not wait, and `on_seated` is not called. */
bool ticket_try(struct ticket *ticket);
/* `on_seated` runs at its turn, which may be before this returns. */
void ticket_wait(struct ticket *ticket);
bool ticket_is_waiting(const struct ticket *ticket);
/* Gives up the seat or the place in line, if it has either. */
void ticket_leave(struct ticket *ticket);
