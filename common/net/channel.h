/* channel.h: a stream of bytes to a server, over TCP, TLS or a Unix socket.
 *
 * What is written in one turn of the loop goes out in one system call. */
#pragma once

#include <event2/event.h>
#include <openssl/x509_vfy.h>

#include "common/base/slice.h"

struct channel_target {
    const char *host; /* or with no port, the path of a Unix socket */
    int port;
    X509_STORE *trust; /* NULL: no TLS */
};

/* None runs before `channel_open` or `channel_write` returns, and each may free the channel. */
struct channel_handlers {
    void (*on_data)(void *data, struct slice bytes);
    void (*on_lost)(void *data, const char *reason); /* nothing follows */
};

struct channel;

/* Borrows `target` and `handlers`. Tries each of the host's addresses. May be written to at once. */
struct channel *channel_open(struct event_base *loop, const struct channel_target *target,
                             const struct channel_handlers *handlers, void *data);
void channel_free(struct channel *channel);

void channel_write(struct channel *channel, struct slice bytes);
/* Whether the peer has sent or taken anything since this was last asked. Bytes that merely went into the socket's
 * buffer are no sign of life. */
bool channel_take_progress(struct channel *channel);
