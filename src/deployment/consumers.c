#include "deployment/consumers.h"

#include "base/clock.h"
#include "base/text.h"
#include "deployment/activity.h"
#include "deployment/bookmark.h"
#include "deployment/copies.h"
#include "deployment/heartbeats.h"
#include "trail/store.h"

enum {
    CONSUMERS_FORMAT = 1,
    LARGEST_FEEDBACK = 4 * 1024 * 1024,
    LONGEST_NAME = 512,
};

static json_t *copy_heartbeat(const json_t *json)
{
    const json_t *beat = json_object_get(json, "heartbeat");
    return json_is_object(beat) ? json_deep_copy(beat) : NULL;
}

/* It may come from another host, and ends up on a terminal. */
static const char *printable(const json_t *json, const char *name, Arena *arena)
{
    char text[LONGEST_NAME];
    if (json_get_text(json, name) == NULL)
        return NULL;
    text_make_printable(text, sizeof(text), json_get_text(json, name));
    return arena_text(arena, text);
}

static int64_t time_of(const json_t *json, const char *name)
{
    int64_t time_us = json_get_number(json, name);
    return time_us > 0 && time_us < INT64_MAX / 8 ? time_us : 0;
}

/* A group's status has these members too. */
static Consumer *add_consumer(ConsumerList *list, const json_t *json)
{
    Arena *arena = &list->arena;
    Consumer *consumer = ARENA_PUSH(arena, list->items, list->count);
    *consumer = (Consumer){
        .name = printable(json, "name", arena),
        .host = printable(json, "host", arena),
        .is_path = !text_equal(json_get_text(json, "type"), "replicat"),
        .is_dead_end = json_get_flag(json, "dead_end"),
        .is_missed = json_get_flag(json, "missed"),
        .state = printable(json, "state", arena),
        .activity =
            printable(json, json_get_text(json, "activity") != NULL ? "activity" : "state", arena),
        .trail = trail_position_get(json, "trail"),
        .needed = trail_position_get(json, "needed"),
        .source_position = printable(json, "source_position", arena),
        .commit_time_us = time_of(json, "commit_time_us"),
        .heard_us = time_of(json, "heard_us"),
        .heartbeat = copy_heartbeat(json),
    };
    return consumer;
}

bool consumers_from_json(ConsumerList *list, const json_t *json, const char *path)
{
    const json_t *items = json_object_get(json, "consumers");
    list->made_us = time_of(json, "now_us");
    bool valid = json_get_number(json, "format") == CONSUMERS_FORMAT && json_is_array(items);
    for (size_t i = 0; valid && i < json_array_size(items); i++)
        valid = json_get_text(json_array_get(items, i), "name") != NULL &&
                json_get_text(json_array_get(items, i), "state") != NULL;
    for (size_t i = 0; valid && i < json_array_size(items); i++) {
        Consumer *consumer = add_consumer(list, json_array_get(items, i));
        if (path == NULL)
            continue;
        consumer->name = arena_format(&list->arena, "%s/%s", path, consumer->name);
        consumer->is_missed = false; /* only that path can give it up */
    }
    return valid;
}

json_t *consumers_to_json(const ConsumerList *list)
{
    json_t *json = json_object();
    json_put_number(json, "format", CONSUMERS_FORMAT);
    json_put_number(json, "now_us", clock_wall_us());
    json_t *items = json_put_array(json, "consumers");
    for (size_t i = 0; i < list->count; i++) {
        const Consumer *consumer = &list->items[i];
        json_t *item = json_push_object(items);
        json_put_text(item, "name", consumer->name);
        json_put_text(item, "type", consumer->is_path ? "path" : "replicat");
        json_put_flag(item, "dead_end", consumer->is_dead_end);
        json_put_flag(item, "missed", consumer->is_missed);
        json_put_text(item, "state", consumer->state);
        trail_position_put(item, "trail", consumer->trail);
        trail_position_put(item, "needed", consumer->needed);
        json_put_text(item, "source_position", consumer->source_position);
        json_put_number(item, "commit_time_us", consumer->commit_time_us);
        json_put_number(item, "heard_us", consumer->heard_us);
        json_put_text(item, "activity", consumer->activity);
        if (consumer->heartbeat != NULL)
            json_object_set(item, "heartbeat", consumer->heartbeat);
    }
    return json;
}

json_t *consumers_last_heard(const Group *path)
{
    return json_read_report(path->feedback_path, LARGEST_FEEDBACK, CONSUMERS_FORMAT);
}

static void add_beyond(ConsumerList *list, const Group *path)
{
    size_t own = list->count - 1;
    json_t *feedback = consumers_last_heard(path);
    consumers_from_json(list, feedback, path->name);
    list->items[own].is_dead_end = list->count == own + 1;
    json_decref(feedback);
}

/* A report to the trail may be from any copy of a group, and so stands for them all. */
static bool has_reported(const ConsumerList *list, const json_t *status)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].host != NULL &&
            text_equal(list->items[i].name, json_get_text(status, "consumer")))
            return true;
    }
    return false;
}

static void add_group(ConsumerList *list, const Group *group, const char *trail)
{
    if (group->trail_count > 0 && !text_equal(group->trails[0].path, trail))
        return;

    /* Its trail may have stood in a parameter file that is now broken. */
    json_t *status = activity_observe(group);
    const char *read =
        group->trail_count > 0 ? group->trails[0].path : json_get_text(status, "reads");
    bool is_unknown = read == NULL && (group->entry.kind != 0 || file_exists(group->status_path));
    if ((is_unknown || text_equal(read, trail)) && !has_reported(list, status)) {
        Consumer *consumer = add_consumer(list, status);
        consumer->heard_us = clock_wall_us();
        if (consumer->needed.incarnation != consumer->trail.incarnation)
            consumer->needed = consumer->trail;
        if (is_unknown)
            consumer->state = consumer->activity = "unknown";
        if (group->entry.wants_move &&
            trail_position_compare(group->entry.move_to, consumer->needed) < 0) {
            consumer->needed.sequence = group->entry.move_to.sequence;
            consumer->needed.offset = group->entry.move_to.offset;
        }
        if (consumer->is_path)
            add_beyond(list, group);
    }
    json_decref(status);
}

