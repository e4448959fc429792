/* lookup.h: resolving a host name without stalling the loop. */
#pragma once

#include <event2/event.h>
#include <netdb.h>

/* `addresses` is the callee's to free. It is NULL if `error`, which `gai_strerror` explains, is not 0. */
typedef void lookup_done_fn(void *data, struct addrinfo *addresses, int error);

struct lookup;

/* `done` runs once unless the lookup is cancelled, and never before this returns. The lookup is gone by then. */
struct lookup *lookup_start(struct event_base *loop, const char *host, int port, lookup_done_fn *done, void *data);
void lookup_cancel(struct lookup *lookup); /* does not wait for the resolver */
