/* The schema history: what INFO SCHEMA prints, for all tables in the order of time. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds "versions" to `answer`, the newest first. With `table`, only those of the tables that have
 * had that name. */
bool versions_describe(const char *directory, const char *table, json_t *answer, Error *error);
