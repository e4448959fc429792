#include "common/net/address.h"

#include <curl/curl.h>
#include <glib.h>
#include <netinet/in.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

struct range {
    uint8_t start[16];
    unsigned bits;
};

static const struct range special_v4[] = {
    {{0}, 8},                 /* this network */
    {{10}, 8},                /* private */
    {{100, 64}, 10},          /* carrier-grade NAT */
    {{127}, 8},               /* loopback */
    {{168, 63, 129, 16}, 32}, /* Azure's platform services */
    {{169, 254}, 16},         /* link-local */
    {{172, 16}, 12},          /* private */
    {{192, 0, 0}, 24},        /* protocol assignments */
    {{192, 0, 2}, 24},        /* documentation */
    {{192, 88, 99}, 24},      /* 6to4 relays */
    {{192, 168}, 16},         /* private */
    {{198, 18}, 15},          /* benchmarks */
    {{198, 51, 100}, 24},     /* documentation */
    {{203, 0, 113}, 24},      /* documentation */
    {{224}, 3},               /* multicast, reserved and broadcast */
};

/* These end in an IPv4 address, which decides. */
static const struct range wrapping_v6[] = {
    {{[10] = 0xff, 0xff}, 96},      /* mapped */
    {{0x00, 0x64, 0xff, 0x9b}, 96}, /* NAT64 */
};

static const struct range global_v6 = {{0x20}, 3};

static const struct range special_v6[] = {
    {{0x20, 0x01}, 23},             /* protocol assignments, Teredo among them */
    {{0x20, 0x01, 0x0d, 0xb8}, 32}, /* documentation */
    {{0x20, 0x02}, 16},             /* 6to4 */
    {{0x3f, 0xff}, 20},             /* documentation */
};

static bool is_in(const uint8_t *address, const struct range *ranges, size_t count)
{
    for (const struct range *range = ranges; range < ranges + count; range++) {
        unsigned whole = range->bits / 8;
        unsigned rest = range->bits % 8;
        if (memcmp(address, range->start, whole) == 0 &&
            (rest == 0 || (address[whole] ^ range->start[whole]) >> (8 - rest) == 0))
            return true;
    }
    return false;
}

static bool is_public_v4(const uint8_t *address)
{
    return !is_in(address, special_v4, G_N_ELEMENTS(special_v4));
}

bool address_is_public(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return is_public_v4((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family != AF_INET6)
        return false;
    const uint8_t *bytes = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr;
    if (is_in(bytes, wrapping_v6, G_N_ELEMENTS(wrapping_v6)))
        return is_public_v4(bytes + 12);
    return is_in(bytes, &global_v6, 1) && !is_in(bytes, special_v6, G_N_ELEMENTS(special_v6));
}

/* By the parser that will make the request, since two parsers never quite agree. */
static CURLU *parse(const char *text)
{
    g_autoptr(CURLU) url = curl_url();
    return curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK ? g_steal_pointer(&url) : NULL;
}

/* Empty if it is absent. */
static char *part_of(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    curl_url_get(url, part, &text, CURLU_DEFAULT_PORT);
    char *copy = g_strdup(text ? text : "");
    curl_free(text);
    return copy;
}

static bool have_same_origin(CURLU *url, CURLU *prefix)
{
    const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_HOST, CURLUPART_PORT};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *ours = part_of(prefix, parts[i]);
        g_autofree char *theirs = part_of(url, parts[i]);
        if (g_ascii_strcasecmp(ours, theirs) != 0)
            return false;
    }
    return true;
}

/* NULL if servers differ on where the path leads: it has an escaped slash, a backslash, or a dot segment in disguise.
 */
static char *plain_path(CURLU *url)
{
    g_autofree char *escaped = part_of(url, CURLUPART_PATH);
    g_autofree char *path = g_uri_unescape_string(escaped, "/");
    if (!path || strchr(path, '\\'))
        return NULL;
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    for (char **segment = segments; *segment; segment++) {
        g_autofree char *twice = g_uri_unescape_string(*segment, NULL);
        const char *name = twice ? twice : *segment;
        if ((g_str_has_prefix(name, "..") && strchr("; ", name[2])) || strpbrk(name, "/\\"))
            return NULL;
    }
    return g_steal_pointer(&path);
}

/* NULL if the tenant's id, put in its place, would name another place. */
static char *fill_in(const char *prefix, const char *tenant)
{
    GString *filled = g_string_new(prefix);
    if (strstr(prefix, "{tenant}")) {
        /* Host names ignore case and tenants do not. */
        const char *authority = strstr(prefix, "//");
        bool in_host = authority && strstr(prefix, "{tenant}") < strchrnul(authority + 2, '/');
        if (!tenant[strspn(tenant, ".")] ||
            (in_host && tenant[strspn(tenant, "abcdefghijklmnopqrstuvwxyz0123456789-")])) {
            g_string_free(filled, TRUE);
            return NULL;
        }
        g_autofree char *escaped = g_uri_escape_string(tenant, NULL, FALSE);
        g_string_replace(filled, "{tenant}", escaped, 0);
    }
    return g_string_free(filled, FALSE);
}

bool url_has_web_scheme(const char *url)
{
    return g_ascii_strncasecmp(url, "http://", 7) == 0 || g_ascii_strncasecmp(url, "https://", 8) == 0;
}

bool url_is_under(const char *url, const char *prefix, const char *tenant)
{
    g_autofree char *filled = fill_in(prefix, tenant);
    g_autoptr(CURLU) parsed_prefix = filled ? parse(filled) : NULL;
    g_autoptr(CURLU) parsed = parse(url);
    if (!parsed || !parsed_prefix || !have_same_origin(parsed, parsed_prefix))
        return false;
    g_autofree char *path = plain_path(parsed);
    g_autofree char *folder = plain_path(parsed_prefix);
    if (!path || !folder || !g_str_has_prefix(path, folder))
        return false;
    /* At a segment's end, so that tenant 17 does not reach into 171. */
    char next = path[strlen(folder)];
    return g_str_has_suffix(folder, "/") || next == '/' || next == '\0';
}
