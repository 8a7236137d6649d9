#include "admin/groups.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/process.h"
#include "deployment/status.h"

enum {
    REPORT_PATIENCE_MS = 2000,
    REPORT_POLL_MS = 20,
};

const char *groups_title(Group *group)
{
    return text_upper(
        arena_format(&group->arena, "%s %s", group_kind_name(group->kind), group->name));
}

bool groups_has_run(const Group *group)
{
    return file_exists(group->status_path);
}

static bool fail_to_match(const Session *session, GroupPattern pattern, const GroupList *all,
                          Error *error)
{
    Arena arena = {0};
    const char **names = arena_new(&arena, all->count + 1, sizeof(char *));
    for (size_t i = 0; i < all->count; i++)
        names[i] = all->items[i].name;
    const char *nearest = text_nearest(pattern.name.text, names, all->count);
    fail(error, NO_GROUP_MATCHES, session->directory,
         pattern.kinds == ANY_GROUP ? "group" : group_kind_name(pattern.kinds),
         text_upper(arena_text(&arena, pattern.name.text)));
    for (size_t i = 0; i < all->count; i++) {
        if (names[i] == nearest)
            error_add_hint(error, "The nearest is %s.", groups_title(&all->items[i]));
    }
    arena_free(&arena);
    return false;
}

bool groups_select(const Session *session, GroupPattern pattern, GroupList *list, Error *error)
{
    if (!group_list_open(list, session->directory, error))
        return false;
    bool found = text_equal(pattern.name.text, "*");
    for (size_t i = 0; i < list->count; i++)
        found |= group_matches(&list->items[i], pattern);
    if (!found)
        return fail_to_match(session, pattern, list, error);

    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (group_matches(&list->items[i], pattern))
            list->items[kept++] = list->items[i];
        else
            group_close(&list->items[i]);
    }
    list->count = kept;
    return true;
}

bool groups_for_each(Session *session, const Request *request, GroupAction *action, Error *error)
{
    GroupList groups;
    bool ok = groups_select(session, request->groups, &groups, error);
    size_t failures = 0;
    for (size_t i = 0; ok && i < groups.count; i++) {
        Group group = {0};
        bool done = stop_check(error) &&
                    group_find(&group, session->directory, groups.items[i].name, error) &&
                    action(session, request, &group, error);
        group_close(&group);
        ok = done || (groups.count > 1 && error_kind(error) != KIND_STOPPED);
        if (ok && !done) {
            error_wrap(error, "%s", groups_title(&groups.items[i]));
            log_error(error);
            failures++;
        }
    }
    ok = ok && (failures == 0 || fail(error, GROUPS_FAILED, request->verb, failures, groups.count));
    group_list_close(&groups);
    return ok;
}

bool groups_lock_stopped(Group *group, Error *error)
{
    if (group_process(group) != 0)
        return fail(error, GROUP_IS_RUNNING, groups_title(group));

    /* Another shell may have deleted it since it was listed. */
    return group_lock(group, error) &&
           (group->entry.kind != 0 ||
            fail(error, NO_GROUP_MATCHES, group->directory, "group", group->name));
}

bool groups_begin_adding(const Session *session, const Request *request, Group *group, Error *error)
{
    const char *name = request->groups.name.text;
    GroupKind kind = request->groups.kinds;
    *group = (Group){0};
    if (text_in_list(name, strlen(name), MANAGER_NAME " globals"))
        return fail(error, GROUP_NAME_RESERVED, name);
    if (!group_find(group, session->directory, name, error) ||
        !deployment_make_directories(session->directory, error) ||
        (group->entry.kind == 0 && !group_lock(group, error)))
        return false;
    if (group->entry.kind != 0)
        return fail(error, GROUP_EXISTS, groups_title(group));
    if (group->kind == GROUP_PATH && kind == GROUP_EXTRACT)
        return fail(error, PUMP_NOT_ADDED, group->params_path, name);
    if (group->kind != 0 && group->kind != kind)
        return fail(error, GROUP_NAME_TAKEN, group->params_path, groups_title(group));
    group->kind = kind;
    group->entry = (GroupEntry){.kind = kind, .added_us = clock_wall_us(), .by_command = true};
    return true;
}

/* One that waits to retry has nothing new to say, and says nothing. */
static bool owes_report(const Group *group, const char *since)
{
    json_t *status = status_read(group);
    const char *updated = json_get_text(status, "updated");
    bool owes = group_process(group) != 0 && (updated == NULL || strcmp(updated, since) <= 0) &&
                !text_equal(json_get_text(status, "state"), "retrying") &&
                !text_equal(json_get_text(status, "state"), "standby");
    json_decref(status);
    return owes;
}

bool groups_await_reports(const Group *groups, size_t count, Error *error)
{
    char since[CLOCK_TEXT_SIZE];
    clock_format(clock_wall_us(), since);
    int64_t deadline = clock_ms() + REPORT_PATIENCE_MS;
    for (size_t i = 0; i < count; i++) {
        while (clock_ms() < deadline && owes_report(&groups[i], since)) {
            if (!stop_sleep_ms(REPORT_POLL_MS, error))
                return false;
        }
    }
    return true;
}
