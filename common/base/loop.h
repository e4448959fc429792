/* loop.h: timers on libevent's loop, on which all of a role's own logic runs. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

struct timer;

struct timer *timer_new(struct event_base *loop, void (*fire)(void *data), void *data);
void timer_free(struct timer *timer); /* takes NULL; allowed from the timer's own callback */

void timer_start(struct timer *timer, int64_t delay_ms);  /* replaces an earlier start */
void timer_within(struct timer *timer, int64_t delay_ms); /* keeps an earlier start */
void timer_repeat(struct timer *timer, int64_t period_ms);
/* Fires after the events that are ready in this turn of the loop, so that their work goes out as one batch. */
void timer_soon(struct timer *timer);
void timer_stop(struct timer *timer);
