#include "extract/positions.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "deployment/activity.h"
#include "deployment/status.h"
#include "drivers/registry.h"
#include "extract/terms.h"

/* What is gathered over an extract's trails. */
typedef struct {
    json_t *consumers;
    json_t *trails;
    json_t *warnings;
    const char *captured;
    const SourceDriver *driver; /* NULL while there is no trail */
    const char *minimum;        /* NULL if one has applied nothing */
    const char *slowest;        /* NULL if there is no consumer */
    const char *slowest_described;
    Arena arena;
} Survey;

json_t *positions_of_log(const Source *source, const SourceRetention *retention)
{
    json_t *log = json_object();
    json_put_text(log, "holder", retention->held ? source->holder : NULL);
    json_put_number(log, "held_bytes", (int64_t)retention->log_bytes);
    json_put_text(log, "restart_position", retention->held ? retention->position : NULL);
    json_put_text(log, "oldest", retention->oldest_log[0] != '\0' ? retention->oldest_log : NULL);
    if (retention->deletable[0] != '\0')
        json_put_text(log, "deletable", retention->deletable);
    if (retention->is_limited)
        json_put_number(log, "free_bytes", (int64_t)retention->free_bytes);
    return log;
}

json_t *positions_ask_source(Group *group)
{
    SourceRetention retention;
    SavedEnvironment environment = {0};
    Error error;
    bool prepared = group_prepare(group, &error);
    SourceOptions options = extract_source_options(group);
    options.quick = true;
    group_swap_environment(group, &environment);
    Source *source = prepared ? registry_open_source(&options, &error) : NULL;
    group_swap_environment(group, &environment);
    json_t *log = NULL;
    if (source != NULL && source->driver->retention(source, &retention, &error)) {
        log = positions_of_log(source, &retention);
    } else {
        json_t *status = status_read(group);
        log = json_object();
        json_object_update(log, json_object_get(status, "source_log"));
        json_put_text(log, "unknown", error.text);
        json_decref(status);
    }
    registry_close_source(source);
    return log;
}

static const SourceDriver *driver_of(const char *trail, const TrailMark *mark)
{
    json_t *header = trail_read_header(trail, mark->durable.sequence);
    const SourceDriver *driver = registry_source_of_identity(json_get_text(header, "source"));
    json_decref(header);
    return driver;
}

/* A trail says nothing of a log in which nothing was captured, so one that has all of the trail has
 * come as far as the extract. `captured` was read before the mark. */
static const char *applied_by(const Survey *survey, const Consumer *consumer, const TrailMark *mark)
{
    if (consumer->needed.offset == 0 && !consumer->is_path)
        return NULL;
    const char *own = consumer->is_path ? NULL : consumer->source_position;
    const char *further = json_get_text(consumer->heartbeat, "source_position");
    if (consumer->trail.incarnation != mark->boundary.incarnation || survey->driver == NULL)
        return NULL;
    if (survey->captured != NULL && trail_position_compare(consumer->trail, mark->boundary) >= 0)
        further = survey->captured;
    else if (trail_position_compare(trail_position_get(consumer->heartbeat, "trail"),
                                    consumer->trail) > 0)
        further = NULL;
    return own == NULL || (further != NULL && survey->driver->reached(further, own)) ? further
                                                                                     : own;
}

static void show_consumer(json_t *json, const Consumer *consumer, const char *trail)
{
    char time[CLOCK_TEXT_SIZE];
    uint64_t backlog = 0;
    int64_t silence_us = clock_wall_us() - consumer->heard_us;
    json_put_text(json, "name", consumer->name);
    json_put_text(json, "type", consumer->is_path ? "path" : "replicat");
    if (consumer->host != NULL)
        json_put_text(json, "host", consumer->host);
    json_put_text(json, "state", consumer->state);
    json_put_text(json, "activity", consumers_activity(consumer));
    if (consumer->is_path)
        json_put_flag(json, "dead_end", consumer->is_dead_end);
    json_put_text(json, "commit_time",
                  consumer->commit_time_us != 0 ? clock_format(consumer->commit_time_us, time)
                                                : NULL);
    json_put_text(json, "trail_path", trail);
    trail_position_put(json, "trail", consumer->trail);
    if (trail_bytes_after(trail, consumer->is_path ? consumer->trail : consumer->needed, &backlog,
                          &(Error){0}))
        json_put_number(json, "trail_backlog_bytes", (int64_t)backlog);
    json_put_number(json, "heard_ms_ago", silence_us > 0 ? silence_us / 1000 : 0);
    json_object_set_new(json, "heartbeat", activity_show_heartbeat(consumer->heartbeat));
}

static void take_into_minimum(Survey *survey, const Consumer *consumer, const char *applied)
{
    if (consumer->is_path && !consumer->is_dead_end)
        return;
    if (consumer->is_dead_end)
        applied = NULL;
    if (survey->slowest != NULL &&
        (survey->minimum == NULL ||
         (applied != NULL && survey->driver->reached(applied, survey->minimum))))
        return;
    survey->minimum = arena_text(&survey->arena, applied);
    survey->slowest = arena_text(&survey->arena, consumer->name);
    survey->slowest_described = consumers_describe(consumer, &survey->arena);
}

static void add_warning(Survey *survey, const Error *warning)
{
    status_put_error(json_push_object(survey->warnings), warning);
}

