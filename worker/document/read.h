/* read.h: from a file of any format to its text. Runs in the sandbox's reader. */
#pragma once

#include "worker/document/document.h"
#include "worker/document/sandbox.h"

/* `fd` holds the same bytes as `file`, for tools. `scratch` is a private folder, or NULL. */
bool read_document(GBytes *file, int fd, const char *scratch, const struct sandbox_limits *limits,
                   struct document *document, struct problem *problem);
