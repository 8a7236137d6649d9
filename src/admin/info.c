/* INFO, STATUS and LAG. */
#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/paths.h"
#include "admin/terminal.h"
#include "admin/timestamp.h"
#include "base/clock.h"
#include "base/text.h"
#include "deployment/activity.h"
#include "deployment/copies.h"
#include "deployment/process.h"
#include "deployment/status.h"
#include "extract/control.h"
#include "extract/positions.h"

#define ROW_FORMAT "%-11s %-11s %-15s %-11s %s"

typedef void GroupPrinter(const Display *display, Group *group, const json_t *status);

static bool take_option(Request *request, bool of_one_group)
{
    Phrase *phrase = &request->phrase;
    Display *display = &request->display;
    if (of_one_group && phrase_accept(phrase, "DETAIL"))
        display->detail = true;
    else if (of_one_group && phrase_accept(phrase, "SHOWCH"))
        display->checkpoints = true;
    else if (phrase_accept(phrase, "TASKS"))
        display->only_tasks = true;
    else if (!phrase_accept(phrase, "ALLPROCESSES"))
        return phrase_expected(phrase, NULL);
    return true;
}

static bool take_options(Request *request, bool of_one_group)
{
    bool ok = true;
    while (ok && !phrase_at_end(&request->phrase))
        ok = take_option(request, of_one_group);
    return ok;
}

bool info_parse(Request *request)
{
    return request_take_groups(request) && take_options(request, text_equal(request->verb, "INFO"));
}

bool info_parse_all(Request *request)
{
    request->groups = (GroupPattern){ANY_GROUP, {"*"}};
    return take_options(request, false);
}

bool info_parse_lag(Request *request)
{
    return request_take_groups(request);
}

static const char *state_of(const json_t *status)
{
    const char *state = json_get_text(status, "state");
    if (text_equal(state, "starting"))
        return "STARTING";
    if (text_equal(state, "standby"))
        return "STANDBY";
    if (text_equal(state, "stopped"))
        return "STOPPED";
    return text_equal(state, "abended") ? "ABENDED" : "RUNNING";
}

static bool is_at_work(const json_t *status)
{
    return text_equal(state_of(status), "RUNNING");
}

static const char *as_clock(int64_t milliseconds, Arena *arena)
{
    int64_t seconds = milliseconds > 0 ? milliseconds / 1000 : 0;
    return arena_format(arena, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600,
                        seconds / 60 % 60, seconds % 60);
}

static const char *age_of(const json_t *status, Arena *arena)
{
    int64_t updated_us = 0;
    if (!timestamp_parse(json_get_text(status, "updated"), &updated_us))
        return "-";
    return as_clock((clock_wall_us() - updated_us) / 1000, arena);
}

static void print_text_field(const char *label, const json_t *object, const char *name)
{
    const char *text = json_get_text(object, name);
    if (text != NULL && text[0] != '\0')
        terminal_print_field(label, "%s", text);
}

static void print_error(const json_t *status)
{
    const json_t *error = json_object_get(status, "error");
    const char *code = json_get_text(error, "code");
    const char *message = json_get_text(error, "message");
    bool retries = text_equal(json_get_text(status, "state"), "retrying");
    bool waits = text_equal(json_get_text(status, "state"), "waiting");
    if (code != NULL && message != NULL) {
        terminal_print_field(retries ? "Retrying"
                             : waits ? "Waiting"
                                     : "Error",
                             "%s %s", code, message);
        print_text_field("Hint", error, "hint");
    } else if (text_equal(state_of(status), "ABENDED")) {
        terminal_print_field("Error", "its process ended without a report, as when it is killed");
    }
}

static void print_status(const Display *display, Group *group, const json_t *status)
{
    (void)display;
    terminal_print("%s: %s", groups_title(group), state_of(status));
    print_error(status);
}

