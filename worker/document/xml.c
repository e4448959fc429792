#include "worker/document/xml.h"

#include <expat.h>

#include "common/base/buffer.h"

#define MAX_DEPTH 256
#define BLOCK_BYTES ((size_t)256 * 1024)
#define CHUNK_BYTES (64 * 1024)

struct builder {
    XML_Parser parser;
    GPtrArray *blocks;
    char *room;
    size_t room_bytes;
    GString *text; /* since the last tag */
    unsigned depth;
    struct xml **tails[MAX_DEPTH + 1]; /* where the next node of each open level goes */
    const char *refusal;
};

static void *allocate(struct builder *builder, size_t size)
{
    size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    if (size > builder->room_bytes) {
        builder->room_bytes = MAX(size, BLOCK_BYTES);
        builder->room = g_malloc(builder->room_bytes);
        g_ptr_array_add(builder->blocks, builder->room);
    }
    builder->room += size;
    builder->room_bytes -= size;
    return builder->room - size;
}

static const char *keep(struct builder *builder, const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(allocate(builder, size), text, size);
}

static const char *keep_name(struct builder *builder, const char *name)
{
    const char *colon = strchr(name, ':');
    return keep(builder, colon && colon[1] ? colon + 1 : name);
}

static struct xml *add_node(struct builder *builder, struct xml content)
{
    struct xml *node = allocate(builder, sizeof *node);
    *node = content;
    *builder->tails[builder->depth] = node;
    builder->tails[builder->depth] = &node->next;
    return node;
}

static void end_text(struct builder *builder)
{
    if (builder->text->len) {
        add_node(builder, (struct xml){.name = "", .text = keep(builder, builder->text->str)});
        g_string_truncate(builder->text, 0);
    }
}

static void refuse(struct builder *builder, const char *why)
{
    builder->refusal = why;
    XML_StopParser(builder->parser, XML_FALSE);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct builder *builder = data;
    if (builder->depth == MAX_DEPTH) {
        refuse(builder, "it is nested more than " G_STRINGIFY(MAX_DEPTH) " deep");
        return;
    }
    end_text(builder);
    size_t count = g_strv_length((char **)attributes);
    const char **kept = allocate(builder, (count + 1) * sizeof *kept);
    for (size_t i = 0; i < count; i++)
        kept[i] = i % 2 ? keep(builder, attributes[i]) : keep_name(builder, attributes[i]);
    kept[count] = NULL;
    struct xml *node = add_node(builder, (struct xml){.name = keep_name(builder, name), .attributes = kept});
    builder->tails[++builder->depth] = &node->first_child;
}

static void on_end(void *data, G_GNUC_UNUSED const char *name)
{
    struct builder *builder = data;
    end_text(builder);
    builder->depth--;
}

static void on_text(void *data, const char *text, int size)
{
    const struct builder *builder = data;
    buffer_append(builder->text, text, (size_t)size);
}

/* No office program writes one, and entities, which expand without end or name other files, can be nowhere else. */
static void on_doctype(void *data, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *system_id,
                       G_GNUC_UNUSED const char *public_id, int has_internal_subset)
{
    if (has_internal_subset)
        refuse(data, "it declares entities");
}

static bool feed(struct builder *builder, xml_source_fn *source, void *data, struct problem *problem)
{
    for (gssize size = 1; size;) {
        char chunk[CHUNK_BYTES];
        if ((size = source(data, chunk, sizeof chunk, problem)) < 0)
            return false;
        if (XML_Parse(builder->parser, chunk, (int)size, size == 0) != XML_STATUS_OK)
            return problem_set(problem, "document_unreadable", "the document's XML cannot be read: %s",
                               builder->refusal ? builder->refusal
                                                : XML_ErrorString(XML_GetErrorCode(builder->parser)));
    }
    return true;
}

const struct xml *xml_parse(xml_source_fn *source, void *data, GPtrArray *blocks, struct problem *problem)
{
    static const XML_Memory_Handling_Suite memory = {g_malloc, g_realloc, g_free};
    g_autoptr(GString) text = g_string_new(NULL);
    struct xml *root = NULL;
    struct builder builder = {
        .parser = XML_ParserCreate_MM(NULL, &memory, NULL), .blocks = blocks, .text = text, .tails = {&root}};
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, on_start, on_end);
    XML_SetCharacterDataHandler(builder.parser, on_text);
    XML_SetStartDoctypeDeclHandler(builder.parser, on_doctype);
    bool parsed = feed(&builder, source, data, problem);
    XML_ParserFree(builder.parser);
    return parsed ? root : NULL;
}

bool xml_is_among(const struct xml *node, const char *const *names)
{
    while (*names && !xml_is(node, *names))
        names++;
    return *names;
}

const struct xml *xml_child(const struct xml *node, const char *name)
{
    XML_EACH (child, node) {
        if (xml_is(child, name))
            return child;
    }
    return NULL;
}

const struct xml *xml_find(const struct xml *node, const char *name)
{
    XML_EACH (child, node) {
        const struct xml *found = xml_is(child, name) ? child : xml_find(child, name);
        if (found)
            return found;
    }
    return NULL;
}

const char *xml_attribute(const struct xml *node, const char *name)
{
    for (size_t i = 0; node && node->name[0] && node->attributes[i]; i += 2)
        if (g_str_equal(node->attributes[i], name))
            return node->attributes[i + 1];
    return NULL;
}

int xml_number(const struct xml *node, const char *attribute, int absent)
{
    const char *value = xml_attribute(node, attribute);
    gint64 number;
    return value && g_ascii_string_to_signed(value, 10, 0, 1000000000, &number, NULL) ? (int)number : absent;
}

void xml_index(GHashTable *table, const struct xml *parent, const char *name, const char *key)
{
    XML_EACH (child, parent) {
        if (xml_is(child, name) && xml_attribute(child, key))
            g_hash_table_insert(table, (char *)xml_attribute(child, key), (void *)child);
    }
}

const struct xml *xml_lookup(GHashTable *table, const char *key)
{
    return key ? g_hash_table_lookup(table, key) : NULL;
}
