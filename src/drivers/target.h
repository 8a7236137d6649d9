/* What a database target's driver offers. A driver's own structures begin with the ones declared
 * here. It may send a change without waiting for the outcome, so the error of one call can come
 * from a later one; `settle` and `commit` wait for all. */
#pragma once

#include "base/findings.h"
#include "drivers/inventory.h"
#include "drivers/stream.h"
#include "drivers/target_memory.h"
#include "model/change.h"
#include "model/odd_values.h"
#include "trail/trail.h"

typedef struct TargetDriver TargetDriver;

struct Target {
    const TargetDriver *driver;
    const char *instance;   /* see Source; NULL for an engine that is never a source */
    const char *container;  /* the database's name; NULL where there is no such thing */
    const char *name;       /* the row of the checkpoint table */
    const char *own_schema; /* that table's */
};

/* Where a claim fences the earlier writer off, rather than being refused: whose place it may take.
 */
typedef enum {
    TAKEOVER_ANY,
    TAKEOVER_OWN_PLACE, /* that of an earlier process in this directory */
    TAKEOVER_NONE,      /* only this process's own */
} Takeover;

typedef struct {
    const char *url;
    const char *name; /* the row of the checkpoint table */
    bool read_only;
    TableName checkpoint_table; /* in its exact case; either part may be NULL, for the default */
    bool has_standby;           /* see SourceOptions */
    const char *directory;      /* the deployment's, or NULL */
    Takeover takeover;
    const struct SourceDriver *(*find_source)(const char *engine); /* the registry sets it */
} TargetOptions;

enum {
    CHECKPOINT_TABLE_FORMAT = 1,
};

#define DEFAULT_CHECKPOINT_TABLE "tailrace_checkpoint"
#define STAGING_TABLE_PREFIX "tailrace_reload_"

typedef struct {
    TrailPosition trail; /* incarnation 0 if nothing has been applied */
    Buffer source_position;
    int64_t commit_time_us;
    TrailPosition needed; /* an earlier one that a stream will read again; or zeros */
} TargetCheckpoint;

/* A zeroed list is empty and ready. */
typedef struct {
    TableName *items;
    size_t count;
    Arena arena;
} NameList;

/* How a source's table is to be made in the target, and what that leaves out. */
typedef struct {
    const char **column_types; /* for each column; NULL for one that is left out */
    const char **creation;     /* statements that come before the rows */
    size_t creation_count;
    const char **completion; /* and after them */
    size_t completion_count;
    const char **omissions; /* what is not carried, in words */
    size_t omission_count;
    const char *gist;   /* of an alteration: the statement that the others serve, or stand for */
    bool needs_filling; /* an added column is NULL in the old rows until `fill_column` */

    /* Of a fitting that a replicat could not work beside: the statement that takes it back. */
    const char *undoing;
    Findings findings; /* what stands in the way, or the user should be warned of */
    Arena arena;
} TablePlan;

/* Where a table goes. User types follow their schema's mapping, as tables do. */
typedef struct {
    TableName name;
    const char *(*map_schema)(const void *context, const char *schema);
    const void *context;
} Placement;

/* "It" is the column or index of `existing`, and "the new" one that of `wanted`. */
typedef enum {
    ALTER_RENAME_TABLE,    /* to `new_table`; it needs no definitions */
    ALTER_ADD_COLUMN,      /* the new one */
    ALTER_DROP_COLUMN,     /* it */
    ALTER_RENAME_COLUMN,   /* it, to `new_name` */
    ALTER_TYPE,            /* of it, to that of the new one */
    ALTER_SET_NOT_NULL,    /* on it */
    ALTER_DROP_NOT_NULL,   /* from it */
    ALTER_DROP_EXPRESSION, /* it keeps its values, and is no longer generated */
    ALTER_RELABEL_COLUMN,  /* it holds the labels of `old_type` as text, and gets `new_type`'s */
    ALTER_ADD_INDEX,       /* the new one */
    ALTER_DROP_INDEX,      /* it */
    ALTER_RENAME_INDEX,    /* it, as the new one */

    /* These are about the target's user type for `new_type`, if there is one, and need no table. */
    ALTER_RENAME_TYPE,   /* from the name for `old_type` */
    ALTER_RENAME_LABELS, /* from those of `old_type` */
    ALTER_ADD_LABELS,    /* each statement should be committed before its label is used */
} AlterationKind;

