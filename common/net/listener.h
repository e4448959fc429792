/* listener.h: a listening TCP socket. */
#pragma once

#include "common/base/problem.h"

/* `address` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Returns the socket, and in `bound` the address with
 * the port that was picked; or -1 with `cannot_listen`. Resolves the name, so it is for start-up only. */
int listener_open(const char *address, char **bound, struct problem *problem);
