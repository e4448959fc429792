/* reader.h: fills structs from a tree, as the option table directs. It stops at the first fault. */
#pragma once

#include "common/config/options.h"

struct reader {
    struct written_config *written;
    GArray *owned; /* everything that the configuration points to; from `reader_owned_new` */
    GString *path; /* of the key being read: "endpoints.main.timeout" */
    struct problem *problem;
};

/* Unreferencing it frees all that was kept. */
GArray *reader_owned_new(void);
/* Returns `data`, which now lives as long as the configuration. */
void *reader_keep(struct reader *reader, void *data, GDestroyNotify destroy);

bool reader_fill(struct reader *reader, const struct section *section, const struct node *node, void *target);

/* Always false. The message gets the file, the line and the path. With a `key`, it is about that key of `node`. */
bool reader_refuse(struct reader *reader, const struct node *node, const char *key, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
