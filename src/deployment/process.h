/* Starts and stops a deployment's processes. */
#pragma once

#include "base/json.h"
#include "deployment/group.h"

/* Starts `tailrace run` for the group, in a session of its own, so that it outlives the caller.
 * Waits until the group is at work, is retrying, or has ended. Fails, with the group's own
 * error, if it abended. */
bool process_start_group(const Group *group, Error *error);

/* Both return when the process is gone, and at once if there is none. A group that is killed does
 * not count as abended. */
bool process_stop_group(Group *group, Error *error);
bool process_kill_group(Group *group, Error *error);

/* While this holds, a group that looks abended is about to be marked as stopped. */
bool process_is_being_killed(const Group *group);

/* Fills `error` with why the group that left this status abended. */
void process_explain_abend(const Group *group, const json_t *status, Error *error);

/* Starts `tailrace run` for a prepared group as a child that dies with the caller, and shares its
 * output and working directory. The caller reaps it. */
bool process_fork_group(const Group *group, bool once, pid_t *pid, Error *error);

/* A launch that can be followed without waiting. A zeroed Launch is closed. */
typedef struct {
    pid_t pid;
    int output; /* its standard error: all that tells of a failure before it has its lock */
    Buffer said;
    json_t *earlier_status;
} Launch;

typedef enum {
    LAUNCH_PENDING,
    LAUNCH_REPORTED, /* the group's status file is now this process's */
    LAUNCH_FAILED,   /* it ended before that, with the error */
} LaunchState;

bool process_launch_open(Launch *launch, const Group *group, Error *error);
LaunchState process_launch_check(Launch *launch, const Group *group, Error *error);

/* Leaves the process running. */
void process_launch_close(Launch *launch);

/* Likewise for `tailrace manager`. Its parameters are dirprm/mgr.prm, its report dirrpt/mgr.rpt. */
#define MANAGER_NAME "mgr"
#define MANAGER_REPORT "%s/dirrpt/" MANAGER_NAME ".rpt"
bool process_start_manager(const char *directory, Error *error);
bool process_stop_manager(const char *directory, Error *error);

/* The running manager, or 0. */
pid_t process_of_manager(const char *directory);

/* Makes the caller the deployment's one manager, until it closes `lock`. */
bool process_lock_manager(File *lock, const char *directory, Error *error);
