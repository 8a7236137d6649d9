#include "drivers/mysql/source.h"

#include <stdlib.h>

#include "base/memory.h"
#include "drivers/mysql/delivery.h"
#include "drivers/mysql/events.h"
#include "drivers/mysql/inventory.h"
#include "drivers/mysql/notes.h"
#include "drivers/mysql/preflight.h"
#include "drivers/mysql/resume.h"
#include "drivers/mysql/snapshot.h"
#include "drivers/mysql/text_match.h"

static void close_source(Source *base)
{
    MySource *source = my_source(base);
    my_delivery_free(&source->delivery);
    my_stream_free(&source->stream);
    my_judge_free(&source->judge);
    my_tracker_free(source->tracker);
    my_server_log_free(&source->log);
    buffer_free(&source->described);
    my_close(&source->control);
    arena_free(&source->arena);
    free(source);
}

/* Which server it is, is for `resume` to judge. */
static bool identify(MySource *source, Error *error)
{
    My *my = &source->control;
    Buffer instance = {0};
    source->scope = my->url.database != NULL ? my->url.database : "";
    source->base.only_schema = source->scope[0] != '\0' ? source->scope : NULL;
    source->base.identity = arena_format(&source->arena, MY_ENGINE " %s%s on %s",
                                         source->scope[0] != '\0' ? "database " : "databases",
                                         source->scope, my->is_mariadb ? "MariaDB" : "MySQL");
    MyRows rows = my_query(
        my, error,
        arena_format(&source->arena,
                     "SELECT @@server_id, @@%s, @@GLOBAL.binlog_row_image, @@GLOBAL.log_bin",
                     my->is_mariadb ? "server_id" : "server_uuid"));
    if (my_next(&rows)) {
        source->server_id = (uint32_t)my_number(&rows, 0);
        source->server = my_text(&rows, 1, &source->arena);
        source->logs_whole_rows = my_is(&rows, 2, "FULL");
        source->has_log = my_number(&rows, 3) != 0;
    }
    bool ok = my_finish(&rows) && my_read_instance(my, &instance, error);
    source->base.instance = arena_text(&source->arena, buffer_text(&instance));
    buffer_free(&instance);
    return ok;
}

static bool selects(const void *tracker, TableName table)
{
    return my_tracker_selects(tracker, table);
}

static Source *open_source(const SourceOptions *options, Error *error)
{
    MySource *source = memory_new(1, sizeof(MySource));
    source->base.driver = &my_source_driver;
    source->options = *options;
    if (!my_connect(&source->control, options->url, "source", options->quick ? MY_QUICK : 0,
                    error) ||
        !identify(source, error)) {
        close_source(&source->base);
        return NULL;
    }
    source->tracker = my_tracker_new(&source->control, &source->options, my_reached);
    source->stream.url = options->url;
    source->stream.control = &source->control;
    my_group_init(&source->stream.group, options->spill_directory, selects, source->tracker);
    return &source->base;
}

static bool describe(Source *base, TableDefList *tables, Error *error)
{
    MySource *source = my_source(base);
    return (source->described.size > 0 ||
            my_read_log_end(&source->control, &source->described, error)) &&
           my_tracker_describe(source->tracker, tables, error);
}

static bool estimate_rows(Source *base, const TableDef *table, uint64_t *rows, Error *error)
{
    return my_take_number(my_query(&my_source(base)->control, error,
                                   "SELECT table_rows FROM information_schema.TABLES"
                                   " WHERE table_schema = ? AND table_name = ?",
                                   table->name.schema, table->name.name),
                          rows);
}

/* Nothing holds the log. Why it cannot be listed, the checks say better. */
static bool retention(Source *base, SourceRetention *retention, Error *error)
{
    MySource *source = my_source(base);
    MyServerLog *log = &source->log;
    bool is_listed = source->has_log && my_read_server_log(&source->control, log, error);
    if (source->has_log && !is_listed && !my_was_denied(&source->control))
        return false;
    *retention = (SourceRetention){
        .position = is_listed ? buffer_text(&log->oldest) : MY_NO_POSITION,
        .log_end = is_listed ? buffer_text(&log->end) : MY_NO_POSITION,
        .clock_us = log->clock_us,
    };
    return true;
}

