#include "common/net/lookup.h"

#include <glib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Counted: the loop and the thread each hold it, and either may let go first. */
struct lookup {
    char *host;
    char port[8];
    int done_fd;

    /* The thread's, until it has written to `done_fd`. */
    struct addrinfo *addresses;
    int error;

    /* The loop's. */
    struct event *finished;
    lookup_done_fn *done;
    void *data;
};

static void clear(void *data)
{
    struct lookup *lookup = data;
    if (lookup->addresses)
        freeaddrinfo(lookup->addresses);
    close(lookup->done_fd);
    g_free(lookup->host);
}

/* Runs on the lookup's thread. */
static void *resolve(void *data)
{
    struct lookup *lookup = data;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    lookup->error = getaddrinfo(lookup->host, lookup->port, &hints, &lookup->addresses);
    eventfd_write(lookup->done_fd, 1);
    g_atomic_rc_box_release_full(lookup, clear);
    return NULL;
}

static void on_finished(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    struct lookup *lookup = data;
    lookup->done(lookup->data, g_steal_pointer(&lookup->addresses), lookup->error);
    lookup_cancel(lookup);
}

struct lookup *lookup_start(struct event_base *loop, const char *host, int port, lookup_done_fn *done, void *data)
{
    struct lookup *lookup = g_atomic_rc_box_new(struct lookup);
    *lookup = (struct lookup){.host = g_strdup(host), .done_fd = eventfd(0, EFD_CLOEXEC), .done = done, .data = data};
    g_snprintf(lookup->port, sizeof lookup->port, "%d", port);
    lookup->finished = event_new(loop, lookup->done_fd, EV_READ, on_finished, lookup);
    if (lookup->done_fd < 0) {
        lookup->error = EAI_SYSTEM;
        event_active(lookup->finished, EV_READ, 0);
        return lookup;
    }
    event_add(lookup->finished, NULL);
    g_thread_unref(g_thread_new("lookup", resolve, g_atomic_rc_box_acquire(lookup)));
    return lookup;
}

void lookup_cancel(struct lookup *lookup)
{
    event_free(lookup->finished);
    g_atomic_rc_box_release_full(lookup, clear);
}
