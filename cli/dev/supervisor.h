/* supervisor.h: starts `dev`'s processes in order, says when they are ready, and stops them in order.
 *
 * Up:   Redis, then what a new broker lacks (the topics of a real one, the queued steps of ours), then the roles.
 * Down: the producer and the worker, then the merger, then Redis. Calls that are still open after a few seconds are
 *       handed back, and run again at the next start.
 * A child that ends by itself, or a start that takes too long, stops all the others and fails the run. */
#pragma once

#include "cli/dev/setup.h"

/* Runs the loop until every child has ended. `on_ready` is called once the API answers. */
bool supervisor_run(const struct setup *setup, const char *config_path, struct event_base *loop, struct log *log,
                    void (*on_ready)(const struct setup *setup), struct problem *problem);
