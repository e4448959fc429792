#include "worker/document/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/loop.h"
#include "worker/document/document.h"
#include "worker/document/memory_file.h"

#define LIFELINE_FD 3
#define KEEPER_GRACE_MS (10 * SECOND_MS)

struct child {
    pid_t pid;
    int lifeline;
    struct event *hangup;
    struct timer *overdue;
    void (*ended)(void *data);
    void *data;
};

int child_main(char *const arguments[3])
{
    struct sandbox_limits limits = {g_ascii_strtoll(arguments[0], NULL, 10), g_ascii_strtoll(arguments[1], NULL, 10),
                                    arguments[2]};
    /* GLib closes a tool's input if it is the parent's descriptor 0 already. */
    CLOSED_AT_END int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    sandbox_read(input, STDOUT_FILENO, LIFELINE_FD, &limits);
    return 0;
}

/* Returns an errno. Unlike fork, posix_spawn takes no longer in a worker that holds a lot of memory. */
static int spawn_keeper(pid_t *pid, int input, int output, int lifeline, const struct sandbox_limits *limits)
{
    g_autofree char *timeout = g_strdup_printf("%" G_GINT64_FORMAT, limits->timeout_ms);
    g_autofree char *memory = g_strdup_printf("%" G_GINT64_FORMAT, limits->memory_bytes);
    const char *arguments[] = {"reviewfleet", "extract", CHILD_OPTION, timeout, memory, limits->ocr_languages, NULL};
    g_auto(GStrv) environment = sandbox_environment();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, lifeline, LIFELINE_FD);
    /* Parsers quote the document when they complain, and the worker's standard error is its log. */
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, LIFELINE_FD + 1);

    /* A group of its own: Ctrl-C asks the worker to drain, which must not end the reading. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    int error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *const *)arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void on_hangup(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    struct child *child = data;
    child->ended(child->data);
}

static void on_overdue(void *data)
{
    const struct child *child = data;
    kill(child->pid, SIGKILL);
}

struct child *child_start(struct event_base *loop, int input, int output, const struct sandbox_limits *limits,
                          void (*ended)(void *data), void *data, struct problem *problem)
{
    int ends[2] = {-1, -1};
    pid_t pid = 0;
    int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0
                    ? errno
                    : spawn_keeper(&pid, input, output, ends[1], limits);
    memory_file_close(&ends[1]);
    if (error) {
        memory_file_close(&ends[0]);
        problem_set(problem, EXTRACTION_FAILED, "cannot start a process to read the document: %s", g_strerror(error));
        return NULL;
    }
    struct child *child = g_new(struct child, 1);
    *child = (struct child){
        pid,   ends[0], event_new(loop, ends[0], EV_READ, on_hangup, child), timer_new(loop, on_overdue, child),
        ended, data};
    event_add(child->hangup, NULL);
    timer_start(child->overdue, limits->timeout_ms + KEEPER_GRACE_MS);
    return child;
}

void child_stop(struct child *child)
{
    shutdown(child->lifeline, SHUT_WR);
    timer_start(child->overdue, KEEPER_GRACE_MS);
}

void child_free(struct child *child)
{
    if (!child)
        return;
    event_free(child->hangup);
    timer_free(child->overdue);
    close(child->lifeline);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    g_free(child);
}
