/* finish.h: merging the findings of a review whose calls are all done, and completing it. */
#pragma once

#include "common/role/role.h"
#include "common/store/results.h"

/* `unfinished` counts the merges that have yet to reach the store. */
void finish_review(struct role *role, const struct merge_job *job, size_t *unfinished);
