/* The session, its transactions, and Tailrace's own tables in the target. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "drivers/postgres/postgres.h"
#include "drivers/postgres/target_apply.h"
#include "drivers/postgres/target_bind.h"
#include "drivers/postgres/target_ddl.h"

static const char own_tables[] =
    "CREATE TABLE IF NOT EXISTS tailrace.tailrace_checkpoint ("
    " name text PRIMARY KEY, format integer NOT NULL,"
    " trail_incarnation bigint NOT NULL DEFAULT 0, trail_sequence bigint NOT NULL DEFAULT 0,"
    " trail_offset bigint NOT NULL DEFAULT 0, source_position text NOT NULL DEFAULT '',"
    " source_commit_time timestamptz, applied_at timestamptz);"
    "CREATE TABLE IF NOT EXISTS tailrace.tailrace_table ("
    " name text, target_table text, source_table text NOT NULL, load text NOT NULL,"
    " PRIMARY KEY (name, target_table))";

static void close_target(Target *base)
{
    PgTarget *target = pg_target(base);
    pg_pipeline_close(&target->pipeline);
    pg_parameters_free(&target->parameters);
    buffer_free(&target->sql);
    arena_free(&target->arena);
    free(target);
}

static bool prepare_session(PgTarget *target, bool read_only, Error *error)
{
    /* The trail is purged behind our commits, so they must be durable. */
    Pg *pg = &target->pipeline.pg;
    PGresult *facts = pg_query(pg, error,
                               "SET enable_mergejoin = off; SET work_mem = '64MB';"
                               "SELECT quote_ident(current_user), quote_ident(current_database()),"
                               " has_database_privilege(current_database(), 'CREATE'),"
                               " CASE current_setting('synchronous_commit') WHEN 'off'"
                               " THEN set_config('synchronous_commit', 'local', false) END");
    if (facts == NULL)
        return false;
    target->user = arena_text(&target->arena, pg_text(facts, 0, 0));
    target->database = arena_text(&target->arena, pg_text(facts, 0, 1));
    target->may_create_schemas = pg_flag(facts, 0, 2);
    PQclear(facts);

    /* The source's triggers and cascades are in the log already. Without this privilege we can
     * still feed tables that have none. */
    target->as_replica = pg_do(pg, error, "SET session_replication_role = replica");
    if ((!target->as_replica && error_kind(error) != KIND_FATAL) ||
        !pg_allow_memory(pg, "maintenance_work_mem", error) ||
        !pg_read_instance(pg, &target->sql, error))
        return false;
    target->base.instance = arena_text(&target->arena, buffer_text(&target->sql));
    return !read_only || pg_do(pg, error, "SET default_transaction_read_only = on");
}

static Target *open_target(const TargetOptions *options, Error *error)
{
    PgTarget *target = memory_new(1, sizeof(PgTarget));
    target->base.driver = &postgres_target;
    target->name = arena_text(&target->arena, options->name);
    if (pg_connect(&target->pipeline.pg, options->url, "target", PG_ORDINARY, error) &&
        prepare_session(target, options->read_only, error))
        return &target->base;
    close_target(&target->base);
    return NULL;
}

enum {
    OWN_SCHEMA_EXISTS,
    OWN_TABLES_EXIST,
    OWN_ACCESSIBLE,
    OWN_STANDBY,
};

static PGresult *find_own_tables(PgTarget *target, Error *error)
{
    return pg_query(
        &target->pipeline.pg, error,
        "SELECT n.oid IS NOT NULL, count(c.oid) = 2, has_schema_privilege(n.oid, 'USAGE') AND"
        " coalesce(bool_and(has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid,"
        " 'UPDATE')), has_schema_privilege(n.oid, 'CREATE')), pg_is_in_recovery()"
        " FROM (SELECT) one LEFT JOIN pg_namespace n ON nspname = 'tailrace'"
        " LEFT JOIN pg_class c ON relnamespace = n.oid"
        " AND relname IN ('tailrace_checkpoint', 'tailrace_table') GROUP BY n.oid");
}

