/* What the parts of the PostgreSQL target share. */
#pragma once

#include "drivers/postgres/binary_copy.h"
#include "drivers/postgres/pipeline.h"
#include "drivers/postgres/sql.h"
#include "drivers/target.h"

typedef enum {
    JOINS_UNSET,
    JOINS_BY_INDEX,
    JOINS_BY_HASH,
} PgJoins;

typedef struct {
    Target base;
    const char *user; /* quoted, as is the next */
    const char *database;
    TableName own;           /* the checkpoint table */
    const char *checkpoints; /* the same, qualified and quoted */
    const char *memories;    /* its companion */
    bool as_replica;         /* ordinary triggers and foreign keys are off in this session */
    bool may_create_schemas;
    bool is_frozen;

    PgPipeline pipeline;
    PgJoins joins;
    Buffer sql;
    PgParameters parameters;
    Arena arena;
} PgTarget;

/* The target's side of one of the source's columns. */
typedef struct {
    const char *name; /* quoted; NULL if the target lacks it */

    /* Values are cast to the bare type, and then assigned. A cast to the full type would cut a
     * long string short, where an assignment refuses it. */
    const char *bare_type;
    const char *full_type;
    const char *equals;
    PgPacker *pack; /* for the binary COPY under way */
    bool is_domain;
    bool pads;            /* it is of fixed length, and adds trailing blanks by itself */
    bool always_identity; /* it can be inserted, but never updated */
    int probe_rank;       /* how well it narrows the search for a keyless row; 0 if not at all */
} PgColumn;

typedef struct {
    TargetTable base;
    const char *name; /* qualified and quoted */
    const char *only; /* the same, without inheriting tables */
    PgColumn *columns;
    const char *own_columns; /* those that only the target has, each after a comma */
    size_t copied_count;     /* the columns of the COPY under way */
    bool has_always_identity;
    bool refuses_truncate;
    bool stays_text; /* in a COPY */
} PgBoundTable;

static inline PgTarget *pg_target(Target *target)
{
    return (PgTarget *)target;
}

/* The connection, once all that was sent has been answered; or NULL. */
static inline Pg *pg_target_settled(PgTarget *target, Error *error)
{
    return pg_pipeline_settle(&target->pipeline, error) ? &target->pipeline.pg : NULL;
}

/* The relation that parameters $1 and $2 name, as `c`. It needs no privilege on the schema. */
#define PG_NAMED_RELATION                                                                          \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"                               \
    " WHERE n.nspname = $1::name AND c.relname = $2::name"

/* An array of the OIDs of a catalog's objects that depend on `c`. The cast keeps the planner from
 * the index on classid, by which it would read the dependencies of all those objects. */
#define PG_DEPENDANTS(catalog)                                                                     \
    "(ARRAY(SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass"                   \
    " AND refobjid = c.oid AND classid::int8 = '" catalog "'::regclass::int8))"
