/* What the parts of the SQLite target share. */
#pragma once

#include <sqlite3.h>

#include "base/map.h"
#include "drivers/target.h"

typedef struct {
    Target base;
    sqlite3 *db;
    const char *path;
    const char *checkpoints; /* that table's name */
    Map statements;          /* by their text */
    Buffer sql;
    Arena arena;
} LiteTarget;

static inline LiteTarget *lite_target(Target *target)
{
    return (LiteTarget *)target;
}

/* Sorts the connection's last fault by what can be done about it, and returns false. */
bool lite_fail(LiteTarget *target, Error *error);

bool lite_execute(LiteTarget *target, const char *sql, Error *error);

/* A prepared statement that the target owns, with the texts that follow, up to a NULL, bound to
 * its first parameters. It is valid until `lite_trim_statements`. */
sqlite3_stmt *lite_statement_with(LiteTarget *target, Error *error, const char *sql, ...)
    __attribute__((sentinel));
#define lite_statement(target, error, ...) lite_statement_with(target, error, __VA_ARGS__, NULL)

/* Steps a statement, which may be NULL after an error. Reset it if `*has_row` comes back true and
 * no further step follows. */
bool lite_step(LiteTarget *target, sqlite3_stmt *statement, bool *has_row, Error *error);

/* Steps it once and resets it. */
bool lite_run(LiteTarget *target, sqlite3_stmt *statement, bool *has_row, Error *error);

const char *lite_text(sqlite3_stmt *statement, int column);

/* Frees the prepared statements if there are more than `most`. */
void lite_trim_statements(LiteTarget *target, size_t most);

void lite_add_name(Buffer *sql, const char *name);

/* `lite_run`, for a statement that gives no row. */
bool lite_do(LiteTarget *target, sqlite3_stmt *statement, Error *error);
