/* command.c: `reviewfleet sample-agent`, for trying a deployment before it has a model. */
#include <signal.h>

#include "cli/command.h"
#include "cli/dev/sample/agent.h"

static void on_signal(G_GNUC_UNUSED evutil_socket_t number, G_GNUC_UNUSED short what, void *loop)
{
    event_base_loopbreak(loop);
}

static int run_sample_agent(const struct command *command, int argc, char **argv)
{
    g_autofree char *listen = NULL;
    const GOptionEntry options[] = {
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "Answer here (default 127.0.0.1:8081)", "HOST:PORT"},
        {0},
    };
    if (!command_parse(command, options, &argc, &argv))
        return COMMAND_USAGE;

    struct event_base *loop = event_base_new();
    struct log *log = log_new(command->name, LOG_LEVEL_INFO);
    struct event *sigterm = evsignal_new(loop, SIGTERM, on_signal, loop);
    event_add(sigterm, NULL);
    struct problem problem;
    struct sample_agent *agent = sample_agent_new(loop, log, listen ? listen : "127.0.0.1:8081", &problem);
    int status = agent ? COMMAND_OK : command_fail(command, "%s", problem.message);
    if (agent) {
        log_info(log, LOG_GENERAL, "listening on %s", sample_agent_url(agent));
        event_base_dispatch(loop);
    }
    sample_agent_free(agent);
    event_free(sigterm);
    log_free(log);
    event_base_free(loop);
    return status;
}

const struct command sample_agent_command = {
    .name = "sample-agent",
    .summary = "Serve the agent that dev uses, as an endpoint that needs no model",
    .example = "reviewfleet sample-agent --listen :8081",
    .run = run_sample_agent,
};
