/* child.h: the worker's side of the sandbox: this program, started again as the keeper of one file.
 *
 * A socket joins the two. The keeper stops when our side of it closes, so also when the worker is killed; we learn of
 * the keeper's end when its side does. */
#pragma once

#include <event2/event.h>

#include "common/base/problem.h"
#include "worker/document/sandbox.h"

/* `reviewfleet extract CHILD_OPTION TIMEOUT_MS MEMORY_BYTES OCR_LANGUAGES` calls `child_main` with the last three. */
#define CHILD_OPTION "--for-worker"
int child_main(char *const arguments[3]);

struct child;

/* `ended` is called once, after the keeper has gone and `output` holds whatever it is going to. */
struct child *child_start(struct event_base *loop, int input, int output, const struct sandbox_limits *limits,
                          void (*ended)(void *data), void *data, struct problem *problem);
void child_stop(struct child *child);
/* Takes NULL. Before `ended`, it stops the keeper and blocks for the moment that takes. */
void child_free(struct child *child);
