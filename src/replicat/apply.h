/* Applies a trail's records inside one transaction of the target. */
#pragma once

#include "deployment/status.h"
#include "replicat/routes.h"

/* Sets are fastest, but lose the order in which rows gave up and took unique values, and cannot
 * say which row was refused. Each later way is tried when the target refuses the one before. */
typedef enum {
    APPLY_SETS,
    APPLY_UNIQUE_IN_ORDER, /* tables with further unique keys row by row */
    APPLY_ROWS,            /* everything row by row, waiting for each */
} ApplyMode;

typedef struct {
    Routes routes;
    Fold fold;
    ApplyMode mode;
    bool folded_unique_keys; /* a table with further unique keys went through the fold */
    Counts counts;
} Applier;

void applier_init(Applier *applier, Target *target, const Params *params);
void applier_free(Applier *applier);

/* Takes any record that names a table. */
bool applier_take(Applier *applier, const Record *record, Error *error);

/* After a rollback. */
void applier_forget(Applier *applier);
