#include "drivers/postgres/target_own.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "drivers/postgres/target_ddl.h"

void pg_name_own_tables(PgTarget *target, TableName checkpoint_table)
{
    Arena *arena = &target->arena;
    TableName *own = &target->own;
    own->schema =
        arena_text(arena, checkpoint_table.schema != NULL ? checkpoint_table.schema : "tailrace");
    own->name = arena_text(arena, checkpoint_table.name != NULL ? checkpoint_table.name
                                                                : DEFAULT_CHECKPOINT_TABLE);
    target->base.own_schema = own->schema;
    target->checkpoints = pg_qualified(arena, own->schema, own->name);
    target->memories = pg_qualified(arena, own->schema, MEMORY_TABLE);
}

/* The statement, with the name of one of the two tables between its halves. */
static const char *about(PgTarget *target, const char *before, const char *table, const char *after)
{
    buffer_clear(&target->sql);
    buffer_format(&target->sql, "%s %s %s", before, table, after);
    return buffer_text(&target->sql);
}

enum {
    OWN_SCHEMA_EXISTS,
    OWN_TABLES_EXIST,
    OWN_ACCESSIBLE,
    OWN_STANDBY,
    OWN_NAME_IS_TAKEN,
    OWN_QUOTED_SCHEMA,
};

static PGresult *find_own_tables(PgTarget *target, Error *error)
{
    PGresult *own = pg_query(
        &target->pipeline.pg, error,
        "SELECT n.oid IS NOT NULL, count(c.oid) = 2, has_schema_privilege(n.oid, 'USAGE') AND"
        " coalesce(bool_and(has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid,"
        " 'UPDATE')), has_schema_privilege(n.oid, 'CREATE')), pg_is_in_recovery(),"
        " bool_or(relname = $2::name AND NOT EXISTS (SELECT FROM pg_attribute"
        "  WHERE attrelid = c.oid AND attname = 'trail_incarnation')), quote_ident($1)"
        " FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = $1::name"
        " LEFT JOIN pg_class c ON relnamespace = n.oid"
        " AND relname IN ($2::name, '" MEMORY_TABLE "') GROUP BY n.oid",
        target->own.schema, target->own.name);
    if (own == NULL || !pg_flag(own, 0, OWN_NAME_IS_TAKEN))
        return own;
    PQclear(own);
    fail(error, CHECKPOINT_TABLE_FOREIGN, target->checkpoints);
    return NULL;
}

bool pg_target_preflight(Target *base, Findings *findings, Error *error)
{
    PgTarget *target = pg_target(base);
    PGresult *own = find_own_tables(target, error);
    if (own == NULL)
        return false;
    const char *schema = pg_text(own, 0, OWN_QUOTED_SCHEMA);
    if (pg_flag(own, 0, OWN_STANDBY))
        findings_add(findings, TARGET_READ_ONLY, "it is a standby");
    if (!pg_flag(own, 0, OWN_SCHEMA_EXISTS) && !target->may_create_schemas)
        pg_target_lacks_schema(target, target->own.schema, findings);
    if (pg_flag(own, 0, OWN_SCHEMA_EXISTS) && !pg_flag(own, 0, OWN_ACCESSIBLE)) {
        findings_add(findings, PRIVILEGE_MISSING, target->user, "keep its checkpoint in the schema",
                     schema);
        findings_add_mend(
            findings,
            "GRANT USAGE, CREATE ON SCHEMA %s TO %s; GRANT ALL ON ALL TABLES IN SCHEMA %s TO %s;",
            schema, target->user, schema, target->user);
    }
    return pg_discard(own);
}

static bool create_own_tables(PgTarget *target, Error *error)
{
    static const char create[] = "CREATE TABLE IF NOT EXISTS";
    Pg *pg = &target->pipeline.pg;
    return pg_do(pg, error,
                 about(target, create, target->checkpoints,
                       "(name text PRIMARY KEY, format integer NOT NULL,"
                       " trail_incarnation bigint NOT NULL DEFAULT 0,"
                       " trail_sequence bigint NOT NULL DEFAULT 0,"
                       " trail_offset bigint NOT NULL DEFAULT 0,"
                       " source_position text NOT NULL DEFAULT '',"
                       " source_commit_time timestamptz, applied_at timestamptz)")) &&
           pg_do(pg, error,
                 about(target, create, target->memories,
                       "(name text, source_id bigint, " TABLE_MEMORY_DECLARATIONS ")"));
}

