#include "common/net/http_pool.h"

#include <glib.h>

#include "common/base/loop.h"

enum {
    SHARD_TRANSFERS = 100, /* what one HTTP/2 connection usually carries */
    SHARD_CONNECTIONS = 2 * SHARD_TRANSFERS,
    TRIM_PERIOD_MS = 30000,
};

struct http_shard {
    struct http_pool *pool;
    guint index;
    CURLM *multi;
    struct timer *timer;
    GHashTable *sockets; /* struct event, by descriptor */
    unsigned transfers;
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

static void on_socket_ready(evutil_socket_t fd, short what, void *data)
{
    run(data, fd, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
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

static bool add_shard(struct http_pool *pool)
{
    CURLM *multi = curl_multi_init();
    if (!multi)
        return false;
    struct http_shard *shard = g_new(struct http_shard, 1);
    *shard = (struct http_shard){
        .pool = pool,
        .index = pool->shards->len,
        .multi = multi,
        .timer = timer_new(pool->loop, on_timer, shard),
        .sockets = g_hash_table_new_full(NULL, NULL, NULL, free_event),
    };
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, shard);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, shard);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)SHARD_CONNECTIONS);
    g_ptr_array_add(pool->shards, shard);
    timer_within(pool->trim, TRIM_PERIOD_MS);
    return true;
}

static void shard_free(void *data)
{
    struct http_shard *shard = data;
    curl_multi_cleanup(shard->multi);
    g_hash_table_unref(shard->sockets);
    timer_free(shard->timer);
    g_free(shard);
}

/* libcurl closes idle connections only when a transfer starts beside them, which after a peak may be never. */
static void on_trim(void *data)
{
    struct http_pool *pool = data;
    guint kept = 0;
    for (guint i = 0; i < pool->shards->len; i++) {
        struct http_shard *shard = pool->shards->pdata[i];
        if (shard->used || shard->transfers)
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

struct http_shard *http_pool_add(struct http_pool *pool, CURL *easy)
{
    for (;; pool->first_with_room++) {
        if (pool->first_with_room == pool->shards->len && !add_shard(pool))
            return NULL;
        struct http_shard *shard = pool->shards->pdata[pool->first_with_room];
        if (shard->transfers == SHARD_TRANSFERS)
            continue;
        if (curl_multi_add_handle(shard->multi, easy) != CURLM_OK)
            return NULL;
        shard->transfers++;
        return shard;
    }
}

void http_shard_remove(struct http_shard *shard, CURL *easy)
{
    curl_multi_remove_handle(shard->multi, easy);
    shard->transfers--;
    shard->used = true;
    shard->pool->first_with_room = MIN(shard->pool->first_with_room, shard->index);
}

bool http_pool_is_running(const struct http_pool *pool)
{
    return pool->running;
}