static void print_load(const Group *group, const json_t *status)
{
    const json_t *load = json_object_get(status, "load");
    const char *position = json_get_text(status, "source_position");
    if (load != NULL)
        terminal_print_field("Loaded", "%" PRId64 " rows, %" PRId64 " of %" PRId64 " tables",
                             json_get_number(load, "rows"),
                             json_get_number(load, "finished_tables"),
                             json_get_number(load, "tables"));
    if (!group->reads_tables || position == NULL || !text_equal(state_of(status), "STOPPED"))
        return;
    terminal_print_field("Load position", "%s", position);
    terminal_print_field("", "To apply the changes since: START REPLICAT group, AFTERCSN %s",
                         position);
}

static void print_wishes(const GroupEntry *entry)
{
    char time[CLOCK_TEXT_SIZE];
    const Beginning *begin = &entry->begin;
    if (begin->kind == BEGIN_AT_TIME)
        terminal_print_field("Begins", "at %s", clock_format(begin->time_us, time));
    else if (begin->kind != BEGIN_AT_FIRST)
        terminal_print_field("Begins", "%s %s", begin->kind == BEGIN_AT_POSITION ? "at" : "after",
                             begin->position);
    if (entry->wants_move)
        terminal_print_field("Next start", "moves to seqno %" PRIu64 ", RBA %" PRIu64,
                             entry->move_to.sequence, entry->move_to.offset);
    if (entry->wants_skip)
        terminal_print_field("Next start", "skips one transaction");
}

static void print_trails(const Group *group, const json_t *status)
{
    TrailPosition at = trail_position_get(status, "trail");
    for (size_t i = 0; i < group->trail_count; i++) {
        const char *path = group->trails[i].path;
        TrailMark mark;
        bool found = false;
        if (group->kind == GROUP_EXTRACT)
            at = trail_mark_read(path, &mark, &found, &(Error){0}) && found ? mark.durable
                                                                            : (TrailPosition){0};
        terminal_print_field("Trail", "%s, seqno %" PRIu64 ", RBA %" PRIu64, path, at.sequence,
                             at.offset);
    }
}

/* As of the group's last report, which follows each checkpoint within a moment. */
static void print_checkpoint(const Group *group, const json_t *status)
{
    TableName table = group->checkpoint_table;
    if (group->kind == GROUP_EXTRACT && copies_are_possible(group))
        terminal_print_field("Checkpoint", "with its trail");
    else if (group->kind == GROUP_EXTRACT)
        terminal_print_field("Checkpoint", "in %s", group->checkpoint_path);
    else if (group->kind == GROUP_PATH)
        terminal_print_field("Checkpoint", "at its receiver");
    else if (table.name == NULL)
        terminal_print_field("Checkpoint", "in the target's default checkpoint table");
    else
        terminal_print_field("Checkpoint", "in the target's table %s%s%s",
                             table.schema != NULL ? table.schema : "",
                             table.schema != NULL ? "." : "", table.name);
    print_text_field("Reported at", status, "updated");
}

static void print_detail(const Group *group, const json_t *status)
{
    char time[CLOCK_TEXT_SIZE];
    terminal_print_field("Added", "%s", clock_format(group->entry.added_us, time));
    if (group->kind != GROUP_PATH || group_is_pump(group))
        terminal_print_field("Parameters", "%s", group->params_path);
    terminal_print_field("Report", "%s", group->report_path);
    terminal_print_field("Transactions", "%" PRId64 " since its start",
                         json_get_number(json_object_get(status, "counts"), "transactions"));
}

static void print_field(const char *label, const char *text)
{
    terminal_print_field(label, "%s", text);
}

