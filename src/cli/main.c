#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "drivers/registry.h"

/* Those up to LOAD_RATE. */
#define JOB_OPTIONS ((OPTION_BIT(LOAD_RATE) << 1) - 1)
#define COMPARING_OPTIONS (OPTION_BIT(DIR) | OPTION_BIT(CONNECTIONS) | OPTION_BIT(JSON))

static const Command commands[] = {
    {"sync", "SOURCE TARGET", 2, 2, JOB_OPTIONS | OPTION_BIT(LISTEN) | OPTION_BIT(LOG_FORMAT),
     command_sync, "copy a database and keep it current; run again, it resumes"},
    {"plan", "SOURCE TARGET", 2, 2, JOB_OPTIONS, command_plan,
     "show the checks, types and DDL of a sync, and change nothing"},
    {"status", "", 0, 0, OPTION_BIT(DIR) | OPTION_BIT(JSON) | OPTION_BIT(WATCH), command_status,
     "show each group's state, position, lag and counts"},
    {"verify", "[SOURCE TARGET]", 0, 2,
     COMPARING_OPTIONS | OPTION_BIT(REPAIR) | OPTION_BIT(TABLES) | OPTION_BIT(SCHEMA_MAP) |
         OPTION_BIT(ZERO_DATES) | OPTION_BIT(NUL_CHARS),
     command_verify, "compare the target's rows with the source's; exit with 3 if they differ"},
    {"cutover", "[SOURCE TARGET]", 0, 2, COMPARING_OPTIONS | OPTION_BIT(PREPARE), command_cutover,
     "finish a migration: give the target what an application needs to run on it"},
    {"resync", "TABLE", 0, 1, OPTION_BIT(DIR) | OPTION_BIT(ALL), command_resync,
     "load a table again, while the others keep streaming; or all, after a gap"},
    {"check", "FILE...", 1, SIZE_MAX, 0, command_check,
     "validate parameter files or command scripts, offline"},
    {"admin", "", 0, 0, OPTION_BIT(DIR) | OPTION_BIT(COMMAND), command_admin,
     "the command shell; reads standard input where that is no terminal"},
    {"manager", "", 0, 0, OPTION_BIT(DIR) | OPTION_BIT(LOG_FORMAT), command_manager,
     "start and restart groups, purge trails, warn of lag, and serve the console"},
    {"run", "GROUP", 1, 1, OPTION_BIT(DIR) | OPTION_BIT(ONCE) | OPTION_BIT(LOG_FORMAT), command_run,
     "run one group in the foreground"},
    {"drop", "[SOURCE]", 0, 1, OPTION_BIT(DIR) | OPTION_BIT(NAME), command_drop,
     "remove what was made in the source, and restore what was altered"},
    {"trail", "dump|verify FILE...", 2, SIZE_MAX, OPTION_BIT(JSON), command_trail,
     "print or check trail files"},
    {"help", "[TOPIC]", 0, 1, 0, command_help,
     "explain a command, a parameter or a function; or list `parameters`, `functions`, `admin-commands`, `types` or `messages`"},
};

int command_conclude(bool ok, const Error *error)
{
    if (ok)
        return EXIT_SUCCESS;
    log_error(error);

    /* A command that was interrupted has not done what it was asked. */
    return error_kind(error) == KIND_STOPPED ? EXIT_FAILURE : error_exit_status(error);
}

void command_print(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    memory_check(size < 0 ? NULL : text);

    size_t capacity = (size_t)size * 4 + 8;
    char *printable = memory_resize(NULL, capacity);
    text_make_printable(printable, capacity, text);
    puts(printable);
    free(printable);
    free(text);
}

const Command *command_list(size_t *count)
{
    *count = COUNT_OF(commands);
    return commands;
}

const Command *command_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(commands[i].name, name))
            return &commands[i];
    }
    return NULL;
}

static int dispatch(const Command *command, int argc, char **argv)
{
    Options options;
    Error error;
    bool ok = options_parse(argc, argv, command->options, &options, &error) &&
              log_choose_format(options.values[OPTION_LOG_FORMAT], &error);
    int status = 0;
    if (ok && options.wants_help)
        status = help_print(command->name);
    else if (ok && options.argument_count >= command->fewest &&
             options.argument_count <= command->most)
        status = command->run(&options);
    else
        status =
            command_conclude(ok && fail(&error, USAGE, command->name, command->arguments), &error);
    arena_free(&options.arena);
    return status;
}

int main(int argc, char **argv)
{
    json_start();
    trail_stores_start(registry_find_trail_store);
    stop_handle_signals();
    const char *first = argc > 1 ? argv[1] : "";
    if (text_equal(first, "--help") || text_equal(first, "-h"))
        return help_print(NULL);
    if (text_equal(first, "--version"))
        return puts("tailrace " TAILRACE_VERSION) < 0;

    Error error;
    const Command *command = command_find(first);
    int status =
        command != NULL
            ? dispatch(command, argc - 1, argv + 1)
            : command_conclude(
                  fail(&error, USAGE,
                       "sync|plan|status|verify|cutover|resync|check|admin|manager|run|drop|trail",
                       "..."),
                  &error);
    return fflush(stdout) == 0 || status != 0 ? status : EXIT_FAILURE;
}
