#include "console/pipeline.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/url.h"
#include "deployment/activity.h"
#include "deployment/room.h"
#include "deployment/status.h"

enum {
    /* One heartbeat follows another sooner, however many reports lie between it and us. */
    HEARTBEAT_IS_LATE_MS = 3000,
};

json_t *pipeline_find(const json_t *pipeline, const char *name)
{
    const json_t *groups = json_object_get(pipeline, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        if (text_equal(json_get_text(json_array_get(groups, i), "name"), name))
            return json_array_get(groups, i);
    }
    return NULL;
}

/* A heartbeat's own lag stands still when nothing moves, and its age does not. */
static void put_delay(json_t *hop)
{
    const json_t *beat = json_object_get(hop, "heartbeat");
    int64_t age_ms = json_get_number(beat, "age_ms");
    if (json_is_object(beat))
        json_put_number(hop, "behind_ms",
                        age_ms >= HEARTBEAT_IS_LATE_MS ? age_ms : json_get_number(beat, "lag_ms"));
}

static void put_input(json_t *hop, const char *trail, TrailPosition position)
{
    uint64_t bytes = 0;
    json_put_text(hop, "reads", trail);
    if (!text_equal(json_get_text(hop, "state"), "standby") &&
        trail_bytes_after(trail, position, &bytes, &(Error){0}))
        json_put_number(hop, "trail_backlog_bytes", (int64_t)bytes);
}

/* The URL names the server only up to its login and its options. */
static void put_database(json_t *hop, const Login *login)
{
    char *bare = login->database != NULL ? url_without_secrets(login->database) : NULL;
    if (bare != NULL)
        bare[strcspn(bare, "?")] = '\0';
    json_put_text(hop, "database", bare != NULL ? bare : login->alias);
    free(bare);
}

static void put_outputs(json_t *hop, const Group *extract)
{
    struct stat history;
    json_t *trails = json_put_array(hop, "writes");
    for (size_t i = 0; i < extract->trail_count; i++)
        json_array_append_new(trails, json_string(extract->trails[i].path));
    json_put_number(hop, "schema_revision",
                    stat(extract->history_path, &history) == 0 ? history.st_size : 0);
}

static json_t *observe_group(Group *group)
{
    json_t *hop = activity_observe(group);
    activity_show(hop);
    put_delay(hop);
    json_put_flag(hop, "remote", false);
    json_put_flag(hop, "runs_once", group_is_task(group));
    if (group->kind != GROUP_PATH)
        put_database(hop, &group->params.login);
    else if (group->destination.host != NULL)
        json_put_text(hop, "receiver", remote_authority(&group->destination, &group->arena));
    if (group->kind == GROUP_EXTRACT)
        put_outputs(hop, group);
    else if (group->trail_count > 0)
        put_input(hop, group->trails[0].path, trail_position_get(hop, "trail"));
    return hop;
}

static void add_remote(json_t *pipeline, const Consumer *consumer, const char *trail)
{
    json_t *hop = json_push_object(json_object_get(pipeline, "groups"));
    json_put_text(hop, "name", consumer->name);
    json_put_text(hop, "type", group_kind_name(consumer->is_path ? GROUP_PATH : GROUP_REPLICAT));
    json_put_flag(hop, "remote", true);
    json_put_text(hop, "state", consumer->state);
    json_put_text(hop, "activity", consumers_activity(consumer));
    json_put_text(hop, "source_position", consumer->source_position);
    trail_position_put(hop, "trail", consumer->trail);
    json_object_set_new(hop, "heartbeat", activity_show_heartbeat(consumer->heartbeat));
    put_delay(hop);
    put_input(hop, trail, consumer->trail);
}

/* A report to a hosted trail may be that of a group here. */
static bool is_remote(const json_t *pipeline, const Consumer *consumer)
{
    const json_t *groups = json_object_get(pipeline, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        if (text_equal(json_get_text(json_array_get(groups, i), "consumer"), consumer->name))
            return false;
    }
    return (consumer->host != NULL || strchr(consumer->name, '/') != NULL) &&
           pipeline_find(pipeline, consumer->name) == NULL;
}

/* The readers of a hosted trail concern its writer, but not each other. */
static void add_trail(json_t *pipeline, const Group *group, const char *trail)
{
    ConsumerList consumers;
    Error error;
    json_t *json = json_push_object(json_object_get(pipeline, "trails"));
    json_put_text(json, "path", trail);
    if (!consumers_list(&consumers, group->directory, trail, &error))
        status_put_error(json_put_object(json, "warning"), &error);
    for (size_t i = 0; i < consumers.count; i++) {
        const Consumer *consumer = &consumers.items[i];
        if ((consumer->host == NULL || group->kind == GROUP_EXTRACT) &&
            is_remote(pipeline, consumer))
            add_remote(pipeline, consumer, trail);
    }

    Room room;
    if (room_judge_trail(trail, &consumers, &room, &error))
        status_put_error(json_put_object(json, "warning"), &error);
    json_put_number(json, "bytes", (int64_t)room.held_bytes);
    if (room.free_bytes > 0 || room.percent > 0)
        json_put_number(json, "free_bytes", (int64_t)room.free_bytes);
    consumers_free(&consumers);
}

json_t *pipeline_observe(const char *directory)
{
    char time[CLOCK_TEXT_SIZE];
    json_t *pipeline = json_object();
    json_put_text(pipeline, "time", clock_format(clock_wall_us(), time));
    json_t *hops = json_put_array(pipeline, "groups");
    json_put_array(pipeline, "trails");

    GroupList groups;
    Error error;
    Map seen = {0};
    bool listed = group_list_open(&groups, directory, &error);
    if (!listed)
        status_put_error(json_put_object(pipeline, "error"), &error);
    for (size_t i = 0; listed && i < groups.count; i++)
        json_array_append_new(hops, observe_group(&groups.items[i]));
    for (size_t i = 0; listed && i < groups.count; i++) {
        const Group *group = &groups.items[i];
        for (size_t j = 0; j < group->trail_count; j++) {
            const char *trail = group->trails[j].path;
            void **place = map_place(&seen, trail, strlen(trail));
            if (*place == NULL)
                add_trail(pipeline, group, trail);
            *place = pipeline;
        }
    }
    map_free(&seen);
    group_list_close(&groups);
    return pipeline;
}
