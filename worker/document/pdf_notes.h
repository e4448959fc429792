/* pdf_notes.h: what lies on top of a PDF's pages: comments, and what is entered in its form. By qpdf, since poppler's
 * tools give only what these draw, which for a sticky note is an icon. */
#pragma once

#include "worker/document/reading.h"

struct pdf_notes;

/* If qpdf cannot list them, that is a gap, and there are none. */
struct pdf_notes *pdf_notes_new(struct reading *reading, int fd);
void pdf_notes_free(struct pdf_notes *notes);

/* Call it for each page in order, after writing the page's own text, which begins at `page_start` in the prose. */
void pdf_notes_write(struct pdf_notes *notes, unsigned page, size_t page_start);
