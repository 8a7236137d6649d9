#include "manager/manager.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "console/errands.h"
#include "deployment/status.h"
#include "manager/lag.h"
#include "manager/purge.h"
#include "manager/restart.h"
#include "manager/room.h"
#include "manager/service.h"

enum {
    LOOK_INTERVAL_MS = 500,
    DEFAULT_CHECK_SECONDS = 10,
};

typedef struct {
    char *name;
    int64_t added_us; /* tells the group from an earlier one of its name */
    bool listed;
    RestartWatch restart;
    LagWatch lag;
} Watch;

typedef struct {
    const char *directory;
    const ManagerSettings *settings;
    Watch *watches;
    size_t watch_count;
    bool has_looked;
    bool listing_fails;
    Purger purger;
    RoomLookout room;
} Manager;

static void watch_free(Watch *watch)
{
    restart_free(&watch->restart);
    lag_free(&watch->lag);
    free(watch->name);
}

static Watch *find_watch(Manager *manager, const Group *group)
{
    for (size_t i = 0; i < manager->watch_count; i++) {
        Watch *watch = &manager->watches[i];
        if (text_equal(watch->name, group->name) && watch->added_us == group->entry.added_us)
            return watch;
    }
    return NULL;
}

static Watch *add_watch(Manager *manager, const Group *group)
{
    json_t *status = status_observe(group);
    log_message(MANAGER_FOUND_GROUP, group_kind_name(group->kind), group->name,
                json_get_text(status, "state"));
    json_decref(status);

    manager->watches = memory_resize(manager->watches, (manager->watch_count + 1) * sizeof(Watch));
    Watch *watch = &manager->watches[manager->watch_count++];
    *watch = (Watch){.name = memory_text(group->name), .added_us = group->entry.added_us};
    return watch;
}

static void forget_unlisted(Manager *manager)
{
    size_t kept = 0;
    for (size_t i = 0; i < manager->watch_count; i++) {
        Watch *watch = &manager->watches[i];
        if (watch->listed) {
            manager->watches[kept++] = *watch;
            continue;
        }
        log_message(MANAGER_LOST_GROUP, watch->name);
        watch_free(watch);
    }
    manager->watch_count = kept;
}

static void look_at_group(Manager *manager, const Group *group)
{
    Watch *watch = find_watch(manager, group);
    if (watch == NULL)
        watch = add_watch(manager, group);
    watch->listed = true;

    /* A group that is added later is still being set up, and is its user's to start. */
    if (manager->has_looked)
        restart_look(&watch->restart, group, manager->settings);
    else
        restart_look_first(&watch->restart, group, manager->settings);
    lag_look(&watch->lag, group, watch->restart.down, manager->settings);
}

/* Unlike group_list_open, this goes on past an entry that cannot be read. */
static bool look_at_entries(Manager *manager, Error *error)
{
    static const char suffix[] = ".group";
    char *folder = memory_format("%s/dirchk", manager->directory);
    FileList files;
    bool complete = file_list(folder, suffix, &files, error);
    for (size_t i = 0; i < files.count; i++) {
        const char *name =
            arena_slice(&files.arena, files.names[i], strlen(files.names[i]) - strlen(suffix));
        Group group;
        if (!group_find(&group, manager->directory, name, error))
            complete = false;
        else if (group.entry.kind != 0)
            look_at_group(manager, &group);
        group_close(&group);
    }
    arena_free(&files.arena);
    free(folder);
    return complete;
}

static void look_at_groups(Manager *manager)
{
    for (size_t i = 0; i < manager->watch_count; i++)
        manager->watches[i].listed = false;
    Error error;
    bool complete = look_at_entries(manager, &error);
    if (complete)
        forget_unlisted(manager);
    else if (!manager->listing_fails)
        log_message(MANAGER_CANNOT_LIST, error.text);
    manager->listing_fails = !complete;
    manager->has_looked = true;
}

static void manage(const char *directory, const ManagerSettings *settings)
{
    Manager manager = {.directory = directory, .settings = settings};
    int64_t check_seconds =
        settings->check_interval >= 0 ? settings->check_interval : DEFAULT_CHECK_SECONDS;
    int64_t next_check_ms = 0;
    do {
        look_at_groups(&manager);
        if (clock_ms() >= next_check_ms) {
            purge_trails(&manager.purger, directory, settings);
            room_look_out(&manager.room, directory);
            next_check_ms = clock_ms() + check_seconds * 1000;
        }

        /* As a container's first process, we inherit every orphan. */
        errands_reap_others();
    } while (stop_sleep_ms(LOOK_INTERVAL_MS, &(Error){0}));

    for (size_t i = 0; i < manager.watch_count; i++)
        watch_free(&manager.watches[i]);
    free(manager.watches);
    purge_free(&manager.purger);
    room_watch_free(&manager.room.watch);
}

bool manager_run(const char *directory, Error *error)
{
    Arena arena = {0};
    Params params = {0};
    File lock = {0};
    Service service = {0};

    /* Who sees the lock takes the manager for started, so all that can fail comes before it. */
    bool ok = service_load_settings(directory, &params, error) &&
              (process_of_manager(directory) != 0 ||
               service_listen(&service, directory, &params.manager, error)) &&
              process_lock_manager(&lock, directory, error) &&
              service_listen(&service, directory, &params.manager, error);
    if (ok) {
        log_start_report(MANAGER_NAME, arena_format(&arena, MANAGER_REPORT, directory));
        findings_report(&params.findings, error);
        service_open(&service);
        purge_check_rules(&params.manager);
        log_message(MANAGER_AT_WORK, directory, (int)getpid());
        manage(directory, &params.manager);
        log_message(MANAGER_ENDED);
    }
    service_stop(&service);
    file_close(&lock);
    params_free(&params);
    arena_free(&arena);
    return ok;
}
