/* json.h: reading JSON with jansson, and writing it straight into a buffer.
 *
 * The writer needs no tree, and puts in the commas itself:
 *
 *     json_open(out, NULL, '{');
 *     json_put_text(out, "id", id);
 *     json_close(out, '}');
 *
 * `key` is NULL for an array's element or the outermost value. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "common/base/problem.h"
#include "common/base/slice.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Any JSON value; a BOM is skipped and \u0000 is allowed. NULL with `invalid_json` or `invalid_utf8`, which give the
 * position and quote nothing of the input. */
json_t *json_parse(struct slice text, struct problem *problem);

static inline struct slice json_slice(const json_t *string)
{
    return (struct slice){json_string_value(string), json_string_length(string)};
}

void json_open(GString *out, const char *key, char bracket);
void json_close(GString *out, char bracket);

/* Text must be valid UTF-8. An absent one is written as null. */
void json_put_text(GString *out, const char *key, const char *text);
void json_put_slice(GString *out, const char *key, struct slice text);
void json_put_integer(GString *out, const char *key, int64_t number);
void json_put_count(GString *out, const char *key, int64_t count); /* 0 is null */
void json_put_null(GString *out, const char *key);
void json_put_real(GString *out, const char *key, double number);
void json_put_bool(GString *out, const char *key, bool value);
void json_put_time(GString *out, const char *key, int64_t unix_ms); /* RFC 3339; 0 is null */
void json_put_raw(GString *out, const char *key, struct slice json);
void json_put_tree(GString *out, const char *key, const json_t *tree);

/* Appends the inside of a string, without its quote marks. */
void json_escape(GString *out, struct slice text);
/* The reverse. False if the inside is not that of a valid string; `json_parse` can say why. */
bool json_unescape(GString *out, struct slice escaped);

#define JSON_UNIT_SIZE (sizeof "\\u0000" - 1)
/* The value of the \uXXXX that `text` starts with, or -1. */
int json_read_unit(struct slice text);
