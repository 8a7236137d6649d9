/* A bookmark keeps a replicat's trail from some position on, for a cutover to read again. It is
 * dirchk/GROUP.bookmark, and lapses by itself, lest a cutover that is given up fill the disk. */
#pragma once

#include "deployment/group.h"
#include "trail/trail.h"

enum {
    BOOKMARK_DAYS = 7,
};

/* Stores it durably, with the members of `notes`. */
bool bookmark_set(const Group *replicat, TrailPosition position, const json_t *notes, Error *error);

/* Its notes, which the caller releases. Without one, or once it has lapsed, they are NULL. */
json_t *bookmark_read(const Group *replicat, TrailPosition *position);

/* Moves `needed` back to the earliest bookmark in its trail. */
void bookmarks_hold_back(const char *directory, TrailPosition *needed);