static void print_info(const Display *display, Group *group, const json_t *status)
{
    print_status(display, group, status);
    if (json_get_number(status, "pid") > 0)
        terminal_print_field("Process", "%" PRId64, json_get_number(status, "pid"));
    if (group_is_task(group))
        terminal_print_field("Task", "%s", group->reads_tables ? "SOURCEISTABLE" : "SPECIALRUN");
    else if (group->kind == GROUP_EXTRACT)
        terminal_print_field("Source's log", "%s", extract_has_hold(group) ? "held" : "not held");
    if (json_get_text(status, "updated") != NULL)
        terminal_print_field("Lag", "%s, as reported %s ago",
                             as_clock(json_get_number(status, "lag_ms"), &group->arena),
                             age_of(status, &group->arena));
    if (!group->reads_tables)
        print_text_field("Position", status, "source_position");
    print_text_field("Last commit", status, "commit_time");
    print_trails(group, status);
    paths_print_destination(group);
    print_wishes(&group->entry);
    print_load(group, status);
    if (json_get_number(status, "trace_level") > 0)
        terminal_print_field("Trace", "level %" PRId64, json_get_number(status, "trace_level"));
    positions_print(status, display->detail, print_field);
    if (display->detail || display->checkpoints)
        print_checkpoint(group, status);
    if (display->detail)
        print_detail(group, status);
}

static void print_row(const Display *display, Group *group, const json_t *status)
{
    (void)display;
    Arena *arena = &group->arena;
    terminal_print(ROW_FORMAT, text_upper(arena_text(arena, group_kind_name(group->kind))),
                   state_of(status), text_upper(arena_text(arena, group->name)),
                   as_clock(json_get_number(status, "lag_ms"), arena), age_of(status, arena));
    print_error(status);
}

static void print_lag(const Display *display, Group *group, const json_t *status)
{
    /* The last figure of a group that is not moving says nothing about now. */
    if (!is_at_work(status) || text_equal(json_get_text(status, "state"), "retrying")) {
        print_status(display, group, status);
        terminal_print_field("Lag", "unknown, since it is not at work");
        positions_print(status, false, print_field);
        return;
    }
    terminal_print("%s: lag %.3f seconds", groups_title(group),
                   (double)json_get_number(status, "lag_ms") / 1000);
    uint64_t bytes = 0;
    char size[TEXT_QUANTITY_SIZE];
    if (group->kind == GROUP_REPLICAT && group->trail_count > 0 &&
        trail_bytes_after(group->trails[0].path, trail_position_get(status, "trail"), &bytes,
                          &(Error){0}))
        terminal_print_field("To apply", "%s", text_of_bytes(bytes, size));
    positions_print(status, false, print_field);
}

static bool show_groups(Session *session, const Request *request, GroupPrinter *print, Error *error)
{
    GroupList groups;
    bool ok = groups_select(session, request->groups, &groups, error) &&
              (print == print_status || groups_await_reports(groups.items, groups.count, error));
    for (size_t i = 0; ok && i < groups.count; i++) {
        Group *group = &groups.items[i];
        if (request->display.only_tasks && !group_is_task(group))
            continue;
        json_t *status = activity_observe(group);
        if (request->display.detail || (print == print_info && positions_need_watching(status))) {
            json_decref(status);
            status = positions_observe(group);
        } else {
            activity_show(status);
        }
        print(&request->display, group, status);
        json_decref(status);
    }
    group_list_close(&groups);
    return ok;
}

bool info_show(Session *session, const Request *request, Error *error)
{
    return show_groups(session, request, print_info, error);
}

bool info_show_status(Session *session, const Request *request, Error *error)
{
    return show_groups(session, request, print_status, error);
}

bool info_show_lag(Session *session, const Request *request, Error *error)
{
    return show_groups(session, request, print_lag, error);
}

bool info_show_all(Session *session, const Request *request, Error *error)
{
    terminal_print(ROW_FORMAT, "Program", "Status", "Group", "Lag", "Since report");
    terminal_print("%-11s %s", "MANAGER",
                   process_of_manager(session->directory) != 0 ? "RUNNING" : "STOPPED");
    return show_groups(session, request, print_row, error);
}

bool info_show_manager(Session *session, const Request *request, Error *error)
{
    (void)request;
    (void)error;
    pid_t process = process_of_manager(session->directory);
    terminal_print("MANAGER: %s", process != 0 ? "RUNNING" : "STOPPED");
    if (process > 0)
        terminal_print_field("Process", "%ld", (long)process);
    return true;
}
