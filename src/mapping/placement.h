/* Where a replicat's MAP statements put a source's table. */
#pragma once

#include "drivers/target.h"
#include "params/params.h"

/* Yields the placement of each MAP that matches, one a call. Start `*rule` at 0. */
bool placement_next(const Params *params, TableName source, size_t *rule, Arena *arena,
                    Placement *placement);

/* Text that is equal for two names exactly if they mean one table of this kind of target. */
const char *placement_key(const TargetDriver *driver, TableName name, Arena *arena);
