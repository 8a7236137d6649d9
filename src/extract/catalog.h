/* Keeps the captured tables in step with the source's catalog. Only between transactions. */
#pragma once

#include "extract/context.h"

/* Takes in new tables, and looks for changes to the known ones. */
bool catalog_start(Extract *extract, Error *error);

/* The same, if the catalog has changed since. */
bool catalog_check(Extract *extract, Error *error);
