#pragma once

#include "drivers/fitting.h"

bool pg_plan_fitting(Target *target, const Fitting *fitting, TablePlan *plan, Error *error);
bool pg_target_list_objects(Target *target, Inventory *inventory, Error *error);
