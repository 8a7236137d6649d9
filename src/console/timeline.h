/* Puts the events of several files into one order. */
#pragma once

#include "base/json.h"

/* Takes an array of objects that have a "time", and releases it. Returns the newest `most`, the
 * newest first; of those with one time, the later in the array. */
json_t *timeline_newest(json_t *events, size_t most);
