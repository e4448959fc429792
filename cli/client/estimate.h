/* estimate.h: `submit --dry-run`: what the documents would cost, from their text as it is read on this machine. */
#pragma once

#include "cli/client/client.h"
#include "cli/client/submission.h"

struct estimate {
    long long calls;
    long long input_tokens;
    long long output_tokens;
    double cost;
};

/* Counts every check of the catalogue as chosen, and no cached prompt. Pure. */
struct estimate estimate_text(const struct submission *submission, struct slice text);

/* Prints the estimate for the client's items, and returns the exit status. */
int estimate_run(struct client *client, const struct submission *submission);
