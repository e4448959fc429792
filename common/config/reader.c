#include "common/config/reader.h"

#include "common/base/json.h"
#include "common/config/suggest.h"
#include "common/config/value.h"

#define HEADER_NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~"

struct owned {
    void *data;
    GDestroyNotify destroy;
};

static void owned_clear(void *element)
{
    struct owned *owned = element;
    owned->destroy(owned->data);
}

GArray *reader_owned_new(void)
{
    GArray *owned = g_array_new(FALSE, FALSE, sizeof(struct owned));
    g_array_set_clear_func(owned, owned_clear);
    return owned;
}

void *reader_keep(struct reader *reader, void *data, GDestroyNotify destroy)
{
    struct owned owned = {data, destroy};
    g_array_append_val(reader->owned, owned);
    return data;
}

static GPtrArray *keep_array(struct reader *reader)
{
    return reader_keep(reader, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

/* Extends the path, and returns the length to cut it back to. */
static size_t enter(struct reader *reader, const char *key)
{
    size_t length = reader->path->len;
    g_string_append_printf(reader->path, "%s%s", length ? "." : "", key);
    return length;
}

bool reader_refuse(struct reader *reader, const struct node *node, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (key) {
        enter(reader, key);
        node = node_get(node, key) ? node_get(node, key) : node;
    }
    return problem_set(reader->problem, "invalid_config", "%s, line %zu: %s %s", node->file, node->line,
                       reader->path->len ? reader->path->str : "the configuration", reason);
}

/* A list or a map may be left blank. */
static bool expect(struct reader *reader, const struct node *node, enum node_kind kind)
{
    static const char *const names[] = {
        [NODE_SCALAR] = "a single value", [NODE_LIST] = "a list", [NODE_MAP] = "a mapping of keys to values"};
    if (node->kind == NODE_NULL)
        return kind != NODE_SCALAR || reader_refuse(reader, node, NULL, "has no value");
    return node->kind == kind ||
           reader_refuse(reader, node, NULL, "must be %s, not %s", names[kind], names[node->kind]);
}

static char *read_scalar(struct reader *reader, const struct node *node)
{
    if (!expect(reader, node, NODE_SCALAR))
        return NULL;
    struct problem fault;
    char *text = value_expand(node->text, &fault);
    if (!text)
        reader_refuse(reader, node, NULL, "%s", fault.message);
    return text;
}

static bool read_text(struct reader *reader, const struct option *option, const struct node *node, char **out)
{
    struct problem fault;
    char *text = reader_keep(reader, read_scalar(reader, node), g_free);
    *out = text;
    return text && (value_check_text(option, text, &fault) || reader_refuse(reader, node, NULL, "%s", fault.message));
}

static bool read_value(struct reader *reader, const struct option *option, const struct node *node, void *out)
{
    struct problem fault;
    g_autofree char *text = read_scalar(reader, node);
    return text && (value_parse(option, text, out, &fault) || reader_refuse(reader, node, NULL, "%s", fault.message));
}

/* A scalar without quotes is a number or a truth value where JSON would read it as one. */
static json_t *read_json(struct reader *reader, const struct node *node)
{
    if (node->kind == NODE_NULL)
        return json_null();
    if (node->kind == NODE_SCALAR) {
        g_autofree char *text = read_scalar(reader, node);
        if (!text)
            return NULL;
        json_t *typed = node->quoted ? NULL : json_loads(text, JSON_DECODE_ANY, NULL);
        return typed ? typed : json_string(text);
    }
    g_autoptr(json_t) tree = node->kind == NODE_MAP ? json_object() : json_array();
    for (unsigned i = 0; i < node->children->len; i++) {
        const struct node *child = node->children->pdata[i];
        json_t *value = read_json(reader, child);
        if (!value)
            return NULL;
        if (child->key)
            json_object_set_new(tree, child->key, value);
        else
            json_array_append_new(tree, value);
    }
    return g_steal_pointer(&tree);
}

static void json_release(void *tree)
{
    json_decref(tree);
}

static bool read_texts(struct reader *reader, enum option_type type, const struct node *node, char ***out)
{
    if (!expect(reader, node, NODE_LIST))
        return false;
    *out = reader_keep(reader, g_new0(char *, node->children->len + 1), g_free);
    for (unsigned i = 0; i < node->children->len; i++)
        if (!read_text(reader, &(struct option){.type = type}, node->children->pdata[i], &(*out)[i]))
            return false;
    return true;
}

static bool read_pairs(struct reader *reader, const struct option *option, const struct node *node, GPtrArray *pairs)
{
    if (!expect(reader, node, NODE_MAP))
        return false;
    bool are_headers = option->type == OPTION_HEADERS;
    const struct option value = {
        .type = are_headers ? OPTION_TEXT : OPTION_PROSE, .words = option->words, .may_be_empty = true};
    for (unsigned i = 0; i < node->children->len; i++) {
        const struct node *child = node->children->pdata[i];
        if (strpbrk(child->key, ":=") && child->kind == NODE_NULL)
            return reader_refuse(reader, child, NULL, "needs a colon and a space between each name and its value");
        if (are_headers && (!*child->key || child->key[strspn(child->key, HEADER_NAME_CHARACTERS)]))
            return reader_refuse(reader, child, NULL, "has a name that HTTP does not allow in a header");
        struct pair *pair = reader_keep(reader, g_new(struct pair, 1), g_free);
        pair->name = reader_keep(reader, g_strdup(child->key), g_free);
        size_t outer = enter(reader, child->key);
        if (!read_text(reader, &value, child, &pair->value))
            return false;
        g_string_truncate(reader->path, outer);
        g_ptr_array_add(pairs, pair);
    }
    return true;
}

static bool read_entries(struct reader *reader, const struct option *option, const struct node *node,
                         GPtrArray *entries)
{
    const struct section *section = option->section;
    if (!expect(reader, node, option->type == OPTION_LIST ? NODE_LIST : NODE_MAP))
        return false;
    for (unsigned i = 0; i < node->children->len; i++) {
        const struct node *child = node->children->pdata[i];
        void *entry =
            section->inherits ? g_memdup2(section->inherits(reader), section->size) : g_malloc0(section->size);
        g_ptr_array_add(entries, reader_keep(reader, entry, g_free));

        size_t outer = reader->path->len;
        if (child->key) {
            struct problem fault;
            if (!value_check_text(&(struct option){.type = section->name_type}, child->key, &fault))
                return reader_refuse(reader, child, NULL, "has a name that %s", fault.message);
            *(char **)entry = reader_keep(reader, g_strdup(child->key), g_free);
            enter(reader, child->key);
        } else {
            g_string_append_printf(reader->path, "[%u]", i);
        }
        if (!reader_fill(reader, section, child, entry))
            return false;
        g_string_truncate(reader->path, outer);
    }
    return true;
}

static bool read_option(struct reader *reader, const struct option *option, const struct node *node, void *field)
{
    /* Blank could mean "none" or "not set", and for a key's stores these are opposites. */
    if (node->kind == NODE_NULL && (option->stays_null || option->type == OPTION_IDS))
        return reader_refuse(reader, node, NULL, "has no value; write [] for none, or leave the key out");

    switch (option->type) {
    case OPTION_TEXT:
    case OPTION_PROSE:
    case OPTION_NAME:
    case OPTION_ID:
    case OPTION_URL:
    case OPTION_POINTER:
        return read_text(reader, option, node, field);
    case OPTION_NUMBER:
    case OPTION_DURATION:
    case OPTION_SIZE:
    case OPTION_BOOL:
    case OPTION_CHOICE:
    case OPTION_PRICE:
        return read_value(reader, option, node, field);
    case OPTION_JSON:
        return (*(json_t **)field = reader_keep(reader, read_json(reader, node), json_release)) != NULL;
    case OPTION_IDS:
        return read_texts(reader, OPTION_ID, node, field);
    case OPTION_URLS:
        return read_texts(reader, OPTION_URL, node, field);
    case OPTION_PAIRS:
    case OPTION_HEADERS:
        return read_pairs(reader, option, node, *(GPtrArray **)field = keep_array(reader));
    case OPTION_LIST:
    case OPTION_NAMED:
        return read_entries(reader, option, node, *(GPtrArray **)field = keep_array(reader));
    case OPTION_GROUP:
        return reader_fill(reader, option->section, node, field);
    }
    g_assert_not_reached();
}

/* Reads a default as if the user had written it, and a collection that is left out as a blank one. */
static bool read_absent(struct reader *reader, const struct option *option, const struct node *parent, void *field)
{
    if (option->required)
        return reader_refuse(reader, parent, NULL, "is missing");
    bool is_collection = option->type >= OPTION_URLS && !option->stays_null;
    if (!option->fallback && !is_collection)
        return true;
    const struct node implied = {
        .kind = option->fallback ? NODE_SCALAR : NODE_NULL,
        .file = parent->file,
        .line = parent->line,
        .text = (char *)option->fallback,
        .children = &(GPtrArray){0},
    };
    return read_option(reader, option, &implied, field);
}

static bool has_option(const struct section *section, const char *key)
{
    for (const struct option *option = section->options; option->key; option++)
        if (g_str_equal(option->key, key))
            return true;
    return false;
}

bool reader_fill(struct reader *reader, const struct section *section, const struct node *node, void *target)
{
    if (!expect(reader, node, NODE_MAP))
        return false;
    for (unsigned i = 0; i < node->children->len; i++) {
        const struct node *child = node->children->pdata[i];
        if (!has_option(section, child->key)) {
            g_autofree char *suggestion = suggest_for_unknown_key(section->options, child->key);
            return reader_refuse(reader, child, NULL, "%s", suggestion);
        }
    }
    for (const struct option *option = section->options; option->key; option++) {
        const struct node *child = node_get(node, option->key);
        if (!child && section->inherits)
            continue;
        void *field = (char *)target + option->offset;
        size_t outer = enter(reader, option->key);
        if (child ? !read_option(reader, option, child, field) : !read_absent(reader, option, node, field))
            return false;
        g_string_truncate(reader->path, outer);
    }
    return !section->finish || section->finish(reader, node, target);
}
