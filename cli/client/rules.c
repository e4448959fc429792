#include "cli/client/rules.h"

#include "cli/client/local_text.h"
#include "cli/client/sources.h"
#include "cli/terminal.h"
#include "common/config/node.h"
#include "common/review/limits.h"

#define EXPECTED "expected a list of texts or of {id, text}, alone or under \"rules\""

void rules_add(json_t *rules, const char *id, const char *text)
{
    g_autofree char *bare_id = printable(slice_of(id));
    g_autofree char *bare_text = printable(slice_of(text));
    if (*bare_id || *bare_text)
        json_array_append_new(rules, json_pack("{s:s, s:s}", "id", bare_id, "text", bare_text));
}

static bool from_json(const char *text, json_t *rules, struct problem *problem)
{
    g_autoptr(json_t) root = json_parse(slice_of(text), problem);
    if (!root)
        return false;
    const json_t *list = json_is_object(root) ? json_object_get(root, "rules") : root;
    if (!json_is_array(list))
        return problem_set(problem, "invalid_rules", EXPECTED);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *rule = json_array_get(list, i);
        const char *words = json_is_object(rule) ? member_text(rule, "text") : json_string_value(rule);
        if (!words)
            return problem_set(problem, "invalid_rules", "rule %zu: " EXPECTED, i + 1);
        g_autofree char *id = json_is_integer(json_object_get(rule, "id"))
                                  ? g_strdup_printf("%lld", member_count(rule, "id"))
                                  : g_strdup(member_text(rule, "id"));
        rules_add(rules, id, words);
    }
    return true;
}

static const char *scalar_text(const struct node *node)
{
    return node && node->kind == NODE_SCALAR ? node->text : NULL;
}

static bool from_yaml(const char *text, json_t *rules, struct problem *problem)
{
    struct node *root = node_parse("YAML", slice_of(text), problem);
    if (!root)
        return false;
    const struct node *list = root->kind == NODE_MAP ? node_get(root, "rules") : root;
    bool is_valid = list && list->kind == NODE_LIST;
    if (!is_valid)
        problem_set(problem, "invalid_rules", EXPECTED);
    for (unsigned i = 0; is_valid && i < list->children->len; i++) {
        const struct node *rule = list->children->pdata[i];
        const char *words = scalar_text(rule->kind == NODE_MAP ? node_get(rule, "text") : rule);
        if (words)
            rules_add(rules, scalar_text(node_get(rule, "id")), words);
        else
            is_valid = problem_set(problem, "invalid_rules", "line %zu: " EXPECTED, rule->line);
    }
    node_free(root);
    return is_valid;
}

/* A rule without an id is called after its place, or the next place that the user has not taken. */
static bool complete(json_t *rules, struct problem *problem)
{
    size_t count = json_array_size(rules);
    if (count == 0 || count > MAX_RULES)
        return problem_set(problem, "invalid_rules", "it must hold from 1 to %d rules, and holds %zu", MAX_RULES,
                           count);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        const char *id = member_text(json_array_get(rules, i), "id");
        if (!*member_text(json_array_get(rules, i), "text"))
            return problem_set(problem, "invalid_rules", "the rule %s has no text", id);
        if (*id && !g_hash_table_add(taken, g_strdup(id)))
            return problem_set(problem, "invalid_rules", "two rules have the id %s", id);
    }
    for (size_t i = 0, number = 0; i < count; i++) {
        json_t *rule = json_array_get(rules, i);
        while (!*member_text(rule, "id")) {
            number = MAX(number, i) + 1;
            g_autofree char *id = g_strdup_printf("R%zu", number);
            if (!g_hash_table_contains(taken, id))
                json_object_set_new(rule, "id", json_string(id));
        }
    }
    return true;
}

json_t *rules_parse(const char *path, const char *text, struct problem *problem)
{
    static const struct {
        const char *extension;
        bool (*read)(const char *text, json_t *rules, struct problem *problem);
    } forms[] = {
        {".json", from_json},       {".yaml", from_yaml},       {".yml", from_yaml},
        {".csv", rules_from_sheet}, {".tsv", rules_from_sheet}, {"", rules_from_list},
    };
    g_autofree char *name = g_ascii_strdown(path, -1);
    size_t form = 0;
    while (!g_str_has_suffix(name, forms[form].extension))
        form++;
    g_autoptr(json_t) rules = json_array();
    return forms[form].read(text, rules, problem) && complete(rules, problem) ? g_steal_pointer(&rules) : NULL;
}

json_t *rules_load(const char *path, struct problem *problem)
{
    struct problem cause;
    g_autoptr(GBytes) file = source_read(path, &cause);
    g_autoptr(GBytes) bytes = file ? local_text(file, &cause) : NULL;
    struct slice whole = slice_of_bytes(bytes);
    g_autofree char *text = g_strndup(whole.data, whole.size);
    json_t *rules = text ? rules_parse(path, text, &cause) : NULL;
    if (!rules)
        problem_set(problem, cause.code, "the rules in %s: %s", path, cause.message);
    return rules;
}
