/* Changes to rows. Those that follow each other and need the same statement go as one array. */
#pragma once

#include "drivers/oracle/target_state.h"

bool ora_load(Target *target, TargetTable *table, const Value *row, Error *error);
bool ora_insert(Target *target, TargetTable *table, RowSet rows, Error *error);
bool ora_update(Target *target, TargetTable *table, RowSet rows, Error *error);
bool ora_remove(Target *target, TargetTable *table, RowSet rows, Error *error);
bool ora_update_one(Target *target, TargetTable *table, const Value *before, const Value *after,
                    Error *error);
bool ora_find_rows(Target *base, TargetTable *table, RowSet rows, bool *found, Error *error);
bool ora_clear(Target *base, TargetTable *table, bool abrupt, Error *error);

/* Forgets the changes that wait. */
void ora_discard_waiting(OraTarget *target);
bool ora_select_rows(Target *base, TargetTable *bound, RowChoice choice, RowTaker *take_row,
                     void *context, Error *error);
