#include "common/role/dead_letters.h"

#include <inttypes.h>

#include "common/base/decimal.h"
#include "common/base/delay_queue.h"
#include "common/base/loop.h"

enum {
    MAX_UNSENT = 64,
    RESEND_MS = 1000,
};

struct dead_letters {
    struct log *log;
    struct metrics *metrics;
    struct kafka_writer *writer;
    const struct config *config;
    unsigned unsent;
    struct delay_queue *refused; /* struct letter */
};

/* What to leave out of a copy that the dead topic finds too large. */
enum cut {
    CUT_NOTHING,
    CUT_VALUE,
    CUT_ALL,
};

struct letter {
    struct dead_letters *letters;
    struct kafka_reader *reader;
    struct kafka_message *message;
    struct problem problem;
    enum cut cut;
};

static void on_delivery(void *data, enum kafka_delivery delivery)
{
    struct letter *letter = data;
    struct dead_letters *letters = letter->letters;
    if (delivery != KAFKA_DELIVERED) {
        letter->cut += delivery == KAFKA_TOO_LARGE && letter->cut < CUT_ALL;
        delay_queue_add(letters->refused, letter);
        return;
    }
    letters->unsent--;
    kafka_reader_settle(letter->reader, letter->message);
    kafka_reader_wake(letter->reader);
    g_free(letter);
}

static void publish(void *data)
{
    struct letter *letter = data;
    const struct kafka_message *message = letter->message;
    const struct kafka_header cause[] = {
        {DEAD_HEADER_CODE, slice_of(letter->problem.code)},
        {DEAD_HEADER_MESSAGE, slice_of(letter->problem.message)},
        {DEAD_HEADER_TOPIC, slice_of(letter->letters->config->topics[message->topic])},
        {DEAD_HEADER_PARTITION, DECIMAL(message->partition)},
        {DEAD_HEADER_OFFSET, DECIMAL(message->offset)},
        {DEAD_HEADER_TRUNCATED, slice_of("true")},
    };
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(struct kafka_header));
    g_array_append_vals(headers, message->headers, letter->cut < CUT_ALL ? message->header_count : 0);
    g_array_append_vals(headers, cause, G_N_ELEMENTS(cause) - (letter->cut == CUT_NOTHING));

    struct kafka_record record = {
        .topic = TOPIC_DEAD,
        .key = letter->cut < CUT_ALL ? message->key : (struct slice){0},
        .value = letter->cut < CUT_VALUE ? message->value : (struct slice){0},
        .headers = (const struct kafka_header *)headers->data,
        .header_count = headers->len,
    };
    kafka_write(letter->letters->writer, &record, on_delivery, letter);
}

void dead_letters_send(struct dead_letters *letters, struct kafka_reader *reader, struct kafka_message *message,
                       const struct problem *problem)
{
    log_warning_rarely(letters->log, problem->code, "moving offset %" PRId64 " of %s [%" PRId32 "] to %s: %s: %s",
                       message->offset, letters->config->topics[message->topic], message->partition,
                       letters->config->topics[TOPIC_DEAD], problem->code, problem->message);
    metrics_add(letters->metrics, METRIC_DEAD_LETTERS, problem->code, 1);
    struct letter *letter = g_new(struct letter, 1);
    *letter = (struct letter){letters, reader, message, *problem, CUT_NOTHING};
    letters->unsent++;
    publish(letter);
}

bool dead_letters_have_room(const struct dead_letters *letters)
{
    return letters->unsent < MAX_UNSENT;
}

struct dead_letters *dead_letters_new(struct event_base *loop, struct log *log, struct metrics *metrics,
                                      struct kafka_writer *writer, const struct config *config)
{
    struct dead_letters *letters = g_new(struct dead_letters, 1);
    *letters =
        (struct dead_letters){log, metrics, writer, config, .refused = delay_queue_new(loop, RESEND_MS, publish)};
    return letters;
}

void dead_letters_free(struct dead_letters *letters)
{
    for (struct letter *letter; (letter = delay_queue_take(letters->refused)); g_free(letter))
        kafka_reader_abandon(letter->reader, letter->message);
    delay_queue_free(letters->refused);
    g_free(letters);
}
