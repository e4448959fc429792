/* unwrap.h: from what an endpoint wrote to the JSON that is its answer. Nothing is repaired or completed. */
#pragma once

#include "common/base/json.h"

/* As `json_parse`, but first turns, in place, each escaped NUL and lone surrogate into U+FFFD. */
json_t *unwrap_parse(char *json, size_t size, struct problem *problem);

/* The one object with the member `key` in a model's text, which may stand after reasoning, in a code fence or among
 * prose. NULL if there is none, or it is unclear which is meant. */
json_t *unwrap_answer(char *text, size_t size, const char *key, struct problem *problem);
