/* part.h: the stretch of a document's text that one call reads, and the outcome of extracting that text. */
#pragma once

#include "common/base/pack.h"

struct part {
    size_t offset; /* in bytes */
    size_t size;
    int64_t first_character; /* code points before it */
    unsigned first_page;     /* 0 in a document without pages; a form feed starts the next page */
};

/* Endpoints differ in context size, so each has parts of its own. */
struct split {
    const char *endpoint;
    const struct part *parts;
    size_t part_count;
};

/* Something that was not reviewed. */
struct gap {
    const char *code;
    const char *message;
    const char *agent; /* or NULL */
    unsigned page;     /* or 0 */
};

struct extraction {
    const char *text_key; /* the blob that holds the text */
    size_t text_size;
    struct slice document; /* the report's `document`: a JSON object with the format, pages and what OCR read */
    const struct split *splits;
    size_t split_count;
    const struct gap *gaps;
    size_t gap_count;
};

/* The payload of an extraction's result. */
void extraction_pack(const struct extraction *extraction, GString *out);
struct part part_unpack(const msgpack_object *packed);
