/* Most fittings need the table to be declared anew: see rebuild.h. */
#pragma once

#include "drivers/fitting.h"

bool lite_plan_fitting(Target *target, const Fitting *fitting, TablePlan *plan, Error *error);
bool lite_list_objects(Target *target, Inventory *inventory, Error *error);