/* One step in bringing a table that exists to a new definition. */
typedef struct {
    AlterationKind kind;
    const Column *column;
    const Column *new_column;
    const Index *index;
    const Index *new_index;
    const char *new_name;
    TableName new_table;
    const UserType *old_type;
    const UserType *new_type;
    bool discards_values; /* the table is empty, and no cast need exist between the types */
    bool only_widens;     /* the new type takes the old one's values just as they come */

    const Placement *placement;
    const TableDef *existing; /* from `describe_table` */
    const TableDef *wanted;   /* the source's, with the names that its columns have in the target */
} Alteration;

typedef bool RowTaker(void *context, Value *row, Error *error);

typedef struct {
    bool exists;
    bool has_rows;
} TargetPresence;

/* What the replicat knows of a column that has had one of the OddValues. */
typedef struct {
    bool is_held;
    bool refuses_null;
    bool is_told;
} OddFate;

/* A source's table, bound to a table that exists in the target. */
typedef struct {
    const TableDef *source;
    const char *label;
    bool *stored;      /* for each of the source's columns: whether the target takes its values */
    TypeLimit *limits; /* for each; NULL if no column has any */
    bool has_triggers; /* ones that fire, and so must see each change in its turn */
    bool has_own_columns;
    bool has_unique_key; /* of columns that we fill, so that it refuses a row that comes twice */
    bool sums_counts; /* a set's count could hide a missing row behind a key that two rows have */
    bool has_other_unique_keys;
    bool key_is_indexed;

    /* The replicat sets this after `bind`, of a definition whose key is a foreign key: `remove` and
     * `update_one` then take one row, and affect all that have its key, however many or few. */
    bool matches_many;
    OddFate *odd_fates; /* the replicat's too: for each column, or NULL */
    Arena arena;
} TargetTable;

typedef struct {
    const Value *const *rows;
    size_t count;
} RowSet;

/* The rows that have the keys of `keys`; or with none a `part` of the table, or with NULL all. */
typedef struct {
    RowSet keys;
    const char *part;
} RowChoice;

/* Conditions in the driver's own words, of which each row meets one. A zeroed list is empty. */
typedef struct {
    const char **items;
    size_t count;
    Arena arena;
} PartList;

struct Fitting;

struct TargetDriver {
    const char *engine; /* as in the definitions of a source of the same make; NULL if it is none */
    bool has_schemas;
    unsigned lacks;            /* those of OddValues that its types for them cannot hold */
    const char *verbatim_json; /* a type of JSON that keeps the text, with any escape; or NULL */

    /* NULL unless the target takes events. It then has no calls about tables or rows but
     * `find_names`. */
    const StreamDriver *stream;

    /* DDL commits the transaction, so the replicat runs it only when nothing is uncommitted. That
     * goes for `drop_table` too, and the driver may use it for an abrupt `clear`. Each planned
     * statement must change what `describe_table` says, unless it changes rows; and a plan's
     * `completion` leaves out what the table has already. */
    bool ddl_commits;

    bool selects_exactly; /* a like source's value comes back from its own type byte for byte */
    bool empty_is_null;

    bool ignores_case;             /* in names */
    size_t longest_name;           /* in bytes; 0 for no limit */
    char *(*own_case)(char *name); /* what becomes of a name without quotes; NULL if nothing */

    Target *(*open)(const TargetOptions *options, Error *error);
    void (*close)(Target *target);

    /* These change nothing. `preflight_drop` checks that the tables can be dropped together. */
    bool (*preflight)(Target *target, Findings *findings, Error *error);
    bool (*preflight_drop)(Target *target, const TableName *names, size_t count, Findings *findings,
                           Error *error);
    bool (*find_table)(Target *target, TableName name, TargetPresence *presence, Error *error);
    bool (*plan_table)(Target *target, const TableDef *source, const Placement *placement,
                       TablePlan *plan, Error *error);
    bool (*read_checkpoint)(Target *target, TargetCheckpoint *checkpoint, Error *error);

    /* Adds the tables that have this name in any case. A schema that matches but has no such table
     * is added with a NULL for it. */
    bool (*find_names)(Target *target, TableName wanted, NameList *found, Error *error);

    /* Its statements are the plan's `creation`. There are none if the table is as wanted. */
    bool (*plan_alteration)(Target *target, const Alteration *alteration, TablePlan *plan,
                            Error *error);

    /* See fitting.h. */
    bool (*plan_fitting)(Target *target, const struct Fitting *fitting, TablePlan *plan,
                         Error *error);

