/* A snapshot dies with its process. To resume a load under a new one, the part that is already in
 * the trail is brought to the new snapshot: each key in it that has changed between the two is
 * deleted if it was there, and read again. */
#pragma once

#include "extract/context.h"

/* The log must have been read up to the new snapshot. `*resumable` comes back false, with nothing
 * written, if the table was truncated meanwhile. */
bool reconcile_load(Extract *extract, CapturedTable *table, Snapshot *view, bool *resumable,
                    Error *error);