json_t *consumers_describe_own(const Group *group)
{
    ConsumerList list = {0};
    add_group(&list, group, group->trails[0].path);
    json_t *all = consumers_to_json(&list);
    json_t *own = json_incref(json_array_get(json_object_get(all, "consumers"), 0));
    json_decref(all);
    consumers_free(&list);
    return own;
}

static bool add_reports(ConsumerList *list, const char *trail, Error *error)
{
    json_t *notes = json_object();
    bool ok = trail_host(trail)->read_notes(trail, TRAIL_READER_NOTE, notes, error);
    for (void *at = json_object_iter(notes); at != NULL; at = json_object_iter_next(notes, at)) {
        const json_t *report = json_object_iter_value(at);
        if (json_get_text(report, "name") != NULL && json_get_text(report, "state") != NULL)
            add_consumer(list, report);
    }
    json_decref(notes);
    return ok;
}

bool consumers_list(ConsumerList *list, const char *directory, const char *trail, Error *error)
{
    *list = (ConsumerList){0};
    GroupList groups;
    TrailMark mark = {0};
    bool found = false;
    bool ok = group_list_open_all(&groups, directory, error) &&
              trail_mark_read(trail, &mark, &found, error) &&
              (trail_host(trail) == NULL || add_reports(list, trail, error));
    for (size_t i = 0; ok && i < groups.count; i++) {
        if (groups.items[i].kind != GROUP_EXTRACT)
            add_group(list, &groups.items[i], trail);
    }
    for (size_t i = 0; i < list->count; i++) {
        Consumer *consumer = &list->items[i];
        if (consumer->is_dead_end || consumer->needed.incarnation != mark.durable.incarnation)
            consumer->needed = (TrailPosition){.incarnation = mark.durable.incarnation};
    }
    group_list_close(&groups);
    return ok;
}

void consumers_free(ConsumerList *list)
{
    for (size_t i = 0; i < list->count; i++) {
        json_decref(list->items[i].heartbeat);
    }
    arena_free(&list->arena);
    *list = (ConsumerList){0};
}

const char *consumers_activity(const Consumer *consumer)
{
    /* One that has said its last to a hosted trail is not expected to say more. */
    bool has_ended = consumer->host != NULL &&
                     text_in_list(consumer->state, strlen(consumer->state), "stopped abended");
    return !has_ended && consumer->heard_us < clock_wall_us() - ACTIVITY_SILENCE_US
               ? "unheard"
               : consumer->activity;
}

const char *consumers_describe(const Consumer *consumer, Arena *arena)
{
    return arena_format(arena, "%s %s (%s%s)", consumer->is_path ? "path" : "replicat",
                        consumer->name, consumers_activity(consumer),
                        consumer->is_dead_end ? ", with no known consumer beyond it" : "");
}

static bool passes_on(const Consumer *consumer)
{
    const char *activity = consumers_activity(consumer);
    return consumer->is_path && !consumer->is_dead_end &&
           text_in_list(activity, strlen(activity), "idle busy waiting");
}

const Consumer *consumers_slowest(const ConsumerList *list)
{
    const Consumer *slowest = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const Consumer *consumer = &list->items[i];
        int order =
            slowest == NULL ? -1 : trail_position_compare(consumer->needed, slowest->needed);

        /* A path that is at work only passes on the needs of those beyond it. */
        if (order < 0 || (order == 0 && passes_on(slowest)))
            slowest = consumer;
    }
    return slowest;
}

bool consumers_oldest_needed(const char *directory, const char *trail, TrailPosition *needed)
{
    ConsumerList list;
    bool found = consumers_list(&list, directory, trail, &(Error){0}) && list.count > 0;
    if (found)
        *needed = consumers_slowest(&list)->needed;
    consumers_free(&list);
    return found;
}

bool consumers_purge_limit(const char *directory, const char *trail, TrailPosition *limit)
{
    bool found = consumers_oldest_needed(directory, trail, limit);
    if (found)
        bookmarks_hold_back(directory, limit);
    return found;
}

bool consumers_least_applied(const char *directory, const char *trail, TrailPosition *applied)
{
    ConsumerList list;
    bool found = consumers_list(&list, directory, trail, &(Error){0}) && list.count > 0;
    for (size_t i = 0; found && i < list.count; i++) {
        const Consumer *consumer = &list.items[i];
        bool counts =
            !consumer->is_dead_end && consumer->trail.incarnation == consumer->needed.incarnation;
        TrailPosition at = counts ? consumer->trail : consumer->needed;
        if (i == 0 || trail_position_compare(at, *applied) < 0)
            *applied = at;
    }
    consumers_free(&list);
    return found;
}

json_t *consumers_answer(const char *directory, const char *trail)
{
    ConsumerList list;
    if (!consumers_list(&list, directory, trail, &(Error){0}))
        consumers_free(&list);
    json_t *answer = consumers_to_json(&list);
    consumers_free(&list);

    TrailMark mark = {0};
    bool found = false;
    trail_mark_read(trail, &mark, &found, &(Error){0});
    json_t *beat = heartbeats_find(trail, mark.durable);
    if (beat != NULL)
        json_object_set_new(answer, "heartbeat", beat);
    return answer;
}
