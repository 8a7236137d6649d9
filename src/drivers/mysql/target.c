/* The connection, its transactions, and statements that were planned. */
#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "drivers/mysql/target_alter.h"
#include "drivers/mysql/target_bind.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_checks.h"
#include "drivers/mysql/target_ddl.h"
#include "drivers/mysql/target_driver.h"
#include "drivers/mysql/target_fitting.h"
#include "drivers/mysql/target_own.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_reads.h"
#include "drivers/mysql/target_rows.h"

enum {
    LONGEST_NAME = 64,
    SILENCE_MS = 10000, /* well within the wait_timeout of a session that has the claim */
};

/* Cascades are in the trail, or are the replicat's to perform, and must not act again. */
static const char session_settings[] =
    "SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), foreign_key_checks = 0, unique_checks = 1,"
    " sql_notes = 1, lock_wait_timeout = 5, @tailrace_replicat = ?";

/* Each is for the better, but not every server or login has it. */
static const char *const wishes[] = {
    "SET explicit_defaults_for_timestamp = 1",
    "SET max_error_count = 64",
    "SET innodb_strict_mode = 0", /* else a table is refused for what its rows might hold */
    "SET in_predicate_conversion_threshold = 0",
    "SET range_optimizer_max_mem_size = 0",
};

const char *my_target_sql(MyTarget *target, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&target->sql);
    buffer_format_list(&target->sql, format, arguments);
    va_end(arguments);
    return buffer_text(&target->sql);
}

static void close_target(Target *base)
{
    MyTarget *target = my_target(base);
    my_close(&target->my);
    my_queue_free(target);
    map_free(&target->collations);
    buffer_free(&target->sql);
    arena_free(&target->arena);
    free(target);
}

