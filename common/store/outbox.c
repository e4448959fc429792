#include "common/store/outbox.h"

#include "common/base/loop.h"
#include "common/store/operation.h"

enum {
    /* Nothing waits for the store to hear of a delivery, so they are gathered, and stay out of the way of what does. */
    REPORT_DELAY_MS = 100
};

struct outbox {
    struct log *log;
    struct metrics *metrics;
    struct kafka_writer *writer;
    struct store *store;
    GString *value; /* scratch */
    GQueue delivered;
    struct timer *reporter;
};

/* A call, or the event of a run, for which `ref` names only the review and the token. */
struct letter {
    GList link;
    struct outbox *outbox;
    const struct context *context;
    struct step_ref ref;
    bool is_event;
    enum event_extent extent;
};

static struct letter *letter_new(struct outbox *outbox, const struct context *context)
{
    struct letter *letter = g_new0(struct letter, 1);
    letter->link.data = letter;
    letter->outbox = outbox;
    letter->context = context_ref(context);
    return letter;
}

static void letter_free(struct letter *letter)
{
    context_unref(letter->context);
    g_free(letter);
}

/* How many calls of one run stand at the front of the queue: its calls are usually delivered together. */
static size_t count_calls_of_run(const GList *link)
{
    const struct letter *first = link->data;
    size_t count = 0;
    for (; link; link = link->next, count++) {
        const struct letter *letter = link->data;
        if (letter->is_event || strcmp(letter->ref.token, first->ref.token) != 0)
            break;
    }
    return count;
}

static void report_deliveries(void *data)
{
    struct outbox *outbox = data;
    while (outbox->delivered.head) {
        const struct letter *first = outbox->delivered.head->data;
        size_t calls = count_calls_of_run(outbox->delivered.head);
        GString *out = store_begin(outbox->store, calls ? "published" : "announced", calls ? 4 : 3, NO_WAITER);
        pack_text(out, NULL, first->context->tenant);
        pack_text(out, NULL, first->ref.review);
        pack_text(out, NULL, first->ref.token);
        if (calls)
            pack_array(out, 2 * calls);
        for (size_t left = MAX(calls, 1); left; left--) {
            struct letter *letter = g_queue_pop_head_link(&outbox->delivered)->data;
            if (calls) {
                pack_text(out, NULL, letter->ref.step);
                pack_integer(out, NULL, letter->ref.attempt);
            }
            letter_free(letter);
        }
    }
}

static void read_view(const struct waiter *waiter, const struct reply *reply);

static void on_delivery(void *data, enum kafka_delivery delivery)
{
    struct letter *letter = data;
    struct outbox *outbox = letter->outbox;
    if (delivery == KAFKA_DELIVERED) {
        g_queue_push_tail_link(&outbox->delivered, &letter->link);
        timer_within(outbox->reporter, REPORT_DELAY_MS);
    } else if (delivery == KAFKA_TOO_LARGE && letter->is_event && letter->extent < EVENT_BARE) {
        letter->extent++;
        GString *out = store_begin(outbox->store, "get_end", 3, WAITER(read_view, NULL, letter));
        pack_text(out, NULL, letter->context->tenant);
        pack_text(out, NULL, letter->ref.review);
        pack_text(out, NULL, letter->ref.token);
    } else {
        letter_free(letter);
    }
}

static void publish_call(void *data, const struct context *context, const struct step_ref *ref)
{
    struct outbox *outbox = data;
    struct letter *letter = letter_new(outbox, context);
    letter->ref = *ref;
    call_pack(ref, g_string_truncate(outbox->value, 0));
    struct kafka_record record = {.topic = TOPIC_CALLS, .value = slice_of_string(outbox->value), .context = context};
    kafka_write(outbox->writer, &record, on_delivery, letter);
}

static void publish_event(struct letter *letter, const struct review *review)
{
    g_autoptr(GString) key = g_string_new(NULL);
    g_autoptr(GString) value = g_string_sized_new(review->findings.size + 1536);
    review_write_event_key(review->context->tenant, review->id, key);
    review_write_event(review, letter->extent, value);
    struct kafka_record record = {.topic = TOPIC_EVENTS,
                                  .key = slice_of_string(key),
                                  .value = slice_of_string(value),
                                  .context = review->context};
    kafka_write(letter->outbox->writer, &record, on_delivery, letter);
}

static void read_view(const struct waiter *waiter, const struct reply *reply)
{
    struct letter *letter = waiter->data;
    struct review review = {0};
    if (reply->value && view_read(reply->owner, reply->value, &review))
        publish_event(letter, &review);
    else
        letter_free(letter);
    context_unref(review.context);
}

static void note_end(struct outbox *outbox, const struct review *review, bool is_repeat)
{
    struct log_about about = context_about(review->context, review->id);
    const struct cause *error = &review->error;
    if (is_repeat) {
        log_info(outbox->log, about, "review %s earlier, and its event is sent again", review->status);
        return;
    }
    if (error->code)
        log_warning(outbox->log, about, "review failed%s%s: %s: %s", error->agent ? " in agent " : "",
                    error->agent ? error->agent : "", error->code, error->message);
    else
        log_info(outbox->log, about, "review %s", review->status);
    metrics_add(outbox->metrics, METRIC_REVIEWS_ENDED, review->status, 1);
    metrics_observe(outbox->metrics, METRIC_REVIEW_SECONDS, NULL,
                    (double)(review->finished_ms - review->created_ms) / 1000);
}

static void publish_end(void *data, const struct review *review, bool is_repeat)
{
    struct outbox *outbox = data;
    note_end(outbox, review, is_repeat);
    struct letter *letter = letter_new(outbox, review->context);
    letter->is_event = true;
    g_strlcpy(letter->ref.review, review->id, sizeof letter->ref.review);
    g_strlcpy(letter->ref.token, review->token, sizeof letter->ref.token);
    publish_event(letter, review);
}

struct outbox *outbox_new(struct event_base *loop, struct log *log, struct metrics *metrics,
                          struct kafka_writer *writer)
{
    struct outbox *outbox = g_new(struct outbox, 1);
    *outbox = (struct outbox){log, metrics, writer, .value = g_string_new(NULL),
                              .reporter = timer_new(loop, report_deliveries, outbox)};
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    for (GList *link; (link = g_queue_pop_head_link(&outbox->delivered));)
        letter_free(link->data);
    timer_free(outbox->reporter);
    g_string_free(outbox->value, TRUE);
    g_free(outbox);
}

struct store_handlers outbox_handlers(struct outbox *outbox)
{
    return (struct store_handlers){publish_call, publish_end, outbox};
}

void outbox_report_to(struct outbox *outbox, struct store *store)
{
    outbox->store = store;
}

bool outbox_is_idle(const struct outbox *outbox)
{
    return outbox->delivered.length == 0;
}
