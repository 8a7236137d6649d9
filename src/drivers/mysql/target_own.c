#include "drivers/mysql/target_own.h"

#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_checks.h"
#include "drivers/mysql/target_layout.h"
#include "drivers/mysql/target_queue.h"

/* LOAD is a reserved word here. */
#define MEMORY_COLUMNS                                                                             \
    "source_id, destination, map, source_table, target_table, target_schema, target_name, state,"  \
    " `load`, staging, definition, notes"

static const char checkpoint_columns[] =
    "name varchar(200) PRIMARY KEY, format int NOT NULL,"
    " trail_incarnation bigint unsigned NOT NULL, trail_sequence bigint unsigned NOT NULL,"
    " trail_offset bigint unsigned NOT NULL, source_position mediumtext,"
    " source_commit_us bigint unsigned, applied_at datetime(6)";

static const char memory_columns[] =
    "name varchar(200), source_id bigint, destination varchar(200), map text NOT NULL,"
    " source_table text NOT NULL, target_table varchar(200) NOT NULL, target_schema text NOT NULL,"
    " target_name text NOT NULL, state varchar(30) NOT NULL, `load` varchar(30) NOT NULL,"
    " staging varchar(64) NOT NULL, definition longtext NOT NULL, notes longtext NOT NULL,"
    " PRIMARY KEY (name, source_id, destination), KEY (target_table)";

static bool find_own_table(MyTarget *target, const char *name, const char *mark, bool *exists,
                           Error *error)
{
    bool is_ours = false;
    MyRows columns = my_query(&target->my, error,
                              "SELECT COLUMN_NAME FROM information_schema.COLUMNS"
                              " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
                              target->base.own_schema, name);
    for (*exists = false; my_next(&columns); *exists = true)
        is_ours |= my_is(&columns, 0, mark);
    return my_finish(&columns) &&
           (is_ours || !*exists || fail(error, CHECKPOINT_TABLE_FOREIGN, name));
}

static bool find_checkpoints(MyTarget *target, bool *exists, Error *error)
{
    return find_own_table(target, target->own_name, "trail_incarnation", exists, error);
}

bool my_find_checkpoint_tables(MyTarget *target, bool *both_exist, Error *error)
{
    bool has_memories = false;
    bool ok = find_checkpoints(target, both_exist, error) &&
              find_own_table(target, MEMORY_TABLE, "source_id", &has_memories, error);
    *both_exist &= has_memories;
    return ok;
}

static bool create_own_table(MyTarget *target, const char *name, const char *columns, Error *error)
{
    return my_do(&target->my, error,
                 my_target_sql(target, "CREATE TABLE IF NOT EXISTS %s (%s) %s COLLATE=%s", name,
                               columns, MY_TABLE_OPTIONS, my_exact_collation(&target->my)));
}

bool my_make_checkpoint_tables(Target *base, Error *error)
{
    MyTarget *target = my_target(base);
    bool exist = false;
    return my_find_checkpoint_tables(target, &exist, error) &&
           (exist || (create_own_table(target, target->checkpoints, checkpoint_columns, error) &&
                      create_own_table(target, MEMORY_TABLE, memory_columns, error)));
}

static bool check_own_engines(MyTarget *target, Error *error)
{
    Findings findings = {0};
    bool ok = my_check_engine(target, target->own_name, &findings, error) &&
              my_check_engine(target, MEMORY_TABLE, &findings, error) &&
              findings_check(&findings, error);
    findings_free(&findings);
    return ok;
}

/* If our host vanishes, only its silence makes the server let go of the claim and of the rows. */
bool my_target_claim(Target *base, Error *error)
{
    MyTarget *target = my_target(base);
    return my_do(&target->my, error, "SET wait_timeout = 60, net_write_timeout = 60") &&
           my_claim(&target->my, base->own_schema, base->name, error) &&
           my_make_checkpoint_tables(base, error) && check_own_engines(target, error) &&
           my_do(&target->my, error,
                 my_target_sql(target,
                               "INSERT INTO %s (name, format, trail_incarnation, trail_sequence,"
                               " trail_offset) VALUES (?, %d, 0, 0, 0)"
                               " ON DUPLICATE KEY UPDATE name = name",
                               target->checkpoints, CHECKPOINT_TABLE_FORMAT),
                 base->name);
}

static bool drop_staging_tables(MyTarget *target, Error *error)
{
    Target *base = &target->base;
    MyRows rows = my_query_stored(
        &target->my, error, "SELECT staging FROM " MEMORY_TABLE " WHERE name = ? AND staging <> ''",
        base->name);
    bool ok = true;
    while (ok && my_next(&rows)) {
        TableName name = {base->own_schema, my_field(&rows, 0)};
        TargetPresence presence;
        ok = my_target_find_table(base, name, &presence, error) &&
             (!presence.exists || my_target_drop_table(base, name, error));
    }
    return my_finish(&rows) && ok;
}

bool my_target_reset(Target *base, Error *error)
{
    MyTarget *target = my_target(base);
    return drop_staging_tables(target, error) &&
           my_target_change(target, error, "DELETE FROM " MEMORY_TABLE " WHERE name = ?",
                            base->name) &&
           my_target_change(
               target, error,
               my_target_sql(target, "DELETE FROM %s WHERE name = ?", target->checkpoints),
               base->name) &&
           my_target_commit(target, error);
}