bool pg_make_own_tables(Target *base, Error *error)
{
    /* Replicats of other names may be making the tables at this very moment. */
    PgTarget *target = pg_target(base);
    Pg *pg = &target->pipeline.pg;
    if (!pg_do(pg, error, "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tailrace_checkpoint'))"))
        return false;
    PGresult *own = find_own_tables(target, error);
    bool ok = own != NULL &&
              (pg_flag(own, 0, OWN_SCHEMA_EXISTS) ||
               pg_do(pg, error,
                     about(target, "CREATE SCHEMA", pg_text(own, 0, OWN_QUOTED_SCHEMA), ""))) &&
              (pg_flag(own, 0, OWN_TABLES_EXIST) || create_own_tables(target, error)) &&
              pg_do(pg, error, "COMMIT");
    PQclear(own);
    return ok;
}

bool pg_target_claim(Target *base, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = &target->pipeline.pg;
    char format[12];
    snprintf(format, sizeof(format), "%d", CHECKPOINT_TABLE_FORMAT);
    return pg_claim(pg, target->base.name, error) && pg_make_own_tables(base, error) &&
           pg_do(pg, error,
                 about(target, "INSERT INTO", target->checkpoints,
                       "(name, format) VALUES ($1, $2) ON CONFLICT DO NOTHING"),
                 target->base.name, format);
}

bool pg_target_reset(Target *base, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = &target->pipeline.pg;
    PGresult *drops = pg_query(
        pg, error,
        about(target,
              "SELECT DISTINCT format('DROP TABLE IF EXISTS %I.%I', $2::text, staging) FROM",
              target->memories, "WHERE name = $1 AND staging <> ''"),
        target->base.name, target->own.schema);
    bool ok = true;
    for (int row = 0; ok && row < PQntuples(drops); row++)
        ok = pg_do(pg, error, pg_text(drops, row, 0));
    if (!pg_discard(drops) || !ok)
        return false;
    about(target, "WITH forgotten AS (DELETE FROM", target->memories, "WHERE name = $1)");
    buffer_format(&target->sql, " DELETE FROM %s WHERE name = $1", target->checkpoints);
    if (!pg_do(pg, error, buffer_text(&target->sql), target->base.name))
        return false;
    about(target, "DELETE FROM", target->memories, SQL_TEAM_IS_GONE_FIRST);
    buffer_format(&target->sql, " %s " SQL_TEAM_IS_GONE_LAST, target->memories);
    return pg_do(pg, error, buffer_text(&target->sql));
}

bool pg_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
{
    PgTarget *target = pg_target(base);
    PGresult *own = find_own_tables(target, error);
    bool readable =
        own != NULL && pg_flag(own, 0, OWN_TABLES_EXIST) && pg_flag(own, 0, OWN_ACCESSIBLE);
    checkpoint->trail = (TrailPosition){0};
    checkpoint->commit_time_us = 0;
    buffer_clear(&checkpoint->source_position);
    if (!pg_discard(own) || !readable)
        return own != NULL;

    PGresult *row = pg_query(
        &target->pipeline.pg, error,
        about(target,
              "SELECT format, trail_incarnation, trail_sequence, trail_offset,"
              " source_position, (extract(epoch FROM source_commit_time) * 1e6)::int8 FROM",
              target->checkpoints, "WHERE name = $1"),
        target->base.name);
    bool ok = row != NULL;
    if (PQntuples(row) > 0) {
        ok = pg_number(row, 0, 0) == CHECKPOINT_TABLE_FORMAT ||
             fail(error, FORMAT_UNKNOWN, target->checkpoints, pg_number(row, 0, 0));
        checkpoint->trail =
            (TrailPosition){(uint64_t)pg_number(row, 0, 1), (uint64_t)pg_number(row, 0, 2),
                            (uint64_t)pg_number(row, 0, 3)};
        buffer_set_text(&checkpoint->source_position, pg_text(row, 0, 4));
        checkpoint->commit_time_us = pg_number(row, 0, 5);
    }
    PQclear(row);
    return ok;
}

