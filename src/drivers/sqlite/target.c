/* The connection, its transactions, and Tailrace's own tables. */
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/trace.h"
#include "drivers/sqlite/alter.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/ddl.h"
#include "drivers/sqlite/fitting.h"
#include "drivers/sqlite/rows.h"
#include "drivers/sqlite/sqlite.h"
#include "drivers/sqlite/values.h"

enum {
    BUSY_PATIENCE_MS = 2000,
};

/* With a write-ahead log, readers and we never wait for each other. The source's cascades and
 * triggers are in its log already, and must not act a second time. */
static const char writer_settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                                      "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -24000;"
                                      "PRAGMA journal_size_limit = 67108864;";

static const char own_tables[] =
    " (name TEXT PRIMARY KEY, format INTEGER NOT NULL,"
    " trail_incarnation INTEGER NOT NULL DEFAULT 0, trail_sequence INTEGER NOT NULL DEFAULT 0,"
    " trail_offset INTEGER NOT NULL DEFAULT 0, source_position TEXT NOT NULL DEFAULT '',"
    " source_commit_time TEXT, applied_at TEXT) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS tailrace_table ("
    "name TEXT, source_id INTEGER, " TABLE_MEMORY_DECLARATIONS ")";

static void close_target(Target *base)
{
    LiteTarget *target = lite_target(base);
    lite_trim_statements(target, 0);
    sqlite3_close(target->db);
    buffer_free(&target->sql);
    arena_free(&target->arena);
    free(target);
}

static int trace_statement(unsigned event, void *context, void *statement, void *text)
{
    (void)event;
    (void)context;

    /* What SQLite runs for itself, inside a statement, comes as a comment. */
    if (!trace_shows(TRACE_RECORDS) || strncmp(text, "--", 2) == 0)
        return 0;
    char *with_values = trace_shows(TRACE_VALUES) ? sqlite3_expanded_sql(statement) : NULL;
    trace_sql(with_values != NULL ? with_values : text, "");
    sqlite3_free(with_values);
    return 0;
}

