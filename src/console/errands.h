/* Runs this program's commands as child processes. So a slow one stalls nothing else, and what it
 * locks, sets or prints is its own. Any thread may run one. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/json.h"

typedef struct {
    const char *directory;
    char **environment;
    atomic_bool interrupted;
    Arena arena;
} Errands;

typedef struct {
    int exit_status;
    Buffer output;
    bool is_truncated; /* the output lacks its beginning */
    json_t *messages;  /* as base/log_reader.h gives them */
} Outcome;

/* `variables` are NAME=value up to a NULL, and come before those of this process. */
void errands_init(Errands *errands, const char *directory, const char *const *variables);
void errands_interrupt(Errands *errands);
void errands_free(Errands *errands);

/* `tailrace admin`, which reads the script from its input, since that may hold passwords; and
 * `tailrace status --json`. Both fail only if it did not run to its end. Free the outcome in any
 * case. */
bool errands_run_script(Errands *errands, const char *script, Outcome *outcome, Error *error);
bool errands_run_status(Errands *errands, Outcome *outcome, Error *error);
void outcome_free(Outcome *outcome);

/* Reaps every child that has ended, unless it might be an errand. */
void errands_reap_others(void);
