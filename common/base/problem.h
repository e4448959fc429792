/* problem.h: why something was refused or failed. A plain value: copy it freely. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct problem {
    char code[40];     /* stable, for programs: "invalid_json" */
    char message[472]; /* for people: names the cause, and holds no key, document text or signed URL */
};

/* The message is cut to fit and made valid UTF-8. Always false, for `return problem_set(...)`. */
bool problem_set(struct problem *problem, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);