static bool open_database(LiteTarget *target, bool read_only, Error *error)
{
    if (target->path[0] == '\0' ||
        strcmp(basename(arena_text(&target->arena, target->path)), ":memory:") == 0)
        return fail(error, URL_MALFORMED, "target");

    /* To checks, which change nothing, a file that is yet to be made is an empty database. */
    bool imagined = read_only && !file_exists(target->path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (read_only ? 0 : SQLITE_OPEN_CREATE);
    if (sqlite3_open_v2(imagined ? ":memory:" : target->path, &target->db, flags, NULL) !=
        SQLITE_OK)
        return lite_fail(target, error);
    sqlite3_trace_v2(target->db, SQLITE_TRACE_STMT, trace_statement, NULL);
    sqlite3_busy_timeout(target->db, BUSY_PATIENCE_MS);
    sqlite3_db_config(target->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(target->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    return lite_execute(target, read_only ? "PRAGMA query_only = ON" : writer_settings, error);
}

static Target *open_target(const TargetOptions *options, Error *error)
{
    LiteTarget *target = memory_new(1, sizeof(LiteTarget));
    target->base.driver = &sqlite_target;
    target->base.name = arena_text(&target->arena, options->name);
    target->base.own_schema = "main";
    const char *checkpoints = options->checkpoint_table.name;
    target->checkpoints =
        arena_text(&target->arena, checkpoints != NULL ? checkpoints : DEFAULT_CHECKPOINT_TABLE);
    target->path = arena_text(&target->arena, strchr(options->url, ':') + 1);
    if (open_database(target, options->read_only, error))
        return &target->base;
    close_target(&target->base);
    return NULL;
}

static bool preflight(Target *base, Findings *findings, Error *error)
{
    (void)error;
    LiteTarget *target = lite_target(base);
    const char *directory = dirname(arena_text(&target->arena, target->path));
    if (access(directory, W_OK) != 0)
        findings_add(findings, FILE_FAILED, "write in", directory, strerror(errno));
    else if (file_exists(target->path) && access(target->path, W_OK) != 0)
        findings_add(findings, FILE_FAILED, "write", target->path, strerror(errno));
    return true;
}

/* SQLite lets a table go whatever refers to it, and the references find its successor. */
static bool preflight_drop(Target *target, const TableName *names, size_t count, Findings *findings,
                           Error *error)
{
    (void)target;
    (void)names;
    (void)count;
    (void)findings;
    (void)error;
    return true;
}

/* The statement, with the checkpoint table's name between its halves. */
static const char *about_checkpoints(LiteTarget *target, const char *before, const char *after)
{
    buffer_set_text(&target->sql, before);
    lite_add_name(&target->sql, target->checkpoints);
    buffer_add_text(&target->sql, after);
    return buffer_text(&target->sql);
}

static bool read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
{
    LiteTarget *target = lite_target(base);
    bool found = false;
    checkpoint->trail = (TrailPosition){0};
    checkpoint->commit_time_us = 0;
    buffer_clear(&checkpoint->source_position);
    if (!lite_table_exists(target, target->checkpoints, &found, error))
        return false;
    if (!found)
        return true;

    sqlite3_stmt *row = lite_statement(
        target, error,
        about_checkpoints(
            target,
            "SELECT format, trail_incarnation, trail_sequence, trail_offset, source_position,"
            " (julianday(source_commit_time) - 2440587.5) * 86400e6 FROM ",
            " WHERE name = ?"),
        target->base.name);
    if (!lite_step(target, row, &found, error))
        return false;
    if (!found)
        return true;
    int64_t format = sqlite3_column_int64(row, 0);
    checkpoint->trail = (TrailPosition){(uint64_t)sqlite3_column_int64(row, 1),
                                        (uint64_t)sqlite3_column_int64(row, 2),
                                        (uint64_t)sqlite3_column_int64(row, 3)};
    buffer_set_text(&checkpoint->source_position, lite_text(row, 4));
    checkpoint->commit_time_us = sqlite3_column_int64(row, 5);
    sqlite3_reset(row);
    return format == CHECKPOINT_TABLE_FORMAT ||
           fail(error, FORMAT_UNKNOWN, target->checkpoints, format);
}

static bool run(LiteTarget *target, sqlite3_stmt *statement, Error *error)
{
    bool has_row = false;
    return lite_run(target, statement, &has_row, error);
}

static bool make_own_tables(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    bool foreign = false;
    sqlite3_stmt *lookup = lite_statement(
        target, error,
        "SELECT 1 FROM pragma_table_info(?) GROUP BY NULL HAVING NOT max(name = 'trail_incarnation')",
        target->checkpoints);
    return lite_run(target, lookup, &foreign, error) &&
           (!foreign || fail(error, CHECKPOINT_TABLE_FOREIGN, target->checkpoints)) &&
           lite_execute(
               target, about_checkpoints(target, "CREATE TABLE IF NOT EXISTS ", own_tables), error);
}

/* SQLite has no lock that outlasts a transaction. A second replicat is fenced off at its first
 * commit instead, or fences off the first. */
static bool claim(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    if (!make_own_tables(base, error))
        return false;
    sqlite3_stmt *insert = lite_statement(
        target, error,
        about_checkpoints(target, "INSERT OR IGNORE INTO ", " (name, format) VALUES (?, ?)"),
        target->base.name);
    if (insert != NULL)
        sqlite3_bind_int(insert, 2, CHECKPOINT_TABLE_FORMAT);
    return run(target, insert, error);
}

static bool drop_staging_tables(LiteTarget *target, Error *error)
{
    Buffer drops = {0};
    sqlite3_stmt *names = lite_statement(
        target, error, "SELECT staging FROM tailrace_table WHERE name = ? AND staging <> ''",
        target->base.name);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, names, &has_row, error)) && has_row) {
        buffer_add_text(&drops, ";DROP TABLE IF EXISTS ");
        lite_add_name(&drops, lite_text(names, 0));
    }
    ok = ok && lite_execute(target, buffer_text(&drops), error);
    buffer_free(&drops);
    return ok;
}

