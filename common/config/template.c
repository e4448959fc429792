#include "common/config/template.h"

#include "common/base/json.h"

static const char *const names[] = {
#define ROW(id, name) name,
    PLACEHOLDER_TABLE(ROW)
#undef ROW
};

const char *placeholder_name(enum placeholder_kind kind)
{
    return names[kind];
}

bool placeholder_find(struct slice text, struct placeholder *out)
{
    const char *open = text.size ? memmem(text.data, text.size, "{{", 2) : NULL;
    const char *close = open ? memmem(open, text.data + text.size - open, "}}", 2) : NULL;
    if (!close)
        return false;
    *out = (struct placeholder){.source = {open, close + 2 - open}, .after = slice_from(text, close + 2 - text.data)};

    const char *start = open + 2, *end = close;
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    const char *dot = memchr(start, '.', end - start);
    struct slice name = {start, (dot ? dot : end) - start};
    while (out->kind < PLACEHOLDER_UNKNOWN && !slice_equals(name, names[out->kind]))
        out->kind++;
    if (dot && out->kind == PLACEHOLDER_METADATA)
        out->member = (struct slice){dot + 1, end - dot - 1};
    else if (dot)
        out->kind = PLACEHOLDER_UNKNOWN;
    return true;
}

static bool check_value(json_t *value, bool *has_text, struct problem *problem)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_value(json_array_get(value, i), has_text, problem))
            return false;
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        if (!check_value(json_object_iter_value(member), has_text, problem))
            return false;

    struct placeholder found;
    for (struct slice rest = json_slice(value); placeholder_find(rest, &found); rest = found.after) {
        if (found.kind == PLACEHOLDER_UNKNOWN) {
#define ROW(id, name) " " name
            return problem_set(problem, "invalid_config", "has %.*s, which is none of:" PLACEHOLDER_TABLE(ROW),
                               (int)found.source.size, found.source.data);
#undef ROW
        }
        *has_text |= found.kind == PLACEHOLDER_TEXT;
    }
    return true;
}

bool template_check(const json_t *body, struct problem *problem)
{
    bool has_text = false;
    return check_value((json_t *)body, &has_text, problem) &&
           (has_text || problem_set(problem, "invalid_config", "has no {{text}}, so the agent would get no document"));
}
