/* What the parts of the target share. All its tables are in the URL's database, so a name's schema
 * means nothing here. */
#pragma once

#include "drivers/mysql/connection.h"
#include "drivers/mysql/types.h"
#include "drivers/target.h"

#define MY_STAGING_ORDER "tailrace_row" /* a staging table's own key */

/* What is to be checked of a statement's outcome. */
typedef enum {
    MY_EXPECT_ANY,
    MY_EXPECT_AFFECTED,
    MY_EXPECT_DUPLICATES, /* each row of an INSERT met its key */
    MY_EXPECT_COUNTED,    /* it is a SELECT COUNT(*) */
} MyExpected;

typedef struct {
    MyExpected expected;
    ChangeKind kind;
    const char *label;
    uint64_t rows;
} MyExpectation;

/* Statements that travel in one packet. */
typedef struct {
    MyExpectation *items;
    size_t count;
    Arena arena;
} MyBatch;

typedef struct {
    Target base;
    My my;
    bool read_only;
    bool in_transaction; /* which DDL would commit */
    bool is_frozen;
    bool sees_triggers;
    int64_t heard_ms;        /* when `keep_alive` last spoke to the server */
    const char *own_name;    /* of the checkpoint table */
    const char *checkpoints; /* the same in quotes */
    Map collations;          /* by name: whether the server has it, as a text */

    /* One batch is written while the server works on the one before. */
    Buffer waiting_sql;
    MyBatch waiting;
    MyBatch sent;
    size_t statement_start;
    const TargetTable *inserting; /* the last statement is an INSERT that takes more rows */
    uint64_t inserted;

    Buffer sql;
    Arena arena;
} MyTarget;

/* One of the source's columns, in the target's table. */
typedef struct {
    const char *name; /* in quotes; NULL if the table lacks it */
    const char *table;
    const char *type_name;
    MyType type;
    LogicalType from;
    bool is_as_source; /* of the very same type */
    bool not_null;
    bool compares_loosely; /* its = takes some different texts for one */
} MyTargetColumn;

typedef struct {
    TargetTable base;
    const char *name; /* without quotes */
    MyTargetColumn *columns;
    const char *insert_head; /* up to the first row */
    const char *kept_clocks; /* ", c = c" for each time that the source does not fill */
    bool key_is_primary;     /* the target's primary key has just the columns of the source's */
    bool key_is_only_unique; /* and compares exactly, and no other index is unique */
} MyBoundTable;

static inline MyTarget *my_target(Target *target)
{
    return (MyTarget *)target;
}

/* Writes into the target's `sql`, and yields it. */
const char *my_target_sql(MyTarget *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool my_target_drop_table(Target *target, TableName name, Error *error);
bool my_target_commit(MyTarget *target, Error *error);
