/* api.h: the HTTP API. docs/http.md and openapi.json describe it to users; visit.h is where to add a route. */
#pragma once

#include "producer/intake/intake.h"

struct api_server;

struct api_server *api_new(struct intake *intake, struct problem *problem);
/* After `intake_close`. */
void api_free(struct api_server *api);

void api_reload(struct api_server *api);
bool api_is_ready(const struct api_server *api);
/* Takes no new connection, and answers those who wait with what there is. */
void api_drain(struct api_server *api);
bool api_is_drained(const struct api_server *api);
