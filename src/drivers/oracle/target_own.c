#include "drivers/oracle/target_own.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/oracle/target_catalog.h"
#include "drivers/oracle/target_checks.h"
#include "drivers/oracle/target_values.h"

#define MEMORY_TABLE_UPPER "TAILRACE_TABLE"

enum {
    CODE_NAME_IS_USED = 955,
    FIELDS_OF_JSON = 2, /* a memory's last */
};

static const char checkpoint_columns[] =
    "(name VARCHAR2(200 BYTE) PRIMARY KEY, format NUMBER(9) NOT NULL,"
    " trail_incarnation NUMBER(20) NOT NULL, trail_sequence NUMBER(20) NOT NULL,"
    " trail_offset NUMBER(20) NOT NULL, source_position VARCHAR2(4000 BYTE),"
    " source_commit_us NUMBER(20), applied_at TIMESTAMP(6) WITH TIME ZONE)";

/* An empty text is NULL, and so can be in no primary key. */
static const char memory_columns[] =
    "(name VARCHAR2(200 BYTE) NOT NULL, source_id NUMBER(20) NOT NULL,"
    " destination VARCHAR2(600 BYTE), map VARCHAR2(2000 BYTE), source_table VARCHAR2(2000 BYTE),"
    " target_table VARCHAR2(600 BYTE), target_schema VARCHAR2(512 BYTE),"
    " target_name VARCHAR2(512 BYTE), state VARCHAR2(30 BYTE) NOT NULL,"
    " load VARCHAR2(30 BYTE) NOT NULL, staging VARCHAR2(128 BYTE), definition CLOB, notes CLOB,"
    " UNIQUE (name, source_id, destination), UNIQUE (target_table, name, source_id, destination))";

/* A parameter without quotes comes in lower case. */
static const char *in_own_case(const char *name, Arena *arena)
{
    char *copy = arena_text(arena, name);
    return text_equal(text_lower(copy), name) ? text_upper(copy) : arena_text(arena, name);
}

void ora_name_own_tables(OraTarget *target, TableName checkpoint_table)
{
    Arena *arena = &target->arena;
    TableName *own = &target->own;
    own->schema = checkpoint_table.schema != NULL ? in_own_case(checkpoint_table.schema, arena)
                                                  : target->ora.user;
    if (text_equal(own->schema, "PUBLIC"))
        own->schema = target->ora.user;
    own->name = in_own_case(
        checkpoint_table.name != NULL ? checkpoint_table.name : DEFAULT_CHECKPOINT_TABLE, arena);
    target->base.own_schema = own->schema;
    target->checkpoints = ora_qualified(arena, *own);
    target->memories = ora_qualified(arena, (TableName){own->schema, MEMORY_TABLE_UPPER});
}

static bool find_own_table(OraTarget *target, const char *name, const char *mark, bool *exists,
                           Error *error)
{
    bool is_ours = false;
    OraRows columns =
        ora_query(&target->ora, error,
                  "SELECT COLUMN_NAME FROM ALL_TAB_COLS WHERE OWNER = :v1 AND TABLE_NAME = :v2",
                  target->own.schema, name);
    for (*exists = false; ora_next(&columns); *exists = true)
        is_ours |= ora_is(&columns, 0, mark);
    return ora_finish(&columns) &&
           (is_ours || !*exists ||
            fail(error, CHECKPOINT_TABLE_FOREIGN,
                 ora_qualified(&target->arena, (TableName){target->own.schema, name})));
}

static bool find_checkpoints(OraTarget *target, bool *exists, Error *error)
{
    return find_own_table(target, target->own.name, "TRAIL_INCARNATION", exists, error);
}

static bool find_memories(OraTarget *target, bool *exists, Error *error)
{
    return find_own_table(target, MEMORY_TABLE_UPPER, "SOURCE_ID", exists, error);
}

bool ora_target_preflight(Target *base, Findings *findings, Error *error)
{
    OraTarget *target = ora_target(base);
    Buffer role = {0};
    bool has_checkpoints = false;
    bool has_memories = false;
    bool ok = find_checkpoints(target, &has_checkpoints, error) &&
              find_memories(target, &has_memories, error) &&
              ora_take_text(ora_query(&target->ora, error,
                                      "SELECT SYS_CONTEXT('USERENV', 'DATABASE_ROLE') FROM DUAL"),
                            &role);
    if (ok && !text_equal(buffer_text(&role), "PRIMARY"))
        findings_add(findings, TARGET_READ_ONLY, "it is a standby");
    buffer_free(&role);
    if (!target->repertoire.is_unicode)
        findings_add(findings, ORACLE_CHARACTER_SET_NARROW, target->repertoire.name,
                     target->repertoire.is_known ? "that it lacks" : "beyond ASCII");
    if (!has_checkpoints || !has_memories)
        return ok && ora_check_schema(target, target->own.schema, findings, error);
    return ok && ora_check_access(target, target->own, findings, error) &&
           ora_check_access(target, (TableName){target->own.schema, MEMORY_TABLE_UPPER}, findings,
                            error);
}