bool pg_commit(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
               Error *error)
{
    static const char move[] =
        "SET trail_incarnation = $1::int8, trail_sequence = $2::int8, trail_offset = $3::int8,"
        " source_commit_time = timestamptz 'epoch' + nullif($4::int8, 0) * interval '1 microsecond',"
        " source_position = $9, applied_at = clock_timestamp() WHERE name = $8"
        " AND trail_incarnation = $5::int8 AND trail_sequence = $6::int8 AND trail_offset = $7::int8";
    PgTarget *target = pg_target(base);
    if (checkpoint == NULL)
        return pg_pipeline_settle(&target->pipeline, error) &&
               pg_do(&target->pipeline.pg, error, "COMMIT");
    CheckpointTexts texts;
    target_spell_checkpoint(previous, checkpoint, texts);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        pg_parameters_add(&target->parameters, PG_TEXT_OID, texts[i], strlen(texts[i]));
    const Buffer *position = &checkpoint->source_position;
    pg_parameters_add(&target->parameters, PG_TEXT_OID, target->base.name,
                      strlen(target->base.name));
    pg_parameters_add(&target->parameters, PG_TEXT_OID, position->size > 0 ? position->data : "",
                      position->size);

    /* Every row count is checked before COMMIT is sent. */
    if (pg_pipeline_send(&target->pipeline, about(target, "UPDATE", target->checkpoints, move),
                         true, &target->parameters,
                         (PgExpectation){target->checkpoints, CHANGE_UPDATE, 1}, error) &&
        pg_pipeline_settle(&target->pipeline, error))
        return pg_do(&target->pipeline.pg, error, "COMMIT");
    if (error->id == MESSAGE_ROW_COUNT_WRONG && strstr(error->text, target->checkpoints) != NULL)
        fail(error, CHECKPOINT_MOVED, target->base.name);
    return false;
}

bool pg_recall_tables(Target *base, const char *target_table, int64_t source_id,
                      TableMemoryList *list, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    if (pg == NULL)
        return false;
    TableMemoryRow wanted;
    table_memory_to_row(&(TableMemory){.source_id = source_id}, &wanted);
    PGresult *rows =
        pg_query(pg, error,
                 about(target, "SELECT " TABLE_MEMORY_COLUMNS " FROM", target->memories,
                       target_table != NULL ? "WHERE name = $1 AND target_table = $2"
                                            : "WHERE name = $1 AND source_id = $2"),
                 base->name, target_table != NULL ? target_table : wanted.id);
    for (int row = 0; row < PQntuples(rows); row++) {
        TableMemoryRow found;
        for (int i = 0; i < TABLE_MEMORY_FIELDS; i++)
            found.fields[i] = pg_text(rows, row, i);
        table_memory_list_add(list, &found);
    }
    return pg_discard(rows);
}

static bool send_memory(PgTarget *target, const char *sql, const TableMemory *memory, int fields,
                        Error *error)
{
    TableMemoryRow row;
    table_memory_to_row(memory, &row);
    pg_parameters_add(&target->parameters, PG_TEXT_OID, target->base.name,
                      strlen(target->base.name));
    for (int i = 0; i < fields; i++)
        pg_parameters_add(&target->parameters, PG_TEXT_OID, row.fields[i], strlen(row.fields[i]));
    return pg_pipeline_send(&target->pipeline, sql, false, &target->parameters, (PgExpectation){0},
                            error);
}

bool pg_forget_table(Target *base, const TableMemory *memory, Error *error)
{
    PgTarget *target = pg_target(base);
    return send_memory(target,
                       about(target, "DELETE FROM", target->memories,
                             "WHERE name = $1 AND source_id = $2::int8 AND destination = $3"),
                       memory, 2, error);
}

bool pg_remember_table(Target *base, const TableMemory *memory, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    return pg != NULL &&
           pg_do(pg, error,
                 about(target, "UPDATE", target->memories,
                       "SET " SQL_LOAD_IS_SHARED " AND name <> $1 AND target_table = $2"),
                 base->name, memory->target_table) &&
           pg_forget_table(base, memory, error) &&
           send_memory(target,
                       about(target, "INSERT INTO", target->memories,
                             "(name, " TABLE_MEMORY_COLUMNS ") VALUES ($1, $2::int8, $3, $4, $5,"
                             " $6, $7, $8, $9, $10, $11, $12, $13)"),
                       memory, TABLE_MEMORY_FIELDS, error);
}

bool pg_find_other_replicats(Target *base, const char *target_table, NameList *found, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    const char *query = about(target, "SELECT name FROM", target->memories,
                              "WHERE name <> $1 AND target_table = $2 AND state = 'fed'");
    PGresult *names = pg != NULL ? pg_query(pg, error, query, base->name, target_table) : NULL;
    for (int row = 0; row < PQntuples(names); row++)
        name_list_add(found, NULL, pg_text(names, row, 0));
    return pg_discard(names);
}
