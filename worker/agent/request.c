#include "worker/agent/request.h"

#include "common/base/json.h"
#include "worker/agent/api.h"

void request_set_route(struct request *request, const char *route)
{
    const char *url = request->endpoint->url, *query = url + strcspn(url, "?#");
    size_t size = query - url;
    while (size && url[size - 1] == '/')
        size--;
    size_t present = MIN(strlen(route), size);
    while (present && ((route[present] && route[present] != '/') || memcmp(url + size - present, route, present) != 0))
        present--;
    request->url = g_strdup_printf("%.*s%s%s", (int)size, url, route + present, query);
}

void request_add_header(struct request *request, const char *name, const char *prefix, const char *value)
{
    const GPtrArray *own = request->endpoint->headers;
    for (unsigned i = 0; own && i < own->len; i++)
        if (g_ascii_strcasecmp(((const struct pair *)own->pdata[i])->name, name) == 0)
            return;
    if (value && *value)
        g_ptr_array_add(request->headers, g_strconcat(name, ": ", prefix, value, NULL));
}

static void add_common_headers(struct request *request, const struct question *question)
{
    const struct context *context = question->context;
    char traceparent[TRACEPARENT_SIZE], key[RUN_TOKEN_SIZE + STEP_ID_SIZE];
    context_traceparent(context, question->span_id, traceparent);
    stpcpy(stpcpy(stpcpy(key, question->ref->token), "-"), question->ref->step);

    request_add_header(request, "Content-Type", "", "application/json");
    request_add_header(request, "traceparent", "", traceparent);
    request_add_header(request, "Idempotency-Key", "", key);
    if (request->endpoint->send_identity) {
        request_add_header(request, "X-Tenant-Id", "", context->tenant);
        request_add_header(request, "X-User-Id", "", context->user);
        request_add_header(request, "X-Store-Id", "", context->store);
        request_add_header(request, "X-Trace-Id", "", context->caller_trace_id);
    }
    const GPtrArray *own = request->endpoint->headers;
    for (unsigned i = 0; own && i < own->len; i++) {
        const struct pair *header = own->pdata[i];
        g_ptr_array_add(request->headers, g_strconcat(header->name, ": ", header->value, NULL));
    }
}

static void end_piece(struct request *request)
{
    g_ptr_array_add(request->pieces, g_bytes_new(request->json->str, request->json->len));
    g_string_truncate(request->json, 0);
}

void request_put_excerpt(struct request *request, const struct excerpt *excerpt)
{
    end_piece(request);
    g_ptr_array_add(request->pieces, g_bytes_ref(excerpt->escaped));
}

bool request_may_set(const struct request *request, const char *key)
{
    return !json_object_get(request->endpoint->parameters, key);
}

void request_put_parameters(struct request *request)
{
    const char *key;
    json_t *value;
    json_object_foreach(request->endpoint->parameters, key, value)
    {
        if (!json_is_null(value))
            json_put_tree(request->json, key, value);
    }
}

struct http_request request_build(struct request *request, const struct question *question,
                                  const struct excerpt *excerpt)
{
    const struct endpoint *endpoint = question->endpoint;
    *request = (struct request){
        .endpoint = endpoint,
        .headers = g_ptr_array_new_full(8, g_free),
        .pieces = g_ptr_array_new_full(4, (GDestroyNotify)g_bytes_unref),
        .json = g_string_sized_new(4000),
    };
    add_common_headers(request, question);
    api_type_of(endpoint)->write_request(request, question, excerpt);
    end_piece(request);
    return (struct http_request){
        .url = request->url ? request->url : endpoint->url,
        .headers = (const char *const *)request->headers->pdata,
        .header_count = request->headers->len,
        .body = (GBytes *const *)request->pieces->pdata,
        .body_count = request->pieces->len,
        .connect_timeout_ms = endpoint->connect_timeout_ms,
        .silence_timeout_ms = endpoint->silence_timeout_ms,
        .timeout_ms = endpoint->timeout_ms,
        .ca_file = endpoint->ca_file,
        .proxy = endpoint->proxy,
    };
}

void request_clear(struct request *request)
{
    g_free(request->url);
    g_ptr_array_unref(request->headers);
    g_ptr_array_unref(request->pieces);
    g_string_free(request->json, true);
}
