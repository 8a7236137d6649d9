/* Sequences and identities. */
#pragma once

#include "drivers/fitting.h"
#include "drivers/postgres/target_ddl.h"

bool pg_plan_counter(PgPlanner *planner, const Fitting *fitting, const char *table);
bool pg_plan_next_value(PgPlanner *planner, const Fitting *fitting, const char *table);
