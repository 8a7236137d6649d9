/* ADD, ALTER and REGISTER EXTRACT. */
#include "admin/extracts.h"

#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/paths.h"
#include "admin/timestamp.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "drivers/registry.h"
#include "extract/control.h"
#include "extract/terms.h"

static const ForeignOption foreign_options[] = {
    {"INTEGRATED", .notice = "there is one way to read a source's log"},
    {"THREADS", true, .notice = "the source's log is read as one stream"},
    {"DESC DESCRIPTION", true, .notice = "a comment in the parameter file can describe the group"},
    {"ETROLLOVER", .notice = "a trail's files follow each other by themselves"},
    {"EXTSEQNO EXTRBA", .refusal = "give BEGIN a position in the source's log"},
    {"PARAMS REPORT", .refusal = "the files are dirprm/GROUP.prm and dirrpt/GROUP.rpt"},
    {0},
};

static bool take_beginning(Request *request)
{
    Phrase *phrase = &request->phrase;
    if (phrase_accept(phrase, "NOW")) {
        request->change.begins_now = true;
        return true;
    }
    Phrase ahead = *phrase;
    int64_t time_us = 0;
    if (timestamp_take(&ahead, &time_us))
        return request_refuse(request, "BEGIN with a time, for an extract,",
                              "give NOW or a position; a replicat can begin at a time");
    request_accept_any(request, "LSN SCN CSN");
    return request_take_position(request, BEGIN_AFTER_POSITION);
}

static bool has_beginning(const GroupChange *change)
{
    return change->begins_now || change->begin.kind != BEGIN_AT_FIRST;
}

static bool take_option(Request *request, bool adds)
{
    Phrase *phrase = &request->phrase;
    GroupChange *change = &request->change;
    if (!change->reads_tables) {
        if (phrase_accept(phrase, "TRANLOG")) {
            change->reads_log = true;
            return true;
        }
        if (!has_beginning(change) && phrase_accept(phrase, "BEGIN"))
            return take_beginning(request);
        if (!has_beginning(change) && request_accept_any(request, "LSN SCN CSN") != NULL)
            return request_take_position(request, BEGIN_AFTER_POSITION);
    }
    if (adds && !change->reads_log && !has_beginning(change) &&
        phrase_accept(phrase, "SOURCEISTABLE")) {
        change->reads_tables = true;
        return true;
    }
    return request_take_foreign(request, foreign_options);
}

bool extracts_parse_add(Request *request)
{
    bool ok = request_take_group(request, GROUP_EXTRACT);
    if (ok && request_accept_any(request, "EXTTRAILSOURCE EXTFILESOURCE") != NULL)
        return paths_take_pump(request);
    while (ok && !phrase_at_end(&request->phrase))
        ok = take_option(request, true);
    return ok && (request->change.reads_log || request->change.reads_tables ||
                  phrase_expected(&request->phrase, "TRANLOG or SOURCEISTABLE"));
}

bool extracts_parse_alter(Request *request)
{
    bool ok = request_take_pattern(request, GROUP_EXTRACT) && take_option(request, false);
    while (ok && !phrase_at_end(&request->phrase))
        ok = take_option(request, false);
    return ok;
}

