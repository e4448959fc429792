/* progress.h: what a command says on standard error while it waits.
 *
 * A terminal gets one line that is kept up to date. Any stream gets each cause of a delay, once. */
#pragma once

#include "cli/client/item.h"

struct progress;

struct progress *progress_new(const GPtrArray *items);
void progress_free(struct progress *progress); /* clears the line */

void progress_draw(struct progress *progress);
void progress_explain(struct progress *progress, const char *cause); /* takes NULL */
