/* node.h: a YAML file as a tree that remembers where everything stood.
 *
 * Scalars stay text, so the option decides what one means: 007 and 2034250086314766337 are ids as written, and `no`
 * is a word. Aliases and `<<` are expanded. */
#pragma once

#include "common/base/problem.h"
#include "common/base/slice.h"

enum node_kind {
    NODE_NULL, /* nothing, `null` or `~` */
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    const char *file; /* borrowed */
    size_t line;      /* of its key, if it has one */
    char *key;        /* in a map */
    char *text;       /* of a scalar */
    bool quoted;
    GPtrArray *children; /* struct node, in the file's order; empty in a scalar */
    GHashTable *by_key;  /* of a map */
};

/* An empty file is a NODE_NULL. NULL with `invalid_config`. */
struct node *node_parse(const char *file, struct slice yaml, struct problem *problem);
struct node *node_load(const char *file, struct problem *problem);
void node_free(struct node *node);

/* NULL unless `map` is a map that has the key. */
const struct node *node_get(const struct node *map, const char *key);

/* Takes both. Maps are joined key by key and lists end to end; otherwise `upper` replaces `lower`. */
struct node *node_overlay(struct node *lower, struct node *upper);
