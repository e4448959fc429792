#include "common/base/json.h"

#include <math.h>

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/decimal.h"
#include "common/base/utf8.h"
#include "common/base/vector.h"

json_t *json_parse(struct slice text, struct problem *problem)
{
    text = utf8_skip_bom(text);
    json_error_t error;
    /* Of two values under one key, the first would be lost without a word. */
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
    json_t *value = json_loadb(text.data ? text.data : "", text.size, flags, &error);
    if (value)
        return value;

    if (json_error_code(&error) == json_error_invalid_utf8) {
        problem_set(problem, "invalid_utf8", "invalid UTF-8 at line %d, column %d", error.line, error.column);
        return NULL;
    }
    char *quotation = strstr(error.text, " near '");
    if (quotation)
        *quotation = '\0';
    problem_set(problem, "invalid_json", "invalid JSON at line %d, column %d: %s", error.line, error.column,
                error.text);
    return NULL;
}

static bool needs_escape(char byte)
{
    return (unsigned char)byte < ' ' || byte == '"' || byte == '\\';
}

static void append_escape(GString *out, char byte)
{
    static const char short_forms[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    char short_form = short_forms[(unsigned char)byte];
    if (short_form)
        buffer_append(out, (char[]){'\\', short_form}, 2);
    else
        g_string_append_printf(out, "\\u%04x", (unsigned)byte);
}

/* How many bytes at the front stand for themselves. */
static size_t plain_size(struct slice text)
{
    size_t size = 0;
    for (; size + VECTOR_BYTES <= text.size; size += VECTOR_BYTES) {
        vector bytes = vector_at(text.data + size);
        size_t plain = vector_first(((bytes & ~0x1F) == 0) | (bytes == '"') | (bytes == '\\'));
        if (plain < VECTOR_BYTES)
            return size + plain;
    }
    while (size < text.size && !needs_escape(text.data[size]))
        size++;
    return size;
}

/* Returns what follows the run. */
static struct slice append_plain_run(GString *out, struct slice text)
{
    size_t size = plain_size(text);
    buffer_append(out, text.data, size);
    return slice_from(text, size);
}

void json_escape(GString *out, struct slice text)
{
    for (; text.size && (text = append_plain_run(out, text)).size; text = slice_from(text, 1))
        append_escape(out, text.data[0]);
}

int json_read_unit(struct slice text)
{
    if (text.size < JSON_UNIT_SIZE || text.data[0] != '\\' || text.data[1] != 'u')
        return -1;
    int unit = 0;
    for (size_t i = 2; i < JSON_UNIT_SIZE; i++) {
        int digit = g_ascii_xdigit_value(text.data[i]);
        if (digit < 0)
            return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

/* Appends what the escape at the front of `text` stands for, and returns the escape's size, or 0 if there is none. */
static size_t append_unescaped(GString *out, struct slice text)
{
    static const char meanings[UCHAR_MAX + 1] = {
        ['b'] = '\b', ['t'] = '\t', ['n'] = '\n', ['f'] = '\f', ['r'] = '\r', ['"'] = '"', ['\\'] = '\\', ['/'] = '/'};
    if (text.size >= 2 && text.data[0] == '\\' && meanings[(unsigned char)text.data[1]]) {
        buffer_append(out, &meanings[(unsigned char)text.data[1]], 1);
        return 2;
    }
    int character = json_read_unit(text);
    size_t size = JSON_UNIT_SIZE;
    if ((character & ~0x3FF) == 0xD800) {
        int low = json_read_unit(slice_from(text, size));
        character = (low & ~0x3FF) == 0xDC00 ? 0x10000 + ((character & 0x3FF) << 10 | (low & 0x3FF)) : -1;
        size += JSON_UNIT_SIZE;
    }
    if (character < 0 || (character & ~0x7FF) == 0xD800)
        return 0;
    char bytes[6];
    buffer_append(out, bytes, (size_t)g_unichar_to_utf8((gunichar)character, bytes));
    return size;
}

bool json_unescape(GString *out, struct slice escaped)
{
    if (!utf8_is_valid(escaped))
        return false;
    for (size_t size; escaped.size && (escaped = append_plain_run(out, escaped)).size;
         escaped = slice_from(escaped, size))
        if (!(size = append_unescaped(out, escaped)))
            return false;
    return true;
}

static void append_string(GString *out, struct slice text)
{
    g_string_append_c(out, '"');
    json_escape(out, text);
    g_string_append_c(out, '"');
}

/* A value needs a comma unless it opens the buffer, a line, an array or an object, or follows a separator. */
static void begin_value(GString *out, const char *key)
{
    char last = out->len ? out->str[out->len - 1] : '\n';
    if (last != '{' && last != '[' && last != ':' && last != ',' && last != ' ' && last != '\n')
        g_string_append_c(out, ',');
    if (key) {
        append_string(out, slice_of(key));
        g_string_append_c(out, ':');
    }
}

void json_open(GString *out, const char *key, char bracket)
{
    begin_value(out, key);
    g_string_append_c(out, bracket);
}

void json_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void json_put_raw(GString *out, const char *key, struct slice json)
{
    begin_value(out, key);
    if (!json.data)
        json = slice_of("null");
    buffer_append(out, json.data, json.size);
}

void json_put_slice(GString *out, const char *key, struct slice text)
{
    if (!text.data) {
        json_put_raw(out, key, text);
        return;
    }
    begin_value(out, key);
    append_string(out, text);
}

void json_put_text(GString *out, const char *key, const char *text)
{
    json_put_slice(out, key, slice_of(text));
}

void json_put_integer(GString *out, const char *key, int64_t number)
{
    json_put_raw(out, key, DECIMAL(number));
}

void json_put_count(GString *out, const char *key, int64_t count)
{
    json_put_raw(out, key, count ? DECIMAL(count) : (struct slice){0});
}

void json_put_null(GString *out, const char *key)
{
    json_put_raw(out, key, (struct slice){0});
}

void json_put_real(GString *out, const char *key, double number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    json_put_raw(out, key, slice_of(isfinite(number) ? g_ascii_formatd(digits, sizeof digits, "%.12g", number) : NULL));
}

void json_put_bool(GString *out, const char *key, bool value)
{
    json_put_raw(out, key, slice_of(value ? "true" : "false"));
}

void json_put_time(GString *out, const char *key, int64_t unix_ms)
{
    char time[TIMESTAMP_SIZE];
    clock_format(unix_ms, time);
    json_put_text(out, key, unix_ms ? time : NULL);
}

static int append_dump(const char *bytes, size_t size, void *out)
{
    buffer_append(out, bytes, size);
    return 0;
}

void json_put_tree(GString *out, const char *key, const json_t *tree)
{
    begin_value(out, key);
    json_dump_callback(tree ? tree : json_null(), append_dump, out, JSON_COMPACT | JSON_ENCODE_ANY);
}