static bool catalog_changed(Source *base, bool *changed, Error *error)
{
    (void)error;
    *changed = my_tracker_catalog_changed(my_source(base)->tracker);
    return true;
}

/* It is the whole server's setting. */
static RowLogging logging(Source *base, const TableDef *table)
{
    return my_source(base)->logs_whole_rows || table->key_count == 0 ? LOGGING_ALL : LOGGING_KEY;
}

static bool set_logging(Source *base, const TableDef *table, RowLogging wanted, Error *error)
{
    if (wanted <= logging(base, table))
        return true;
    fail(error, SETTING_WRONG, "binlog_row_image", "less than whole rows", "FULL");
    error_add_hint(error, "SET GLOBAL binlog_row_image = FULL;");
    return false;
}

static bool claim(Source *base, Error *error)
{
    MySource *source = my_source(base);
    return my_claim(&source->control, source->scope, source->options.name, error);
}

static void follow(Source *base, const TableDef *table)
{
    my_tracker_follow(my_source(base)->tracker, table);
}

static void forget(Source *base, int64_t table_id)
{
    my_tracker_forget(my_source(base)->tracker, table_id);
}

static bool capture(Source *base, const TableDef *table, const char *position, Error *error)
{
    (void)error;
    my_tracker_capture(my_source(base)->tracker, table, position);
    return true;
}

static bool examine(Source *base, const TableDef *table, Error *error)
{
    return my_tracker_examine(my_source(base)->tracker, table, error);
}

static bool find_renamed(Source *base, const TableDef *table, TableDef **renamed, Error *error)
{
    (void)error;
    *renamed = my_tracker_find_renamed(my_source(base)->tracker, table);
    return true;
}

static bool mark(Source *base, Buffer *position, Error *error)
{
    return my_read_log_end(&my_source(base)->control, position, error);
}

/* The server logs every table, and keeps its log for a time whoever reads it. */
static bool needs_nothing(Source *base, Error *error)
{
    (void)base, (void)error;
    return true;
}

static bool release(Source *base, const char *position, Error *error)
{
    (void)position;
    return needs_nothing(base, error);
}

const SourceDriver my_source_driver = {
    .engine = MY_ENGINE,
    .events = &my_event_dialect,
    .odd_values = ODD_DATES | ODD_NULS,
    .snapshot_misses_ddl = true,
    .hides_cascades = true,
    .text_match = my_text_match,
    .open = open_source,
    .close = close_source,
    .reached = my_reached,
    .is_position = my_is_position,
    .describe = describe,
    .preflight = my_preflight,
    .estimate_rows = estimate_rows,
    .retention = retention,
    .take_inventory = my_take_inventory,
    .find_writer = my_find_writer,
    .catalog_changed = catalog_changed,
    .logging = logging,
    .set_logging = set_logging,
    .claim = claim,
    .resume = my_resume,
    .follow = follow,
    .forget = forget,
    .prepare = needs_nothing,
    .capture = capture,
    .examine = examine,
    .find_renamed = find_renamed,
    .tidy = needs_nothing,
    .establish = my_establish,
    .save = my_save,
    .mark = mark,
    .read = my_read,
    .release = release,
    .read_notes = my_read_notes,
    .write_notes = my_write_notes,
    .drop_notes = my_drop_notes,
    .drop_hold = needs_nothing,
    .drop = my_drop_notes,
    .names = my_names,
    .snapshot_open = my_snapshot_open,
    .snapshot_close = my_snapshot_close,
    .plan_chunks = my_plan_chunks,
    .read_chunk = my_read_chunk,
    .keys_below = my_keys_below,
    .read_keys = my_read_keys,
};