static bool preflight(Target *base, Findings *findings, Error *error)
{
    PgTarget *target = pg_target(base);
    PGresult *own = find_own_tables(target, error);
    if (own == NULL)
        return false;
    if (pg_flag(own, 0, OWN_STANDBY))
        findings_add(findings, TARGET_READ_ONLY, "it is a standby");
    if (!pg_flag(own, 0, OWN_SCHEMA_EXISTS) && !target->may_create_schemas)
        pg_target_lacks_schema(target, "tailrace", findings);
    if (pg_flag(own, 0, OWN_SCHEMA_EXISTS) && !pg_flag(own, 0, OWN_ACCESSIBLE)) {
        findings_add(findings, PRIVILEGE_MISSING, target->user, "keep its checkpoint in the schema",
                     "tailrace");
        findings_add_mend(findings,
                          "GRANT USAGE, CREATE ON SCHEMA tailrace TO %s; "
                          "GRANT ALL ON ALL TABLES IN SCHEMA tailrace TO %s;",
                          target->user, target->user);
    }
    return pg_discard(own);
}

static bool claim(Target *base, Error *error)
{
    /* Replicats of other names may be making the tables at this very moment. */
    PgTarget *target = pg_target(base);
    Pg *pg = &target->pipeline.pg;
    if (!pg_claim(pg, target->name, error) ||
        !pg_do(pg, error, "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tailrace_checkpoint'))"))
        return false;
    PGresult *own = find_own_tables(target, error);
    char format[12];
    snprintf(format, sizeof(format), "%d", CHECKPOINT_TABLE_FORMAT);
    bool ok = own != NULL &&
              (pg_flag(own, 0, OWN_SCHEMA_EXISTS) || pg_do(pg, error, "CREATE SCHEMA tailrace")) &&
              (pg_flag(own, 0, OWN_TABLES_EXIST) || pg_do(pg, error, own_tables)) &&
              pg_do(pg, error,
                    "INSERT INTO tailrace.tailrace_checkpoint (name, format) VALUES ($1, $2)"
                    " ON CONFLICT DO NOTHING",
                    target->name, format) &&
              pg_do(pg, error, "COMMIT");
    PQclear(own);
    return ok;
}

static bool reset(Target *base, Error *error)
{
    PgTarget *target = pg_target(base);
    return pg_do(&target->pipeline.pg, error,
                 "WITH forgotten AS (DELETE FROM tailrace.tailrace_table WHERE name = $1)"
                 " DELETE FROM tailrace.tailrace_checkpoint WHERE name = $1",
                 target->name);
}

static bool read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error)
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

    PGresult *row =
        pg_query(&target->pipeline.pg, error,
                 "SELECT format, trail_incarnation, trail_sequence, trail_offset,"
                 " source_position, (extract(epoch FROM source_commit_time) * 1e6)::int8"
                 " FROM tailrace.tailrace_checkpoint WHERE name = $1",
                 target->name);
    bool ok = row != NULL;
    if (PQntuples(row) > 0) {
        ok = pg_number(row, 0, 0) == CHECKPOINT_TABLE_FORMAT ||
             fail(error, FORMAT_UNKNOWN, "tailrace.tailrace_checkpoint", pg_number(row, 0, 0));
        checkpoint->trail =
            (TrailPosition){(uint64_t)pg_number(row, 0, 1), (uint64_t)pg_number(row, 0, 2),
                            (uint64_t)pg_number(row, 0, 3)};
        buffer_set_text(&checkpoint->source_position, pg_text(row, 0, 4));
        checkpoint->commit_time_us = pg_number(row, 0, 5);
    }
    PQclear(row);
    return ok;
}

static bool send_plain(PgTarget *target, const char *sql, Error *error)
{
    return pg_pipeline_send(&target->pipeline, sql, false, NULL, (PgExpectation){0}, error);
}

static bool begin(Target *base, Error *error)
{
    PgTarget *target = pg_target(base);
    target->joins = JOINS_UNSET;
    return send_plain(target, "BEGIN", error) &&
           (target->as_replica || send_plain(target, "SET CONSTRAINTS ALL DEFERRED", error));
}

