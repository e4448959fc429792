#include "common/net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* -1 with errno. */
static int bind_to(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0)
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}

/* At the preferred family's address, or else at another if the machine lacks that family. */
static int bind_to_one(const struct addrinfo *addresses, int preferred_family)
{
    const struct addrinfo *preferred = addresses;
    const struct addrinfo *other = NULL;
    for (const struct addrinfo *address = addresses->ai_next; address; address = address->ai_next) {
        if (preferred->ai_family != preferred_family && address->ai_family == preferred_family) {
            other = preferred;
            preferred = address;
        } else if (address->ai_family != preferred_family) {
            other = address;
        }
    }
    int fd = bind_to(preferred);
    return fd < 0 && errno == EAFNOSUPPORT && other ? bind_to(other) : fd;
}

int listener_reserve(const char *address, char **bound, struct problem *problem)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL)) {
        problem_set(problem, "cannot_listen", "cannot listen on %s: write it as HOST:PORT or :PORT", address);
        return -1;
    }
    int host_size = (int)(colon - address);
    bool bracketed = host_size >= 2 && address[0] == '[' && colon[-1] == ']';
    g_autofree char *host = bracketed ? g_strndup(address + 1, host_size - 2) : g_strndup(address, host_size);

    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV};
    struct addrinfo *addresses;
    int error = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &addresses);
    if (error) {
        problem_set(problem, "cannot_listen", "cannot listen on %s: %s", address, gai_strerror(error));
        return -1;
    }
    /* IPv6's wildcard takes both families. For a name such as localhost, IPv4 is what every client tries. */
    int fd = bind_to_one(addresses, *host ? AF_INET : AF_INET6);
    if (fd < 0)
        problem_set(problem, "cannot_listen", "cannot listen on %s: %s", address, g_strerror(errno));
    freeaddrinfo(addresses);
    if (fd < 0)
        return -1;

    struct sockaddr_storage local;
    socklen_t size = sizeof local;
    char port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&local, &size);
    getnameinfo((struct sockaddr *)&local, size, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    *bound = g_strdup_printf("%.*s:%s", host_size, address, port);
    return fd;
}

int listener_open(const char *address, char **bound, struct problem *problem)
{
    int fd = listener_reserve(address, bound, problem);
    if (fd < 0 || listen(fd, SOMAXCONN) == 0)
        return fd;
    problem_set(problem, "cannot_listen", "cannot listen on %s: %s", address, g_strerror(errno));
    g_clear_pointer(bound, g_free);
    close(fd);
    return -1;
}
