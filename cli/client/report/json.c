/* json.c: each review as the server showed it, with what only the client knows: its source, and any problem. */
#include "cli/client/report/report.h"

static json_t *item_json(const struct item *item)
{
    json_t *json = item->review ? json_copy(item->review)
                                : json_pack("{s:s?, s:s, s:s, s:n}", "id", item->source ? NULL : item->id, "name",
                                            item_name(item), "status", item_status(item), "findings");
    if (item->source) {
        json_object_set_new(json, "source", json_string(item->name));
        json_object_set_new(json, "reused", json_boolean(item->was_reviewed));
    }
    if (item_has_problem(item))
        json_object_set_new(json, "problem",
                            json_pack("{s:s, s:s}", "code", item->problem.code, "message", item->problem.message));
    return json;
}

void report_write_json(GString *out, const GPtrArray *items, bool is_single)
{
    g_autoptr(json_t) all = json_array();
    for (unsigned i = 0; i < items->len; i++)
        json_array_append_new(all, item_json(items->pdata[i]));
    printable_json(out, is_single ? json_array_get(all, 0) : all);
}
