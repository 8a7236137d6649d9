/* The registered consumers of a trail: the replicats and paths of this deployment that read it, and
 * all that those paths last heard of beyond them, or that have reported to a hosted trail. A group
 * is registered from its ADD or its parameter file until its DELETE, running or not. Whatever is
 * not known counts as not applied. */
#pragma once

#include "deployment/group.h"

typedef struct {
    const char *name; /* after the paths that lead to it: "p1/p2/rep" */
    const char *host; /* of one that reports to a hosted trail; else NULL */
    bool is_path;
    bool is_dead_end; /* a path beyond which no consumer is known */
    bool is_missed;   /* only in a path's own feedback: see path/feedback.h */

    /* As `status_observe` says; "unknown" if it may read any trail; "lost" if a path misses it. */
    const char *state;

    const char *activity; /* as `activity_observe` says; but see `consumers_activity` */

    /* Durably applied, or acknowledged by a path's receiver. It may be of another incarnation,
     * or of none. */
    TrailPosition trail;

    /* From where it needs the trail as it is now: `trail`, unless it is to go back, and the
     * very beginning for a dead end or for one that has nothing of this incarnation. */
    TrailPosition needed;

    const char *source_position; /* of a replicat's checkpoint; NULL if it has none */
    int64_t commit_time_us;      /* on the source's clock */

    int64_t heard_us; /* when all this was true, on this host's clock */

    json_t *heartbeat; /* the newest that has passed it, or NULL */
} Consumer;

/* A zeroed list is empty. Each path comes right before the consumers beyond it. */
typedef struct {
    Consumer *items;
    size_t count;
    int64_t made_us; /* of the JSON that was last read into it, by its maker's clock */
    Arena arena;
} ConsumerList;

/* `trail` is a full path, and need not exist. Free the list whether or not this succeeds. It reads
 * every group's files, so it is not for each transaction. Not for a process that holds the lock of
 * a replicat or path without running it, whose lock it would undo. */
bool consumers_list(ConsumerList *list, const char *directory, const char *trail, Error *error);
void consumers_free(ConsumerList *list);

/* The one that needs the earliest position, or NULL if there is none. */
const Consumer *consumers_slowest(const ConsumerList *list);

/* Both of the above. False if there is none, or they cannot be listed: nothing may then be purged.
 */
bool consumers_oldest_needed(const char *directory, const char *trail, TrailPosition *needed);

/* The same, or an earlier position that a bookmark keeps. */
bool consumers_purge_limit(const char *directory, const char *trail, TrailPosition *limit);

/* Likewise, how far all have read, even if some will go back. */
bool consumers_least_applied(const char *directory, const char *trail, TrailPosition *applied);

/* Its activity, or "unheard" if that is too old to be believed. */
const char *consumers_activity(const Consumer *consumer);

/* "replicat p1/rep (stopped)". */
const char *consumers_describe(const Consumer *consumer, Arena *arena);

/* The caller releases it. */
json_t *consumers_to_json(const ConsumerList *list);

/* Appends them with `path` and a slash before their names, unless that is NULL. False, with nothing
 * appended, if the JSON is not of `consumers_to_json`. */
bool consumers_from_json(ConsumerList *list, const json_t *json, const char *path);

/* The receiver's answer for a trail that it receives: an object, which the caller releases. If the
 * consumers cannot be listed, it names none, and the sender so keeps all. */
json_t *consumers_answer(const char *directory, const char *trail);

/* The answer that a path last stored, or an empty object. The caller releases it. */
json_t *consumers_last_heard(const Group *path);

/* The replicat that this process runs, as one of those of `consumers_to_json`. */
json_t *consumers_describe_own(const Group *group);
