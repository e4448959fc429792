/* slice.h: borrowed bytes, which may hold NUL and need not end in one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

struct slice {
    const char *data; /* NULL: absent, which is not the same as empty */
    size_t size;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

static inline struct slice slice_of_string(const GString *string)
{
    return (struct slice){string->str, string->len};
}

static inline struct slice slice_of_bytes(GBytes *bytes)
{
    struct slice slice = {0};
    if (bytes)
        slice.data = g_bytes_get_data(bytes, &slice.size);
    return slice;
}

static inline bool slice_equals(struct slice slice, const char *text)
{
    return slice.data && slice.size == strlen(text) && memcmp(slice.data, text, slice.size) == 0;
}
