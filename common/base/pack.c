#include "common/base/pack.h"

#include "common/base/buffer.h"

static int append(void *out, const char *bytes, size_t size)
{
    buffer_append(out, bytes, size);
    return 0;
}

#define PACKER(out) (&(msgpack_packer){(out), append})

void pack_array(GString *out, size_t count)
{
    msgpack_pack_array(PACKER(out), count);
}

void pack_map(GString *out, size_t count)
{
    msgpack_pack_map(PACKER(out), count);
}

void pack_key(GString *out, const char *key)
{
    if (key)
        msgpack_pack_str_with_body(PACKER(out), key, strlen(key));
}

void pack_slice(GString *out, const char *key, struct slice bytes)
{
    pack_key(out, key);
    if (bytes.data)
        msgpack_pack_str_with_body(PACKER(out), bytes.data, bytes.size);
    else
        msgpack_pack_nil(PACKER(out));
}

void pack_text(GString *out, const char *key, const char *text)
{
    pack_slice(out, key, slice_of(text));
}

void pack_integer(GString *out, const char *key, int64_t number)
{
    pack_key(out, key);
    msgpack_pack_int64(PACKER(out), number);
}

void pack_real(GString *out, const char *key, double number)
{
    pack_key(out, key);
    msgpack_pack_double(PACKER(out), number);
}

void pack_bool(GString *out, const char *key, bool value)
{
    pack_key(out, key);
    (value ? msgpack_pack_true : msgpack_pack_false)(PACKER(out));
}
