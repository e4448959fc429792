/* delay_queue.h: things to be taken up again in a moment, such as those that Redis or Kafka did not take.
 *
 * One timer serves them all: an item waits for `delay_ms` at most. Whoever adds them bounds their number. */
#pragma once

#include <glib.h>

#include "common/base/loop.h"

struct delay_queue;

/* `resume` gets each item in the order of adding. It may add it again, for the next round. */
struct delay_queue *delay_queue_new(struct event_base *loop, int64_t delay_ms, void (*resume)(void *item));
void delay_queue_free(struct delay_queue *queue); /* must be empty */

void delay_queue_add(struct delay_queue *queue, void *item);
/* For shutdown: takes out the oldest without resuming it. NULL if there is none. */
void *delay_queue_take(struct delay_queue *queue);
size_t delay_queue_length(const struct delay_queue *queue);
