/* One look at all groups and trails of a deployment, and at the consumers that it hears of
 * elsewhere. It connects to no source or target. */
#pragma once

#include "base/json.h"

/* An object with "time", "groups" and "trails", and "error" if the groups cannot be listed. The
 * caller releases it. */
json_t *pipeline_observe(const char *directory);

/* The group of that name, or NULL. It takes the answer of `status --json` too. */
json_t *pipeline_find(const json_t *pipeline, const char *name);
