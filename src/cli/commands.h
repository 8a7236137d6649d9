/* Each command returns its exit status, and has logged whatever went wrong. */
#pragma once

#include "cli/options.h"

enum {
    EXIT_DIFFERENT = 3,
};

typedef struct {
    const char *name;
    const char *arguments;
    size_t fewest;
    size_t most;
    unsigned options;
    int (*run)(const Options *options);
    const char *summary;
} Command;

const Command *command_list(size_t *count);
const Command *command_find(const char *name); /* or NULL */

int command_sync(const Options *options);
int command_plan(const Options *options);
int command_status(const Options *options);
int command_verify(const Options *options);
int command_cutover(const Options *options);
int command_resync(const Options *options);
int command_run(const Options *options);
int command_check(const Options *options);
int command_admin(const Options *options);
int command_manager(const Options *options);
int command_drop(const Options *options);
int command_trail(const Options *options);
int command_help(const Options *options);

/* The exit status for an outcome. Logs the error unless `ok`. */
int command_conclude(bool ok, const Error *error);

/* Prints a line that holds users' names or values, with control characters made harmless. */
void command_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
