/* Checks a source's settings and privileges, and the tables last surveyed. */
#pragma once

#include "drivers/postgres/source_state.h"

bool pg_preflight(Source *source, const SourcePurpose *purpose, Findings *findings, Error *error);

void pg_check_version(int version, Findings *findings);

/* The statement that makes a part log what its table's key needs. */
const char *pg_identity_statement(const PgTable *table, const PgPart *part, Arena *arena);

/* The identity that the part has or is to get, as pg_class.relreplident spells it. */
char pg_fitting_identity(const PgTable *table, const PgPart *part);
