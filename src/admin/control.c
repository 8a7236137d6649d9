/* START, RESTART, STOP and KILL. */
#include "admin/groups.h"
#include "admin/handlers.h"
#include "base/log.h"
#include "deployment/process.h"
#include "deployment/supervisor.h"

static bool has_start_options(const GroupChange *change)
{
    return change->skips || change->begin.kind != BEGIN_AT_FIRST;
}

static bool take_start_option(Request *request)
{
    static const ForeignOption foreign[] = {
        {"FILTERDUPTRANSACTIONS", .notice = "a replicat always goes on from its checkpoint"},
        {"NOFILTERDUPTRANSACTIONS", .refusal = "move it back with ALTER REPLICAT and EXTSEQNO"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    GroupChange *change = &request->change;
    if (change->begin.kind == BEGIN_AT_FIRST && phrase_accept(phrase, "ATCSN"))
        return request_take_position(request, BEGIN_AT_POSITION);
    if (change->begin.kind == BEGIN_AT_FIRST && phrase_accept(phrase, "AFTERCSN"))
        return request_take_position(request, BEGIN_AFTER_POSITION);
    if (!phrase_accept(phrase, "SKIPTRANSACTION"))
        return request_take_foreign(request, foreign);
    change->skips = true;
    return true;
}

bool control_parse_start(Request *request)
{
    Phrase *phrase = &request->phrase;
    bool ok = request_take_groups(request);
    if (ok && request->groups.kinds == GROUP_EXTRACT) {
        const char *option = request_accept_any(request, "ATCSN AFTERCSN");
        return option == NULL ||
               request_refuse(request, arena_format(&request->arena, "%s, for an extract,", option),
                              "give ALTER EXTRACT the position, after BEGIN");
    }
    while (ok && !phrase_at_end(phrase))
        ok = take_start_option(request);
    if (has_start_options(&request->change))
        request->groups.kinds = GROUP_REPLICAT;
    return ok;
}

bool control_parse_stop(Request *request)
{
    if (!request_take_groups(request))
        return false;
    request_accept_force(request);
    return true;
}

bool control_parse_manager(Request *request)
{
    request_accept_force(request);
    return true;
}

/* Through a second view of the group, whose closing gives up the lock that the start needs. */
static bool note_start_options(const Group *replicat, const GroupChange *change, Error *error)
{
    Group group;
    bool ok = group_find(&group, replicat->directory, replicat->name, error) &&
              groups_lock_stopped(&group, error);
    if (change->begin.kind != BEGIN_AT_FIRST)
        group.entry.begin = change->begin;
    group.entry.wants_skip |= change->skips;
    ok = ok && group_save_entry(&group, error);
    group_close(&group);
    return ok;
}

static bool check_parameters(Group *group, Error *error)
{
    findings_log(&group->params.findings);
    return group->params.findings.problem_count == 0
               ? group_prepare(group, error)
               : fail(error, PARAMETERS_INVALID, group->params_path);
}

static bool launch(const Request *request, Group *group, Error *error)
{
    if (has_start_options(&request->change) && !note_start_options(group, &request->change, error))
        return false;
    log_message(GROUP_STARTING, groups_title(group));
    if (!supervisor_start_group(group, error))
        return false;
    log_message(GROUP_STARTED, groups_title(group));
    return true;
}

/* START ER * must not load everything a second time. */
static bool is_passed_over(const Request *request, Group *group)
{
    if (!group_is_task(group) || !name_pattern_has_wildcard(request->groups.name))
        return false;
    log_message(NOTHING_TO_DO, groups_title(group), "runs once, and is started only by its name");
    return true;
}

static bool start_group(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    if (is_passed_over(request, group))
        return true;
    if (group_process(group) == 0 || has_start_options(&request->change))
        return check_parameters(group, error) && launch(request, group, error);
    log_message(NOTHING_TO_DO, groups_title(group), "is running already");
    return true;
}

static bool end_group(Group *group, bool kills, Error *error)
{
    if (group_process(group) == 0) {
        log_message(NOTHING_TO_DO, groups_title(group), "is not running");
        return true;
    }
    if (!(kills ? process_kill_group(group, error) : process_stop_group(group, error)))
        return false;
    log_message(PROCESS_ENDED, groups_title(group), kills ? "killed" : "stopped");
    return true;
}

/* The check comes first: a group that could not start again is better left running. */
static bool restart_group(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    return is_passed_over(request, group) ||
           (check_parameters(group, error) &&
            (group_process(group) == 0 || end_group(group, false, error)) &&
            launch(request, group, error));
}

static bool stop_group(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    (void)request;
    return end_group(group, false, error);
}

static bool kill_group(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    (void)request;
    return end_group(group, true, error);
}

bool control_start(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, start_group, error);
}

bool control_restart(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, restart_group, error);
}

bool control_stop(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, stop_group, error);
}

bool control_kill(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, kill_group, error);
}

bool control_start_manager(Session *session, const Request *request, Error *error)
{
    (void)request;
    if (process_of_manager(session->directory) != 0) {
        log_message(NOTHING_TO_DO, "MANAGER", "is running already");
        return true;
    }
    if (!process_start_manager(session->directory, error))
        return false;
    log_message(GROUP_STARTED, "MANAGER");
    return true;
}

bool control_stop_manager(Session *session, const Request *request, Error *error)
{
    (void)request;
    if (process_of_manager(session->directory) == 0) {
        log_message(NOTHING_TO_DO, "MANAGER", "is not running");
        return true;
    }
    if (!process_stop_manager(session->directory, error))
        return false;
    log_message(PROCESS_ENDED, "MANAGER", "stopped");
    return true;
}
