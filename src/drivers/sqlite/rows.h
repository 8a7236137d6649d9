/* Binds a source's table to one in SQLite, and changes its rows. */
#pragma once

#include "drivers/sqlite/database.h"

TargetTable *lite_bind_table(Target *target, const TableDef *source, TableName name,
                             Findings *findings, Error *error);
void lite_unbind_table(Target *target, TargetTable *table);

bool lite_load(Target *target, TargetTable *table, const Value *row, Error *error);
bool lite_insert(Target *target, TargetTable *table, RowSet rows, Error *error);
bool lite_update(Target *target, TargetTable *table, RowSet rows, Error *error);
bool lite_remove(Target *target, TargetTable *table, RowSet rows, Error *error);
bool lite_update_one(Target *target, TargetTable *table, const Value *before, const Value *after,
                     Error *error);
bool lite_clear(Target *target, TargetTable *table, bool abrupt, Error *error);
bool lite_find_rows(Target *target, TargetTable *table, RowSet rows, bool *found, Error *error);
bool lite_select(Target *base, TargetTable *table, RowChoice choice, RowTaker *take, void *context,
                 Error *error);
