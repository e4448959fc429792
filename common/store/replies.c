/* replies.c: values that several operations get back from the script. */
#include "common/store/operation.h"

const char *const *texts_read(struct unpacked *owner, const msgpack_object *map, const char *key, size_t *count)
{
    msgpack_object_array items = unpack_array(map, key);
    const char **texts = unpack_allocate(owner, items.size, sizeof *texts);
    *count = 0;
    for (uint32_t i = 0; i < items.size; i++) {
        texts[*count] = unpack_text(owner, &items.ptr[i], NULL);
        *count += texts[*count] != NULL;
    }
    return texts;
}

struct cause cause_read(struct unpacked *owner, const msgpack_object *map, const char *key)
{
    const msgpack_object *cause = unpack_field(map, key);
    return (struct cause){
        .code = unpack_text(owner, cause, "code"),
        .message = unpack_text(owner, cause, "message"),
        .agent = unpack_text(owner, cause, "agent"),
        .endpoint = unpack_text(owner, cause, "endpoint"),
    };
}
