/* How far the load of each table has come, as its extract last said. It is not in the status, which
 * many read often, and it stays when the load has ended. */
#pragma once

#include "deployment/group.h"

/* An array of objects with "table", "stage", "rows" and "expected_rows". The first releases it; the
 * caller releases what the second returns. */
void loads_write(const Group *extract, json_t *tables);
json_t *loads_read(const Group *extract);
