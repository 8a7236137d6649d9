/* What a database has beyond its tables' definitions, and an application needs all the same. */
#pragma once

#include "model/table_def.h"

/* Something that only a person can carry over. */
typedef struct {
    const char *kind;  /* such as "view" or "trigger" */
    TableName name;    /* its own, or that of the table that it belongs to */
    const char *which; /* tells it from others of that kind and name; or "" */
    bool is_of_table;
    bool is_of_engine; /* it means nothing to a target of another make */
} SchemaObject;

/* A sequence, an identity or an auto-increment counter, once for each column that it numbers. The
 * numbers are in decimal digits, since some pass 64 bits. */
typedef struct {
    TableName sequence; /* NULLs if it has no name that an application could use */
    int64_t table_id;
    const char *column; /* NULL if it numbers none */
    const char *next;
    const char *increment;
    const char *lowest; /* this and the next three may be NULL */
    const char *highest;
    const char *cache;
    const char *start;
    bool cycles;
    bool is_owned; /* it goes when its column does */
} Counter;

typedef struct {
    const char *expression; /* or a column's name, as an expression has it */
    const char *operator_class;
    const char *collation;
    const char *excluder; /* the operator of an exclusion constraint */
    uint32_t prefix;      /* how much of the column is indexed; 0 for all */
    bool descending;
    bool nulls_first;
    bool included;
} SpecialPart;

/* The particulars of an Index that is `special`. */
typedef struct {
    const char *method;
    const char *predicate;
    SpecialPart *parts;
    size_t part_count;
} SpecialIndex;

/* Of the index, check or foreign key that has this name in this table. */
typedef struct {
    int64_t table_id;
    const char *name;
    SpecialIndex index;
    bool is_unvalidated; /* older rows may break it */
    bool initially_deferred;
    bool matches_full;
    bool sets_some_columns; /* its action on delete leaves others as they are */
} Particulars;

/* A zeroed one is empty and ready. */
typedef struct {
    SchemaObject *objects;
    size_t object_count;
    Counter *counters;
    size_t counter_count;
    Particulars *particulars;
    size_t particular_count;
    bool length_counts_bytes; /* the function of that name, in its expressions */
    Arena arena;
} Inventory;

/* Copies the texts. `which` may be NULL. */
void inventory_add_object(Inventory *inventory, SchemaObject object);

/* A part that is a whole column. */
SpecialPart *inventory_add_part(Inventory *inventory, SpecialIndex *index, const char *column);

/* The latest particulars if they are of this table and name, or else new ones. */
Particulars *inventory_note(Inventory *inventory, int64_t table_id, const char *name);
