/* What the target has. */
#pragma once

#include "drivers/mysql/target_state.h"

bool my_target_find_table(Target *target, TableName name, TargetPresence *presence, Error *error);
bool my_target_find_names(Target *target, TableName wanted, NameList *found, Error *error);
TableDef *my_target_describe(Target *target, TableName name, Error *error);

/* In any case; or NULL. */
const Column *my_target_column_named(const TableDef *existing, const char *name);

bool my_target_has_collation(MyTarget *target, const char *collation, bool *has, Error *error);
