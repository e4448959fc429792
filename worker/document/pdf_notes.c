#include "worker/document/pdf_notes.h"

#include "common/review/limits.h"
#include "worker/document/tool.h"

#define MAX_LISTING_BYTES (128 * MIB)
#define PASSWORD_FLAG (1U << 13)

struct pdf_notes {
    struct reading *reading;
    json_t *listing;
    const json_t *objects, *fields; /* the fields are in the order of pages */
    size_t next_field;
    unsigned page;
};

static json_t *list_objects(struct reading *reading, int fd)
{
    /* Version 2 gives a short string with accents as hex digits. Version 1 gives every string as text. */
    const char *arguments[] = {"--json=1",
                               "--json-key=pages",
                               "--json-key=acroform",
                               "--json-key=objects",
                               "--no-warn",
                               "--warning-exit-0",
                               TOOL_INPUT,
                               NULL};
    g_auto(tool_output) output = {0};
    if (!tool_run(reading, TOOL_QPDF, arguments, fd, &output) || g_bytes_get_size(output.out) > MAX_LISTING_BYTES)
        return NULL;
    /* qpdf 11 copies names and fractions as the PDF has them, and JSON takes neither a font's name in GBK nor "612.".
     * No fraction matters here. Each ends its line, as nothing inside a string does. */
    struct slice out = slice_of_bytes(output.out);
    g_autofree char *text = g_utf8_make_valid(out.data, (gssize)out.size);
    g_autoptr(GRegex) fraction = g_regex_new(" [-+]?\\d*\\.\\d*(?=,?\\n)", G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    g_autofree char *json = g_regex_replace_literal(fraction, text, -1, 0, "0", 0, NULL);
    return json ? json_loads(json, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL) : NULL;
}

struct pdf_notes *pdf_notes_new(struct reading *reading, int fd)
{
    json_t *listing = list_objects(reading, fd);
    if (!listing)
        reading_gap(reading, "object_unread", 0, "the PDF's comments and form fields, if it has any, were not read");
    struct pdf_notes *notes = g_new(struct pdf_notes, 1);
    *notes = (struct pdf_notes){
        .reading = reading,
        .listing = listing,
        .objects = json_object_get(listing, "objects"),
        .fields = json_object_get(json_object_get(listing, "acroform"), "fields"),
    };
    return notes;
}

void pdf_notes_free(struct pdf_notes *notes)
{
    json_decref(notes->listing);
    g_free(notes);
}

/* A reference is a string such as "12 0 R". */
static const json_t *resolve(const struct pdf_notes *notes, const json_t *value)
{
    const char *name = json_string_value(value);
    return name && g_ascii_isdigit(*name) && g_str_has_suffix(name, " R") ? json_object_get(notes->objects, name)
                                                                          : value;
}

static const json_t *member(const struct pdf_notes *notes, const json_t *object, const char *key)
{
    return resolve(notes, json_object_get(object, key));
}

static const char *string_at(const struct pdf_notes *notes, const json_t *object, const char *key)
{
    const char *string = json_string_value(member(notes, object, key));
    return string ? string : "";
}

static void skip(const struct pdf_notes *notes, const char *what)
{
    reading_gap(notes->reading, "object_unread", notes->page, "page %u has %s, which was not read", notes->page, what);
}

static void write_entry(const struct pdf_notes *notes, const char *label, const char *value)
{
    if (!*value)
        return;
    struct prose *prose = &notes->reading->prose;
    prose_break(prose, PROSE_LINE);
    prose_mark(prose, label);
    prose_write_collapsed(prose, value);
    prose_break(prose, PROSE_LINE);
}

static char *without_space(const char *text)
{
    GString *rest = g_string_new(NULL);
    for (; *text; text++)
        if (!g_ascii_isspace(*text))
            g_string_append_c(rest, *text);
    return g_string_free(rest, false);
}

static void write_annotation(const struct pdf_notes *notes, const json_t *annotation, const char *shown)
{
    static const char *const not_comments[] = {"/Link", "/Popup", "/Widget", NULL};
    static const char *const media[] = {"/Sound", "/Movie", "/Screen", "/RichMedia", "/3D", NULL};
    const char *kind = string_at(notes, annotation, "/Subtype");
    const char *words = string_at(notes, annotation, "/Contents");
    if (g_strv_contains(not_comments, kind))
        return;
    if (g_strv_contains(media, kind))
        skip(notes, "a recording or a model");
    else if (g_str_equal(kind, "/Ink"))
        skip(notes, "handwriting");
    else if (g_str_equal(kind, "/StrikeOut"))
        reading_gap(notes->reading, "object_unread", notes->page,
                    "page %u has words that a comment strikes out, which were read as if they stood", notes->page);

    /* poppler has given a text box's words already, unless it is hidden, too small for them or lacks their font. */
    if (g_str_equal(kind, "/FreeText")) {
        g_autofree char *letters = without_space(words);
        if (strstr(shown, letters))
            return;
    }
    if (!*words && member(notes, annotation, "/RC"))
        skip(notes, "a comment in rich text only");
    write_entry(notes, "[Comment]", words);
}

static void write_field(const struct pdf_notes *notes, const json_t *field)
{
    if ((unsigned)json_number_value(json_object_get(field, "fieldflags")) & PASSWORD_FLAG)
        return;
    const char *name = json_string_value(json_object_get(field, "alternativename"));
    g_autofree char *label = g_strdup_printf("[Field %s]", name ? name : "");
    const char *state = string_at(notes, json_object_get(field, "annotation"), "appearancestate");
    const json_t *value = member(notes, field, "value");
    const char *chosen = *state ? state : string_at(notes, field, "value");
    bool is_on = *chosen && !g_str_equal(chosen, "/Off");

    if (json_is_true(json_object_get(field, "ischeckbox"))) {
        write_entry(notes, label, is_on ? "☒" : "☐");
    } else if (json_is_true(json_object_get(field, "isradiobutton"))) {
        write_entry(notes, label, is_on ? chosen + (*chosen == '/') : "");
    } else if (json_object_get(value, "/Length")) {
        skip(notes, "a field whose entry is a stream");
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            const char *choice = json_string_value(resolve(notes, json_array_get(value, i)));
            write_entry(notes, label, choice ? choice : "");
        }
    } else {
        write_entry(notes, label, string_at(notes, field, "value"));
    }
}

void pdf_notes_write(struct pdf_notes *notes, unsigned page, size_t page_start)
{
    notes->page = page;
    const json_t *listed = json_array_get(json_object_get(notes->listing, "pages"), page - 1);
    const json_t *annotations = member(notes, member(notes, listed, "object"), "/Annots");
    const GString *text = notes->reading->prose.text;
    g_autofree char *shown = annotations ? without_space(text->str + MIN(page_start, text->len)) : NULL;
    for (size_t i = 0; shown && i < json_array_size(annotations) && !reading_failed(notes->reading); i++)
        write_annotation(notes, resolve(notes, json_array_get(annotations, i)), shown);

    for (const json_t *field; (field = json_array_get(notes->fields, notes->next_field)); notes->next_field++) {
        if (json_number_value(json_object_get(field, "pageposfrom1")) > page || reading_failed(notes->reading))
            break;
        write_field(notes, field);
    }
}
