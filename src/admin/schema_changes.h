/* What one version of a table changed, in words. */
#pragma once

#include "base/json.h"
#include "model/table_def.h"

/* An array of texts, which the caller releases. */
json_t *schema_changes(const TableDef *older, const TableDef *newer);
