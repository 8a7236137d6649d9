/* Makes the rows of a ledger in the target as they are in the source, in one transaction. */
#pragma once

#include "verify/comparison.h"

/* The round must be one that writes, and the ledger keep whole rows. */
bool repair_rows(Comparison *comparison, Ledger *ledger, Error *error);
