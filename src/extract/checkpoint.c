#include "extract/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "model/table_def_json.h"

enum {
    CHECKPOINT_FORMAT = 1,
    CHECKSUM_LINE_SIZE = 17,
    LARGEST_CHECKPOINT = 1024 * 1024 * 1024,
};

static const char *const stage_names[] = {"undefined", "pending", "loading", "live", "lost"};

static void format_checksum(const char *data, size_t size, char line[CHECKSUM_LINE_SIZE + 1])
{
    snprintf(line, CHECKSUM_LINE_SIZE + 1, "%016" PRIx64 "\n", XXH3_64bits(data, size));
}

static void write_table(CapturedTable *table, Buffer *out)
{
    json_t *json = json_object();
    json_put_text(json, "stage", stage_names[table->stage]);
    json_put_text(json, "trail", table->outlet->name);
    json_put_number(json, "load_id", (int64_t)table->load_id);
    json_put_flag(json, "replaces", table->replaces);
    if (table_is_spooled(table)) {
        Buffer key = {0};
        buffer_add_hex(&key, table->next_key.data, table->next_key.size);

        json_put_number(json, "rows", (int64_t)table->rows);
        json_put_number(json, "expected_rows", (int64_t)table->expected_rows);
        json_put_text(json, "snapshot", buffer_text(&table->snapshot));
        json_put_text(json, "next_key", buffer_text(&key));
        json_put_flag(json, "all_read", table->all_read);
        json_put_text(json, "spool", strrchr(table->spool->path, '/') + 1);
        json_put_number(json, "spool_size", (int64_t)side_file_size(table->spool));
        buffer_free(&key);
    }
    json_move_to_buffer(json, out);
    buffer_format(out, "\n%s\n", table->def_text);
}

/* A spool must be on disk before a checkpoint counts on it. */
static bool settle_spool(CapturedTable *table, Error *error)
{
    TrailOutput *output = table->outlet->output;
    SideFile *spool = table->spool;
    if (table_is_spooled(table)) {
        uint64_t kept = spool->synced;
        return side_file_sync(spool, error) &&
               (output == NULL ||
                output->store->host->keep_spool(output, spool->path, kept, spool->synced, error));
    }
    side_file_free(table->spool);
    table->spool = NULL;
    return true;
}

/* And it goes only after one that does not. */
static bool remove_old_spools(ExtractState *state, Error *error)
{
    const char *directory = state->group->spool_directory;
    Map needed = {0};
    for (size_t i = 0; i < state->table_count; i++) {
        const SideFile *spool = state->tables[i]->spool;
        if (spool != NULL)
            *map_place(&needed, spool->path, strlen(spool->path)) = state;
    }
    FileList files = {0};
    bool ok = file_list(directory, "", &files, error);
    for (size_t i = 0; ok && i < files.count; i++) {
        const char *path = arena_format(&files.arena, "%s/%s", directory, files.names[i]);
        ok = map_get(&needed, path, strlen(path)) != NULL || file_remove(path, error);
    }
    state->has_spools = needed.count > 0;
    arena_free(&files.arena);
    map_free(&needed);
    return ok;
}

bool checkpoint_write(ExtractState *state, Error *error)
{
    for (size_t i = 0; i < state->table_count; i++) {
        if (!settle_spool(state->tables[i], error))
            return false;
    }
    crash_point("before-checkpoint");

    json_t *json = json_object();
    json_put_number(json, "format", CHECKPOINT_FORMAT);
    json_put_text(json, "source", buffer_text(&state->identity));
    json_put_text(json, "position", buffer_text(&state->position));
    json_put_text(json, "selection", buffer_text(&state->selection));
    json_put_text(json, "start_at", buffer_text(&state->start_at));
    json_put_text(json, "horizon", buffer_text(&state->horizon));
    json_put_number(json, "spool_serial", (int64_t)state->spool_serial);
    json_t *trails = json_put_array(json, "trails");
    for (size_t i = 0; i < state->outlet_count; i++) {
        json_t *trail = json_push_object(trails);
        json_put_text(trail, "trail", state->outlets[i].name);
        json_put_text(trail, "emitted", buffer_text(&state->outlets[i].emitted));
        trail_position_put(trail, "end", state->outlets[i].checkpointed);
    }
    json_object_set(json, "source_state", state->source_state);

    Buffer text = {0};
    json_move_to_buffer(json, &text);
    buffer_add_char(&text, '\n');
    for (size_t i = 0; i < state->table_count; i++)
        write_table(state->tables[i], &text);
    char checksum[CHECKSUM_LINE_SIZE + 1];
    format_checksum(text.data, text.size, checksum);
    buffer_add_text(&text, checksum);

    TrailOutput *output = state->outlets[0].output;
    bool ok = (output == NULL || output->store->host->keep_checkpoint(output, &text, error)) &&
              file_replace(state->group->checkpoint_path, &text,
                           output == NULL ? FILE_DURABLE : FILE_VOLATILE, error);
    buffer_free(&text);
    return ok && (!state->has_spools || remove_old_spools(state, error));
}

static json_t *read_line(Cursor *in)
{
    const char *end = memchr(in->next, '\n', in->left);
    size_t size = end != NULL ? (size_t)(end - in->next) + 1 : in->left;
    return json_loadb(cursor_bytes(in, size), size, 0, NULL);
}

