/* address.h: where a URL that a user gave us may lead. Pure. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* False for loopback, private, link-local and every other special range, also when wrapped in an IPv6 address. */
bool address_is_public(const struct sockaddr *address);

/* Whether it starts with http:// or https://, in any case. */
bool url_has_web_scheme(const char *url);

/* Whether `url` lies under a configured `prefix`, in which {tenant} stands for `tenant`. Both are compared as parsed
 * and normalised URLs, so no dot segment, escape, user name or longer host leads out of the prefix. */
bool url_is_under(const char *url, const char *prefix, const char *tenant);
