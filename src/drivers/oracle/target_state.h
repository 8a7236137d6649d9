/* What the parts of the Oracle target share. */
#pragma once

#include "drivers/oracle/target_array.h"
#include "drivers/oracle/target_repertoire.h"
#include "drivers/oracle/types.h"

enum {
    ORA_LONGEST_NAME = 128,
};

typedef struct {
    Target base;
    Ora ora;
    bool read_only;
    bool has_changes; /* that are not committed, and that DDL would commit */
    OraRepertoire repertoire;

    TableName own;           /* the checkpoint table */
    const char *checkpoints; /* these two as SQL names them */
    const char *memories;

    Map privileges; /* the session's system privileges, once they are needed */
    Map granted;    /* the schemas in which it has been seen to be able to make tables */

    /* The changes that wait to be sent, and what all of them have in common. */
    OraArray waiting;
    const TargetTable *waiting_table;
    Buffer waiting_shape;

    Buffer shape;
    Buffer sql;
    Arena arena;
} OraTarget;

/* One of the source's columns, in the target's table. */
typedef struct {
    const char *name; /* in quotes; NULL if the table lacks it */
    Type type;
    LogicalType from;
    bool not_null;
} OraColumn;

typedef struct {
    TargetTable base;
    OraColumn *columns;
    size_t *order; /* in which they are bound: Oracle takes no long value after one for a LOB */
} OraBoundTable;

static inline OraTarget *ora_target(Target *target)
{
    return (OraTarget *)target;
}

/* Sends the changes that wait. Any other statement must come after this. */
bool ora_target_settle(Target *target, Error *error);

/* Runs a statement that changes rows, and leaves it uncommitted. */
#define ora_target_change(target, error, count, ...)                                               \
    (ora_target_settle(&(target)->base, error) &&                                                  \
     ((target)->has_changes = true, ora_count(&(target)->ora, error, count, __VA_ARGS__)))

bool ora_target_commit(OraTarget *target, Error *error);

/* Fails rather than let DDL commit changes. */
bool ora_target_execute(Target *target, const char *statement, Error *error);
bool ora_target_drop_table(Target *target, TableName name, Error *error);

/* Writes into the target's `sql`, and yields it. */
const char *ora_target_sql(OraTarget *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const char *ora_qualified(Arena *arena, TableName name);
