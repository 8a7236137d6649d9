#include "deployment/group.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "base/url.h"
#include "trail/trail.h"

enum {
    /* A process that was just killed takes a moment to let go. */
    LOCK_PATIENCE_MS = 1000,
};

const char *group_url_variable(GroupKind kind)
{
    return kind == GROUP_EXTRACT ? "TAILRACE_SOURCE_URL" : "TAILRACE_TARGET_URL";
}

char *group_params_path(const char *directory, const char *name)
{
    return memory_format("%s/dirprm/%s.prm", directory, name);
}

static const char *choose_url(const Params *params)
{
    const char *full = getenv(group_url_variable(params->kind));
    char *bare = full != NULL ? url_without_secrets(full) : NULL;
    bool same = text_equal(bare, params->url);
    free(bare);
    return same ? full : params->url;
}

void group_init(Group *group, const char *directory, Params *params)
{
    *group = (Group){.directory = directory, .params = *params, .url = choose_url(params)};
    *params = (Params){0};
    Arena *arena = &group->params.arena;
    const char *name = group->params.group;
    const char *trail = group->params.trail;
    while (text_starts_with(trail, "./"))
        trail += 2;
    group->trail = trail[0] == '/' ? trail : arena_format(arena, "%s/%s", directory, trail);
    group->checkpoint_path = arena_format(arena, "%s/dirchk/%s.cpe", directory, name);
    group->spool_directory = arena_format(arena, "%s/dirchk/%s.spool", directory, name);
    group->spill_directory = arena_format(arena, "%s/dirtmp", directory);
    group->status_path = arena_format(arena, "%s/dirchk/%s.status", directory, name);
    group->report_path = arena_format(arena, "%s/dirrpt/%s.rpt", directory, name);
    group->lock_path = arena_format(arena, "%s/dirpcs/%s.lock", directory, name);
}

bool group_open(Group *group, const char *directory, const char *name, Error *error)
{
    char *path = group_params_path(directory, name);
    Params params = {0};
    *group = (Group){0};
    bool ok =
        ((params_is_name(name) && file_exists(path)) || fail(error, GROUP_UNKNOWN, name, path)) &&
        params_load(path, &params, error) &&
        (text_equal(params.group, name) || fail(error, GROUP_MISNAMED, path, params.group));
    if (ok)
        group_init(group, directory, &params);
    params_free(&params);
    free(path);
    return ok;
}

void group_close(Group *group)
{
    file_close(&group->lock);
    params_free(&group->params);
    *group = (Group){0};
}

static int compare_groups(const void *a, const void *b)
{
    const Params *first = &((const Group *)a)->params;
    const Params *second = &((const Group *)b)->params;
    return first->kind != second->kind ? (int)first->kind - (int)second->kind
                                       : strcmp(first->group, second->group);
}

bool group_list_open(GroupList *list, const char *directory, Error *error)
{
    char *folder = memory_format("%s/dirprm", directory);
    FileList files;
    bool ok = file_list(folder, ".prm", &files, error);
    *list = (GroupList){.items = memory_new(files.count, sizeof(Group))};
    for (size_t i = 0; ok && i < files.count; i++) {
        const char *name =
            arena_slice(&files.arena, files.names[i], strlen(files.names[i]) - strlen(".prm"));
        ok = group_open(&list->items[list->count], directory, name, error);
        list->count += ok;
    }
    qsort(list->items, list->count, sizeof(Group), compare_groups);
    arena_free(&files.arena);
    free(folder);
    return ok;
}

void group_list_close(GroupList *list)
{
    for (size_t i = 0; i < list->count; i++)
        group_close(&list->items[i]);
    free(list->items);
    *list = (GroupList){0};
}

bool deployment_make_directories(const char *directory, Error *error)
{
    static const char *const folders[] = {"dirprm", "dirdat", "dirchk",
                                          "dirrpt", "dirpcs", "dirtmp"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(folders); i++) {
        char *path = memory_format("%s/%s", directory, folders[i]);
        ok = file_make_directory(path, error);
        free(path);
    }
    return ok;
}

static pid_t lock_holder(const File *file)
{
    struct flock probe = {.l_type = F_WRLCK};
    if (fcntl(file->fd, F_GETLK, &probe) != 0 || probe.l_type == F_UNLCK)
        return 0;
    return probe.l_pid > 0 ? probe.l_pid : -1; /* a holder on another host has no number here */
}

bool deployment_lock(File *lock, const char *path, const char *what, Error *error)
{
    if (!file_open(lock, path, O_RDWR | O_CREAT, error))
        return false;
    int64_t deadline = clock_ms() + LOCK_PATIENCE_MS;
    while (fcntl(lock->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        if (clock_ms() >= deadline)
            return fail(error, ALREADY_RUNNING, what, (int)lock_holder(lock), path);
        if (!stop_sleep_ms(10, error))
            return false;
    }
    return true;
}

pid_t group_process(const Group *group)
{
    File file = {0};
    pid_t holder =
        file_open(&file, group->lock_path, O_RDONLY, &(Error){0}) ? lock_holder(&file) : 0;
    file_close(&file);
    return holder;
}

bool group_forget_position(const Group *group, Error *error)
{
    /* The checkpoint goes first: without it, the next start ignores whatever else is left. */
    FileList spools = {0};
    bool ok = file_remove(group->checkpoint_path, error) &&
              file_sync_parent(group->checkpoint_path, error) &&
              file_remove(group->status_path, error) &&
              file_list(group->spool_directory, "", &spools, error);
    for (size_t i = 0; ok && i < spools.count; i++)
        ok = file_remove(
            arena_format(&spools.arena, "%s/%s", group->spool_directory, spools.names[i]), error);
    arena_free(&spools.arena);
    return ok;
}

bool group_forget(const Group *group, Error *error)
{
    return group_forget_position(group, error) &&
           (group->params.kind != GROUP_EXTRACT || trail_remove(group->trail, error));
}
