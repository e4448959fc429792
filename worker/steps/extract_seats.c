#include "worker/steps/extract_seats.h"

static struct ticket *ticket_at(GList *link)
{
    return (struct ticket *)link;
}

static void move_to(struct ticket *ticket, GQueue *queue)
{
    if (ticket->queue)
        g_queue_unlink(ticket->queue, &ticket->link);
    ticket->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &ticket->link);
}

static bool has_free_seat(const struct seats *seats)
{
    return seats->seated.length < seats->role->config->extraction.processes;
}

static void seat_waiting(struct seats *seats)
{
    while (seats->waiting.head && has_free_seat(seats)) {
        struct ticket *ticket = ticket_at(seats->waiting.head);
        seats->turn = ticket->turn;
        move_to(ticket, &seats->seated);
        seats->on_seated(ticket->link.data);
    }
}

struct ticket ticket_for(struct seats *seats, const char *tenant, void *holder)
{
    return (struct ticket){.link.data = holder, .seats = seats, .tenant = tenant};
}

bool ticket_try(struct ticket *ticket)
{
    struct seats *seats = ticket->seats;
    if (!ticket->queue && has_free_seat(seats)) {
        ticket->turn = seats->turn;
        move_to(ticket, &seats->seated);
    }
    return ticket->queue == &seats->seated;
}

/* One turn after its tenant's last ticket. A tenant that has none goes next. */
void ticket_wait(struct ticket *ticket)
{
    struct seats *seats = ticket->seats;
    ticket->turn = seats->turn;
    const GQueue *queues[] = {&seats->seated, &seats->waiting};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        for (GList *link = queues[i]->head; link; link = link->next)
            if (g_str_equal(ticket_at(link)->tenant, ticket->tenant))
                ticket->turn = MAX(ticket->turn, ticket_at(link)->turn + 1);
    }
    GList *later = seats->waiting.head;
    while (later && ticket_at(later)->turn <= ticket->turn)
        later = later->next;
    ticket->queue = &seats->waiting;
    g_queue_insert_before_link(ticket->queue, later, &ticket->link);
    seat_waiting(seats);
}

bool ticket_is_waiting(const struct ticket *ticket)
{
    return ticket->queue == &ticket->seats->waiting;
}

void ticket_leave(struct ticket *ticket)
{
    move_to(ticket, NULL);
    seat_waiting(ticket->seats);
}