static bool reset(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    const char *name = target->base.name;
    return drop_staging_tables(target, error) &&
           run(target,
               lite_statement(target, error, "DELETE FROM tailrace_table WHERE name = ?", name),
               error) &&
           lite_execute(target,
                        "DELETE FROM tailrace_table " SQL_TEAM_IS_GONE_FIRST
                        " tailrace_table " SQL_TEAM_IS_GONE_LAST,
                        error) &&
           run(target,
               lite_statement(target, error,
                              about_checkpoints(target, "DELETE FROM ", " WHERE name = ?"), name),
               error);
}

static bool begin(Target *target, Error *error)
{
    return lite_execute(lite_target(target), "BEGIN IMMEDIATE", error);
}

static bool commit(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                   Error *error)
{
    LiteTarget *target = lite_target(base);
    if (checkpoint == NULL)
        return lite_execute(target, "COMMIT", error);
    sqlite3_stmt *move = lite_statement(
        target, error,
        about_checkpoints(
            target, "UPDATE ",
            " SET source_position = ?2, trail_incarnation = ?3,"
            " trail_sequence = ?4, trail_offset = ?5, source_commit_time ="
            " strftime('%Y-%m-%d %H:%M:%f', nullif(?6, 0) / 1e6, 'unixepoch'),"
            " applied_at = strftime('%Y-%m-%d %H:%M:%f', 'now') WHERE name = ?1"
            " AND trail_incarnation = ?7 AND trail_sequence = ?8 AND trail_offset = ?9"),
        target->base.name);
    if (move == NULL)
        return false;
    const Buffer *position = &checkpoint->source_position;
    const uint64_t numbers[] = {checkpoint->trail.incarnation,
                                checkpoint->trail.sequence,
                                checkpoint->trail.offset,
                                (uint64_t)checkpoint->commit_time_us,
                                previous.incarnation,
                                previous.sequence,
                                previous.offset};
    sqlite3_bind_text(move, 2, position->size > 0 ? position->data : "", (int)position->size,
                      SQLITE_STATIC);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sqlite3_bind_int64(move, (int)i + 3, (int64_t)numbers[i]);
    return run(target, move, error) &&
           (sqlite3_changes(target->db) == 1 || fail(error, CHECKPOINT_MOVED, target->base.name)) &&
           lite_execute(target, "COMMIT", error);
}

static bool rollback(Target *base, Error *error)
{
    /* After some faults SQLite has rolled back by itself. One may have cut a rebuild short. */
    LiteTarget *target = lite_target(base);
    return (sqlite3_get_autocommit(target->db) || lite_execute(target, "ROLLBACK", error)) &&
           lite_execute(target, "PRAGMA legacy_alter_table = OFF", error);
}

static bool settle(Target *target, Error *error)
{
    (void)target;
    (void)error;
    return true;
}

static bool freeze(Target *target, Error *error)
{
    return lite_execute(lite_target(target), "BEGIN; SELECT count(*) FROM sqlite_schema", error);
}

static bool execute(Target *base, const char *statement, Error *error)
{
    if (lite_execute(lite_target(base), statement, error))
        return true;
    if (error->id == MESSAGE_DATABASE_FAILED || error->id == MESSAGE_TARGET_REFUSED)
        fail(error, TARGET_DDL_FAILED, error->text, statement);
    return false;
}

static bool drop_table(Target *base, TableName name, Error *error)
{
    LiteTarget *target = lite_target(base);
    buffer_set_text(&target->sql, "DROP TABLE ");
    lite_add_name(&target->sql, name.name);
    return execute(base, buffer_text(&target->sql), error);
}

/* A transaction has the whole file to itself from its beginning. */
static bool lock(Target *target, const char *name, bool exclusive, Error *error)
{
    (void)target;
    (void)name;
    (void)exclusive;
    (void)error;
    return true;
}

static bool begin_trial(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    return run(target, lite_statement(target, error, "SAVEPOINT trial"), error);
}

static bool end_trial(Target *base, bool keep, Error *error)
{
    LiteTarget *target = lite_target(base);
    return (keep || run(target, lite_statement(target, error, "ROLLBACK TO trial"), error)) &&
           run(target, lite_statement(target, error, "RELEASE trial"), error);
}

