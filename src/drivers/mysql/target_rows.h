/* Changes of rows. */
#pragma once

#include "drivers/mysql/target_state.h"

bool my_target_load(Target *target, TargetTable *table, const Value *row, Error *error);
bool my_target_insert(Target *target, TargetTable *table, RowSet rows, Error *error);
bool my_target_update(Target *target, TargetTable *table, RowSet rows, Error *error);
bool my_target_remove(Target *target, TargetTable *table, RowSet rows, Error *error);
bool my_target_update_one(Target *target, TargetTable *table, const Value *before,
                          const Value *after, Error *error);
bool my_target_clear(Target *target, TargetTable *table, bool abrupt, Error *error);

/* Appends the condition that finds the row. */
bool my_add_row_match(Buffer *sql, const MyTarget *target, const MyBoundTable *table,
                      const Value *row, Error *error);
