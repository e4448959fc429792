#include "common/review/review.h"

void details_pack(const struct details *details, GString *out)
{
    const struct {
        const char *key;
        struct slice value;
    } fields[] = {
        {"name", slice_of(details->name)},
        {"instructions", slice_of(details->instructions)},
        {"callback_url", slice_of(details->callback_url)},
        {"metadata", details->metadata},
    };
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        count += fields[i].value.data != NULL;
    pack_map(out, count);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].value.data)
            pack_slice(out, fields[i].key, fields[i].value);
}

struct details details_unpack(struct unpacked *owner, struct slice packed)
{
    g_auto(unpacked) value = {0};
    struct problem problem;
    if (packed.size <= 1 || !unpack(packed, &value, &problem))
        return (struct details){0};
    return (struct details){
        .name = unpack_text(owner, &value.root, "name"),
        .instructions = unpack_text(owner, &value.root, "instructions"),
        .callback_url = unpack_text(owner, &value.root, "callback_url"),
        .metadata = unpack_slice(&value.root, "metadata"),
    };
}
