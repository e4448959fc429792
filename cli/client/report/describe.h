/* describe.h: the words for a review's parts, which every format shares. The caller frees them. */
#pragma once

#include "cli/client/item.h"

/* A finding in printable words. What it lacks is empty. */
typedef struct finding_words {
    char *severity;
    char *message;
    char *quote;
    char *suggestion;
    char *agents;
    char *rules;
    char *origin; /* agents, rules and page together */
} FindingWords;

struct finding_words describe_finding(const json_t *finding);
void finding_words_clear(struct finding_words *words);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FindingWords, finding_words_clear)

char *describe_counts(const json_t *review); /* "3 findings: 1 high, 2 low" */
char *describe_gap(const json_t *gap);
char *describe_wait(const json_t *review); /* NULL if nothing holds it back */
/* Why the item has no findings to show, or NULL if it completed. */
char *describe_obstacle(const struct item *item);

/* Whether the sample agent answered, in place of a model. */
bool review_used_no_model(const json_t *review);
#define NO_MODEL_NOTICE \
    "No model was used: the sample agent only looks for placeholders, gaps in numbering and references to clauses " \
    "that do not exist."

char *describe_number(long long number); /* "12,345" */
char *describe_cost(double cost);        /* "-" if there is none */
