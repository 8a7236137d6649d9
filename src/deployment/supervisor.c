#include "deployment/supervisor.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/process.h"
#include "deployment/status.h"

enum {
    POLL_MS = 20,
};

static char *lock_path(const Group *group)
{
    return memory_format("%s/dirpcs/%s.supervisor", group->directory, group->name);
}

static char *request_path(const Group *group)
{
    return memory_format("%s/dirpcs/%s.start", group->directory, group->name);
}

bool supervisor_adopt(File *lock, const Group *group, Error *error)
{
    char *path = lock_path(group);
    bool ok = deployment_lock(lock, path, "tailrace sync", error);
    free(path);
    return ok;
}

bool supervisor_is_asked(const Group *group)
{
    char *path = request_path(group);
    bool exists = file_exists(path);
    free(path);
    return exists;
}

void supervisor_answer(const Group *group)
{
    char *path = request_path(group);
    file_remove(path, &(Error){0});
    free(path);
}

static bool is_supervised(const Group *group)
{
    char *path = lock_path(group);
    pid_t holder = deployment_lock_holder(path);
    free(path);
    return holder != 0;
}

static bool ask(const Group *group, Error *error)
{
    char *path = request_path(group);
    bool ok = file_replace(path, &(Buffer){0}, FILE_VOLATILE, error);
    while (ok && file_exists(path))
        ok = is_supervised(group) ? stop_sleep_ms(POLL_MS, error)
                                  : fail(error, SUPERVISOR_ENDED, group->name);
    free(path);
    return ok;
}

bool supervisor_start_group(const Group *group, Error *error)
{
    if (!is_supervised(group))
        return process_start_group(group, error);
    if (!ask(group, error))
        return false;
    json_t *status = status_observe(group);
    bool runs = !text_is_one_of(json_get_text(status, "state"), "stopped abended");
    if (!runs)
        process_explain_abend(group, status, error);
    json_decref(status);
    return runs;
}
