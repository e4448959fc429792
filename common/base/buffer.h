/* buffer.h: appending to a GString without a call into GLib while it has room, which is most of what encoding does. */
#pragma once

#include <glib.h>
#include <string.h>

static inline void buffer_append(GString *buffer, const char *data, size_t size)
{
    if (G_UNLIKELY(buffer->len + size >= buffer->allocated_len)) {
        g_string_append_len(buffer, data, (gssize)size);
    } else if (size) {
        memcpy(buffer->str + buffer->len, data, size);
        buffer->len += size;
        buffer->str[buffer->len] = '\0';
    }
}
