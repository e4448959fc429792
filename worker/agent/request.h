/* request.h: the HTTP request that puts a question to its endpoint. No I/O. */
#pragma once

#include "common/net/http_client.h"
#include "worker/agent/excerpt.h"
#include "worker/agent/question.h"

struct request {
    const struct endpoint *endpoint;
    char *url;
    GPtrArray *headers; /* "Name: value" */
    GPtrArray *pieces;  /* GBytes: the body */
    GString *json;      /* the piece that is being written */
};

/* `excerpt` is in the form that `api_excerpt_form` names. The result is valid until `request_clear`. */
struct http_request request_build(struct request *request, const struct question *question,
                                  const struct excerpt *excerpt);
void request_clear(struct request *request);

/* The rest is for the APIs. */

/* The endpoint's URL with `route` added to its path, less whatever start of `route` the path already ends in. */
void request_set_route(struct request *request, const char *route);
/* Adds the header, unless the value is absent or the endpoint's own `headers` have that name. */
void request_add_header(struct request *request, const char *name, const char *prefix, const char *value);
/* Within a JSON string: the text, as a piece that is shared and not copied. */
void request_put_excerpt(struct request *request, const struct excerpt *excerpt);
/* Whether the endpoint's `parameters` leave this member of the body to us. */
bool request_may_set(const struct request *request, const char *key);
void request_put_parameters(struct request *request);
