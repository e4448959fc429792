#include "common/net/http_pool.h"

#include <glib.h>
#include <sys/ioctl.h>

#include "common/base/loop.h"

enum {
    SHARD_TRANSFERS = 100, /* what one HTTP/2 connection usually carries */
    SHARD_CONNECTIONS = 2 * SHARD_TRANSFERS,
    /* libcurl 7.88 resets every HTTP/2 stream that it is through with, and any version one that is cancelled. After a
     * thousand resets in a hurry, servers drop the connection with all its calls. So a shard retires before that. */
    SHARD_STREAMS = 800,
    STREAMS_PER_REST_MS = 10,
    TRIM_PERIOD_MS = 30000,
};

struct http_shard {
    struct http_pool *pool;
    guint index;
    CURLM *multi;
    struct timer *timer;
    struct timer *rest_end;
    GHashTable *sockets;  /* struct event, by descriptor */
    GPtrArray *transfers; /* CURL */
    unsigned ended_streams;
    bool used; /* since the last trim */
};

struct http_pool {
    struct event_base *loop;
    struct http_pool_handlers handlers;
    GPtrArray *shards;
    guint first_with_room; /* none before it has any */
    struct timer *trim;
    bool running;
};

static void run(struct http_shard *shard, curl_socket_t fd, int ready)
{
    struct http_pool *pool = shard->pool;
    int count;
    pool->running = true;
    curl_multi_socket_action(shard->multi, fd, ready, &count);
    pool->running = false;
    pool->handlers.on_returned(pool->handlers.data);
    for (CURLMsg *message; (message = curl_multi_info_read(shard->multi, &count));)
        pool->handlers.on_finished(pool->handlers.data, message->easy_handle, message->data.result);
}

/* Whatever arrives on an HTTP/2 connection, libcurl visits all of its streams, and a model sends each word in a packet
 * of its own. So a crowded connection that has been read to its end is left alone for a few milliseconds. */
static void rest_if_crowded(struct http_shard *shard, curl_socket_t fd)
{
    struct event *event = g_hash_table_lookup(shard->sockets, GINT_TO_POINTER(fd));
    if (!event || event_get_events(event) & EV_WRITE)
        return;
    guint rest_ms = shard->transfers->len / g_hash_table_size(shard->sockets) / STREAMS_PER_REST_MS;
    int unread_bytes;
    if (rest_ms && ioctl(fd, FIONREAD, &unread_bytes) == 0 && unread_bytes == 0) {
        event_del(event);
        timer_within(shard->rest_end, rest_ms);
    }
}

static void on_rest_end(void *data)
{
    struct http_shard *shard = data;
    GHashTableIter each;
    g_hash_table_iter_init(&each, shard->sockets);
    for (void *event; g_hash_table_iter_next(&each, NULL, &event);)
        event_add(event, NULL);
}

static void on_socket_ready(evutil_socket_t fd, short what, void *data)
{
    run(data, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
    rest_if_crowded(data, fd);
}

static void on_timer(void *data)
{
    run(data, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int wanted, void *data, G_GNUC_UNUSED void *unused)
{
    struct http_shard *shard = data;
    g_hash_table_remove(shard->sockets, GINT_TO_POINTER(fd));
    if (wanted != CURL_POLL_REMOVE) {
        short what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);
        struct event *event = event_new(shard->pool->loop, fd, what | EV_PERSIST, on_socket_ready, shard);
        event_add(event, NULL);
        g_hash_table_insert(shard->sockets, GINT_TO_POINTER(fd), event);
    }
    return 0;
}

static int set_timer(G_GNUC_UNUSED CURLM *multi, long delay_ms, void *data)
{
    struct http_shard *shard = data;
    if (delay_ms < 0)
        timer_stop(shard->timer);
    else
        timer_start(shard->timer, delay_ms);
    return 0;
}

static void free_event(void *event)
{
    event_free(event);
}

static struct http_shard *shard_new(struct http_pool *pool, guint index)
{
    CURLM *multi = curl_multi_init();
    if (!multi)
        return NULL;
    struct http_shard *shard = g_new(struct http_shard, 1);
    *shard = (struct http_shard){
        .pool = pool,
        .index = index,
        .multi = multi,
        .timer = timer_new(pool->loop, on_timer, shard),
        .rest_end = timer_new(pool->loop, on_rest_end, shard),
        .transfers = g_ptr_array_new(),
        .sockets = g_hash_table_new_full(NULL, NULL, NULL, free_event),
    };
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, shard);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, shard);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)SHARD_CONNECTIONS);
    timer_within(pool->trim, TRIM_PERIOD_MS);
    return shard;
}

