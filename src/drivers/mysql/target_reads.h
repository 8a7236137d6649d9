/* What the replicat asks about rows, and the filling of a new column. */
#pragma once

#include "drivers/mysql/target_state.h"

bool my_target_find_rows(Target *target, TargetTable *table, RowSet rows, bool *found,
                         Error *error);
bool my_target_freeze(Target *target, Error *error);
bool my_target_plan_parts(Target *target, TargetTable *table, uint64_t bytes, PartList *parts,
                          Error *error);
bool my_target_select(Target *target, TargetTable *table, RowChoice choice, RowTaker *take,
                      void *context, Error *error);
bool my_target_scan(Target *target, TargetTable *table, RowTaker *take, void *context,
                    Error *error);
bool my_has_other_values(Target *target, TableName name, const Column *column, bool *found,
                         Error *error);
bool my_fill_column(Target *target, TableName name, const Column *column, Error *error);

/* Appends "`a` = `a`, " for each column but `except` that an UPDATE could set to the time. */
void my_add_stopped_clocks(Buffer *sql, const TableDef *existing, const Column *except);