static bool recall_tables(Target *base, const char *target_table, int64_t source_id,
                          TableMemoryList *list, Error *error)
{
    LiteTarget *target = lite_target(base);
    TableMemoryRow wanted;
    table_memory_to_row(&(TableMemory){.source_id = source_id}, &wanted);
    buffer_clear(&target->sql);
    buffer_format(&target->sql,
                  "SELECT " TABLE_MEMORY_COLUMNS " FROM tailrace_table WHERE name = ? AND %s = ?",
                  target_table != NULL ? "target_table" : "source_id");
    sqlite3_stmt *rows = lite_statement(target, error, buffer_text(&target->sql), base->name,
                                        target_table != NULL ? target_table : wanted.id);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, rows, &has_row, error)) && has_row) {
        TableMemoryRow found;
        for (int i = 0; i < TABLE_MEMORY_FIELDS; i++)
            found.fields[i] = lite_text(rows, i);
        table_memory_list_add(list, &found);
    }
    return ok;
}

static bool write_memory(LiteTarget *target, const char *sql, const TableMemory *memory, int fields,
                         Error *error)
{
    TableMemoryRow row;
    table_memory_to_row(memory, &row);
    sqlite3_stmt *statement = lite_statement(target, error, sql, target->base.name);
    for (int i = 0; statement != NULL && i < fields; i++)
        sqlite3_bind_text(statement, i + 2, row.fields[i], -1, SQLITE_STATIC);
    return run(target, statement, error);
}

static bool remember_table(Target *base, const TableMemory *memory, Error *error)
{
    LiteTarget *target = lite_target(base);
    return run(target,
               lite_statement(target, error,
                              "UPDATE tailrace_table SET " SQL_LOAD_IS_SHARED
                              " AND name <> ? AND target_table = ?",
                              base->name, memory->target_table),
               error) &&
           write_memory(target,
                        "REPLACE INTO tailrace_table (name, " TABLE_MEMORY_COLUMNS
                        ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        memory, TABLE_MEMORY_FIELDS, error);
}

static bool forget_table(Target *target, const TableMemory *memory, Error *error)
{
    return write_memory(
        lite_target(target),
        "DELETE FROM tailrace_table WHERE name = ? AND source_id = ? AND destination = ?", memory,
        2, error);
}

static bool find_other_replicats(Target *base, const char *target_table, NameList *found,
                                 Error *error)
{
    LiteTarget *target = lite_target(base);
    sqlite3_stmt *names = lite_statement(
        target, error,
        "SELECT name FROM tailrace_table WHERE name <> ? AND target_table = ? AND state = 'fed'",
        base->name, target_table);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, names, &has_row, error)) && has_row)
        name_list_add(found, NULL, lite_text(names, 0));
    return ok;
}

const TargetDriver sqlite_target = {
    .ignores_case = true,
    .open = open_target,
    .close = close_target,
    .preflight = preflight,
    .preflight_drop = preflight_drop,
    .find_table = lite_find_table,
    .plan_table = lite_plan_table,
    .read_checkpoint = read_checkpoint,
    .find_names = lite_find_names,
    .plan_alteration = lite_plan_alteration,
    .plan_fitting = lite_plan_fitting,
    .list_objects = lite_list_objects,
    .has_other_values = lite_has_other_values,
    .describe_table = lite_describe_table,
    .bind = lite_bind_table,
    .unbind = lite_unbind_table,
    .make_own_tables = make_own_tables,
    .claim = claim,
    .reset = reset,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .settle = settle,
    .freeze = freeze,
    .execute = execute,
    .drop_table = drop_table,
    .lock = lock,
    .begin_trial = begin_trial,
    .end_trial = end_trial,
    .fill_column = lite_fill_column,
    .scan = lite_scan,
    .recall_tables = recall_tables,
    .forget_table = forget_table,
    .remember_table = remember_table,
    .find_other_replicats = find_other_replicats,
    .load = lite_load,
    .insert = lite_insert,
    .update = lite_update,
    .remove = lite_remove,
    .find_rows = lite_find_rows,
    .select = lite_select,
    .update_one = lite_update_one,
    .clear = lite_clear,
};
