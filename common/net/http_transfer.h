/* http_transfer.h: one request as libcurl carries it out. Private to the HTTP client. */
#pragma once

#include <openssl/x509_vfy.h>

#include "common/base/loop.h"
#include "common/net/http_client.h"
#include "common/net/http_pool.h"

/* Transfers that trust the same authorities and may reach the same addresses. Only they share connections. */
struct http_realm {
    char *ca_file;
    bool public_only;
    struct http_pool *pool;
    CURLSH *share;     /* host names, and TLS sessions: resuming one checks no authority, so no other realm may */
    X509_STORE *trust; /* read for the first TLS connection */
    int64_t trust_read_ms;
};

struct http_transfer {
    GList link; /* in one of the client's queues */
    GQueue *queue;
    struct http_client *client;
    struct http_realm *realm;
    struct http_shard *shard; /* NULL until it starts */
    const struct http_handlers *handlers;
    void *data;
    CURL *easy;

    /* These are let go once they are sent. */
    struct curl_slist *headers;
    GQueue body;       /* GBytes */
    size_t piece_sent; /* of the first */

    struct timer *timer;
    int64_t deadline_ms;
    int64_t silence_timeout_ms;
    int64_t heard_at_ms;
    curl_off_t uploaded;

    bool sent;            /* some of the request may have reached the server */
    bool repeatable;      /* a plain GET */
    bool refused_address; /* by `public_only` */
    bool stopped;         /* by `on_data` */
    bool ended;           /* `on_done` has run */
    bool cut_short;
    const char *refusal; /* why it cannot even start */
    char error[CURL_ERROR_SIZE];
};

/* Makes `easy` from the request, or sets `refusal`. */
void http_transfer_prepare(struct http_transfer *transfer, const struct http_request *request);
void http_transfer_clear(struct http_transfer *transfer);

/* What libcurl's result means to us. `detail` lives as long as the transfer. */
enum http_end http_transfer_outcome(const struct http_transfer *transfer, CURLcode result, const char **detail);
