#include "common/review/finding.h"

#include "common/base/utf8.h"

static const char *const severity_names[] = {"high", "medium", "low"};

const char *severity_name(enum severity severity)
{
    return severity_names[severity];
}

bool severity_parse(struct slice name, enum severity *out)
{
    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
        if (slice_equals(name, severity_names[severity])) {
            *out = severity;
            return true;
        }
    }
    return false;
}

/* A finding is a list, since names would be a quarter of what Kafka and Redis carry. Format 1 had a map of these. */
enum field {
    SEVERITY,
    MESSAGE,
    SUGGESTION,
    QUOTE,
    RULE,
    START,
    END,
    PAGE,
    FIELD_COUNT
};

static const char *const field_names[] = {"severity", "message", "suggestion", "quote", "rule", "start", "end", "page"};

void findings_pack(const struct finding *findings, size_t count, GString *out)
{
    pack_array(out, count);
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings[i];
        pack_array(out, FIELD_COUNT);
        pack_text(out, NULL, severity_name(finding->severity));
        pack_slice(out, NULL, finding->message);
        pack_slice(out, NULL, finding->suggestion);
        pack_slice(out, NULL, finding->quote);
        pack_slice(out, NULL, finding->rule);
        pack_integer(out, NULL, finding->location.start);
        pack_integer(out, NULL, finding->location.end);
        pack_integer(out, NULL, finding->location.page);
    }
}

static const msgpack_object *field_of(const msgpack_object *item, enum field field)
{
    return item->type == MSGPACK_OBJECT_MAP ? unpack_field(item, field_names[field]) : unpack_item(item, field);
}

static bool read_finding(const msgpack_object *item, struct finding *finding)
{
    *finding = (struct finding){
        .message = unpack_slice(field_of(item, MESSAGE), NULL),
        .suggestion = unpack_slice(field_of(item, SUGGESTION), NULL),
        .quote = unpack_slice(field_of(item, QUOTE), NULL),
        .rule = unpack_slice(field_of(item, RULE), NULL),
        .location = {unpack_integer(field_of(item, START), NULL), unpack_integer(field_of(item, END), NULL),
                     (unsigned)unpack_integer(field_of(item, PAGE), NULL)},
    };
    return severity_parse(unpack_slice(field_of(item, SEVERITY), NULL), &finding->severity) && finding->message.data &&
           utf8_is_valid(finding->message) && utf8_is_valid(finding->suggestion) && utf8_is_valid(finding->quote) &&
           utf8_is_valid(finding->rule) && finding->location.start >= 0 &&
           finding->location.start <= finding->location.end;
}

bool findings_unpack(struct slice packed, GArray *findings, struct problem *problem)
{
    g_auto(unpacked) value = {0};
    if (!unpack(packed, &value, problem))
        return false;
    if (value.root.type != MSGPACK_OBJECT_ARRAY)
        return problem_set(problem, "invalid_message", "the findings are not a list");
    msgpack_object_array items = value.root.via.array;
    for (uint32_t i = 0; i < items.size; i++) {
        struct finding finding;
        if (!read_finding(&items.ptr[i], &finding))
            return problem_set(problem, "invalid_message", "finding %u is malformed", i + 1);
        g_array_append_val(findings, finding);
    }
    return true;
}
