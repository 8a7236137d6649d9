#pragma once

#include "model/change.h"

/* Equal for two texts that hold the same JSON, whatever their blanks, escapes, spelling of numbers
 * and order of members. No number is rounded. False if it is no JSON. */
bool json_digest(Value text, uint64_t *digest);
