#include "cli/client/report/describe.h"

#include "cli/dev/sample/agent.h"
#include "cli/terminal.h"
#include "common/review/finding.h"

static char *printable_member(const json_t *object, const char *key)
{
    return printable(json_slice(json_object_get(object, key)));
}

static char *printable_names(const json_t *names)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        g_string_append_printf(joined, "%s%s", i ? ", " : "", name ? name : "");
    }
    return printable(slice_of_string(joined));
}

struct finding_words describe_finding(const json_t *finding)
{
    struct finding_words words = {
        .severity = printable_member(finding, "severity"),
        .message = printable_member(finding, "message"),
        .quote = printable_member(finding, "quote"),
        .suggestion = printable_member(finding, "suggestion"),
        .agents = printable_names(json_object_get(finding, "agents")),
        .rules = printable_names(json_object_get(finding, "rules")),
    };
    const json_t *location = json_object_get(finding, "location");
    GString *origin = g_string_new(words.agents);
    if (*words.rules)
        g_string_append_printf(origin, " · %s", words.rules);
    if (member_count(location, "page"))
        g_string_append_printf(origin, " · page %lld", member_count(location, "page"));
    if (*words.quote && !json_is_object(location))
        g_string_append(origin, " · the quote is not in the document");
    words.origin = g_string_free(origin, FALSE);
    return words;
}

void finding_words_clear(struct finding_words *words)
{
    g_free(words->severity);
    g_free(words->message);
    g_free(words->quote);
    g_free(words->suggestion);
    g_free(words->agents);
    g_free(words->rules);
    g_free(words->origin);
}

char *describe_counts(const json_t *review)
{
    g_autoptr(GString) kinds = g_string_new(NULL);
    long long total = 0;
    for (enum severity severity = SEVERITY_HIGH; severity < SEVERITY_COUNT; severity++) {
        long long count = member_count(json_object_get(review, "counts"), severity_name(severity));
        if (count)
            g_string_append_printf(kinds, "%s%lld %s", total ? ", " : "", count, severity_name(severity));
        total += count;
    }
    if (total)
        return g_strdup_printf("%lld finding%s: %s", total, total == 1 ? "" : "s", kinds->str);
    return g_strdup(json_array_size(json_object_get(review, "gaps")) ? "No findings in what was reviewed"
                                                                     : "No findings");
}

/* "MESSAGE (WHOSE NAME, CODE)" */
static char *describe_cause(const json_t *cause, const char *whose)
{
    g_autofree char *message = printable_member(cause, "message");
    g_autofree char *code = printable_member(cause, "code");
    g_autofree char *name = printable_member(cause, whose);
    return *name ? g_strdup_printf("%s (%s %s, %s)", message, whose, name, code)
                 : g_strdup_printf("%s (%s)", message, code);
}

char *describe_gap(const json_t *gap)
{
    g_autofree char *cause = describe_cause(gap, "agent");
    long long page = member_count(gap, "page");
    return page ? g_strdup_printf("page %lld: %s", page, cause) : g_steal_pointer(&cause);
}

char *describe_wait(const json_t *review)
{
    const json_t *waiting = json_object_get(review, "waiting");
    return json_is_object(waiting) ? describe_cause(waiting, "endpoint") : NULL;
}

char *describe_obstacle(const struct item *item)
{
    if (item_is(item, "completed"))
        return NULL;
    g_autofree char *wait = describe_wait(item->review);
    if (item_has_problem(item))
        return g_strconcat(item->problem.message, wait ? ". It waits: " : NULL, wait, NULL);
    if (item_is(item, "failed"))
        return describe_cause(json_object_get(item->review, "error"), "agent");
    if (item_is(item, "cancelled"))
        return g_strdup("it was stopped before the end");
    return wait ? g_strconcat("it waits: ", wait, NULL) : g_strdup("it has not ended yet");
}

bool review_used_no_model(const json_t *review)
{
    const char *name;
    json_t *agent;
    json_object_foreach(json_object_get(review, "agents"), name, agent)
    {
        const char *model = member_text(agent, "model");
        if (model && g_str_has_prefix(model, SAMPLE_AGENT_MODEL))
            return true;
    }
    return false;
}

char *describe_number(long long number)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%lld", number);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return g_string_free(digits, FALSE);
}

char *describe_cost(double cost)
{
    return cost > 0 ? g_strdup_printf("%.*f", cost < 1 ? 4 : 2, cost) : g_strdup("-");
}
