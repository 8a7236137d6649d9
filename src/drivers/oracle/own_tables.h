/* The two tables that Tailrace keeps in its login's schema, for all of that login's replications.
 */
#pragma once

#include "drivers/oracle/source_state.h"

#define ORA_HOLD_TABLE "TAILRACE_HOLD"
#define ORA_NOTES_TABLE "TAILRACE_NOTES"
#define ORA_OWN_FORMAT "1"

/* No replication can have this name. A later one may rely on what an earlier one has altered. */
#define ORA_ALL_REPLICATIONS "-"

/* Sets `has_own_tables`. */
bool ora_find_hold_tables(OraSource *source, Error *error);
bool ora_make_hold_tables(OraSource *source, Error *error);
bool ora_drop_hold_tables(OraSource *source, Error *error);

/* `owner` is a replication's name, or ORA_ALL_REPLICATIONS. Otherwise as a SourceDriver's. */
bool ora_notes_read(OraSource *source, const char *owner, const char *prefix, json_t **notes,
                    Error *error);
bool ora_notes_write(OraSource *source, const char *owner, const json_t *changes, Error *error);
bool ora_notes_drop(OraSource *source, const char *owner, Error *error);
