/* A group of a deployment: its parameters and its files.
 *
 *     dirprm/GROUP.prm      parameters         dirchk/GROUP.cpe     an extract's checkpoint
 *     dirrpt/GROUP.rpt      messages           dirchk/GROUP.spool/  changes held back by a load
 *     dirpcs/GROUP.lock     held while it runs dirchk/GROUP.status  what `status` shows
 *     dirdat/               trails             dirtmp/              spill files, which have no name
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "params/params.h"

typedef struct {
    const char *directory;
    Params params;
    const char *url; /* with its secrets, where the environment has them */
    const char *trail;
    const char *checkpoint_path;
    const char *spool_directory;
    const char *spill_directory;
    const char *status_path;
    const char *report_path;
    const char *lock_path;
    File lock;
} Group;

typedef struct {
    Group *items;
    size_t count;
} GroupList;

/* The variable through which `sync` hands a group its URL with the secrets left in. */
const char *group_url_variable(GroupKind kind);

/* The caller frees it. */
char *group_params_path(const char *directory, const char *name);

/* Makes a group of parameters that are in no file yet, and takes them over. */
void group_init(Group *group, const char *directory, Params *params);

/* Close the group whether or not this succeeds. */
bool group_open(Group *group, const char *directory, const char *name, Error *error);
void group_close(Group *group);

/* All groups of a deployment, extracts first. */
bool group_list_open(GroupList *list, const char *directory, Error *error);
void group_list_close(GroupList *list);

bool deployment_make_directories(const char *directory, Error *error);

/* Takes a lock that lasts until the file is closed or the process ends. `what` names its holder. */
bool deployment_lock(File *lock, const char *path, const char *what, Error *error);

/* The process that runs the group, or 0. Not for that process itself, whose lock it would undo. */
pid_t group_process(const Group *group);

/* Removes the group's checkpoint, spools and status; the second an extract's trail too. */
bool group_forget_position(const Group *group, Error *error);
bool group_forget(const Group *group, Error *error);
