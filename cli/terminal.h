/* terminal.h: text from documents and models, made safe to show. */
#pragma once

#include <stdio.h>

#include "common/base/json.h"

#define STYLE_PLAIN "\033[0m"
#define STYLE_BOLD "\033[1m"
#define STYLE_DIM "\033[2m"
#define STYLE_RED "\033[1;31m"
#define STYLE_YELLOW "\033[1;33m"
#define STYLE_BLUE "\033[1;34m"

struct terminal {
    size_t width; /* 0 if the stream is not a terminal */
    bool has_color;
};

struct terminal terminal_of(FILE *stream);
/* Appends the text, in `style` if that is not NULL and the terminal has colour. */
void terminal_append(GString *out, struct terminal terminal, const char *style, struct slice text);

/* The text on one line: each run of white space becomes a space, and U+FFFD stands for each character that could
 * command a terminal or reorder what is around it. Takes absent text. */
char *printable(struct slice text);
/* Appends a value as indented JSON and a line break. Those same characters are written as escapes. */
void printable_json(GString *out, const json_t *value);

/* The columns that printable text takes, and the bytes of it that fit into `width` of them. */
size_t text_width(const char *text);
size_t text_fitting(const char *text, size_t width);
