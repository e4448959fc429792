/* submission.h: gets a document reviewed, and pays only if it has not been.
 *
 * A review's id is a digest of all that decides its findings. So the server is the only record of what was done, and a
 * rerun from any machine finds it: a completed review is kept, a running one joined, a failed or cancelled one retried.
 */
#pragma once

#include "cli/client/batch.h"
#include "common/base/digest.h"

struct submission {
    const json_t *plan;  /* as /v1/plans shows it */
    const json_t *rules; /* this and the rest may be NULL */
    const char *instructions;
    const char *store;
    const char *id;    /* the user's own */
    bool again;        /* whatever was done before */
    bool server_fetch; /* of URLs */
};

/* A batch's action, whose settings are a struct submission. */
void submission_start(struct task *task);

/* Whether the item's bytes pass through this machine. */
bool submission_loads(const struct submission *submission, const struct item *item);
/* `content` is NULL for a document that the server fetches. */
char *submission_id(const struct submission *submission, GBytes *content);
