/* A group of a deployment: its entry, its parameters and its files.
 *
 *     dirprm/GROUP.prm    parameters           dirchk/GROUP.group   its entry
 *     dirrpt/GROUP.rpt    messages and counts  dirchk/GROUP.cpe     an extract's checkpoint
 *     dirrpt/GROUP.dsc    discarded changes    dirchk/GROUP.spool/  changes held back by a load
 *     dirpcs/GROUP.lock   held while it runs   dirchk/GROUP.status  what `status` shows
 *     dirdat/             trails               dirchk/GROUP.stats   counts for each table
 *     dirtmp/             unnamed spill files  dirchk/GROUP.schema  the definitions so far
 *                                              dirchk/GROUP.resync/ requests to load again
 *                                              dirchk/GROUP.loads   how far each table's load is
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "deployment/entry.h"

typedef struct {
    const char *directory;
    const char *name; /* in lower case */
    GroupKind kind;   /* 0 if neither an entry nor parameters tell */
    GroupEntry entry; /* `entry.kind` is 0 unless the group has been added, or has run */
    Params params;    /* possibly with problems, or empty, unless `group_prepare` has passed */
    const char *url;  /* with its secrets; NULL until `group_prepare` */

    /* These follow from the entry, the parameters and GLOBALS together. */
    TrailSetting *trails; /* with full paths, and sizes */
    size_t trail_count;
    bool reads_tables;
    bool ends;
    TableName checkpoint_table; /* NULLs for the default */
    Remote destination;         /* of a path, whose one trail is that which it reads */

    const char *params_path; /* of the file that there is, in whatever case; else in lower case */
    const char *entry_path;
    const char *copy_path; /* see copies.h */
    const char *checkpoint_path;
    const char *spool_directory;
    const char *spill_directory;
    const char *status_path;
    const char *stats_path;
    const char *loads_path;
    const char *history_path;
    const char *feedback_path; /* what a path has heard of the consumers beyond it */
    const char *report_path;
    const char *lock_path;
    File lock;
    Arena arena;
} Group;

typedef struct {
    Group *items;
    size_t count;
} GroupList;

/* "extract", "replicat" or "distpath". */
const char *group_kind_name(GroupKind kind);

/* A load or a special run, which ends by itself. */
bool group_is_task(const Group *group);

/* A path that has a parameter file, and answers to EXTRACT too. */
bool group_is_pump(const Group *group);
bool group_matches(const Group *group, GroupPattern pattern);

/* The variable through which `sync` hands a group its URL with the secrets left in. */
const char *group_url_variable(GroupKind kind);

/* Makes a group of parameters that are in no file yet, and takes them over. */
void group_init(Group *group, const char *directory, Params *params);

/* Reads whatever there is of a group, which may be nothing. Its name may be in any case. Close the
 * group whether or not this succeeds. */
bool group_find(Group *group, const char *directory, const char *name, Error *error);

/* Fails unless the parameters are valid and complete, and finds the URL. Connects to nothing. */
bool group_prepare(Group *group, Error *error);

/* Both of the above. */
bool group_open(Group *group, const char *directory, const char *name, Error *error);
void group_close(Group *group);

/* Takes the group's lock, which fails if it is running, and reads its entry again. */
bool group_lock(Group *group, Error *error);

/* Stores `group->entry`, and works out again what follows from it. Needs the lock. */
bool group_save_entry(Group *group, Error *error);

/* Gives a group an entry if it has none, as its first run does. */
bool group_ensure_entry(Group *group, Error *error);

typedef struct {
    const char **values;
    Arena arena;
} SavedEnvironment;

/* With a zeroed `saved`, sets the variables of SETENV. Called again, it puts back what they were.
 */
void group_swap_environment(const Group *group, SavedEnvironment *saved);

/* The groups that have an entry, extracts first, each as `group_find` leaves it. */
bool group_list_open(GroupList *list, const char *directory, Error *error);

/* Those too that have only a parameter file. */
bool group_list_open_all(GroupList *list, const char *directory, Error *error);
void group_list_close(GroupList *list);

/* The process that runs the group, or 0. Not for that process itself, whose lock it would undo. */
pid_t group_process(const Group *group);

bool group_remove_spools(const Group *group, Error *error);

/* Removes the group's checkpoint, spools and status; the second an extract's trail files too. */
bool group_forget_position(const Group *group, Error *error);
bool group_forget(const Group *group, Error *error);

/* A checkpoint table's name as TargetOptions takes it: what is not quoted is in lower case. */
TableName group_checkpoint_table(TablePattern name, Arena *arena);
