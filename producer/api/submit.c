/* submit.c: POST /v1/reviews. The answer is 202 only once the store has the review. */
#include "producer/api/visit.h"
#include "producer/intake/waiting_room.h"
#include "producer/request/multipart.h"

struct post {
    struct visit *visit;
    struct job job;
    struct waiter waiter;
};

static void post_free(struct post *post)
{
    job_clear(&post->job);
    g_free(post);
}

static void answer(struct post *post, enum job_outcome outcome, const struct review *review)
{
    struct visit *visit = post->visit;
    job_conclude(&post->job, outcome);
    if (outcome == JOB_ACCEPTED || outcome == JOB_REPEATED)
        visit_respond_review(visit, outcome == JOB_ACCEPTED ? 202 : 200, review);
    else
        visit_refuse(visit, &post->job.problem);
    post_free(post);
}

static void on_verdict(void *data, enum verdict verdict, const struct review *review)
{
    struct post *post = data;
    answer(post, job_judge(&post->job, verdict), review);
}

static void on_gone(void *data)
{
    struct post *post = data;
    waiting_room_give_up(&post->waiter);
}

static void offer(struct post *post)
{
    struct api_server *api = post->visit->api;
    post->waiter = (struct waiter){.job = &post->job, .done = on_verdict, .data = post};
    http_on_gone(post->visit->exchange, on_gone, post);
    waiting_room_offer(api->room, &post->waiter, api->role->config->admission.wait_ms);
}

static void on_repeat_sought(void *data, enum verdict verdict, const struct review *review)
{
    if (verdict == VERDICT_NOT_FOUND)
        offer(data);
    else
        on_verdict(data, verdict, review);
}

/* A repeat needs no room, so it does not join the line: a 429 would tell its caller that nothing is stored. */
static void on_read(void *data)
{
    struct post *post = data;
    struct api_server *api = post->visit->api;
    if (!post->job.is_valid)
        answer(post, JOB_INVALID, NULL);
    else if (post->job.request.id[0] && waiting_room_has_line(api->room, post->job.context->tenant))
        store_find_repeat(api->intake->store, api->role->config, &post->job.submission, on_repeat_sought, post);
    else
        offer(post);
}

static void on_body(void *data, GBytes *body, const struct problem *problem)
{
    struct post *post = data;
    if (!body) {
        visit_refuse(post->visit, problem);
        post_free(post);
        return;
    }
    job_read(&post->job, body);
}

void route_submit(struct visit *visit)
{
    struct problem problem;
    const struct context *context = caller_begin_context(&visit->caller, visit->exchange, &problem);
    if (!context) {
        visit_refuse(visit, &problem);
        return;
    }
    /* Any other type is read as JSON, since `curl -d` calls its data a form. */
    const char *content_type = http_request_header(visit->exchange, "Content-Type");
    bool is_multipart = multipart_is_named_by(content_type);
    struct post *post = g_new(struct post, 1);
    *post = (struct post){
        .visit = visit,
        .job = {.intake = visit->api->intake,
                .context = context,
                .span_kind = SPAN_SERVER,
                .format = is_multipart ? JOB_MULTIPART : JOB_JSON,
                .content_type = is_multipart ? g_strdup(content_type) : NULL,
                .on_read = on_read,
                .data = post},
    };
    random_hex(post->job.default_id, sizeof post->job.default_id);
    http_set_owner(visit->exchange, context->tenant);
    http_read_body(visit->exchange, MAX_BODY_BYTES, on_body, post);
}
