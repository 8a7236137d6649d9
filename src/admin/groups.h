/* Finds the groups that a command names. */
#pragma once

#include "admin/commands.h"
#include "deployment/group.h"

/* "EXTRACT EXT1". It lives as long as the group. */
const char *groups_title(Group *group);

/* Whether a replicat may have a checkpoint in its target. */
bool groups_has_run(const Group *group);

/* The groups that have been added and match. Fails if there is none, unless all were asked for.
 * Close the list whether or not this succeeds. */
bool groups_select(const Session *session, GroupPattern pattern, GroupList *list, Error *error);

typedef bool GroupAction(Session *session, const Request *request, Group *group, Error *error);

/* Acts on each of the request's groups, also after one has failed, and closes it. */
bool groups_for_each(Session *session, const Request *request, GroupAction *action, Error *error);

/* Takes the lock of a group that has been added. Fails if it is running. */
bool groups_lock_stopped(Group *group, Error *error);

/* Locks the request's group, and gives it an entry that is still to be saved. Fails if it has one.
 * Close the group whether or not this succeeds. */
bool groups_begin_adding(const Session *session, const Request *request, Group *group,
                         Error *error);

/* Waits, for two seconds at most, until each running group has reported anew. */
bool groups_await_reports(const Group *groups, size_t count, Error *error);
