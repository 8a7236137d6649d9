#include "deployment/status.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/trace.h"

enum {
    STATUS_FORMAT = 1,
    REFRESH_MS = 250,
    POSITION_REFRESH_MS = 80,
    LONGEST_REFRESH_MS = 1500,
    COST_FACTOR = 20,
    LARGEST_STATUS = 1024 * 1024,
};

/* The status file of the group that this process runs, whose lock a look at it would undo. */
static const char *own_path;

void counts_add(Counts *total, const Counts *more)
{
    for (size_t i = 0; i < CHANGE_KIND_COUNT; i++)
        total->changes[i] += more->changes[i];
    total->transactions += more->transactions;
    total->loaded_rows += more->loaded_rows;
}

json_t *status_read(const Group *group)
{
    return json_read_report(group->status_path, LARGEST_STATUS, STATUS_FORMAT);
}

bool status_says_fenced(const json_t *status)
{
    char code[MESSAGE_CODE_SIZE];
    return text_equal(json_get_text(json_object_get(status, "error"), "code"),
                      message_code(MESSAGE_STREAM_FENCED, code));
}

void status_init(GroupStatus *status, Group *group)
{
    json_t *last = status_read(group);
    const char *position = json_get_text(last, "source_position");
    *status = (GroupStatus){.state = "starting", .trail = trail_position_get(last, "trail")};
    buffer_set_text(&status->source_position, position != NULL ? position : "");
    status->consumer = arena_text(&group->arena, json_get_text(last, "consumer"));
    status->commit_time_us = json_get_number(last, "commit_time_us");
    status->needed = trail_position_get(last, "needed");
    status->was_cut_short = status->trail.incarnation != 0 &&
                            !text_equal(json_get_text(last, "state"), "stopped") &&
                            !status_says_fenced(last);
    status->moved_us = json_get_number(last, "moved_us");
    status->heartbeat = json_incref(json_object_get(last, "heartbeat"));
    status->source_log = json_incref(json_object_get(last, "source_log"));
    status->written_trail = status->trail;
    json_decref(last);
    own_path = group->status_path;
    status->stats.since_us = clock_wall_us();
    stats_write(&status->stats, group);
}

void status_free(GroupStatus *status)
{
    buffer_free(&status->source_position);
    own_path = NULL;
    stats_free(&status->stats);
    json_decref(status->heartbeat);
    json_decref(status->source_log);
}

static void put_counts(json_t *json, const Counts *counts)
{
    static const char *const names[] = {"inserts", "updates", "deletes", "truncates"};
    json_put_number(json, "transactions", (int64_t)counts->transactions);
    for (size_t i = 0; i < CHANGE_KIND_COUNT; i++)
        json_put_number(json, names[i], (int64_t)counts->changes[i]);
    json_put_number(json, "loaded_rows", (int64_t)counts->loaded_rows);
}

static void put_load(json_t *json, const LoadStatus *load)
{
    json_put_number(json, "tables", (int64_t)load->tables);
    json_put_number(json, "finished_tables", (int64_t)load->finished_tables);
    json_put_number(json, "rows", (int64_t)load->rows);
    json_put_number(json, "expected_rows", (int64_t)load->expected_rows);
}

void status_put_error(json_t *json, const Error *error)
{
    char code[MESSAGE_CODE_SIZE];
    json_put_text(json, "code", message_code(error->id, code));
    json_put_text(json, "message", error->text);
    json_put_text(json, "hint", error->hint);
}

static void put_feedback(json_t *json, const GroupStatus *status, const Group *group)
{
    if (group->kind != GROUP_EXTRACT) {
        /* It keeps its place on that trail while its parameters do not name one. */
        json_t *last = group->trail_count == 0 ? status_read(group) : NULL;
        json_put_text(json, "reads",
                      last == NULL ? group->trails[0].path : json_get_text(last, "reads"));
        json_decref(last);
    }
    if (status->consumer != NULL)
        json_put_text(json, "consumer", status->consumer);
    json_put_number(json, "commit_time_us", status->commit_time_us);
    json_put_number(json, "trace_level", atomic_load(&trace_level));
    json_put_number(json, "moved_us", status->moved_us);
    json_put_flag(json, "indexing", status->is_indexing);
    json_put_number(json, "advanced_us", status->advanced_us);
    if (status->source_log != NULL)
        json_object_set(json, "source_log", status->source_log);
    if (status->heartbeat != NULL)
        json_object_set(json, "heartbeat", status->heartbeat);
}

