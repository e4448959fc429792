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

void findings_pack(const struct finding *findings, size_t count, GString *out)
{
    pack_array(out, count);
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings[i];
        pack_map(out, 8);
        pack_text(out, "severity", severity_name(finding->severity));
        pack_slice(out, "message", finding->message);
        pack_slice(out, "suggestion", finding->suggestion);
        pack_slice(out, "quote", finding->quote);
        pack_slice(out, "rule", finding->rule);
        pack_integer(out, "start", finding->location.start);
        pack_integer(out, "end", finding->location.end);
        pack_integer(out, "page", finding->location.page);
    }
}

static bool read_finding(const msgpack_object *item, struct finding *finding)
{
    *finding = (struct finding){
        .message = unpack_slice(item, "message"),
        .suggestion = unpack_slice(item, "suggestion"),
        .quote = unpack_slice(item, "quote"),
        .rule = unpack_slice(item, "rule"),
        .location = {unpack_integer(item, "start"), unpack_integer(item, "end"),
                     (unsigned)unpack_integer(item, "page")},
    };
    return severity_parse(unpack_slice(item, "severity"), &finding->severity) && finding->message.data &&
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
