/* ZERODATES and NULCHARS: what becomes of the values that a target cannot hold. */
#pragma once

#include "drivers/stream.h"
#include "mapping/replacement.h"
#include "replicat/routes.h"

/* Where the rows that were changed are kept. A zeroed one is empty and ready. */
typedef struct {
    Arena arena;
} OddRows;

/* Takes a change as the route's projection made it, and gives it rows that the target can hold.
 * They are valid until the next call. */
bool odd_values_replace(Routes *routes, Route *route, Change *change, OddRows *rows, Error *error);

typedef struct {
    const Destination *destination;
    const StreamTable *table;
    TableStats *stats;
} OddEvent;

/* The same for the zero dates of a change that goes to a stream. */
bool odd_values_replace_in_event(Routes *routes, const OddEvent *event, Change *change,
                                 OddRows *rows, Error *error);

/* The same for what a new column holds in old rows. */
bool odd_values_replace_missing(Routes *routes, const Route *route, Column *column, Arena *arena,
                                Error *error);