static bool prepare_session(MyTarget *target, Error *error)
{
    My *my = &target->my;
    if (my->url.database == NULL)
        return fail(error, MYSQL_URL_INVALID, my->role, "names no database");
    bool ok = my_do(my, error, session_settings, target->base.name) &&
              my_do(my, error, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    for (size_t i = 0; ok && i < COUNT_OF(wishes); i++)
        ok = my_do(my, error, wishes[i]) || error->id == MESSAGE_DATABASE_FAILED;
    ok = ok && my_read_instance(my, &target->sql, error);
    target->base.instance = arena_text(&target->arena, buffer_text(&target->sql));
    target->base.own_schema = my->url.database;
    return ok;
}

static Target *open_target(const TargetOptions *options, Error *error)
{
    MyTarget *target = memory_new(1, sizeof(MyTarget));
    const char *own_name = options->checkpoint_table.name;
    target->base.driver = &my_target_driver;
    target->base.name = arena_text(&target->arena, options->name != NULL ? options->name : "");
    target->read_only = options->read_only;
    target->own_name =
        arena_text(&target->arena, own_name != NULL ? own_name : DEFAULT_CHECKPOINT_TABLE);
    target->checkpoints = my_quoted(&target->arena, target->own_name);
    if (my_connect(&target->my, options->url, "target", MY_MANY_STATEMENTS, error) &&
        prepare_session(target, error))
        return &target->base;
    close_target(&target->base);
    return NULL;
}

static bool keep_alive(Target *base, Error *error)
{
    MyTarget *target = my_target(base);
    if (clock_ms() - target->heard_ms < SILENCE_MS)
        return true;
    target->heard_ms = clock_ms();
    return my_target_settle(base, error) &&
           (mysql_ping(target->my.conn) == 0 || my_fail(&target->my, error));
}

static bool end_transaction(MyTarget *target, const char *statement, Error *error)
{
    if (target->in_transaction && !my_do(&target->my, error, statement))
        return false;
    target->in_transaction = false;
    return true;
}

bool my_target_commit(MyTarget *target, Error *error)
{
    return my_target_settle(&target->base, error) && end_transaction(target, "COMMIT", error);
}

static bool rollback(Target *base, Error *error)
{
    my_queue_discard(my_target(base));
    return end_transaction(my_target(base), "ROLLBACK", error);
}

static bool run_planned(MyTarget *target, const char *statement, Error *error)
{
    if (!target_statement_changes_rows(statement)) {
        Buffer sql = {0};
        my_add_with_escapes(&sql, statement);
        bool ok = my_discard(my_query_buffer(&target->my, error, false, &sql));
        buffer_free(&sql);
        return ok;
    }
    if (!my_queue_begin(target, 0, error))
        return false;
    my_add_with_escapes(&target->waiting_sql, statement);
    return my_queue_end(target, (MyExpectation){MY_EXPECT_ANY}, error) &&
           my_target_settle(&target->base, error);
}

/* Fails rather than let DDL commit changes. */
static bool execute(Target *base, const char *statement, Error *error)
{
    MyTarget *target = my_target(base);
    if (!my_target_settle(base, error))
        return false;
    if (target->in_transaction && !target_statement_changes_rows(statement))
        return fail(error, TARGET_DDL_FAILED, "changes would be committed without their checkpoint",
                    statement);
    if (run_planned(target, statement, error))
        return true;
    if (error_kind(error) != KIND_FATAL && error_kind(error) != KIND_REJECTED)
        return false;
    char reason[ERROR_TEXT_SIZE];
    memcpy(reason, error->text, sizeof(reason));
    return fail(error, TARGET_DDL_FAILED, reason, statement);
}

bool my_target_drop_table(Target *base, TableName name, Error *error)
{
    Buffer sql = {0};
    buffer_add_text(&sql, "DROP TABLE ");
    my_add_name(&sql, name.name);
    bool ok = execute(base, buffer_text(&sql), error);
    buffer_free(&sql);
    return ok;
}

static bool begin_trial(Target *base, Error *error)
{
    return my_target_change(my_target(base), error, "SAVEPOINT trial");
}

static bool end_trial(Target *base, bool keep, Error *error)
{
    if (keep)
        return true;
    my_queue_discard(my_target(base));
    return my_do(&my_target(base)->my, error, "ROLLBACK TO SAVEPOINT trial");
}

const TargetDriver my_target_driver = {
    .engine = MY_ENGINE,
    .ddl_commits = true,
    .ignores_case = true,
    .longest_name = LONGEST_NAME,
    .open = open_target,
    .close = close_target,
    .preflight = my_target_preflight,
    .preflight_drop = my_target_preflight_drop,
    .find_table = my_target_find_table,
    .plan_table = my_plan_table,
    .read_checkpoint = my_read_checkpoint,
    .find_names = my_target_find_names,
    .plan_alteration = my_plan_alteration,
    .plan_fitting = my_plan_fitting,
    .list_objects = my_target_list_objects,
    .has_other_values = my_has_other_values,
    .describe_table = my_target_describe,
    .bind = my_bind_table,
    .unbind = my_unbind_table,
    .make_own_tables = my_make_checkpoint_tables,
    .claim = my_target_claim,
    .keep_alive = keep_alive,
    .reset = my_target_reset,
    .begin = my_target_settle, /* a transaction begins with its first change */
    .commit = my_commit_checkpoint,
    .rollback = rollback,
    .settle = my_target_settle,
    .freeze = my_target_freeze,
    .plan_parts = my_target_plan_parts,
    .execute = execute,
    .drop_table = my_target_drop_table,
    .begin_trial = begin_trial,
    .end_trial = end_trial,
    .fill_column = my_fill_column,
    .scan = my_target_scan,
    .recall_tables = my_recall_tables,
    .remember_table = my_remember_table,
    .forget_table = my_forget_table,
    .find_other_replicats = my_find_other_replicats,
    .load = my_target_load,
    .insert = my_target_insert,
    .update = my_target_update,
    .remove = my_target_remove,
    .find_rows = my_target_find_rows,
    .select = my_target_select,
    .update_one = my_target_update_one,
    .clear = my_target_clear,
};
