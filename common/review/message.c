#include "common/review/message.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/clock.h"
#include "common/base/utf8.h"
#include "common/review/context.h"

enum {
    REF_FIELDS = 6
};

static const char *const outcome_names[] = {"done", "failed", "retry", "postponed"};

const char *outcome_name(enum outcome outcome)
{
    return outcome_names[outcome];
}

bool same_run(const struct context *context, const struct step_ref *ref, const struct context *other_context,
              const struct step_ref *other)
{
    return strcmp(ref->token, other->token) == 0 && strcmp(ref->review, other->review) == 0 &&
           strcmp(context->tenant, other_context->tenant) == 0;
}

static void pack_ref_fields(const struct step_ref *ref, GString *out)
{
    pack_integer(out, "version", MESSAGE_VERSION);
    pack_text(out, "review", ref->review);
    pack_text(out, "token", ref->token);
    pack_text(out, "step", ref->step);
    pack_integer(out, "run", ref->run);
    pack_integer(out, "attempt", ref->attempt);
}

void call_pack(const struct step_ref *ref, GString *out)
{
    pack_map(out, REF_FIELDS);
    pack_ref_fields(ref, out);
}

static void pack_place(const struct call_place *place, GString *out)
{
    pack_key(out, "place");
    pack_array(out, 3);
    pack_integer(out, NULL, place->number);
    pack_integer(out, NULL, place->count);
    pack_text(out, NULL, place->agent);
}

void result_pack(const struct result *result, GString *out)
{
    bool done = result->outcome == OUTCOME_DONE;
    pack_map(out, REF_FIELDS + (result->place.number != 0) + 5 + (done ? 2 : 3));
    pack_ref_fields(&result->ref, out);
    if (result->place.number)
        pack_place(&result->place, out);
    pack_text(out, "outcome", outcome_name(result->outcome));
    pack_integer(out, "input_tokens", result->usage.input_tokens);
    pack_integer(out, "output_tokens", result->usage.output_tokens);
    pack_real(out, "cost", result->usage.cost);
    pack_slice(out, "model", result->model);
    if (done) {
        pack_slice(out, "payload", result->payload);
        pack_bool(out, "stashed", result->stashed);
    } else {
        pack_text(out, "code", result->problem.code);
        pack_text(out, "message", result->problem.message);
        pack_integer(out, "wait_ms", result->wait_ms);
    }
}

/* Within what Lua's numbers hold exactly, and can be added up. */
static int64_t read_amount(const msgpack_object *map, const char *key, int64_t max)
{
    int64_t amount = unpack_integer(map, key);
    return CLAMP(amount, 0, max);
}

static bool read_id(const msgpack_object *map, const char *key, char *out, size_t size)
{
    struct slice id = unpack_slice(map, key);
    return id_is_valid(id) && slice_copy(id, out, size);
}

static bool read_ref_fields(const msgpack_object *map, struct step_ref *out)
{
    out->run = (unsigned)read_amount(map, "run", INT32_MAX);
    out->attempt = (unsigned)read_amount(map, "attempt", INT32_MAX);
    return read_id(map, "review", out->review, sizeof out->review) &&
           read_id(map, "token", out->token, sizeof out->token) && read_id(map, "step", out->step, sizeof out->step) &&
           strspn(out->token, "0123456789abcdef") == RUN_TOKEN_SIZE - 1 && out->run && out->attempt;
}

/* It only saves work, so one that makes no sense is left out. */
static struct call_place read_place(const msgpack_object *list)
{
    struct call_place place = {
        .number = (unsigned)read_amount(unpack_item(list, 0), NULL, INT32_MAX),
        .count = (unsigned)read_amount(unpack_item(list, 1), NULL, INT32_MAX),
    };
    bool is_sound = place.number >= 1 && place.number <= place.count && place.count <= MAX_AGENTS &&
                    read_id(unpack_item(list, 2), NULL, place.agent, sizeof place.agent);
    return is_sound ? place : (struct call_place){0};
}

static bool open_message(struct slice packed, struct unpacked *value, struct step_ref *ref, struct problem *problem)
{
    if (!unpack(packed, value, problem))
        return false;
    int64_t version = unpack_integer(&value->root, "version");
    if (version > MESSAGE_VERSION)
        return problem_set(problem, "unknown_version", "the message has version %" PRId64 ", and this build reads %d",
                           version, MESSAGE_VERSION);
    if (version < 1 || !read_ref_fields(&value->root, ref))
        return problem_set(problem, "invalid_message",
                           "the message has no version, or does not name a step of a review");
    return true;
}

bool call_unpack(struct slice packed, struct step_ref *out, struct problem *problem)
{
    g_auto(unpacked) value = {0};
    return open_message(packed, &value, out, problem);
}

bool result_unpack(struct slice packed, struct result *out, struct problem *problem)
{
    *out = (struct result){0};
    g_auto(unpacked) value = {0};
    if (!open_message(packed, &value, &out->ref, problem))
        return false;
    const msgpack_object *map = &value.root;

    while (out->outcome < OUTCOME_COUNT && !slice_equals(unpack_slice(map, "outcome"), outcome_name(out->outcome)))
        out->outcome++;
    if (out->outcome == OUTCOME_COUNT)
        return problem_set(problem, "invalid_message", "the result has no known outcome");
    out->model = unpack_slice(map, "model");
    if (!utf8_is_valid(out->model))
        return problem_set(problem, "invalid_message", "the result's model is not UTF-8");

    out->place = read_place(unpack_field(map, "place"));
    out->payload = unpack_slice(map, "payload");
    out->stashed = unpack_bool(map, "stashed");
    out->usage.input_tokens = read_amount(map, "input_tokens", INT32_MAX);
    out->usage.output_tokens = read_amount(map, "output_tokens", INT32_MAX);
    double cost = unpack_real(map, "cost");
    out->usage.cost = isfinite(cost) && cost > 0 ? cost : 0;
    out->wait_ms = read_amount(map, "wait_ms", 365 * DAY_MS);
    if (out->outcome == OUTCOME_DONE)
        return true;

    if (!read_id(map, "code", out->problem.code, sizeof out->problem.code) ||
        !slice_copy(unpack_slice(map, "message"), out->problem.message, sizeof out->problem.message))
        return problem_set(problem, "invalid_message", "the result does not say why it failed");
    utf8_mend(out->problem.message);
    return true;
}

void checks_pack(const char *const *ids, size_t count, GString *out)
{
    pack_array(out, count);
    for (size_t i = 0; i < count; i++)
        pack_text(out, NULL, ids[i]);
}
