/* Gives the target's tables what the source's have and they lack. The replicats must be halted. */
#pragma once

#include "cutover/workbench.h"
#include "verify/round.h"

/* The inventory is of the round's tables. Only the last step sets the counters. */
bool outfit_target(Workbench *bench, const Round *round, const Inventory *inventory, Error *error);
