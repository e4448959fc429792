#include "cli/dev/sample/checks.h"

#include "common/base/json.h"

#define MAX_REMARKS 200
#define CONTEXT_CHARACTERS 40

GRegex *pattern_new(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
}

GMatchInfo *pattern_search(const GRegex *pattern, struct slice text)
{
    GMatchInfo *match;
    g_regex_match_full(pattern, text.data, (gssize)text.size, 0, 0, &match, NULL);
    return match;
}

struct slice pattern_group(const GMatchInfo *match, const char *name)
{
    int start = -1, end = -1;
    g_match_info_fetch_named_pos(match, name, &start, &end);
    return start < 0 ? (struct slice){0}
                     : (struct slice){g_match_info_get_string(match) + start, (size_t)(end - start)};
}

/* Widens `subject` within its line, and does not stop inside a word. */
static struct slice quote_around(struct slice text, struct slice subject)
{
    const char *start = subject.data, *end = start + subject.size, *text_end = text.data + text.size;
    for (int i = 0; start > text.data && start[-1] != '\n' && i < 2 * CONTEXT_CHARACTERS; i++) {
        if (i >= CONTEXT_CHARACTERS && !g_ascii_isalnum(start[-1]))
            break;
        start = g_utf8_prev_char(start);
    }
    for (int i = 0; end < text_end && *end != '\n' && *end != '\r' && i < 2 * CONTEXT_CHARACTERS; i++) {
        if (i >= CONTEXT_CHARACTERS && !g_ascii_isalnum(*end))
            break;
        end = g_utf8_next_char(end);
    }
    return (struct slice){start, (size_t)(end - start)};
}

static bool is_chinese(struct slice text)
{
    for (const char *at = text.data; at < text.data + text.size; at = g_utf8_next_char(at))
        if (g_unichar_get_script(g_utf8_get_char(at)) == G_UNICODE_SCRIPT_HAN)
            return true;
    return false;
}

void remarks_add(struct remarks *remarks, const char *severity, struct slice subject, struct slice detail,
                 const char *english, const char *chinese)
{
    if (remarks->count++ > MAX_REMARKS)
        return;
    if (remarks->count > MAX_REMARKS) {
        english = "There are more findings of this kind from here on, which are not listed.";
        chinese = "此处之后还有更多同类问题，未逐一列出。";
    }
    struct slice quote = quote_around(remarks->text, subject);
    g_autoptr(GString) message = g_string_new(is_chinese(quote) ? chinese : english);
    g_autofree char *detail_text = g_strndup(detail.data, detail.size);
    g_string_replace(message, "{}", detail_text, 1);

    json_open(remarks->out, NULL, '{');
    json_put_text(remarks->out, "severity", severity);
    json_put_text(remarks->out, "message", message->str);
    json_put_slice(remarks->out, "quote", quote);
    json_close(remarks->out, '}');
}