bool my_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
{
    MyTarget *target = my_target(base);
    bool exists = false;
    checkpoint->trail = (TrailPosition){0};
    checkpoint->commit_time_us = 0;
    buffer_clear(&checkpoint->source_position);
    if (!my_target_settle(base, error) || !find_checkpoints(target, &exists, error))
        return false;
    if (!exists)
        return true;
    MyRows row = my_query(&target->my, error,
                          my_target_sql(target,
                                        "SELECT format, trail_incarnation, trail_sequence,"
                                        " trail_offset, source_position, source_commit_us"
                                        " FROM %s WHERE name = ?",
                                        target->checkpoints),
                          base->name);
    uint64_t format = CHECKPOINT_TABLE_FORMAT;
    if (my_next(&row)) {
        format = my_number(&row, 0);
        checkpoint->trail =
            (TrailPosition){my_number(&row, 1), my_number(&row, 2), my_number(&row, 3)};
        buffer_add_text(&checkpoint->source_position, my_field(&row, 4));
        checkpoint->commit_time_us = (int64_t)my_number(&row, 5);
    }
    return my_finish(&row) && (format == CHECKPOINT_TABLE_FORMAT ||
                               fail(error, FORMAT_UNKNOWN, target->checkpoints, (int64_t)format));
}

bool my_commit_checkpoint(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                          Error *error)
{
    MyTarget *target = my_target(base);
    if (checkpoint == NULL)
        return my_target_commit(target, error);
    CheckpointTexts texts;
    target_spell_checkpoint(previous, checkpoint, texts);
    Buffer position = {0};
    buffer_add(&position, checkpoint->source_position.data, checkpoint->source_position.size);
    bool ok = my_target_change(
        target, error,
        my_target_sql(target,
                      "UPDATE %s SET trail_incarnation = %s, trail_sequence = %s,"
                      " trail_offset = %s, source_commit_us = %s, source_position = ?,"
                      " applied_at = UTC_TIMESTAMP(6) WHERE name = ? AND trail_incarnation = %s"
                      " AND trail_sequence = %s AND trail_offset = %s",
                      target->checkpoints, texts[0], texts[1], texts[2], texts[3], texts[4],
                      texts[5], texts[6]),
        buffer_text(&position), base->name);
    buffer_free(&position);
    return ok &&
           (mysql_affected_rows(target->my.conn) == 1 ||
            fail(error, CHECKPOINT_MOVED, base->name)) &&
           my_target_commit(target, error);
}

bool my_recall_tables(Target *base, const char *target_table, int64_t source_id,
                      TableMemoryList *list, Error *error)
{
    MyTarget *target = my_target(base);
    TableMemoryRow row;
    if (!my_target_settle(base, error))
        return false;
    my_target_sql(target, "SELECT " MEMORY_COLUMNS " FROM " MEMORY_TABLE " WHERE name = ? AND ");
    if (target_table != NULL)
        buffer_add_text(&target->sql, "target_table = ?");
    else
        buffer_format(&target->sql, "source_id = %" PRId64, source_id);
    MyRows rows = my_query(&target->my, error, buffer_text(&target->sql), base->name, target_table);
    while (my_next(&rows)) {
        for (size_t i = 0; i < TABLE_MEMORY_FIELDS; i++)
            row.fields[i] = my_field(&rows, i);
        table_memory_list_add(list, &row);
    }
    return my_finish(&rows);
}

bool my_forget_table(Target *base, const TableMemory *memory, Error *error)
{
    MyTarget *target = my_target(base);
    TableMemoryRow row;
    table_memory_to_row(memory, &row);
    return my_target_change(target, error,
                            my_target_sql(target,
                                          "DELETE FROM " MEMORY_TABLE
                                          " WHERE name = ? AND source_id = %s AND destination = ?",
                                          row.id),
                            base->name, row.fields[1]);
}

static bool insert_memory(MyTarget *target, const TableMemory *memory, Error *error)
{
    TableMemoryRow row;
    Buffer *sql = &target->sql;
    table_memory_to_row(memory, &row);
    buffer_set_text(sql, "INSERT INTO " MEMORY_TABLE " (name, " MEMORY_COLUMNS ") VALUES (");
    my_add_string(sql, target->base.name, strlen(target->base.name));
    for (size_t i = 0; i < TABLE_MEMORY_FIELDS; i++) {
        buffer_add_text(sql, ", ");
        my_add_string(sql, row.fields[i], strlen(row.fields[i]));
    }
    buffer_add_char(sql, ')');
    return my_target_change(target, error, buffer_text(sql));
}

bool my_remember_table(Target *base, const TableMemory *memory, Error *error)
{
    MyTarget *target = my_target(base);
    return my_target_change(target, error,
                            "UPDATE " MEMORY_TABLE " SET `load` = IF(`load` = 'was empty',"
                            " 'among others', 'created, shared') WHERE `load` IN ('was empty',"
                            " 'created') AND name <> ? AND target_table = ?",
                            base->name, memory->target_table != NULL ? memory->target_table : "") &&
           my_forget_table(base, memory, error) && insert_memory(target, memory, error);
}

bool my_find_other_replicats(Target *base, const char *target_table, NameList *found, Error *error)
{
    if (!my_target_settle(base, error))
        return false;
    MyRows names = my_query(&my_target(base)->my, error,
                            "SELECT name FROM " MEMORY_TABLE " WHERE name <> ?"
                            " AND target_table = ? AND state = 'fed'",
                            base->name, target_table);
    while (my_next(&names))
        name_list_add(found, NULL, my_field(&names, 0));
    return my_finish(&names);
}
