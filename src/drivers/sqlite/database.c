#include "drivers/sqlite/database.h"

#include <stdarg.h>
#include <stdio.h>

/* Its numbers are the extended code, the primary one, and Oracle's. */
static bool refuse(int code, const char *text, Error *error)
{
    const char *usual = "";
    if (code == SQLITE_CONSTRAINT_PRIMARYKEY || code == SQLITE_CONSTRAINT_UNIQUE)
        usual = NUMBER_DUPLICATE_KEY;
    else if (code == SQLITE_CONSTRAINT_NOTNULL)
        usual = NUMBER_NULL;
    else if (code == SQLITE_CONSTRAINT_CHECK)
        usual = NUMBER_CHECK;
    fail(error, TARGET_REFUSED, text);
    snprintf(error->numbers, sizeof(error->numbers), "%d %d %s", code, code & 0xff, usual);
    return false;
}

bool lite_fail(LiteTarget *target, Error *error)
{
    const char *text = sqlite3_errmsg(target->db);
    switch (sqlite3_errcode(target->db) & 0xff) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
        return fail(error, DATABASE_BUSY, "target", text);
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        return refuse(sqlite3_extended_errcode(target->db), text, error);
    case SQLITE_FULL:
        return fail(error, DISK_FULL, "write", target->path, text);
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_NOTADB:
        return fail(error, FILE_FAILED, "use", target->path, text);
    default:
        return fail(error, DATABASE_FAILED, "target", text);
    }
}

bool lite_execute(LiteTarget *target, const char *sql, Error *error)
{
    return sqlite3_exec(target->db, sql, NULL, NULL, NULL) == SQLITE_OK || lite_fail(target, error);
}

sqlite3_stmt *lite_statement_with(LiteTarget *target, Error *error, const char *sql, ...)
{
    sqlite3_stmt *statement = map_get(&target->statements, sql, strlen(sql));
    if (statement == NULL) {
        if (sqlite3_prepare_v3(target->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
            SQLITE_OK) {
            lite_fail(target, error);
            return NULL;
        }
        *map_place(&target->statements, sql, strlen(sql)) = statement;
    }
    va_list arguments;
    va_start(arguments, sql);
    int index = 1;
    for (const char *text; (text = va_arg(arguments, const char *)) != NULL;)
        sqlite3_bind_text(statement, index++, text, -1, SQLITE_STATIC);
    va_end(arguments);
    return statement;
}

bool lite_step(LiteTarget *target, sqlite3_stmt *statement, bool *has_row, Error *error)
{
    *has_row = false;
    if (statement == NULL)
        return false;
    int outcome = sqlite3_step(statement);
    *has_row = outcome == SQLITE_ROW;
    bool ok = *has_row || outcome == SQLITE_DONE || lite_fail(target, error);
    if (!*has_row)
        sqlite3_reset(statement);
    return ok;
}

bool lite_run(LiteTarget *target, sqlite3_stmt *statement, bool *has_row, Error *error)
{
    bool ok = lite_step(target, statement, has_row, error);
    if (*has_row)
        sqlite3_reset(statement);
    return ok;
}

const char *lite_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text != NULL ? text : "";
}

void lite_trim_statements(LiteTarget *target, size_t most)
{
    if (target->statements.count <= most)
        return;
    size_t index = 0;
    for (sqlite3_stmt *statement; (statement = map_next(&target->statements, &index)) != NULL;)
        sqlite3_finalize(statement);
    map_free(&target->statements);
}

void lite_add_name(Buffer *sql, const char *name)
{
    buffer_add_quoted(sql, name, '"');
}

bool lite_do(LiteTarget *target, sqlite3_stmt *statement, Error *error)
{
    bool has_row = false;
    return lite_run(target, statement, &has_row, error);
}
