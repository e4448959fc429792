/* docx_numbering.h: the numbers that Word puts before paragraphs. The file has only the rules for them.
 *
 * A paragraph, or its style, names a `num` and a level. A `num` is an `abstractNum` with some levels overridden. All
 * the `num`s of one `abstractNum` count together, except that a start override restarts a level where it is first used.
 */
#pragma once

#include "worker/document/reading.h"
#include "worker/document/xml.h"

struct numbering;

/* The roots of the two parts; either may be NULL. */
struct numbering *numbering_new(struct reading *reading, const struct xml *definitions, const struct xml *styles);
void numbering_free(struct numbering *numbering);

/* Counts the paragraph with these properties. Its label, such as "1.2 " or "", is valid until the next call. */
const char *numbering_next(struct numbering *numbering, const struct xml *properties);

/* Word keeps nearly every setting as <name w:val="..."/>. */
static inline const char *docx_value(const struct xml *parent, const char *name)
{
    return xml_attribute(xml_child(parent, name), "val");
}

static inline int docx_number(const struct xml *parent, const char *name, int absent)
{
    return xml_number(xml_child(parent, name), "val", absent);
}

static inline bool docx_is_on(const struct xml *setting)
{
    const char *value = xml_attribute(setting, "val");
    return setting && (!value || g_strv_contains((const char *const[]){"1", "true", "on", NULL}, value));
}