static bool commit(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                   Error *error)
{
    static const char label[] = "tailrace.tailrace_checkpoint";
    static const char move[] =
        "UPDATE tailrace.tailrace_checkpoint SET trail_incarnation = $1::int8,"
        " trail_sequence = $2::int8, trail_offset = $3::int8, source_commit_time ="
        " timestamptz 'epoch' + nullif($4::int8, 0) * interval '1 microsecond', source_position = "
        "$9,"
        " applied_at = clock_timestamp() WHERE name = $8 AND trail_incarnation = $5::int8"
        " AND trail_sequence = $6::int8 AND trail_offset = $7::int8";
    PgTarget *target = pg_target(base);
    const uint64_t numbers[] = {checkpoint->trail.incarnation,
                                checkpoint->trail.sequence,
                                checkpoint->trail.offset,
                                (uint64_t)checkpoint->commit_time_us,
                                previous.incarnation,
                                previous.sequence,
                                previous.offset};
    char texts[COUNT_OF(numbers)][24];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pg_parameters_add(&target->parameters, PG_TEXT_OID, texts[i],
                          (size_t)snprintf(texts[i], sizeof(texts[i]), "%" PRIu64, numbers[i]));
    const Buffer *position = &checkpoint->source_position;
    pg_parameters_add(&target->parameters, PG_TEXT_OID, target->name, strlen(target->name));
    pg_parameters_add(&target->parameters, PG_TEXT_OID, position->size > 0 ? position->data : "",
                      position->size);

    /* Every row count is checked before COMMIT is sent. */
    if (pg_pipeline_send(&target->pipeline, move, true, &target->parameters,
                         (PgExpectation){label, CHANGE_UPDATE, 1}, error) &&
        pg_pipeline_settle(&target->pipeline, error))
        return pg_do(&target->pipeline.pg, error, "COMMIT");
    if (error->id == MESSAGE_ROW_COUNT_WRONG && strstr(error->text, label) != NULL)
        fail(error, CHECKPOINT_MOVED, target->name);
    return false;
}

static bool rollback(Target *target, Error *error)
{
    return pg_pipeline_rollback(&pg_target(target)->pipeline, error);
}

static bool settle(Target *target, Error *error)
{
    return pg_pipeline_settle(&pg_target(target)->pipeline, error);
}

static bool execute(Target *base, const char *statement, Error *error)
{
    /* Through the pipeline, the server takes one statement and no more. */
    if (!settle(base, error))
        return false;
    if (send_plain(pg_target(base), statement, error) && settle(base, error))
        return true;
    if (error_kind(error) == KIND_FATAL || error_kind(error) == KIND_REJECTED)
        fail(error, TARGET_DDL_FAILED, error->text, statement);
    return false;
}

/* What stands in the way of dropping table `c`: the table that it belongs to, and the statement
 * that removes it, if one may. */
#define DEPENDANTS                                                                                 \
    "SELECT d.* FROM (SELECT c.oid" PG_NAMED_RELATION ") c, LATERAL ("                             \
    " SELECT conrelid::regclass::text, format('ALTER TABLE %s DROP CONSTRAINT %I',"                \
    "  conrelid::regclass, conname) FROM pg_constraint"                                            \
    "  WHERE confrelid = c.oid AND conrelid <> c.oid AND conparentid = 0"                          \
    " UNION SELECT inhrelid::regclass::text, format('ALTER TABLE %s NO INHERIT %s',"               \
    "  inhrelid::regclass, c.oid::regclass) FROM pg_inherits JOIN pg_class p ON p.oid = inhrelid"  \
    "  WHERE inhparent = c.oid AND NOT p.relispartition"                                           \
    " UNION SELECT ev_class::regclass::text, NULL FROM pg_depend JOIN pg_rewrite r ON r.oid = "    \
    "objid"                                                                                        \
    "  WHERE classid = 'pg_rewrite'::regclass AND refobjid = c.oid AND ev_class <> c.oid) d"

