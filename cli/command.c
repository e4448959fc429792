#include "cli/command.h"

#include <stdio.h>

static char *describe_example(const char *example)
{
    g_auto(GStrv) lines = g_strsplit(example, "\n", -1);
    g_autofree char *indented = g_strjoinv("\n  ", lines);
    return g_strdup_printf("Example:\n  %s", indented);
}

bool command_parse(const struct command *command, const GOptionEntry *options, int *argc, char ***argv)
{
    g_autofree char *program = g_strconcat("reviewfleet ", command->name, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    if (command->example) {
        g_autofree char *example = describe_example(command->example);
        g_option_context_set_description(context, example);
    }
    /* As a "remaining" entry, the arguments lose the "--" that may stand before them. */
    g_auto(GStrv) arguments = NULL;
    const GOptionEntry rest[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, NULL, NULL}, {0}};
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, rest, NULL);

    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        command_usage(command, "%s", error->message);
        return false;
    }
    if (arguments && !command->arguments) {
        command_usage(command, "this command takes options only, and '%s' is not one", arguments[0]);
        return false;
    }
    *argc = 1;
    for (char **argument = arguments; argument && *argument; argument++)
        (*argv)[(*argc)++] = (char *)g_intern_string(*argument); /* lives as long as `argv` does */
    (*argv)[*argc] = NULL;
    return true;
}

G_GNUC_PRINTF(2, 0) static void complain(const struct command *command, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    fprintf(stderr, "reviewfleet %s: %s\n", command->name, message);
}

int command_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(command, format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'reviewfleet %s --help'.\n", command->name);
    return COMMAND_USAGE;
}

int command_fail(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(command, format, arguments);
    va_end(arguments);
    return COMMAND_FAILED;
}
