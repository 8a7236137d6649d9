/* The connection, its transactions, and statements that were planned. */
#include <stdarg.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/oracle/faults.h"
#include "drivers/oracle/oracle.h"
#include "drivers/oracle/target_alter.h"
#include "drivers/oracle/target_bind.h"
#include "drivers/oracle/target_catalog.h"
#include "drivers/oracle/target_checks.h"
#include "drivers/oracle/target_ddl.h"
#include "drivers/oracle/target_fitting.h"
#include "drivers/oracle/target_own.h"
#include "drivers/oracle/target_rows.h"
#include "drivers/oracle/target_values.h"

/* The columns have an index or a unique key already, or the column is NOT NULL. */
#define CODES_DONE_ALREADY "1408 1442 2261"

const char *ora_target_sql(OraTarget *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&target->sql);
    buffer_format_list(&target->sql, format, arguments);
    va_end(arguments);
    return buffer_text(&target->sql);
}

const char *ora_qualified(Arena *arena, TableName name)
{
    Buffer text = {0};
    ora_add_table_name(&text, name);
    const char *kept = arena_text(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

static void close_target(Target *base)
{
    OraTarget *target = ora_target(base);
    ora_close(&target->ora);
    ora_repertoire_close(&target->repertoire);
    map_free(&target->privileges);
    map_free(&target->granted);
    ora_array_free(&target->waiting);
    buffer_free(&target->waiting_shape);
    buffer_free(&target->shape);
    buffer_free(&target->sql);
    arena_free(&target->arena);
    free(target);
}

static bool learn_database(OraTarget *target, Error *error)
{
    Ora *ora = &target->ora;
    Buffer *text = &target->sql;
    if (!ora_read_instance(ora, text, error))
        return false;
    target->base.instance = arena_text(&target->arena, buffer_text(text));
    target->base.container = ora->container;
    if (!ora_take_text(ora_query(ora, error,
                                 "SELECT VALUE FROM NLS_DATABASE_PARAMETERS"
                                 " WHERE PARAMETER = 'NLS_CHARACTERSET'"),
                       text))
        return false;
    ora_repertoire_open(&target->repertoire, buffer_text(text));
    return true;
}

static Target *open_target(const TargetOptions *options, Error *error)
{
    OraTarget *target = memory_new(1, sizeof(OraTarget));
    Ora *ora = &target->ora;
    target->base.driver = &oracle_target;
    target->base.name = arena_text(&target->arena, options->name);
    target->read_only = options->read_only;
    if (!ora_connect(ora, &(OraLogin){options->url, "target"}, error) ||
        !learn_database(target, error) ||
        !ora_do(ora, error, "ALTER SESSION SET DDL_LOCK_TIMEOUT = 5") ||
        !ora_do(ora, error, "ALTER SESSION SET CONSTRAINTS = DEFERRED")) {
        close_target(&target->base);
        return NULL;
    }
    ora_name_own_tables(target, options->checkpoint_table);
    return &target->base;
}

/* A transaction begins with its first change. */
static bool begin(Target *target, Error *error)
{
    return ora_target_settle(target, error);
}

bool ora_target_commit(OraTarget *target, Error *error)
{
    if (!ora_target_settle(&target->base, error) || !ora_commit(&target->ora, error))
        return false;
    target->has_changes = false;
    return true;
}

static bool rollback(Target *base, Error *error)
{
    OraTarget *target = ora_target(base);
    ora_discard_waiting(target);
    if (!ora_rollback(&target->ora, error))
        return false;
    target->has_changes = false;
    return true;
}

static bool freeze(Target *base, Error *error)
{
    return rollback(base, error) &&
           ora_do(&ora_target(base)->ora, error, "SET TRANSACTION READ ONLY");
}

bool ora_target_execute(Target *base, const char *statement, Error *error)
{
    OraTarget *target = ora_target(base);
    bool is_ddl = !target_statement_changes_rows(statement);
    if (!ora_target_settle(base, error))
        return false;
    if (is_ddl && target->has_changes)
        return fail(error, TARGET_DDL_FAILED, "changes would be committed without their checkpoint",
                    statement);
    if (!ora_repertoire_has(&target->repertoire, value_of(statement, strlen(statement))))
        return fail(error, TARGET_DDL_FAILED, "the database's character set lacks a character",
                    statement);
    target->has_changes |= !is_ddl;
    if (ora_do(&target->ora, error, statement))
        return true;
    if (error_kind(error) != KIND_FATAL && error_kind(error) != KIND_REJECTED)
        return false;
    char reason[ERROR_TEXT_SIZE];
    memcpy(reason, error->text, sizeof(reason));
    return ora_code_in(target->ora.code, CODES_DONE_ALREADY) ||
           fail(error, TARGET_DDL_FAILED, reason, statement);
}

/* A user's table goes to the recycle bin, if the database has one. */
bool ora_target_drop_table(Target *base, TableName name, Error *error)
{
    Arena arena = {0};
    bool is_staging = text_equal(name.schema, base->own_schema) &&
                      text_starts_with(name.name, STAGING_TABLE_PREFIX);
    bool ok =
        ora_target_execute(base,
                           arena_format(&arena, "DROP TABLE %s %s", ora_qualified(&arena, name),
                                        is_staging ? "PURGE" : "CASCADE CONSTRAINTS"),
                           error);
    arena_free(&arena);
    return ok;
}

static bool begin_trial(Target *base, Error *error)
{
    return ora_target_settle(base, error) &&
           ora_do(&ora_target(base)->ora, error, "SAVEPOINT trial");
}

static bool end_trial(Target *base, bool keep, Error *error)
{
    if (keep)
        return true;
    ora_discard_waiting(ora_target(base));
    return ora_do(&ora_target(base)->ora, error, "ROLLBACK TO SAVEPOINT trial");
}

const TargetDriver oracle_target = {
    .engine = ORA_ENGINE,
    .has_schemas = true,
    .lacks = ODD_DATES,
    .ddl_commits = true,
    .empty_is_null = true,
    .longest_name = ORA_LONGEST_NAME,
    .own_case = text_upper,
    .open = open_target,
    .close = close_target,
    .preflight = ora_target_preflight,
    .preflight_drop = ora_preflight_drop,
    .find_table = ora_find_table,
    .plan_table = ora_plan_table,
    .read_checkpoint = ora_read_checkpoint,
    .find_names = ora_find_names,
    .plan_alteration = ora_plan_alteration,
    .plan_fitting = ora_plan_fitting,
    .list_objects = ora_target_list_objects,
    .has_other_values = ora_has_other_values,
    .describe_table = ora_describe_table,
    .bind = ora_bind_table,
    .unbind = ora_unbind_table,
    .make_own_tables = ora_make_own_tables,
    .claim = ora_target_claim,
    .reset = ora_target_reset,
    .begin = begin,
    .commit = ora_commit_checkpoint,
    .rollback = rollback,
    .settle = ora_target_settle,
    .freeze = freeze,
    .execute = ora_target_execute,
    .drop_table = ora_target_drop_table,
    .begin_trial = begin_trial,
    .end_trial = end_trial,
    .fill_column = ora_fill_column,
    .scan = ora_scan,
    .recall_tables = ora_recall_tables,
    .remember_table = ora_remember_table,
    .forget_table = ora_forget_table,
    .find_other_replicats = ora_find_other_replicats,
    .load = ora_load,
    .insert = ora_insert,
    .update = ora_update,
    .remove = ora_remove,
    .find_rows = ora_find_rows,
    .select = ora_select_rows,
    .update_one = ora_update_one,
    .clear = ora_clear,
};
