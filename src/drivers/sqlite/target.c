/* The connection and its transactions. */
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
#include "drivers/sqlite/own.h"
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

static bool begin(Target *target, Error *error)
{
    return lite_execute(lite_target(target), "BEGIN IMMEDIATE", error);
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
    return lite_do(target, lite_statement(target, error, "SAVEPOINT trial"), error);
}

static bool end_trial(Target *base, bool keep, Error *error)
{
    LiteTarget *target = lite_target(base);
    return (keep || lite_do(target, lite_statement(target, error, "ROLLBACK TO trial"), error)) &&
           lite_do(target, lite_statement(target, error, "RELEASE trial"), error);
}

const TargetDriver sqlite_target = {
    .ignores_case = true,
    .open = open_target,
    .close = close_target,
    .preflight = preflight,
    .preflight_drop = preflight_drop,
    .find_table = lite_find_table,
    .plan_table = lite_plan_table,
    .read_checkpoint = lite_read_checkpoint,
    .find_names = lite_find_names,
    .plan_alteration = lite_plan_alteration,
    .plan_fitting = lite_plan_fitting,
    .list_objects = lite_list_objects,
    .has_other_values = lite_has_other_values,
    .describe_table = lite_describe_table,
    .bind = lite_bind_table,
    .unbind = lite_unbind_table,
    .make_own_tables = lite_make_own_tables,
    .claim = lite_claim,
    .reset = lite_reset,
    .begin = begin,
    .commit = lite_commit,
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
    .recall_tables = lite_recall_tables,
    .forget_table = lite_forget_table,
    .remember_table = lite_remember_table,
    .find_other_replicats = lite_find_other_replicats,
    .load = lite_load,
    .insert = lite_insert,
    .update = lite_update,
    .remove = lite_remove,
    .find_rows = lite_find_rows,
    .select = lite_select,
    .update_one = lite_update_one,
    .clear = lite_clear,
};
