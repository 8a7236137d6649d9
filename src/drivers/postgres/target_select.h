/* Reads the rows of a bound table. */
#pragma once

#include "drivers/postgres/target_state.h"

bool pg_freeze(Target *base, Error *error);
bool pg_plan_parts(Target *base, TargetTable *table, uint64_t bytes, PartList *parts, Error *error);
bool pg_select(Target *base, TargetTable *table, RowChoice choice, RowTaker *take, void *context,
               Error *error);
