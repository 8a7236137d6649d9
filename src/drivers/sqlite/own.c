#include "drivers/sqlite/own.h"

#include "base/memory.h"
#include "drivers/sqlite/catalog.h"
#include "drivers/sqlite/ddl.h"

static const char own_tables[] =
    " (name TEXT PRIMARY KEY, format INTEGER NOT NULL,"
    " trail_incarnation INTEGER NOT NULL DEFAULT 0, trail_sequence INTEGER NOT NULL DEFAULT 0,"
    " trail_offset INTEGER NOT NULL DEFAULT 0, source_position TEXT NOT NULL DEFAULT '',"
    " source_commit_time TEXT, applied_at TEXT) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS " MEMORY_TABLE " ("
    "name TEXT, source_id INTEGER, " TABLE_MEMORY_DECLARATIONS ")";

/* The statement, with the checkpoint table's name between its halves. */
static const char *about_checkpoints(LiteTarget *target, const char *before, const char *after)
{
    buffer_set_text(&target->sql, before);
    lite_add_name(&target->sql, target->checkpoints);
    buffer_add_text(&target->sql, after);
    return buffer_text(&target->sql);
}

bool lite_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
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

bool lite_make_own_tables(Target *base, Error *error)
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
bool lite_claim(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    if (!lite_make_own_tables(base, error))
        return false;
    sqlite3_stmt *insert = lite_statement(
        target, error,
        about_checkpoints(target, "INSERT OR IGNORE INTO ", " (name, format) VALUES (?, ?)"),
        target->base.name);
    if (insert != NULL)
        sqlite3_bind_int(insert, 2, CHECKPOINT_TABLE_FORMAT);
    return lite_do(target, insert, error);
}

static bool drop_staging_tables(LiteTarget *target, Error *error)
{
    Buffer drops = {0};
    sqlite3_stmt *names = lite_statement(
        target, error, "SELECT staging FROM " MEMORY_TABLE " WHERE name = ? AND staging <> ''",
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

bool lite_reset(Target *base, Error *error)
{
    LiteTarget *target = lite_target(base);
    const char *name = target->base.name;
    return drop_staging_tables(target, error) &&
           lite_do(
               target,
               lite_statement(target, error, "DELETE FROM " MEMORY_TABLE " WHERE name = ?", name),
               error) &&
           lite_execute(target,
                        "DELETE FROM " MEMORY_TABLE " " SQL_TEAM_IS_GONE_FIRST " " MEMORY_TABLE
                        " " SQL_TEAM_IS_GONE_LAST,
                        error) &&
           lite_do(target,
                   lite_statement(target, error,
                                  about_checkpoints(target, "DELETE FROM ", " WHERE name = ?"),
                                  name),
                   error);
}

bool lite_commit(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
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
            " strftime('%Y-%m-%d %H:%M:%f', nullif(?6, '0') / 1e6, 'unixepoch'),"
            " applied_at = strftime('%Y-%m-%d %H:%M:%f', 'now') WHERE name = ?1"
            " AND trail_incarnation = ?7 AND trail_sequence = ?8 AND trail_offset = ?9"),
        target->base.name);
    if (move == NULL)
        return false;
    const Buffer *position = &checkpoint->source_position;
    CheckpointTexts numbers;
    target_spell_checkpoint(previous, checkpoint, numbers);
    sqlite3_bind_text(move, 2, position->size > 0 ? position->data : "", (int)position->size,
                      SQLITE_STATIC);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sqlite3_bind_text(move, (int)i + 3, numbers[i], -1, SQLITE_TRANSIENT);
    return lite_do(target, move, error) &&
           (sqlite3_changes(target->db) == 1 || fail(error, CHECKPOINT_MOVED, target->base.name)) &&
           lite_execute(target, "COMMIT", error);
}

bool lite_recall_tables(Target *base, const char *target_table, int64_t source_id,
                        TableMemoryList *list, Error *error)
{
    LiteTarget *target = lite_target(base);
    TableMemoryRow wanted;
    table_memory_to_row(&(TableMemory){.source_id = source_id}, &wanted);
    buffer_clear(&target->sql);
    buffer_format(&target->sql,
                  "SELECT " TABLE_MEMORY_COLUMNS " FROM " MEMORY_TABLE " WHERE name = ? AND %s = ?",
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
    return lite_do(target, statement, error);
}

bool lite_remember_table(Target *base, const TableMemory *memory, Error *error)
{
    LiteTarget *target = lite_target(base);
    return lite_do(target,
                   lite_statement(target, error,
                                  "UPDATE " MEMORY_TABLE " SET " SQL_LOAD_IS_SHARED
                                  " AND name <> ? AND target_table = ?",
                                  base->name, memory->target_table),
                   error) &&
           write_memory(target,
                        "REPLACE INTO " MEMORY_TABLE " (name, " TABLE_MEMORY_COLUMNS
                        ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                        memory, TABLE_MEMORY_FIELDS, error);
}

bool lite_forget_table(Target *target, const TableMemory *memory, Error *error)
{
    return write_memory(lite_target(target),
                        "DELETE FROM " MEMORY_TABLE
                        " WHERE name = ? AND source_id = ? AND destination = ?",
                        memory, 2, error);
}

bool lite_find_other_replicats(Target *base, const char *target_table, NameList *found,
                               Error *error)
{
    LiteTarget *target = lite_target(base);
    sqlite3_stmt *names = lite_statement(target, error,
                                         "SELECT name FROM " MEMORY_TABLE
                                         " WHERE name <> ? AND target_table = ? AND state = 'fed'",
                                         base->name, target_table);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, names, &has_row, error)) && has_row)
        name_list_add(found, NULL, lite_text(names, 0));
    return ok;
}
