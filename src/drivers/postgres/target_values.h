/* Reads and sets whole columns and tables, for alterations and reloads. */
#pragma once

#include "drivers/postgres/target_state.h"

bool pg_has_other_values(Target *target, TableName name, const Column *column, bool *found,
                         Error *error);
bool pg_fill_column(Target *target, TableName name, const Column *column, Error *error);
bool pg_scan(Target *target, TargetTable *table, RowTaker *take, void *context, Error *error);
