#include "verify/escort.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/text.h"
#include "deployment/process.h"
#include "deployment/status.h"

static pid_t *find_child(const Escort *escort, const Group *group)
{
    for (size_t i = 0; i < escort->count; i++) {
        if (escort->groups[i] == group)
            return &escort->pids[i];
    }
    return NULL;
}

static bool start_one(Escort *escort, const Group *group, Error *error)
{
    if (group == NULL || find_child(escort, group) != NULL || group_process(group) != 0)
        return true;
    log_message(GROUP_ESCORTED, group->name);
    escort->groups[escort->count] = group;
    if (!process_fork_group(group, false, &escort->pids[escort->count], error))
        return false;
    escort->count++;
    return true;
}

bool escort_start(Escort *escort, const Scope *scope, Error *error)
{
    if (escort->groups == NULL) {
        escort->groups = arena_new(&escort->arena, 2 * scope->leg_count, sizeof(Group *));
        escort->pids = arena_new(&escort->arena, 2 * scope->leg_count, sizeof(pid_t));
    }
    bool ok = true;
    for (const Leg *leg = scope->legs; ok && leg < scope->legs + scope->leg_count; leg++)
        ok = start_one(escort, leg->extract, error) && start_one(escort, leg->replicat, error);
    return ok;
}

static bool check_one(Escort *escort, const Group *group, Error *error)
{
    pid_t *child = group != NULL ? find_child(escort, group) : NULL;
    if (child != NULL && *child != 0 && waitpid(*child, NULL, WNOHANG) == *child)
        *child = 0;
    if (group == NULL || (child != NULL && *child != 0) || group_process(group) != 0)
        return true;
    json_t *status = status_read(group);
    if (text_equal(json_get_text(status, "state"), "abended")) {
        process_explain_abend(group, status, error);
        error_wrap(error, "the group %s has stopped", group->name);
    } else {
        fail(error, GROUP_ENDED, group->name);
    }
    json_decref(status);
    return false;
}

bool escort_check(Escort *escort, const Scope *scope, Error *error)
{
    bool ok = true;
    for (const Leg *leg = scope->legs; ok && leg < scope->legs + scope->leg_count; leg++)
        ok = check_one(escort, leg->replicat, error) && check_one(escort, leg->extract, error);
    return ok;
}

void escort_end(Escort *escort)
{
    for (size_t i = 0; i < escort->count; i++) {
        if (escort->pids[i] != 0)
            kill(escort->pids[i], SIGTERM);
    }
    for (size_t i = 0; i < escort->count; i++) {
        if (escort->pids[i] != 0)
            waitpid(escort->pids[i], NULL, 0);
    }
    arena_free(&escort->arena);
    *escort = (Escort){0};
}
