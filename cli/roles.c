/* roles.c: the commands that each run one role. */
#include "cli/command.h"
#include "merger/merger.h"
#include "producer/producer.h"
#include "worker/worker.h"

static int run_role(const struct command *command, const struct role_type *type, int argc, char **argv)
{
    g_autofree char *config_path = NULL, *metrics = NULL, *listen = NULL;
    const GOptionEntry options[] = {
        COMMAND_CONFIG_OPTION(&config_path),
        {"metrics", 0, 0, G_OPTION_ARG_STRING, &metrics, "Serve /metrics, /healthz and /readyz here", "HOST:PORT"},
        /* The others take it too, so that one command line fits all three. */
        {"listen", 0, type == &producer_role ? 0 : G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &listen,
         "Serve the API here (default 127.0.0.1:8080)", "HOST:PORT"},
        {0},
    };
    if (!command_parse(command, options, &argc, &argv))
        return COMMAND_USAGE;
    if (!config_path)
        return command_usage(command, "--config is required; 'reviewfleet dev' runs without one");
    return role_run(type, &(struct role_options){.config_path = config_path, .listen = listen, .metrics = metrics});
}

static int run_producer(const struct command *command, int argc, char **argv)
{
    return run_role(command, &producer_role, argc, argv);
}

static int run_worker(const struct command *command, int argc, char **argv)
{
    return run_role(command, &worker_role, argc, argv);
}

static int run_merger(const struct command *command, int argc, char **argv)
{
    return run_role(command, &merger_role, argc, argv);
}

const struct command producer_command = {
    .name = "producer",
    .summary = "Accept reviews over HTTP and from Kafka",
    .example = "reviewfleet producer --config reviewfleet.yaml --listen :8080 --metrics :9090",
    .run = run_producer,
};

const struct command worker_command = {
    .name = "worker",
    .summary = "Call the agents, read documents and deliver webhooks",
    .example = "reviewfleet worker --config reviewfleet.yaml --metrics :9090",
    .run = run_worker,
};

const struct command merger_command = {
    .name = "merger",
    .summary = "Join the agents' results into reports",
    .example = "reviewfleet merger --config reviewfleet.yaml --metrics :9090",
    .run = run_merger,
};
