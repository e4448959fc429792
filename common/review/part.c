#include "common/review/part.h"

static void pack_split(GString *out, const struct split *split)
{
    pack_key(out, split->endpoint);
    pack_array(out, split->part_count);
    for (size_t i = 0; i < split->part_count; i++) {
        const struct part *part = &split->parts[i];
        pack_array(out, 4);
        pack_integer(out, NULL, (int64_t)part->offset);
        pack_integer(out, NULL, (int64_t)part->size);
        pack_integer(out, NULL, part->first_character);
        pack_integer(out, NULL, part->first_page);
    }
}

struct part part_unpack(const msgpack_object *packed)
{
    msgpack_object_array items = unpack_array(packed, NULL);
    int64_t numbers[4] = {0};
    for (size_t i = 0; i < MIN(items.size, G_N_ELEMENTS(numbers)); i++)
        numbers[i] = unpack_integer(&items.ptr[i], NULL);
    return (struct part){(size_t)numbers[0], (size_t)numbers[1], numbers[2], (unsigned)numbers[3]};
}

void extraction_pack(const struct extraction *extraction, GString *out)
{
    pack_map(out, 5);
    pack_text(out, "text_key", extraction->text_key);
    pack_integer(out, "text_size", (int64_t)extraction->text_size);
    pack_slice(out, "document", extraction->document);
    pack_key(out, "splits");
    pack_map(out, extraction->split_count);
    for (size_t i = 0; i < extraction->split_count; i++)
        pack_split(out, &extraction->splits[i]);
    pack_key(out, "gaps");
    pack_array(out, extraction->gap_count);
    for (size_t i = 0; i < extraction->gap_count; i++) {
        pack_map(out, 3);
        pack_text(out, "code", extraction->gaps[i].code);
        pack_text(out, "message", extraction->gaps[i].message);
        pack_integer(out, "page", extraction->gaps[i].page);
    }
}
