#pragma once

#include "drivers/fitting.h"

bool my_plan_fitting(Target *target, const Fitting *fitting, TablePlan *plan, Error *error);
bool my_target_list_objects(Target *target, Inventory *inventory, Error *error);
