/* Finds the selected tables in the source's catalog. */
#pragma once

#include "drivers/postgres/source_state.h"

bool pg_survey(Source *source, TableDefList *tables, Error *error);
bool pg_catalog_changed(Source *source, bool *changed, Error *error);
bool pg_estimate_rows(Source *source, const TableDef *table, uint64_t *rows, Error *error);
void pg_survey_free(PgSurvey *survey);

/* Looks at one relation as it is now. `*root` is 0 if it is gone, and its own OID if it is no
 * partition. `born_a_partition` covers the partitions above it that are not known. */
bool pg_survey_part(PgSource *source, int64_t oid, int64_t *root, PgPart *part, Error *error);