/* Replicats of other names may be making it at this very moment. */
static bool create_own_table(OraTarget *target, const char *name, const char *columns, Error *error)
{
    Findings findings = {0};
    bool ok =
        ora_check_schema(target, target->own.schema, &findings, error) &&
        findings_check(&findings, error) &&
        (ora_do(&target->ora, error, ora_target_sql(target, "CREATE TABLE %s %s", name, columns)) ||
         target->ora.code == CODE_NAME_IS_USED);
    findings_free(&findings);
    return ok;
}

bool ora_make_own_tables(Target *base, Error *error)
{
    OraTarget *target = ora_target(base);
    bool exists = false;
    return find_checkpoints(target, &exists, error) &&
           (exists || create_own_table(target, target->checkpoints, checkpoint_columns, error)) &&
           find_memories(target, &exists, error) &&
           (exists || create_own_table(target, target->memories, memory_columns, error));
}

bool ora_target_claim(Target *base, Error *error)
{
    OraTarget *target = ora_target(base);
    return ora_claim(&target->ora, base->name, error) && ora_make_own_tables(base, error) &&
           ora_target_change(
               target, error, NULL,
               ora_target_sql(target,
                              "INSERT INTO %s (name, format, trail_incarnation, trail_sequence,"
                              " trail_offset) SELECT :v1, %d, 0, 0, 0 FROM DUAL"
                              " WHERE NOT EXISTS (SELECT 1 FROM %s WHERE name = :v1)",
                              target->checkpoints, CHECKPOINT_TABLE_FORMAT, target->checkpoints),
               base->name) &&
           ora_target_commit(target, error);
}

static bool drop_staging_tables(OraTarget *target, Error *error)
{
    NameList names = {0};
    OraRows rows = ora_query(
        &target->ora, error,
        ora_target_sql(target, "SELECT staging FROM %s WHERE name = :v1 AND staging IS NOT NULL",
                       target->memories),
        target->base.name);
    while (ora_next(&rows))
        name_list_add(&names, target->own.schema, ora_text(&rows, 0, &names.arena));
    bool ok = ora_finish(&rows);
    for (size_t i = 0; ok && i < names.count; i++) {
        TargetPresence presence;
        ok = ora_find_table(&target->base, names.items[i], &presence, error) &&
             (!presence.exists || ora_target_drop_table(&target->base, names.items[i], error));
    }
    arena_free(&names.arena);
    return ok;
}

bool ora_target_reset(Target *base, Error *error)
{
    OraTarget *target = ora_target(base);
    const char *tables[] = {target->memories, target->checkpoints};
    bool ok = drop_staging_tables(target, error);
    for (size_t i = 0; ok && i < COUNT_OF(tables); i++)
        ok = ora_target_change(target, error, NULL,
                               ora_target_sql(target, "DELETE FROM %s WHERE name = :v1", tables[i]),
                               base->name);
    return ok && ora_target_commit(target, error);
}

bool ora_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
{
    OraTarget *target = ora_target(base);
    bool exists = false;
    checkpoint->trail = (TrailPosition){0};
    checkpoint->commit_time_us = 0;
    buffer_clear(&checkpoint->source_position);
    if (!ora_target_settle(base, error) || !find_checkpoints(target, &exists, error))
        return false;
    if (!exists)
        return true;
    OraRows row = ora_query(&target->ora, error,
                            ora_target_sql(target,
                                           "SELECT format, trail_incarnation, trail_sequence,"
                                           " trail_offset, source_position, source_commit_us"
                                           " FROM %s WHERE name = :v1",
                                           target->checkpoints),
                            base->name);
    uint64_t format = CHECKPOINT_TABLE_FORMAT;
    if (ora_next(&row)) {
        format = ora_number(&row, 0);
        checkpoint->trail =
            (TrailPosition){ora_number(&row, 1), ora_number(&row, 2), ora_number(&row, 3)};
        buffer_add(&checkpoint->source_position, row.values[4].data, row.values[4].size);
        checkpoint->commit_time_us = (int64_t)ora_number(&row, 5);
    }
    return ora_finish(&row) && (format == CHECKPOINT_TABLE_FORMAT ||
                                fail(error, FORMAT_UNKNOWN, target->checkpoints, (int64_t)format));
}

