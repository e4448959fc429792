/* table.h: rows of text in aligned columns. */
#pragma once

#include "common/base/slice.h"

/* Anybody's bytes, made fit for a cell. "-" for none. */
char *table_cell(struct slice text);
/* Appends `rows` to `out`. They end in line feeds, and tabs part their cells. */
void table_align(GString *out, const char *rows);
