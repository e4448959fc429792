#include "worker/agent/answer.h"

#include "worker/agent/api.h"
#include "worker/agent/unwrap.h"

#define MAX_TOKENS INT64_C(1000000000000)

/* One step of a JSON Pointer (RFC 6901). */
static json_t *step_into(const json_t *value, struct slice token)
{
    char name[256];
    size_t size = 0;
    for (size_t i = 0; i < token.size && size < sizeof name - 1; i++) {
        bool is_escape = token.data[i] == '~' && i + 1 < token.size;
        name[size++] = is_escape ? (token.data[++i] == '1' ? '/' : '~') : token.data[i];
    }
    name[size] = '\0';
    guint64 index;
    if (json_is_array(value) && g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32, &index, NULL))
        return json_array_get(value, index);
    return json_object_get(value, name);
}

/* NULL if there is no pointer, or nothing where it points. */
static json_t *follow(json_t *value, const char *pointer)
{
    while (pointer && *pointer == '/') {
        struct slice token = {pointer + 1, strcspn(pointer + 1, "/")};
        value = step_into(value, token);
        pointer = token.data + token.size;
    }
    return pointer ? value : NULL;
}

/* Blank, null and missing are all absent. A whole number reads as its digits, which `keeper` then holds. */
static bool read_text(json_t *value, json_t *keeper, struct slice *out)
{
    if (json_is_integer(value)) {
        value = json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        json_array_append_new(keeper, value);
    }
    struct slice text = slice_trim(json_slice(value));
    *out = text.size ? text : (struct slice){0};
    return !value || json_is_null(value) || json_is_string(value);
}

static bool equals_in_any_case(struct slice text, const char *other)
{
    return text.size && text.size == strlen(other) && g_ascii_strncasecmp(text.data, other, text.size) == 0;
}

static bool read_severity(struct slice word, const GPtrArray *map, enum severity *out)
{
    for (unsigned i = 0; map && i < map->len; i++) {
        const struct pair *pair = map->pdata[i];
        if (equals_in_any_case(word, pair->name))
            return severity_parse(slice_of(pair->value), out);
    }
    for (*out = 0; *out < SEVERITY_COUNT; (*out)++)
        if (equals_in_any_case(word, severity_name(*out)))
            return true;
    return false;
}

/* The criterion that `id` names. A model may change its case, or keep the brackets that it had in the prompt. */
static const struct criterion *find_criterion(const GPtrArray *criteria, struct slice id, unsigned *index)
{
    for (*index = 0; *index < criteria->len; (*index)++)
        if (slice_equals(id, ((const struct criterion *)criteria->pdata[*index])->id))
            return criteria->pdata[*index];
    if (id.size > 2 && id.data[0] == '[' && id.data[id.size - 1] == ']')
        id = (struct slice){id.data + 1, id.size - 2};
    for (*index = 0; *index < criteria->len; (*index)++)
        if (equals_in_any_case(id, ((const struct criterion *)criteria->pdata[*index])->id))
            return criteria->pdata[*index];
    return NULL;
}

/* An agent may have rules of its own, but a model can only have made up an id that the plan lacks. */
static struct slice known_rule(const struct question *question, struct slice id)
{
    if (!id.size || !api_type_of(question->endpoint)->is_model)
        return id;
    unsigned index;
    const struct criterion *criterion = find_criterion(question->plan->rules, id, &index);
    if (!criterion)
        criterion = find_criterion(question->plan->checks, id, &index);
    return slice_of(criterion ? criterion->id : NULL);
}

/* Returns what is wrong with it, or NULL. */
static const char *read_finding(json_t *item, const struct question *question, json_t *keeper, struct finding *finding)
{
    const struct answer_shape *shape = &question->endpoint->answer;
    struct slice severity;
    if (!read_text(follow(item, shape->message), keeper, &finding->message) || !finding->message.size)
        return "has no message";
    if (!read_text(follow(item, shape->severity), keeper, &severity) || !severity.size)
        return "has no severity";
    if (!read_severity(severity, shape->severities, &finding->severity))
        return "has a severity that is not high, medium, low or one of the endpoint's `severities`";
    if (!read_text(follow(item, shape->quote), keeper, &finding->quote) ||
        !read_text(follow(item, shape->suggestion), keeper, &finding->suggestion) ||
        !read_text(follow(item, shape->rule), keeper, &finding->rule))
        return "has a quote, suggestion or rule that is not text";
    finding->rule = known_rule(question, finding->rule);
    return NULL;
}

static bool read_findings(json_t *list, const struct question *question, struct answer *answer, struct problem *problem)
{
    answer->findings = g_array_sized_new(false, false, sizeof(struct finding), json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct finding finding = {0};
        const char *fault = read_finding(json_array_get(list, i), question, answer->json, &finding);
        if (fault)
            return problem_set(problem, "invalid_answer", "finding %zu %s", i + 1, fault);
        answer->has_quotes |= finding.quote.size > 0;
        g_array_append_val(answer->findings, finding);
    }
    return true;
}