static bool preflight_drop(Target *base, const TableName *names, size_t count, Findings *findings,
                           Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = &target->pipeline.pg;
    Map dropped = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        PGresult *table = pg_query(
            pg, error, "SELECT c.oid::regclass, pg_has_role(c.relowner, 'USAGE')" PG_NAMED_RELATION,
            names[i].schema, names[i].name);
        const char *name = PQntuples(table) > 0 ? pg_text(table, 0, 0) : NULL;
        if (name != NULL)
            *map_place(&dropped, name, strlen(name)) = target;
        if (name != NULL && !pg_flag(table, 0, 1)) {
            findings_add(findings, PRIVILEGE_MISSING, target->user, "drop", name);
            findings_add_mend(findings, "ALTER TABLE %s OWNER TO %s;", name, target->user);
        }
        ok = pg_discard(table);
    }
    for (size_t i = 0; ok && i < count; i++) {
        PGresult *dependants = pg_query(pg, error, DEPENDANTS, names[i].schema, names[i].name);
        for (int row = 0; row < PQntuples(dependants); row++) {
            const char *name = pg_text(dependants, row, 0);
            if (pg_text(dependants, row, 1) == NULL ||
                map_get(&dropped, name, strlen(name)) == NULL)
                findings_add(findings, TARGET_HAS_DEPENDANT, names[i].name, name);
        }
        ok = pg_discard(dependants);
    }
    map_free(&dropped);
    return ok;
}

static bool drop_table(Target *base, TableName name, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    PGresult *dependants =
        pg != NULL ? pg_query(pg, error, DEPENDANTS, name.schema, name.name) : NULL;
    bool ok = dependants != NULL;
    for (int row = 0; ok && row < PQntuples(dependants); row++) {
        const char *statement = pg_text(dependants, row, 1);
        ok = statement == NULL || execute(base, statement, error);
        if (ok && statement != NULL)
            log_message(TARGET_DEPENDENCY_REMOVED, statement);
    }
    PQclear(dependants);
    buffer_set_text(&target->sql, "DROP TABLE ");
    pg_add_qualified(&target->sql, name.schema, name.name);
    return ok && execute(base, buffer_text(&target->sql), error);
}

static bool recall_table(Target *base, const char *table, Buffer *source, TargetLoad *load,
                         Error *error)
{
    Pg *pg = pg_target_settled(pg_target(base), error);
    PGresult *row = pg == NULL ? NULL
                               : pg_query(pg, error,
                                          "SELECT source_table, load FROM tailrace.tailrace_table"
                                          " WHERE name = $1 AND target_table = $2",
                                          pg_target(base)->name, table);
    *load = PQntuples(row) > 0 ? target_load_parse(pg_text(row, 0, 1)) : TARGET_LOAD_NONE;
    return pg_take_text(row, source);
}

static bool remember_table(Target *base, const char *table, const char *source, TargetLoad load,
                           Error *error)
{
    Pg *pg = pg_target_settled(pg_target(base), error);
    return pg != NULL && pg_do(pg, error,
                               "INSERT INTO tailrace.tailrace_table VALUES ($1, $2, $3, $4)"
                               " ON CONFLICT (name, target_table)"
                               " DO UPDATE SET source_table = $3, load = $4",
                               pg_target(base)->name, table, source, target_load_name(load));
}

const TargetDriver postgres_target = {
    .has_schemas = true,
    .open = open_target,
    .close = close_target,
    .preflight = preflight,
    .preflight_drop = preflight_drop,
    .find_table = pg_find_table,
    .plan_table = pg_plan_table,
    .read_checkpoint = read_checkpoint,
    .bind = pg_bind,
    .unbind = pg_unbind,
    .claim = claim,
    .reset = reset,
    .begin = begin,
    .commit = commit,
    .rollback = rollback,
    .settle = settle,
    .execute = execute,
    .drop_table = drop_table,
    .recall_table = recall_table,
    .remember_table = remember_table,
    .load = pg_load,
    .insert = pg_insert,
    .update = pg_update,
    .remove = pg_remove,
    .update_one = pg_update_one,
    .clear = pg_clear,
};
