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

static inline struct slice slice_from(struct slice slice, size_t size)
{
    return (struct slice){slice.data + size, slice.size - size};
}

static inline bool slice_equals(struct slice slice, const char *text)
{
    return slice.data && slice.size == strlen(text) && memcmp(slice.data, text, slice.size) == 0;
}

static inline bool slices_equal(struct slice a, struct slice b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice slice, const char *prefix)
{
    return slice.size >= strlen(prefix) && memcmp(slice.data, prefix, strlen(prefix)) == 0;
}

/* Without the ASCII white space at either end. */
static inline struct slice slice_trim(struct slice slice)
{
    while (slice.size && g_ascii_isspace(slice.data[0]))
        slice = slice_from(slice, 1);
    while (slice.size && g_ascii_isspace(slice.data[slice.size - 1]))
        slice.size--;
    return slice;
}

/* False, and an empty `out`, if the text is absent, holds a NUL or does not fit. */
static inline bool slice_copy(struct slice text, char *out, size_t size)
{
    bool fits = text.data && text.size < size && !memchr(text.data, '\0', text.size);
    *(fits ? (char *)mempcpy(out, text.data, text.size) : out) = '\0';
    return fits;
}
