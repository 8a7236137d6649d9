/* What a target remembers of the tables that a replicat feeds: the rows of tailrace_table. */
#pragma once

#include "model/table_def.h"

/* How far a table's load has come, from its LOAD_BEGIN to its LOAD_END. */
typedef enum {
    TARGET_LOAD_NONE,
    TARGET_LOAD_CREATED,        /* into a table that we made, and whose indexes are still to come */
    TARGET_LOAD_WAS_EMPTY,      /* into an empty one, so that all its rows are the load's */
    TARGET_LOAD_AMONG_OTHERS,   /* into one that had rows */
    TARGET_LOAD_CREATED_SHARED, /* into one that we made, and another replicat feeds too */
    TARGET_LOAD_STAGED,         /* into a staging table, whose rows will replace the table's */
} TargetLoad;

typedef enum {
    TABLE_FED,
    TABLE_LOADED,   /* fed from a load trail, which another replicat is likely to follow */
    TABLE_ASIDE,    /* another of the source's tables has taken its name */
    TABLE_ORPHANED, /* the source has dropped it */
    TABLE_MISSED,   /* it had changes while no MAP took it; the row names no target */
    TABLE_JOURNAL,  /* the row is about no table: its notes are the replicat's journal */
    TABLE_TEAM,     /* its notes say which replicats split the table, and how far they have come */
    TABLE_BADGE,    /* the replicat is one of those; `map` is the name that their rows are under */
} TableState;

#define MEMORY_TABLE "tailrace_table"
#define TEAM_PREFIX "@RANGE "

/* Of one of the source's tables, and one place that it is mapped to. NULL is stored as "". */
typedef struct {
    int64_t source_id;
    const char *destination;  /* the key of the table that the MAP asks for */
    const char *map;          /* the MAP's TARGET, by which a renamed table finds its memory */
    const char *source_table; /* its label */
    const char *target_table; /* the key of the table that has the rows */
    TableName name;           /* of that table */
    TableState state;
    TargetLoad load;
    const char *staging;    /* the table of a reload that is under way */
    const char *definition; /* the source's that was last applied, as JSON */
    const char *notes;      /* JSON that is the replicat's business */
} TableMemory;

/* A zeroed list is empty and ready. */
typedef struct {
    TableMemory *items;
    size_t count;
    Arena arena;
} TableMemoryList;

/* For drivers. A row's key is the replicat's `name` and its first two fields. */
#define TABLE_MEMORY_COLUMNS                                                                       \
    "source_id, destination, map, source_table, target_table, target_schema, target_name, state,"  \
    " load, staging, definition, notes"
#define TABLE_MEMORY_DECLARATIONS                                                                  \
    "destination text, map text NOT NULL, source_table text NOT NULL, target_table text NOT NULL," \
    " target_schema text NOT NULL, target_name text NOT NULL, state text NOT NULL,"                \
    " load text NOT NULL, staging text NOT NULL, definition text NOT NULL, notes text NOT NULL,"   \
    " PRIMARY KEY (name, source_id, destination), UNIQUE (target_table, name, source_id, destination)"

/* Follows SET: what becomes of other replicats' loads into a table that we feed too. */
#define SQL_LOAD_IS_SHARED                                                                         \
    "load = CASE load WHEN 'was empty' THEN 'among others' ELSE 'created, shared' END"             \
    " WHERE load IN ('was empty', 'created')"

/* Between its halves, the table's name again: the rows of teams whose members are all gone. */
#define SQL_TEAM_IS_GONE_FIRST "WHERE name LIKE '" TEAM_PREFIX "%' AND name NOT IN (SELECT map FROM"
#define SQL_TEAM_IS_GONE_LAST "WHERE state = 'badge')"

enum {
    TABLE_MEMORY_FIELDS = 12,
};

typedef struct {
    const char *fields[TABLE_MEMORY_FIELDS];
    char id[24];
} TableMemoryRow;

void table_memory_to_row(const TableMemory *memory, TableMemoryRow *row);
void table_memory_list_add(TableMemoryList *list, const TableMemoryRow *row);