/* An id that we don't know may be a slip for one that applies, so leaving it out could skip a check. */
static bool read_checks(json_t *list, const struct question *question, struct answer *answer, struct problem *problem)
{
    const GPtrArray *catalogue = question->plan->checks;
    g_autofree bool *is_chosen = g_new0(bool, catalogue->len);
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct slice id;
        unsigned index;
        if (!read_text(json_array_get(list, i), answer->json, &id) || !find_criterion(catalogue, id, &index))
            return problem_set(problem, "invalid_answer", "chosen check %zu is not an id of the catalogue", i + 1);
        is_chosen[index] = true;
    }
    answer->checks = g_ptr_array_new();
    for (unsigned i = 0; i < catalogue->len; i++)
        if (is_chosen[i])
            g_ptr_array_add(answer->checks, ((struct criterion *)catalogue->pdata[i])->id);
    return true;
}

static json_t *parse_reply(struct reply *reply, const struct question *question, struct problem *problem)
{
    bool is_model = api_type_of(question->endpoint)->is_model;
    GString *source = is_model ? reply->text : reply->body;
    if (!source) {
        problem_set(problem, "invalid_answer", "it is empty");
        return NULL;
    }
    if (!is_model)
        return unwrap_parse(source->str, source->len, problem);

    g_string_append_c(source, '"');
    g_autoptr(json_t) text = unwrap_parse(source->str, source->len, problem);
    if (!text)
        return NULL;
    g_string_append_len(g_string_truncate(source, 0), json_string_value(text), (gssize)json_string_length(text));
    return unwrap_answer(source->str, source->len, question_chooses(question) ? "checks" : "findings", problem);
}

static void read_agents_usage(json_t *root, struct reply *reply)
{
    json_int_t input = json_integer_value(follow(root, "/usage/input_tokens"));
    json_int_t output = json_integer_value(follow(root, "/usage/output_tokens"));
    reply->usage.input_tokens = CLAMP(input, 0, MAX_TOKENS);
    reply->usage.output_tokens = CLAMP(output, 0, MAX_TOKENS);
    json_t *model = follow(root, "/model");
    if (json_is_string(model) && id_is_valid(json_slice(model)))
        reply->model = g_strdup(json_string_value(model));
}

/* Without a success flag, an error beside the findings is the sign of failure. */
static bool check_success(json_t *root, const struct answer_shape *shape, struct answer *answer,
                          struct problem *problem)
{
    json_t *error = follow(root, shape->error ? shape->error : "/error");
    bool has_error = json_string_length(error) || json_object_size(error) || json_is_true(error);
    if (shape->success ? json_equal(follow(root, shape->success), shape->success_value) : !has_error)
        return true;
    answer->complaint = g_strdup(json_string_value(json_is_object(error) ? json_object_get(error, "message") : error));
    if (!shape->success)
        return problem_set(problem, "agent_error", "the agent reported an error");
    json_t *flag = follow(root, shape->success);
    if (json_is_integer(flag))
        return problem_set(problem, "agent_error", "the agent reported a failure (%s is %" JSON_INTEGER_FORMAT ")",
                           shape->success, json_integer_value(flag));
    return problem_set(problem, "agent_error", "the agent did not report success at %s", shape->success);
}

static bool read_list(json_t *root, const struct question *question, struct answer *answer, struct problem *problem)
{
    const struct answer_shape *shape = &question->endpoint->answer;
    const char *pointer = question_chooses(question) ? shape->checks : shape->findings;
    json_t *list = follow(root, pointer);
    /* Go and Java write null for an empty list. We believe it only of an agent that has said that it succeeded. */
    if (!json_is_array(list) && !(json_is_null(list) && shape->success))
        return problem_set(problem, "invalid_answer", "it has no list at %s", pointer);
    return !json_array_size(list) ||
           (question_chooses(question) ? read_checks : read_findings)(list, question, answer, problem);
}

bool answer_read(struct reply *reply, const struct question *question, struct answer *answer, struct problem *problem)
{
    *answer = (struct answer){0};
    json_t *root = parse_reply(reply, question, problem);
    if (root) {
        answer->json = json_array();
        json_array_append_new(answer->json, root);
        if (!api_type_of(question->endpoint)->is_model)
            read_agents_usage(root, reply);
        if (!check_success(root, &question->endpoint->answer, answer, problem))
            return false;
    }
    return (root && read_list(root, question, answer, problem)) ||
           problem_set(problem, "invalid_answer", "the answer cannot be used: %s", problem->message);
}

GBytes *answer_pack(const struct answer *answer)
{
    if (!answer->findings && !answer->checks)
        return NULL;
    GString *payload = g_string_sized_new(1000);
    if (answer->findings)
        findings_pack(&g_array_index(answer->findings, struct finding, 0), answer->findings->len, payload);
    else
        checks_pack((const char *const *)answer->checks->pdata, answer->checks->len, payload);
    return g_string_free_to_bytes(payload);
}

void answer_clear(struct answer *answer)
{
    json_decref(answer->json);
    if (answer->findings)
        g_array_unref(answer->findings);
    if (answer->checks)
        g_ptr_array_unref(answer->checks);
    g_free(answer->complaint);
    *answer = (struct answer){0};
}
