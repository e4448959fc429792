/* listener.h: a listening TCP socket. */
#pragma once

#include "common/base/problem.h"

/* `address` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Returns the socket, and in `bound` the address with
 * the port that was picked; or -1 with `cannot_listen`. Resolves the name, so it is for start-up only. */
int listener_open(const char *address, char **bound, struct problem *problem);
/* The same, but the socket does not listen. While it is open, Linux picks its port for nobody, and yet lets a server
 * that asks for that port with SO_REUSEADDR have it. */
int listener_reserve(const char *address, char **bound, struct problem *problem);