static void write_report(GroupStatus *status, const Group *group)
{
    if (!trail_position_equal(status->trail, status->written_trail))
        status->advanced_us = clock_wall_us();
    status->written_trail = status->trail;
    status->written_ms = clock_ms();

    char time[CLOCK_TEXT_SIZE];
    json_t *json = json_object();
    json_put_number(json, "format", STATUS_FORMAT);
    json_put_text(json, "state", status->state);
    json_put_number(json, "pid", getpid());
    json_put_text(json, "started", clock_format(status->stats.since_us, time));
    json_put_text(json, "updated", clock_format(status->updated_us, time));
    trail_position_put(json, "trail", status->trail);
    if (status->needed.incarnation != 0)
        trail_position_put(json, "needed", status->needed);
    json_put_text(json, "source_position",
                  status->source_position.size > 0 ? buffer_text(&status->source_position) : NULL);
    json_put_text(json, "commit_time",
                  status->commit_time_us != 0 ? clock_format(status->commit_time_us, time) : NULL);
    json_put_number(json, "lag_ms", status->lag_ms > 0 ? status->lag_ms : 0);
    put_counts(json_put_object(json, "counts"), &status->counts);
    put_feedback(json, status, group);
    if (status->load.tables > 0)
        put_load(json_put_object(json, "load"), &status->load);
    if (status->has_error)
        status_put_error(json_put_object(json, "error"), &status->error);

    /* A disk too full for this is reported by the writes that matter. */
    json_write_report(group->status_path, json);
}

void status_write_state(GroupStatus *status, const Group *group)
{
    status->updated_us = clock_wall_us();
    write_report(status, group);
}

void status_write(GroupStatus *status, const Group *group)
{
    int64_t started = clock_ms();
    if (status->stats.records != status->stats.records_written)
        stats_write(&status->stats, group);
    status_write_state(status, group);

    /* With very many tables, it is done less often. */
    int64_t rest = (clock_ms() - started) * COST_FACTOR;
    status->next_write_ms = clock_ms() + (rest < REFRESH_MS           ? REFRESH_MS
                                          : rest < LONGEST_REFRESH_MS ? rest
                                                                      : LONGEST_REFRESH_MS);
}

void status_refresh(GroupStatus *status, const Group *group)
{
    if (clock_ms() >= status->next_write_ms)
        status_write(status, group);
    else if (clock_ms() >= status->written_ms + POSITION_REFRESH_MS &&
             !trail_position_equal(status->trail, status->written_trail))
        write_report(status, group);
}

json_t *status_observe(const Group *group)
{
    /* A process that ends between the two has written its last word by the second. */
    pid_t process = text_equal(group->status_path, own_path) ? getpid() : group_process(group);
    json_t *last = status_read(group);
    const char *state = json_get_text(last, "state");
    json_t *report = json_object();
    json_put_text(report, "name", group->name);
    json_put_text(report, "type", group_kind_name(group->kind));
    json_object_update(report, last);
    json_object_del(report, "format");

    bool ended = state == NULL || text_in_list(state, strlen(state), "stopped abended");
    bool is_own = process < 0 || process == json_get_number(last, "pid");
    if (process != 0 && (!is_own || state == NULL))
        json_put_text(report, "state", "starting");
    if (process == 0 && (state == NULL || !ended))
        json_put_text(report, "state", state == NULL ? "stopped" : "abended");

    json_object_set_new(report, "pid", process > 0 ? json_integer(process) : json_null());
    json_decref(last);
    return report;
}

void status_mark_stopped(const Group *group)
{
    json_t *json = status_read(group);
    json_put_number(json, "format", STATUS_FORMAT);
    json_put_text(json, "state", "stopped");
    json_object_del(json, "error");
    json_write_report(group->status_path, json);
}
