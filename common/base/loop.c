#include "common/base/loop.h"

#include <glib.h>

struct timer {
    struct event *event;
    void (*fire)(void *data);
    void *data;
    int64_t period_ms; /* 0 unless it repeats */
};

static void arm(struct timer *timer, int64_t delay_ms)
{
    delay_ms = MAX(delay_ms, 0);
    event_add(timer->event, &(struct timeval){.tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000});
}

static void on_event(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    struct timer *timer = data;
    if (timer->period_ms)
        arm(timer, timer->period_ms);
    timer->fire(timer->data);
}

struct timer *timer_new(struct event_base *loop, void (*fire)(void *data), void *data)
{
    struct timer *timer = g_new(struct timer, 1);
    *timer = (struct timer){.event = evtimer_new(loop, on_event, timer), .fire = fire, .data = data};
    return timer;
}

void timer_free(struct timer *timer)
{
    if (timer)
        event_free(timer->event);
    g_free(timer);
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer->period_ms = 0;
    arm(timer, delay_ms);
}

void timer_within(struct timer *timer, int64_t delay_ms)
{
    if (!evtimer_pending(timer->event, NULL))
        timer_start(timer, delay_ms);
}

void timer_repeat(struct timer *timer, int64_t period_ms)
{
    timer->period_ms = period_ms;
    arm(timer, period_ms);
}

void timer_soon(struct timer *timer)
{
    /* As a read, not a timeout: libevent takes back an active timeout when the timer is started again. */
    event_active(timer->event, EV_READ, 0);
}

void timer_stop(struct timer *timer)
{
    timer->period_ms = 0;
    event_del(timer->event);
}
