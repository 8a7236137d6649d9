/* The groups of `sync --listen` must be its own children: it alone has their passwords, and they
 * are to end with it. So START asks it, by a file that stays until the start has succeeded or
 * failed. */
#pragma once

#include "deployment/group.h"

/* Makes the caller the one who starts this group, until it closes `lock`. */
bool supervisor_adopt(File *lock, const Group *group, Error *error);
bool supervisor_is_asked(const Group *group);
void supervisor_answer(const Group *group);

/* `process_start_group`, through the group's supervisor if it has one. */
bool supervisor_start_group(const Group *group, Error *error);
