/* Reads the details of one schema's tables from Oracle's dictionary, with a query for each view. */
#pragma once

#include "drivers/oracle/connection.h"
#include "drivers/oracle/table.h"

/* Fills in the columns, the storage order and the rules, but does not settle the tables. `views` is
 * "DBA" or "ALL". */
bool ora_dictionary_read(Ora *ora, const char *views, OraTable *const *tables, size_t count,
                         Error *error);

/* Oracle keeps NOT NULL as a check of one form. */
bool ora_is_not_null_condition(const char *condition);