    /* Fills in the inventory's `objects`. */
    bool (*list_objects)(Target *target, Inventory *inventory, Error *error);

    /* Whether a column has a value that is neither NULL nor the `missing_value` of `column`. */
    bool (*has_other_values)(Target *target, TableName name, const Column *column, bool *found,
                             Error *error);

    /* The columns, indexes and key of a table that exists. A column whose values keep the type that
     * they come with is of TYPE_OTHER, with no source_id. The caller frees the definition. */
    TableDef *(*describe_table)(Target *target, TableName name, Error *error);

    /* Yields a table even if `findings` gains problems; it must then be unbound unused. */
    TargetTable *(*bind)(Target *target, const TableDef *source, TableName name, Findings *findings,
                         Error *error);

    /* Only with nothing of the table unsettled, or just before `close`. */
    void (*unbind)(Target *target, TargetTable *table);

    /* Makes the checkpoint table and its companion, unless they exist. */
    bool (*make_own_tables)(Target *target, Error *error);

    /* Does that too, and shuts out every other replicat of this name. */
    bool (*claim)(Target *target, Error *error);

    /* Called often while there is nothing to apply. NULL unless a silent session loses its claim.
     */
    bool (*keep_alive)(Target *target, Error *error);

    /* Forgets this name's checkpoint and tables, for a fresh start. */
    bool (*reset)(Target *target, Error *error);

    /* `commit` moves the checkpoint in the same transaction as the data, and fails unless it
     * still stood at `previous`. When it returns, both are durable. With NULL for a checkpoint, it
     * commits only the data. */
    bool (*begin)(Target *target, Error *error);
    bool (*commit)(Target *target, TrailPosition previous, const TargetCheckpoint *checkpoint,
                   Error *error);
    bool (*rollback)(Target *target, Error *error);
    bool (*settle)(Target *target, Error *error);

    /* From now until `close`, the session only reads, and sees the database as it is now. A
     * `select` then leaves no table locked. */
    bool (*freeze)(Target *target, Error *error);

    /* Splits a table into parts of about `bytes`, or leaves the list empty. May be NULL. */
    bool (*plan_parts)(Target *target, TargetTable *table, uint64_t bytes, PartList *parts,
                       Error *error);

    /* The rest run inside a transaction. */
    bool (*execute)(Target *target, const char *planned_statement, Error *error);
    bool (*drop_table)(Target *target, TableName name, Error *error);

    /* Holds a lock of this name until the transaction ends, and from then on sees all that its
     * earlier holders committed. NULL where there is none. A driver that has it looks at the
     * target's `name` anew in each call, so that another's checkpoint and memory can be reached. */
    bool (*lock)(Target *target, const char *name, bool exclusive, Error *error);

    /* Between these two, a change that fails does not spoil the transaction. `end_trial` undoes all
     * since `begin_trial` unless it is to `keep` it, which needs it settled. */
    bool (*begin_trial)(Target *target, Error *error);
    bool (*end_trial)(Target *target, bool keep, Error *error);

    /* Puts the `missing_value` of `column` in place of its NULLs. */
    bool (*fill_column)(Target *target, TableName name, const Column *column, Error *error);

    /* Hands over each row of a table whose columns are text or binary. `take` may change others. */
    bool (*scan)(Target *target, TargetTable *table, RowTaker *take, void *context, Error *error);

    /* `recall_tables` adds the memories with this `target_table`, or with NULL this source. */
    bool (*recall_tables)(Target *target, const char *target_table, int64_t source_id,
                          TableMemoryList *list, Error *error);
    bool (*remember_table)(Target *target, const TableMemory *memory, Error *error);
    bool (*forget_table)(Target *target, const TableMemory *memory, Error *error);

    /* Adds those under another name for which the table is TABLE_FED. */
    bool (*find_other_replicats)(Target *target, const char *target_table, NameList *found,
                                 Error *error);

    /* Each row must affect exactly one row of the target, else the error is of KIND_REJECTED. In
     * a set of several, no key comes twice or has a NULL, and all rows have the same columns
     * unchanged. `load` is `insert` for one row of very many. */
    bool (*load)(Target *target, TargetTable *table, const Value *row, Error *error);
    bool (*insert)(Target *target, TargetTable *table, RowSet rows, Error *error);
    bool (*update)(Target *target, TargetTable *table, RowSet rows, Error *error);
    bool (*remove)(Target *target, TargetTable *table, RowSet rows, Error *error);

