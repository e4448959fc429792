/* readers.h: one for each format, in a file each. They write to the reading's prose, and list its gaps or fail it. */
#pragma once

#include "worker/document/package.h"

void pdf_read(struct reading *reading, int fd);
void docx_read(struct reading *reading, struct package *package);
void odt_read(struct reading *reading, struct package *package);
void html_read(struct reading *reading, struct slice utf8);

/* These return the same document as a DOCX, or NULL after failing the reading. */
GBytes *legacy_convert_doc(struct reading *reading, struct slice file);
GBytes *legacy_convert_rtf(struct reading *reading, struct slice file);
/* For the keeper: removes the one thing that a killed LibreOffice leaves outside the scratch folder. */
void legacy_clean_up(const char *scratch);
