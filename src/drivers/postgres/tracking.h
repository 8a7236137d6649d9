/* Keeps track of the captured tables, and notices what changes their rows without a trace in the
 * log: a partition attached or detached, a rewrite, a spell outside the publication. */
#pragma once

#include "drivers/postgres/source_state.h"

bool pg_capture(Source *source, const TableDef *const *tables, size_t count, bool *locked,
                Error *error);

/* The captured table whose rows a relation of the log holds, or NULL in `*tracked`. */
bool pg_tracking_resolve(PgSource *source, int64_t oid, const char *name, PgTracked **tracked,
                         Error *error);

json_t *pg_tracking_save(const PgSource *source);
void pg_tracking_restore(PgSource *source, const json_t *saved);
