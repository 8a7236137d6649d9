/* Reads back the changes that were held back during a table's load. */
#pragma once

#include "extract/context.h"

typedef bool SpoolVisitor(void *context, const Record *record, Error *error);

/* Visits the changes that the table's snapshot does not include: all of them, or if `until` is
 * not NULL, those that it includes. */
bool spool_visit(Extract *extract, CapturedTable *table, const char *until, SpoolVisitor *visitor,
                 void *context, Error *error);