static void shard_free(void *data)
{
    struct http_shard *shard = data;
    curl_multi_cleanup(shard->multi);
    g_hash_table_unref(shard->sockets);
    g_ptr_array_unref(shard->transfers);
    timer_free(shard->timer);
    timer_free(shard->rest_end);
    g_free(shard);
}

/* libcurl closes idle connections only when a transfer starts beside them, which after a peak may be never. */
static void on_trim(void *data)
{
    struct http_pool *pool = data;
    guint kept = 0;
    for (guint i = 0; i < pool->shards->len; i++) {
        struct http_shard *shard = pool->shards->pdata[i];
        if (shard->used || shard->transfers->len)
            kept = i + 1;
        shard->used = false;
    }
    g_ptr_array_set_size(pool->shards, (gint)kept);
    if (kept)
        timer_start(pool->trim, TRIM_PERIOD_MS);
}

struct http_pool *http_pool_new(struct event_base *loop, const struct http_pool_handlers *handlers)
{
    struct http_pool *pool = g_new(struct http_pool, 1);
    *pool = (struct http_pool){
        .loop = loop,
        .handlers = *handlers,
        .shards = g_ptr_array_new_with_free_func(shard_free),
        .trim = timer_new(loop, on_trim, pool),
    };
    return pool;
}

void http_pool_free(struct http_pool *pool)
{
    g_ptr_array_unref(pool->shards);
    timer_free(pool->trim);
    g_free(pool);
}

/* The shard at `index`, or a new one if there is none yet, or it has retired and its last transfer has ended. */
static struct http_shard *shard_at(struct http_pool *pool, guint index)
{
    struct http_shard *old = index < pool->shards->len ? pool->shards->pdata[index] : NULL;
    if (old && (old->ended_streams < SHARD_STREAMS || old->transfers->len))
        return old;
    struct http_shard *shard = shard_new(pool, index);
    if (shard && old) {
        shard_free(old);
        pool->shards->pdata[index] = shard;
    } else if (shard) {
        g_ptr_array_add(pool->shards, shard);
    }
    return shard;
}

struct http_shard *http_pool_add(struct http_pool *pool, CURL *easy)
{
    for (struct http_shard *shard; (shard = shard_at(pool, pool->first_with_room)); pool->first_with_room++) {
        if (shard->transfers->len == SHARD_TRANSFERS || shard->ended_streams >= SHARD_STREAMS)
            continue;
        if (curl_multi_add_handle(shard->multi, easy) != CURLM_OK)
            return NULL;
        g_ptr_array_add(shard->transfers, easy);
        return shard;
    }
    return NULL;
}

static long local_port(CURL *easy)
{
    long port = 0;
    curl_easy_getinfo(easy, CURLINFO_LOCAL_PORT, &port);
    return port;
}

/* libcurl 7.88 leaves a stream's reset in a buffer until the connection next has something to say, which may be minutes
 * away, and the server goes on spending. Pausing any other stream of that connection sends the buffer. */
static void send_reset(const struct http_shard *shard, long port)
{
    for (guint i = 0; port > 0 && i < shard->transfers->len; i++) {
        CURL *other = shard->transfers->pdata[i];
        if (local_port(other) == port && curl_easy_pause(other, CURLPAUSE_RECV) == CURLE_OK) {
            curl_easy_pause(other, CURLPAUSE_CONT);
            return;
        }
    }
}

void http_shard_remove(struct http_shard *shard, CURL *easy, bool cut_short)
{
    long version = 0;
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    if (cut_short)
        curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L); /* closes the connection, unless other streams use it */
    curl_multi_remove_handle(shard->multi, easy);
    g_ptr_array_remove_fast(shard->transfers, easy);
    if (cut_short)
        send_reset(shard, local_port(easy));
    /* One that got no answer has no version, and may have been a stream. */
    shard->ended_streams += version != CURL_HTTP_VERSION_1_0 && version != CURL_HTTP_VERSION_1_1;
    shard->used = true;
    shard->pool->first_with_room = MIN(shard->pool->first_with_room, shard->index);
}

bool http_pool_is_running(const struct http_pool *pool)
{
    return pool->running;
}