static void read_progress(ExtractState *state, CapturedTable *table, const json_t *json)
{

    table->rows = (uint64_t)json_get_number(json, "rows");
    table->expected_rows = (uint64_t)json_get_number(json, "expected_rows");
    table->all_read = json_get_flag(json, "all_read");
    json_copy_text(json, "snapshot", &table->snapshot);
    const char *hex = json_get_text(json, "next_key");
    for (; hex != NULL && hex[0] != '\0' && hex[1] != '\0'; hex += 2)
        buffer_add_char(&table->next_key, (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
    state_open_spool(state, table, json_get_text(json, "spool"),
                     (uint64_t)json_get_number(json, "spool_size"));
}

static bool names_trail(const Group *group, const json_t *json, const char *trail)
{
    const char *name = json_get_text(json, "trail");
    Arena arena = {0};
    bool same =
        name != NULL && text_equal(deployment_trail_path(group->directory, name, &arena), trail);
    arena_free(&arena);
    return same;
}

/* NULL if the parameters name that trail no more. */
static Outlet *find_outlet(ExtractState *state, const json_t *json)
{
    for (size_t i = 0; i < state->outlet_count; i++) {
        Outlet *outlet = &state->outlets[i];
        if (text_equal(json_get_text(json, "trail"), outlet->name) ||
            names_trail(state->group, json, outlet->setting->path))
            return outlet;
    }
    return NULL;
}

static bool read_table(ExtractState *state, Cursor *in)
{
    json_t *progress = read_line(in);
    json_t *definition = read_line(in);
    size_t stage = 0;
    while (stage < COUNT_OF(stage_names) &&
           !text_equal(json_get_text(progress, "stage"), stage_names[stage]))
        stage++;
    TableDef *def = stage < COUNT_OF(stage_names) ? table_def_from_json(definition) : NULL;
    bool intact = def != NULL;
    Outlet *outlet = find_outlet(state, progress);
    if (intact && outlet == NULL) {
        log_message(TABLE_LEFT, def->label);
        table_def_free(def);
    } else if (intact) {
        CapturedTable *table = state_add_table(state, outlet, def, (TableStage)stage);
        table->load_id = (uint64_t)json_get_number(progress, "load_id");
        table->replaces = json_get_flag(progress, "replaces");
        if (table_is_spooled(table))
            read_progress(state, table, progress);
    }
    json_decref(progress);
    json_decref(definition);
    return intact;
}

/* Yields its first line, and leaves `rest` at the tables. */
static json_t *read_head(const char *path, Buffer *text, Cursor *rest, Error *error)
{
    if (!file_read_whole(path, LARGEST_CHECKPOINT, text, error))
        return NULL;
    size_t size = text->size >= CHECKSUM_LINE_SIZE ? text->size - CHECKSUM_LINE_SIZE : 0;
    char checksum[CHECKSUM_LINE_SIZE + 1];
    format_checksum(text->data, size, checksum);
    if (size == 0 || memcmp(checksum, text->data + size, CHECKSUM_LINE_SIZE) != 0) {
        fail(error, STATE_DAMAGED, path, (uint64_t)size);
        return NULL;
    }
    *rest = cursor_over(text->data, size);
    json_t *json = read_line(rest);
    if (json_get_number(json, "format") == CHECKPOINT_FORMAT)
        return json;
    fail(error, FORMAT_UNKNOWN, path, json_get_number(json, "format"));
    json_decref(json);
    return NULL;
}

bool checkpoint_read(ExtractState *state, Error *error)
{
    const char *path = state->group->checkpoint_path;
    Buffer text = {0};
    Cursor in = {0};
    json_t *json = read_head(path, &text, &in, error);
    bool ok = json != NULL;
    json_copy_text(json, "source", &state->identity);
    json_copy_text(json, "position", &state->position);
    json_copy_text(json, "start_at", &state->start_at);
    json_copy_text(json, "horizon", &state->horizon);
    json_copy_text(json, "selection", &state->selection);
    state->spool_serial = (uint64_t)json_get_number(json, "spool_serial");
    state->has_spools = true;
    state->source_state = json_incref(json_object_get(json, "source_state"));
    const json_t *trails = json_object_get(json, "trails");
    for (size_t i = 0; i < json_array_size(trails); i++) {
        Outlet *outlet = find_outlet(state, json_array_get(trails, i));
        if (outlet != NULL) {
            json_copy_text(json_array_get(trails, i), "emitted", &outlet->emitted);
            outlet->checkpointed = trail_position_get(json_array_get(trails, i), "end");
        }
    }
    json_decref(json);
    while (ok && in.left > 0)
        ok = read_table(state, &in) ||
             fail(error, STATE_DAMAGED, path, (uint64_t)(in.next - text.data));
    buffer_free(&text);
    return ok;
}

bool checkpoint_read_trail(const Group *group, const char *trail, TrailPosition *position,
                           Error *error)
{
    Buffer text = {0};
    Cursor rest;
    json_t *json = read_head(group->checkpoint_path, &text, &rest, error);
    const json_t *trails = json_object_get(json, "trails");
    *position = (TrailPosition){0};
    for (size_t i = 0; i < json_array_size(trails); i++) {
        if (names_trail(group, json_array_get(trails, i), trail))
            *position = trail_position_get(json_array_get(trails, i), "end");
    }
    bool ok = json != NULL;
    json_decref(json);
    buffer_free(&text);
    return ok;
}

bool checkpoint_is_of_other_source(const Group *group, const char *identity)
{
    Buffer text = {0};
    Cursor rest;
    json_t *json = read_head(group->checkpoint_path, &text, &rest, &(Error){0});
    const char *own = json_get_text(json, "source");
    bool is_other = own != NULL && own[0] != '\0' && !text_equal(own, identity);
    json_decref(json);
    buffer_free(&text);
    return is_other;
}
