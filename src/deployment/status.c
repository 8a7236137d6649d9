#include "deployment/status.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    STATUS_FORMAT = 1,
    REFRESH_MS = 250,
    LARGEST_STATUS = 1024 * 1024,
};

void counts_add(Counts *total, const Counts *more)
{
    for (size_t i = 0; i < CHANGE_KIND_COUNT; i++)
        total->changes[i] += more->changes[i];
    total->transactions += more->transactions;
    total->loaded_rows += more->loaded_rows;
}

json_t *status_read(const Group *group)
{
    Buffer text = {0};
    json_t *json = NULL;
    if (file_read_whole(group->status_path, LARGEST_STATUS, &text, &(Error){0}))
        json = json_loadb(text.data, text.size, 0, NULL);
    buffer_free(&text);
    if (json_get_number(json, "format") == STATUS_FORMAT)
        return json;
    json_decref(json);
    return json_object();
}

void status_init(GroupStatus *status, const Group *group)
{
    json_t *last = status_read(group);
    const char *position = json_get_text(last, "source_position");
    *status = (GroupStatus){.state = "starting", .trail = trail_position_get(last, "trail")};
    buffer_set_text(&status->source_position, position != NULL ? position : "");
    json_decref(last);
}

void status_free(GroupStatus *status)
{
    buffer_free(&status->source_position);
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

static void put_error(json_t *json, const Error *error)
{
    char code[16];
    snprintf(code, sizeof(code), "TR-%05d", message_get(error->id)->number);
    json_put_text(json, "code", code);
    json_put_text(json, "message", error->text);
    json_put_text(json, "hint", error->hint);
}

void status_write(GroupStatus *status, const Group *group)
{
    char time[CLOCK_TEXT_SIZE];
    json_t *json = json_object();
    json_put_number(json, "format", STATUS_FORMAT);
    json_put_text(json, "state", status->state);
    json_put_text(json, "updated", clock_format(clock_wall_us(), time));
    trail_position_put(json, "trail", status->trail);
    json_put_text(json, "source_position",
                  status->source_position.size > 0 ? buffer_text(&status->source_position) : NULL);
    json_put_text(json, "commit_time",
                  status->commit_time_us != 0 ? clock_format(status->commit_time_us, time) : NULL);
    json_put_number(json, "lag_ms", status->lag_ms > 0 ? status->lag_ms : 0);
    put_counts(json_put_object(json, "counts"), &status->counts);
    if (status->load.tables > 0)
        put_load(json_put_object(json, "load"), &status->load);
    if (status->has_error)
        put_error(json_put_object(json, "error"), &status->error);

    /* A disk too full for this is reported by the writes that matter. */
    Buffer text = {0};
    json_move_to_buffer(json, &text);
    file_replace(group->status_path, &text, FILE_VOLATILE, &(Error){0});
    buffer_free(&text);
    status->written_at_ms = clock_ms();
}

void status_refresh(GroupStatus *status, const Group *group)
{
    if (clock_ms() - status->written_at_ms >= REFRESH_MS)
        status_write(status, group);
}

bool status_slowest_consumer(const Group *extract, uint64_t incarnation, TrailPosition *slowest)
{
    GroupList groups;
    bool listed = group_list_open(&groups, extract->directory, &(Error){0});
    bool found = false;
    for (size_t i = 0; listed && i < groups.count; i++) {
        const Group *group = &groups.items[i];
        if (group->params.kind != GROUP_REPLICAT || !text_equal(group->trail, extract->trail))
            continue;
        json_t *status = status_read(group);
        TrailPosition applied = trail_position_get(status, "trail");
        json_decref(status);
        if (applied.incarnation != incarnation)
            applied = (TrailPosition){.incarnation = incarnation};
        if (!found || trail_position_compare(applied, *slowest) < 0)
            *slowest = applied;
        found = true;
    }
    group_list_close(&groups);
    return found;
}
