/* The session, its transactions, and dropping tables. */
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "drivers/postgres/postgres.h"
#include "drivers/postgres/target_alter.h"
#include "drivers/postgres/target_apply.h"
#include "drivers/postgres/target_bind.h"
#include "drivers/postgres/target_copy.h"
#include "drivers/postgres/target_ddl.h"
#include "drivers/postgres/target_fitting.h"
#include "drivers/postgres/target_own.h"
#include "drivers/postgres/target_select.h"
#include "drivers/postgres/target_values.h"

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
    target->base.container = arena_text(&target->arena, PQdb(pg->conn));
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
    target->base.name = arena_text(&target->arena, options->name);
    pg_name_own_tables(target, options->checkpoint_table);
    if (pg_connect(&target->pipeline.pg, options->url, "target", PG_ORDINARY, error) &&
        prepare_session(target, options->read_only, error) &&
        (!options->has_standby || pg_shorten_keepalives(&target->pipeline.pg, error)))
        return &target->base;
    close_target(&target->base);
    return NULL;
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

static bool rollback(Target *target, Error *error)
{
    return pg_pipeline_rollback(&pg_target(target)->pipeline, "ROLLBACK", error);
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
/* clang-format off */
static const char dependant_query[] =
    "SELECT d.* FROM (SELECT c.oid" PG_NAMED_RELATION ") c, LATERAL ("
    " SELECT conrelid::regclass::text, format('ALTER TABLE %s DROP CONSTRAINT %I',"
    "  conrelid::regclass, conname) FROM pg_constraint WHERE oid = ANY " PG_DEPENDANTS("pg_constraint")
    "  AND confrelid = c.oid AND conrelid <> c.oid AND conparentid = 0"
    " UNION SELECT inhrelid::regclass::text, format('ALTER TABLE %s NO INHERIT %s',"
    "  inhrelid::regclass, c.oid::regclass) FROM pg_inherits JOIN pg_class p ON p.oid = inhrelid"
    "  WHERE inhparent = c.oid AND NOT p.relispartition"
    " UNION SELECT ev_class::regclass::text, NULL FROM pg_rewrite"
    "  WHERE oid = ANY " PG_DEPENDANTS("pg_rewrite") " AND ev_class <> c.oid) d";
/* clang-format on */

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
        PGresult *dependants = pg_query(pg, error, dependant_query, names[i].schema, names[i].name);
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
        pg != NULL ? pg_query(pg, error, dependant_query, name.schema, name.name) : NULL;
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

static bool lock(Target *base, const char *name, bool exclusive, Error *error)
{
    Pg *pg = pg_target_settled(pg_target(base), error);
    const char *query =
        exclusive ? "SELECT pg_advisory_xact_lock(hashtext('tailrace'), hashtext($1))"
                  : "SELECT pg_advisory_xact_lock_shared(hashtext('tailrace'), hashtext($1))";
    return pg != NULL && pg_do(pg, error, query, name);
}

static bool begin_trial(Target *target, Error *error)
{
    return send_plain(pg_target(target), "SAVEPOINT trial", error);
}

static bool end_trial(Target *base, bool keep, Error *error)
{
    PgTarget *target = pg_target(base);
    if (!keep)
        target->joins = JOINS_UNSET;
    return (keep || pg_pipeline_rollback(&target->pipeline, "ROLLBACK TO trial", error)) &&
           send_plain(target, "RELEASE trial", error);
}

const TargetDriver postgres_target = {
    .engine = PG_ENGINE,
    .has_schemas = true,
    .lacks = ODD_DATES | ODD_NULS,
    .verbatim_json = "json",
    .selects_exactly = true,
    .longest_name = 63,
    .own_case = text_lower,
    .open = open_target,
    .close = close_target,
    .preflight = pg_target_preflight,
    .preflight_drop = preflight_drop,
    .find_table = pg_find_table,
    .plan_table = pg_plan_table,
    .read_checkpoint = pg_read_checkpoint,
    .find_names = pg_find_names,
    .plan_alteration = pg_plan_alteration,
    .plan_fitting = pg_plan_fitting,
    .list_objects = pg_target_list_objects,
    .has_other_values = pg_has_other_values,
    .describe_table = pg_describe_table,
    .bind = pg_bind,
    .unbind = pg_unbind,
    .make_own_tables = pg_make_own_tables,
    .claim = pg_target_claim,
    .reset = pg_target_reset,
    .begin = begin,
    .commit = pg_commit,
    .rollback = rollback,
    .settle = settle,
    .freeze = pg_freeze,
    .plan_parts = pg_plan_parts,
    .execute = execute,
    .drop_table = drop_table,
    .lock = lock,
    .begin_trial = begin_trial,
    .end_trial = end_trial,
    .fill_column = pg_fill_column,
    .scan = pg_scan,
    .recall_tables = pg_recall_tables,
    .forget_table = pg_forget_table,
    .remember_table = pg_remember_table,
    .find_other_replicats = pg_find_other_replicats,
    .load = pg_load,
    .insert = pg_insert,
    .update = pg_update,
    .remove = pg_remove,
    .find_rows = pg_find_rows,
    .select = pg_select,
    .update_one = pg_update_one,
    .clear = pg_clear,
};
