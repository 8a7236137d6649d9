/* Writes the statements that make a source's table in the target. All of them are built from the
 * definition's parts: no text of the source is run as it stands. */
#pragma once

#include "drivers/postgres/target_state.h"

/* Reports that the user may not create a schema that is needed. */
void pg_target_lacks_schema(const PgTarget *target, const char *schema, Findings *findings);

bool pg_plan_table(Target *target, const TableDef *source, const Placement *placement,
                   TablePlan *plan, Error *error);
