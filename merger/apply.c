#include "merger/apply.h"

#include "common/base/delay_queue.h"
#include "common/base/loop.h"
#include "common/role/dead_letters.h"
#include "common/store/results.h"

#define MAX_IN_HAND 2048
#define MAX_BYTES_IN_HAND (32 * MIB)
#define RETRY_MS 1000
#define CAUGHT_UP_SLACK_MS 3000

struct applier {
    struct role *role;
    struct kafka_reader *reader;
    size_t in_hand;
    size_t bytes_in_hand;
    struct delay_queue *failed; /* struct application */
};

struct application {
    struct applier *applier;
    struct kafka_message *message;
    const struct context *context;
    struct result result; /* points into the message */
};

static void application_end(struct application *application, bool is_applied)
{
    struct applier *applier = application->applier;
    applier->in_hand--;
    applier->bytes_in_hand -= application->message->value.size;
    (is_applied ? kafka_reader_settle : kafka_reader_abandon)(applier->reader, application->message);
    kafka_reader_wake(applier->reader);
    context_unref(application->context);
    g_free(application);
}

static void on_applied(void *data, enum applied applied)
{
    struct application *application = data;
    struct applier *applier = application->applier;
    if (applied == APPLY_FAILED) {
        delay_queue_add(applier->failed, application);
        return;
    }
    const char *verb = applied == APPLIED ? "applied" : "ignored";
    const struct step_ref *ref = &application->result.ref;
    metrics_add(applier->role->metrics, METRIC_RESULTS, verb, 1);
    log_debug(applier->role->log, context_about(application->context, ref->review), "%s the result of step %s", verb,
              ref->step);
    application_end(application, true);
}

static void apply(void *data)
{
    struct application *application = data;
    store_apply(application->applier->role->store, application->context, &application->result, on_applied, application);
}

static void on_message(void *data, struct kafka_message *message)
{
    struct applier *applier = data;
    struct problem problem;
    struct application *application = g_new(struct application, 1);
    application->context = context_resume(&message->fields, &problem);
    if (!application->context || !result_unpack(message->value, &application->result, &problem)) {
        dead_letters_send(applier->role->dead_letters, applier->reader, message, &problem);
        context_unref(application->context);
        g_free(application);
        return;
    }
    application->applier = applier;
    application->message = message;
    applier->in_hand++;
    applier->bytes_in_hand += message->value.size;
    apply(application);
}

static bool has_room(void *data)
{
    struct applier *applier = data;
    return applier->in_hand < MAX_IN_HAND && applier->bytes_in_hand < MAX_BYTES_IN_HAND &&
           dead_letters_have_room(applier->role->dead_letters);
}

static bool is_cut_off(void *data)
{
    return !store_is_up(((struct applier *)data)->role->store);
}

struct applier *applier_new(struct role *role, struct problem *problem)
{
    struct applier *applier = g_new0(struct applier, 1);
    applier->role = role;
    applier->failed = delay_queue_new(role->loop, RETRY_MS, apply);
    struct kafka_reader_options results = {.group = GROUP_MERGERS,
                                           .topic = TOPIC_RESULTS,
                                           .has_room = has_room,
                                           .is_cut_off = is_cut_off,
                                           .on_message = on_message,
                                           .data = applier};
    applier->reader = kafka_reader_new(role->loop, role->log, role->config, &results, problem);
    if (!applier->reader)
        g_clear_pointer(&applier, applier_free);
    return applier;
}

void applier_free(struct applier *applier)
{
    for (struct application *application; (application = delay_queue_take(applier->failed));)
        application_end(application, false);
    g_clear_pointer(&applier->reader, kafka_reader_free);
    delay_queue_free(applier->failed);
    g_free(applier);
}

struct kafka_reader *applier_reader(const struct applier *applier)
{
    return applier->reader;
}

bool applier_is_idle(const struct applier *applier)
{
    return applier->in_hand == delay_queue_length(applier->failed);
}

bool applier_is_caught_up(const struct applier *applier)
{
    return kafka_reader_is_caught_up(applier->reader, CAUGHT_UP_SLACK_MS);
}