bool extracts_parse_register(Request *request)
{
    static const ForeignOption foreign[] = {
        {"LOGRETENTION", .notice = "a registered extract always holds its log"},
        {"SHARE", true, .notice = "each extract has a hold of its own"},
        {"SCN", .refusal = "a source holds its log from now on; give ADD EXTRACT the position"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    bool ok = request_take_group(request, GROUP_EXTRACT);
    while (ok && !phrase_at_end(phrase)) {
        if (phrase_accept(phrase, "DATABASE"))
            continue;
        if (!phrase_accept(phrase, "CONTAINER")) {
            ok = request_take_foreign(request, foreign);
            continue;
        }
        request_notice(request, "CONTAINER", "the extract's own login names its database");
        ok = phrase_expect_symbol(phrase, '(');
        if (ok)
            phrase_skip_rest(phrase);
        ok = ok && phrase_expect_symbol(phrase, ')');
    }
    return ok;
}

/* Scripts add a group before they write its parameters, so that is no failure. */
static bool can_hold(Group *group)
{
    Error why;
    if (group_prepare(group, &why))
        return true;
    log_message(HOLD_PUT_OFF, groups_title(group),
                file_exists(group->params_path) ? why.text : "it has no parameter file");
    return false;
}

static bool hold_log(Group *group, Error *error)
{
    if (!extract_hold_log(group, error))
        return false;
    log_message(HOLD_TAKEN, groups_title(group));
    return true;
}

static void hold_log_or_warn(Group *group)
{
    Error why;
    if (!can_hold(group) || hold_log(group, &why))
        return;
    Error warning;
    fail(&warning, HOLD_FAILED, groups_title(group), why.text);
    error_add_hint(&warning, "%s", why.hint);
    log_error(&warning);
}

void extracts_hold_if_due(Group *group)
{
    if (group->entry.kind == GROUP_EXTRACT && !group->reads_tables && !extract_has_hold(group) &&
        group_process(group) == 0 && groups_lock_stopped(group, &(Error){0}))
        hold_log_or_warn(group);
}

/* The deployment also counts a hold that was begun and then failed, so the source is asked. */
static bool ask_whether_held(const Group *group, bool *held, Error *error)
{
    SourceOptions options = extract_source_options(group);
    SourceRetention retention = {0};
    SavedEnvironment environment = {0};
    group_swap_environment(group, &environment);
    Source *source = registry_open_source(&options, error);
    bool ok = source != NULL && source->driver->retention(source, &retention, error);
    registry_close_source(source);
    group_swap_environment(group, &environment);
    *held = retention.held;
    return ok;
}

/* Without a hold, the one that is about to be taken begins now by itself. */
static bool find_beginning(Group *group, const GroupChange *change, Error *error)
{
    group->entry.begin = change->begin;
    if (!change->begins_now || !extract_has_hold(group))
        return true;
    bool held = false;
    if (!group_prepare(group, error) || !ask_whether_held(group, &held, error))
        return false;
    if (!held)
        return true;
    Buffer now = {0};
    bool ok = extract_position_now(group, &now, error);
    group->entry.begin = (Beginning){.kind = BEGIN_AFTER_POSITION,
                                     .position = arena_text(&group->arena, buffer_text(&now))};
    buffer_free(&now);
    return ok;
}

/* A refused position must leave nothing behind, least of all a hold that nobody will use. */
static void undo_beginning(Group *group, const GroupEntry *before, bool had_hold)
{
    Error error;
    if (!had_hold && extract_has_hold(group) && !extract_release_log(group, group->url, &error))
        log_error(&error);
    group->entry = *before;
    if (before->kind != 0 ? !group_save_entry(group, &error)
                          : !file_remove(group->entry_path, &error))
        log_error(&error);
}

static bool begin_capture(Group *group, const GroupChange *change, const GroupEntry *before,
                          Error *error)
{
    bool had_hold = extract_has_hold(group);
    if (!find_beginning(group, change, error) || !group_save_entry(group, error))
        return false;
    if (group->reads_tables)
        return true;
    if (change->begin.position == NULL) {
        hold_log_or_warn(group);
        return true;
    }
    if (!can_hold(group) || hold_log(group, error))
        return true;
    undo_beginning(group, before, had_hold);
    return false;
}

/* A REGISTER that came first could not know that this is a load, which holds no log. */
static bool add_load(Group *group, Error *error)
{
    if (extract_has_hold(group) &&
        (!group_prepare(group, error) || !extract_release_log(group, group->url, error)))
        return false;
    group->entry.reads_tables = true;
    return group_save_entry(group, error);
}

bool extracts_add(Session *session, const Request *request, Error *error)
{
    if (request->groups.kinds == GROUP_PATH)
        return paths_add(session, request, error);
    Group group;
    bool ok = groups_begin_adding(session, request, &group, error) &&
              (request->change.reads_tables
                   ? add_load(&group, error)
                   : begin_capture(&group, &request->change, &(GroupEntry){0}, error));
    if (ok)
        log_message(GROUP_ADDED, groups_title(&group));
    group_close(&group);
    return ok;
}

static bool alter_extract(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    if (!groups_lock_stopped(group, error))
        return false;
    if (!has_beginning(&request->change))
        return true;
    if (group->kind == GROUP_PATH)
        return fail(error, PATH_HAS_NO_BEGINNING, groups_title(group));
    if (group->reads_tables)
        return fail(error, LOAD_HAS_NO_BEGINNING, groups_title(group));
    GroupEntry before = group->entry;
    if (!begin_capture(group, &request->change, &before, error))
        return false;
    log_message(GROUP_ALTERED, groups_title(group));
    return true;
}

bool extracts_alter(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, alter_extract, error);
}

static bool register_extract(Group *group, Error *error)
{
    if (group->kind != 0 && group->kind != GROUP_EXTRACT)
        return fail(error, GROUP_NAME_TAKEN, group->params_path, groups_title(group));
    group->kind = GROUP_EXTRACT;
    if (group->reads_tables) {
        log_message(NOTHING_TO_DO, groups_title(group), "is a load, which holds no log");
        return true;
    }
    if (group_process(group) != 0) {
        log_message(NOTHING_TO_DO, groups_title(group), "is running, and holds its log itself");
        return true;
    }
    return !can_hold(group) || (deployment_make_directories(group->directory, error) &&
                                group_lock(group, error) && hold_log(group, error));
}

bool extracts_register(Session *session, const Request *request, Error *error)
{
    Group group;
    bool ok = group_find(&group, session->directory, request->groups.name.text, error) &&
              register_extract(&group, error);
    group_close(&group);
    return ok;
}
