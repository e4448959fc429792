/* rules.h: from a user's file of rules to the `rules` of a request. */
#pragma once

#include "common/base/json.h"

/* An array of {"id", "text"}, the same for every way of writing the same rules. The file's extension says how they
 * are written: .json, .yaml, .yml, .csv or .tsv. Anything else is a list, in any document that a worker could read. */
json_t *rules_load(const char *path, struct problem *problem);
json_t *rules_parse(const char *path, const char *text, struct problem *problem);

/* For the readers of each form. `id` may be NULL or blank. A rule with neither id nor text is left out. */
void rules_add(json_t *rules, const char *id, const char *text);
bool rules_from_list(const char *text, json_t *rules, struct problem *problem);
bool rules_from_sheet(const char *text, json_t *rules, struct problem *problem);