/* With a `path`, only that one and those beyond it. */
static void survey_trail(Survey *survey, const Group *group, const char *trail, const char *path)
{
    ConsumerList list;
    Error error;
    if (!consumers_list(&list, group->directory, trail, &error))
        add_warning(survey, &error);
    TrailMark mark = {0};
    bool found = false;
    trail_mark_read(trail, &mark, &found, &error);
    if (found && survey->driver == NULL)
        survey->driver = driver_of(trail, &mark);

    for (const Consumer *each = list.items; each < list.items + list.count; each++) {
        if (path != NULL &&
            !(text_starts_with(each->name, path) && each->name[strlen(path)] == '/'))
            continue;
        json_t *json = json_push_object(survey->consumers);
        const char *applied = applied_by(survey, each, &mark);
        show_consumer(json, each, trail);
        json_put_text(json, "position", applied);
        take_into_minimum(survey, each, applied);
    }

    Room room;
    const Consumer *slowest = consumers_slowest(&list);
    json_t *json = json_push_object(survey->trails);
    json_put_text(json, "path", trail);
    json_put_number(json, "oldest_needed", slowest != NULL ? (int64_t)slowest->needed.sequence : 0);
    json_put_text(json, "held_by", slowest != NULL ? slowest->name : NULL);
    if (room_judge_trail(trail, &list, &room, &error))
        add_warning(survey, &error);
    json_put_number(json, "bytes", (int64_t)room.held_bytes);
    json_put_number(json, "free_bytes", (int64_t)room.free_bytes);
    consumers_free(&list);
}

static Survey survey_trails(const Group *group, const json_t *status)
{
    Survey survey = {json_array(), json_array(), json_array()};
    bool is_extract = group->kind == GROUP_EXTRACT;
    if (is_extract)
        survey.captured = json_get_text(status, "source_position");
    for (size_t i = 0; i < group->trail_count; i++)
        survey_trail(&survey, group, group->trails[i].path, is_extract ? NULL : group->name);
    return survey;
}

static void survey_free(Survey *survey)
{
    json_decref(survey->consumers);
    json_decref(survey->trails);
    json_decref(survey->warnings);
    arena_free(&survey->arena);
}

static bool consumer_holds_log(const Survey *survey, const Group *group)
{
    return group->params.releases_on_apply && survey->slowest != NULL &&
           (survey->minimum == NULL || survey->captured == NULL ||
            !survey->driver->reached(survey->minimum, survey->captured));
}

static Room room_of_log(const json_t *log)
{
    return json_object_get(log, "free_bytes") == NULL
               ? (Room){0}
               : room_of((uint64_t)json_get_number(log, "held_bytes"),
                         (uint64_t)json_get_number(log, "free_bytes"));
}

static void word_log_warning(Survey *survey, const Group *group, const json_t *status, Room room,
                             Error *warning)
{
    room_word_log(room,
                  consumer_holds_log(survey, group)
                      ? survey->slowest_described
                      : arena_format(&survey->arena, "extract %s (%s)", group->name,
                                     json_get_text(status, "activity")),
                  warning);
}

void positions_watch_log(RoomWatch *watch, const Group *group, const json_t *source_log)
{
    Error warning = {0};
    Room room = room_of_log(source_log);
    if (room.percent >= ROOM_WARNING_PERCENT) {
        json_t *status = activity_observe(group);
        Survey survey = survey_trails(group, status);
        word_log_warning(&survey, group, status, room, &warning);
        survey_free(&survey);
        json_decref(status);
    }
    char subject[128];
    snprintf(subject, sizeof(subject), "the source's log for %s", group->name);
    room_watch(watch, subject, room, &warning);
}

static void add_positions(json_t *report, Survey *survey, const Group *group, const json_t *log)
{
    json_t *positions = json_put_object(report, "positions");
    json_put_text(positions, "captured", survey->captured);
    json_put_text(positions, "applied_minimum", survey->minimum);
    json_put_text(positions, "slowest_consumer", survey->slowest);
    json_put_text(positions, "restart", json_get_text(log, "restart_position"));
    json_put_text(positions, "oldest_log", json_get_text(log, "oldest"));
    json_put_text(positions, "log_held_by",
                  json_get_text(log, "holder") == NULL ? NULL
                  : consumer_holds_log(survey, group)  ? survey->slowest
                                                       : group->name);
    json_object_set(report, "trails", survey->trails);

    Error warning;
    Room room = room_of_log(log);
    if (room.percent < ROOM_WARNING_PERCENT)
        return;
    word_log_warning(survey, group, report, room, &warning);
    add_warning(survey, &warning);
}

json_t *positions_observe(Group *group)
{
    bool captures = group->kind == GROUP_EXTRACT && !group->reads_tables;
    json_t *log = captures ? positions_ask_source(group) : NULL;
    json_t *report = activity_observe(group);
    activity_show(report);
    Survey survey = survey_trails(group, report);
    if (captures) {
        json_object_set_new(report, "source_log", log);
        add_positions(report, &survey, group, log);
    }
    if (group->kind != GROUP_REPLICAT)
        json_object_set(report, "consumers", survey.consumers);
    json_object_set(report, "warnings", survey.warnings);
    survey_free(&survey);
    return report;
}
