/* What each group has counted for each table, and how far an extract has loaded it. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds "groups" to `answer`. */
bool tables_describe(const char *directory, json_t *answer, Error *error);
