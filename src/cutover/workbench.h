/* Does fittings, each in a transaction of its own, and remembers how each has ended. One that the
 * target refuses is left for a person. */
#pragma once

#include "base/json.h"
#include "drivers/fitting.h"

/* Zero it, and set the first four. */
typedef struct {
    Target *target;
    bool is_last;          /* the source is still, and the application is waiting */
    const json_t *earlier; /* an earlier run's `memory`, or NULL */
    json_t *leftovers;

    json_t *memory;
    const char **undoings;
    size_t undoing_count;
    Arena arena;
} Workbench;

/* Set `fitting` or `alteration`, or else `obstacle` or `is_there`. */
typedef struct {
    const char *kind;
    const char *name;
    const char *text; /* differs if the source has changed it */
    const Fitting *fitting;
    const Alteration *alteration;
    const char *obstacle;
    bool is_there;
} Task;

/* `is_fitted` may be NULL. */
bool workbench_do(Workbench *bench, const Task *task, bool *is_fitted, Error *error);

/* Once all is done: lists what was carried earlier, and is gone from the source. */
void workbench_finish(Workbench *bench);

/* Takes back what would keep a replicat from working, as far as it can. */
void workbench_undo(Workbench *bench);
void workbench_free(Workbench *bench);