bool ora_commit_checkpoint(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                           Error *error)
{
    static const char move[] =
        "SET trail_incarnation = TO_NUMBER(:v1), trail_sequence = TO_NUMBER(:v2),"
        " trail_offset = TO_NUMBER(:v3), source_commit_us = TO_NUMBER(:v4), source_position = :v9,"
        " applied_at = SYSTIMESTAMP WHERE name = :v8 AND trail_incarnation = TO_NUMBER(:v5)"
        " AND trail_sequence = TO_NUMBER(:v6) AND trail_offset = TO_NUMBER(:v7)";
    OraTarget *target = ora_target(base);
    if (checkpoint == NULL)
        return ora_target_commit(target, error);
    CheckpointTexts texts;
    Buffer position = {0};
    uint64_t count = 0;
    target_spell_checkpoint(previous, checkpoint, texts);
    buffer_add(&position, checkpoint->source_position.data, checkpoint->source_position.size);
    bool ok = ora_target_change(target, error, &count,
                                ora_target_sql(target, "UPDATE %s %s", target->checkpoints, move),
                                texts[0], texts[1], texts[2], texts[3], texts[4], texts[5],
                                texts[6], base->name, buffer_text(&position));
    buffer_free(&position);
    return ok && (count == 1 || fail(error, CHECKPOINT_MOVED, base->name)) &&
           ora_target_commit(target, error);
}

bool ora_recall_tables(Target *base, const char *target_table, int64_t source_id,
                       TableMemoryList *list, Error *error)
{
    OraTarget *target = ora_target(base);
    TableMemoryRow row;
    Arena arena = {0};
    if (!ora_target_settle(base, error))
        return false;
    table_memory_to_row(&(TableMemory){.source_id = source_id}, &row);
    OraRows rows = ora_query(
        &target->ora, error,
        ora_target_sql(target, "SELECT " TABLE_MEMORY_COLUMNS " FROM %s WHERE name = :v1 AND %s",
                       target->memories,
                       target_table != NULL ? "target_table = :v2" : "source_id = TO_NUMBER(:v2)"),
        base->name, target_table != NULL ? target_table : row.id);
    while (ora_next(&rows)) {
        for (size_t i = 0; i < TABLE_MEMORY_FIELDS; i++)
            row.fields[i] = ora_text(&rows, i, &arena);
        table_memory_list_add(list, &row);
    }
    arena_free(&arena);
    return ora_finish(&rows);
}

bool ora_forget_table(Target *base, const TableMemory *memory, Error *error)
{
    OraTarget *target = ora_target(base);
    TableMemoryRow row;
    table_memory_to_row(memory, &row);
    return ora_target_change(
        target, error, NULL,
        ora_target_sql(target,
                       "DELETE FROM %s WHERE name = :v1 AND source_id = TO_NUMBER(:v2)"
                       " AND NVL(destination, ' ') = NVL(:v3, ' ')",
                       target->memories),
        base->name, row.fields[0], row.fields[1]);
}

static bool insert_memory(OraTarget *target, const TableMemory *memory, Error *error)
{
    TableMemoryRow row;
    OraArray array = {0};
    Arena arena = {0};
    bool ok = true;
    table_memory_to_row(memory, &row);
    buffer_format(&array.sql, "INSERT INTO %s (name, " TABLE_MEMORY_COLUMNS ") VALUES (",
                  target->memories);
    for (size_t i = 0; ok && i <= TABLE_MEMORY_FIELDS; i++) {
        const char *text = i == 0 ? target->base.name : row.fields[i - 1];
        Value value = text[0] != '\0' ? value_of(text, strlen(text)) : (Value){0};
        OraColumn column = {"of a name or definition", .from = TYPE_TEXT};
        ora_type_parse(i > TABLE_MEMORY_FIELDS - FIELDS_OF_JSON ? "CLOB" : "VARCHAR2(4000)",
                       &column.type, &arena);
        OraForm form = ora_form_to_store(&column, value);
        ora_write_value(&array, &column, form);
        buffer_add_text(&array.sql, i < TABLE_MEMORY_FIELDS ? ", " : ")");
        ok = ora_add_value(target, &array, target->memories, &column, form, value, error);
    }
    if (ok)
        ora_array_end_row(&array);
    ok = ok && ora_array_send(&array, &target->ora, target->memories, CHANGE_INSERT, error);
    ora_array_free(&array);
    arena_free(&arena);
    return ok;
}

bool ora_remember_table(Target *base, const TableMemory *memory, Error *error)
{
    OraTarget *target = ora_target(base);
    return ora_target_change(target, error, NULL,
                             ora_target_sql(target,
                                            "UPDATE %s SET " SQL_LOAD_IS_SHARED
                                            " AND name <> :v1 AND target_table = :v2",
                                            target->memories),
                             base->name, memory->target_table) &&
           ora_forget_table(base, memory, error) && insert_memory(target, memory, error);
}

bool ora_find_other_replicats(Target *base, const char *target_table, NameList *found, Error *error)
{
    OraTarget *target = ora_target(base);
    if (!ora_target_settle(base, error))
        return false;
    OraRows names = ora_query(&target->ora, error,
                              ora_target_sql(target,
                                             "SELECT name FROM %s WHERE name <> :v1"
                                             " AND target_table = :v2 AND state = 'fed'",
                                             target->memories),
                              base->name, target_table);
    while (ora_next(&names))
        name_list_add(found, NULL, ora_text(&names, 0, &found->arena));
    return ora_finish(&names);
}
