#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "model/table_def_json.h"
#include "trail/reader.h"
#include "trail/store.h"

typedef enum {
    VERIFY,
    DUMP_TEXT,
    DUMP_JSON,
} Action;

/* A value is its canonical text or null. What is not text is an object that says what it is. */
static json_t *value_to_json(const Column *column, Value value)
{
    if (value.state == VALUE_NULL)
        return json_null();
    if (value.state == VALUE_UNCHANGED)
        return json_pack("{s:b}", "unchanged", true);
    if (column->type.logical != TYPE_BINARY && text_is_utf8(value.data, value.size))
        return json_stringn(value.data, value.size);
    Buffer hex = {0};
    buffer_add_hex(&hex, value.data, value.size);
    json_t *json = json_pack("{s:s}", "hex", buffer_text(&hex));
    buffer_free(&hex);
    return json;
}

static void put_row(json_t *json, const char *name, const TableDef *table, const Value *row)
{
    if (row == NULL)
        return;
    json_t *values = json_put_object(json, name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (row[i].state != VALUE_ABSENT)
            json_object_set_new(values, table->columns[i].name,
                                value_to_json(&table->columns[i], row[i]));
    }
}

static void put_tokens(json_t *json, Value tokens)
{
    json_t *values = tokens.size > 0 ? json_put_object(json, "tokens") : NULL;
    for (Cursor in = cursor_over(tokens.data, tokens.size); in.left > 0;) {
        const char *name = cursor_text(&in);
        Value value = value_decode(&in);
        if (value_is_known(value))
            json_object_set_new(values, name, value_to_json(&(Column){0}, value));
    }
}

static void put_transaction(json_t *json, const Transaction *transaction)
{
    char time[CLOCK_TEXT_SIZE];
    if (transaction->position[0] != '\0')
        json_put_text(json, "position", transaction->position);
    if (transaction->commit_time_us == 0)
        return;
    json_put_text(json, "id", transaction->id);
    json_put_text(json, "commit_time", clock_format(transaction->commit_time_us, time));
    if (transaction->origin[0] != '\0')
        json_put_text(json, "origin", transaction->origin);
    if (transaction->thread != 0)
        json_put_number(json, "thread", transaction->thread);
    if (transaction->place[0] != '\0')
        json_put_text(json, "place", transaction->place);
}

static void put_cascades(json_t *json, Value cascades)
{
    json_t *ids = cascades.size > 0 ? json_put_array(json, "cascades") : NULL;
    for (Cursor in = cursor_over(cascades.data, cascades.size); in.left > 0 && !in.failed;)
        json_array_append_new(ids, json_integer((json_int_t)cursor_varint(&in)));
}

static void put_fields(json_t *json, const Record *record)
{
    if (record->table != NULL)
        json_put_text(json, "table", record->table->label);
    if (record->kind == RECORD_BEGIN || record->kind == RECORD_PART) {
        put_transaction(json, &record->transaction);
    } else if (record->kind == RECORD_COMMIT) {
        json_put_text(json, "position", record->position);
    } else if (record->kind == RECORD_TABLE) {
        json_object_set_new(json, "definition", table_def_to_json(record->table));
    } else if (record->kind == RECORD_CHANGE || record->kind == RECORD_LOAD_ROW) {
        put_row(json, "before", record->change.table, record->change.before);
        put_row(json, "after", record->change.table, record->change.after);
        put_tokens(json, record->change.tokens);
        put_cascades(json, record->change.cascades);
    } else if (record->kind >= RECORD_LOAD_BEGIN && record->kind <= RECORD_LOAD_END) {
        json_put_flag(json, "replaces", record->load.replaces);
        json_put_number(json, "load_id", (int64_t)record->load.id);
        json_put_number(json, "rows", (int64_t)record->load.rows);
        json_put_text(json, "snapshot", record->load.snapshot);
    }
}

