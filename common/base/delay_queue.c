#include "common/base/delay_queue.h"

struct delay_queue {
    GQueue items;
    struct timer *timer;
    int64_t delay_ms;
    void (*resume)(void *item);
};

static void resume_all(void *data)
{
    struct delay_queue *queue = data;
    for (unsigned count = queue->items.length; count > 0; count--)
        queue->resume(g_queue_pop_head(&queue->items));
}

struct delay_queue *delay_queue_new(struct event_base *loop, int64_t delay_ms, void (*resume)(void *item))
{
    struct delay_queue *queue = g_new(struct delay_queue, 1);
    *queue = (struct delay_queue){.timer = timer_new(loop, resume_all, queue), .delay_ms = delay_ms, .resume = resume};
    return queue;
}

void delay_queue_free(struct delay_queue *queue)
{
    g_assert(queue->items.length == 0);
    timer_free(queue->timer);
    g_free(queue);
}

void delay_queue_add(struct delay_queue *queue, void *item)
{
    g_queue_push_tail(&queue->items, item);
    timer_within(queue->timer, queue->delay_ms);
}

void *delay_queue_take(struct delay_queue *queue)
{
    return g_queue_pop_head(&queue->items);
}

size_t delay_queue_length(const struct delay_queue *queue)
{
    return queue->items.length;
}
