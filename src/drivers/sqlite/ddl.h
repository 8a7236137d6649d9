/* Writes the statements that make a source's table in SQLite. */
#pragma once

#include "drivers/sqlite/database.h"

bool lite_plan_table(Target *target, const TableDef *source, const Placement *placement,
                     TablePlan *plan, Error *error);
