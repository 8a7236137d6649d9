#pragma once

#include "drivers/fitting.h"

bool ora_plan_fitting(Target *target, const Fitting *fitting, TablePlan *plan, Error *error);
bool ora_target_list_objects(Target *target, Inventory *inventory, Error *error);
