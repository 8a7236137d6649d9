/* A deployment's directory as a whole. */
#pragma once

#include <sys/types.h>

#include "base/file.h"

bool deployment_make_directories(const char *directory, Error *error);

/* dirprm/NAME.prm, in whatever letter case it exists, or else in lower case. */
const char *deployment_params_path(const char *directory, const char *name, Arena *arena);

/* GLOBALS in the deployment's directory, unless there is one only in dirprm. */
const char *deployment_globals_path(const char *directory, Arena *arena);

/* A path that a user gave: relative to the deployment, or if it has no slash, to its `folder`. */
const char *deployment_file_path(const char *directory, const char *path, const char *folder,
                                 Arena *arena);

/* The full path of a trail, or of a pattern of trails, spelled in one way only. A name without a
 * slash lies in dirdat. */
const char *deployment_trail_path(const char *directory, const char *trail, Arena *arena);

/* Takes a lock that lasts until the file is closed or the process ends. `what` names its holder. */
bool deployment_lock(File *lock, const char *path, const char *what, Error *error);

/* The process that holds it: 0 for none, -1 for one on another host. Not for that process itself,
 * whose lock it would undo. */
pid_t deployment_lock_holder(const char *path);