/* Takes over `fields`. */
static void print_entry(Action action, TrailPosition at, const char *kind, json_t *fields)
{
    Buffer text = {0};
    if (action == DUMP_JSON) {
        json_t *entry = json_pack("{s:I, s:I, s:s}", "sequence", (json_int_t)at.sequence, "offset",
                                  (json_int_t)at.offset, "record", kind);
        json_object_update_missing_new(entry, fields);
        json_move_to_buffer(entry, &text);
        puts(buffer_text(&text));
    } else {
        bool empty = json_object_size(fields) == 0;
        json_move_to_buffer(fields, &text);
        command_print("%" PRIu64 ":%-9" PRIu64 " %-13s %s", at.sequence, at.offset, kind,
                      empty ? "" : buffer_text(&text));
    }
    buffer_free(&text);
}

static void print_record(Action action, TrailPosition at, const Record *record)
{
    json_t *fields = json_object();
    put_fields(fields, record);
    print_entry(action, at,
                record->kind == RECORD_CHANGE ? change_kind_name(record->change.kind)
                                              : record_kind_name(record->kind),
                fields);
}

static bool read_file(const char *trail, TrailPosition start, const char *path, Action action,
                      Error *error)
{
    TrailReader *reader = trail_reader_new(trail, TRAIL_ONE_FILE, start);
    uint64_t records = 0;
    TrailResult result = TRAIL_RECORD;
    while (result == TRAIL_RECORD && !ferror(stdout)) {
        Record record;
        result = stop_check(error) ? trail_reader_next(reader, &record, error) : TRAIL_FAILED;
        if (action != VERIFY && records == 0 && trail_reader_header(reader) != NULL)
            print_entry(action, start, "header", json_copy(trail_reader_header(reader)));
        if (action != VERIFY && result == TRAIL_RECORD)
            print_record(action, trail_reader_record_start(reader), &record);
        records += result == TRAIL_RECORD;
    }
    if (result == TRAIL_END && trail_reader_met_torn_tail(reader))
        log_message(TRAIL_TAIL_TORN, path, trail_reader_position(reader).offset);
    if (result == TRAIL_END && action == VERIFY)
        command_print("%s: %" PRIu64 " records, all intact", path, records);
    trail_reader_free(reader);
    return result != TRAIL_FAILED;
}

static bool read_named_file(const char *path, Action action, Error *error)
{
    TrailPosition start = {0};
    char *trail = trail_of_file(path, &start.sequence);
    bool ok = trail != NULL ? read_file(trail, start, path, action, error)
                            : fail(error, NOT_A_TRAIL_FILE, path);
    free(trail);
    return ok;
}

/* All the files that it still has. */
static bool read_hosted(const char *trail, Action action, Error *error)
{
    TrailMark mark = {0};
    bool found = false;
    bool ok = trail_check_name(trail, error) && trail_host(trail)->refresh(trail, false, error) &&
              trail_mark_read(trail, &mark, &found, error) &&
              (found || fail(error, TRAIL_NOT_THERE, trail));
    TrailPosition start = {.sequence = mark.durable.sequence};
    while (ok && start.sequence > 0 && trail_find_file(trail, start.sequence - 1, NULL))
        start.sequence--;
    for (; ok && start.sequence <= mark.durable.sequence; start.sequence++) {
        char *path = trail_file_path(trail, start.sequence);
        ok = read_file(trail, start, path, action, error);
        free(path);
    }
    return ok;
}

int command_trail(const Options *options)
{
    Error error;
    Action action = options->values[OPTION_JSON] != NULL ? DUMP_JSON : DUMP_TEXT;
    if (text_equal(options->arguments[0], "verify") && action == DUMP_TEXT)
        action = VERIFY;
    else if (!text_equal(options->arguments[0], "dump"))
        return command_conclude(fail(&error, USAGE, "trail", "dump [--json]|verify FILE..."),
                                &error);

    int status = EXIT_SUCCESS;
    for (size_t i = 1; i < options->argument_count && !stop_requested(); i++) {
        /* So that `dirdat/aa*` will do. */
        const char *path = options->arguments[i];
        const char *suffix = strrchr(path, '.');
        if (suffix != NULL && text_is_one_of(suffix, ".mark .beats .receipt") &&
            options->argument_count > 2)
            continue;
        bool ok = trail_is_hosted(path) ? read_hosted(path, action, &error)
                                        : read_named_file(path, action, &error);
        fflush(stdout);
        if (!ok)
            status = command_conclude(false, &error);
    }
    return status;
}