    /* Sets the flags of the rows whose keys the table has. */
    bool (*find_rows)(Target *target, TargetTable *table, RowSet rows, bool *found, Error *error);

    /* Hands over the chosen rows. The values are such as this table takes, and texts are as they
     * are stored. `take` does not use the target. */
    bool (*select)(Target *target, TargetTable *table, RowChoice choice, RowTaker *take,
                   void *context, Error *error);

    /* Updates the row that `before` identifies, even to another key. */
    bool (*update_one)(Target *target, TargetTable *table, const Value *before, const Value *after,
                       Error *error);

    /* Removes all rows. Unless `abrupt`, readers that began earlier still see them. */
    bool (*clear)(Target *target, TargetTable *table, bool abrupt, Error *error);
};

/* For drivers: what all of them do alike. */

void table_plan_add(TablePlan *plan, const char ***list, size_t *count, Buffer *text);
/* Adds to `creation`. */
void table_plan_run(TablePlan *plan, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *table_plan_quote(TablePlan *plan, const char *text, char quote);
void table_plan_omit(TablePlan *plan, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Begins a plan with what no created table gets, because it would act a second time on replicated
 * rows or refuse them: defaults, identities, foreign keys, checks; and indexes that are not plain.
 */
void table_plan_start(TablePlan *plan, const TableDef *source);

/* Notes a generated column whose expression cannot be carried. Returns whether the column can be
 * kept all the same, as an ordinary one that takes the logged values. */
bool table_plan_omit_expression(TablePlan *plan, const TableDef *source, const Column *column);

/* Whether the index can be made, once the columns are planned; if not, notes that. `methods` lists
 * those that the target has beside the ordinary one. */
bool table_plan_keeps_index(TablePlan *plan, const Index *index, const char *methods);

/* Rows must be found by their key. If no plain index serves, fills in a nameless one that does. */
bool table_plan_needs_key_index(TablePlan *plan, const TableDef *source, Index *index);

void table_plan_free(TablePlan *plan);

void target_table_init(TargetTable *table, const TableDef *source, const char *label);
void target_table_set_limit(TargetTable *table, size_t column, TypeLimit limit);

/* Fails on a value that the table would round or cut. `row` may be NULL. */
bool target_table_check_limits(const TargetTable *table, const Value *row, Error *error);

/* Settles whether a column that the target has takes the source's values. False, with a finding, if
 * only one of the two generates it. */
bool target_table_pair(TargetTable *table, size_t column, bool target_generates,
                       Findings *findings);

/* Reports a source column that the target's table lacks. */
void target_table_lacks(const TargetTable *table, size_t column, Findings *findings);

/* Whether an update to `after` sets the column. */
static inline bool target_table_sets(const TargetTable *table, const Value *after, size_t column)
{
    return table->stored[column] && value_is_known(after[column]);
}

/* Whether the column is among those by which a row is found. */
bool target_table_matches(const TargetTable *table, size_t column);

bool target_check_row_count(const char *label, ChangeKind kind, uint64_t expected,
                            uint64_t affected, Error *error);

/* Appends standard SQL that turns the labels of the alteration's column into the new ones. */
void target_add_relabeling(Buffer *sql, const Alteration *alteration);

/* A boolean that is kept as 0 or 1, in canonical form. Any other value stays as it is. */
Value target_boolean_of(Value stored);

/* Whether a planned statement is no DDL. */
bool target_statement_changes_rows(const char *statement);

/* The column's `missing_value` in canonical form, or NULL. It may lie in `bytes`. */
Value target_missing_value(const Column *column, Buffer *bytes);

/* The new incarnation, sequence, offset and commit time, and the previous position's three. */
typedef char CheckpointTexts[7][24];
void target_spell_checkpoint(TrailPosition previous, const TargetCheckpoint *checkpoint,
                             CheckpointTexts texts);

void name_list_add(NameList *list, const char *schema, const char *table);

/* GoldenGate's users know these faults by Oracle's numbers, whatever the target. */
#define NUMBER_DUPLICATE_KEY "1"
#define NUMBER_NO_ROW "1403 100"
#define NUMBER_NULL "1400 1407"
#define NUMBER_FOREIGN_KEY "2291 2292"
#define NUMBER_CHECK "2290"
#define NUMBER_TOO_LONG "12899"
#define NUMBER_TOO_MANY_DIGITS "1438"

/* Oracle has no such fault as VALUE_NOT_LOGGED, so REPERROR knows it by our own number. */
#define NUMBER_NOT_LOGGED "953"
