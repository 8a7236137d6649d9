/* A table as capture must know it at one place in the log. */
#pragma once

#include "base/json.h"
#include "drivers/source.h"

typedef enum {
    RULE_PRIMARY,
    RULE_UNIQUE,
    RULE_FOREIGN,
    RULE_CHECK,
    RULE_NOT_NULL,
    RULE_INDEX, /* one that no constraint has made for itself */
} OraRuleKind;

/* A constraint or an index as Oracle has it, which is more than a definition says. */
typedef struct {
    OraRuleKind kind;
    const char *name;     /* NULL until the dictionary has shown the one that Oracle chose */
    const char *owner;    /* of an index */
    const char **columns; /* "" for an expression */
    size_t column_count;
    bool is_system_named;
    bool is_disabled;
    bool is_unvalidated; /* older rows may break it */
    bool is_deferrable;
    bool is_deferred;
    bool is_unique;     /* an index */
    bool is_special;    /* a domain or join index */
    bool is_of_default; /* a NOT NULL that comes with DEFAULT ON NULL */

    bool has_own_index;
    const char *own_index; /* its name, or NULL if Oracle chose that */

    TableName referenced;
    const char **referenced_columns; /* none if they are not known */
    size_t referenced_count;
    const char *on_delete;
} OraRule;

typedef struct {
    TableDef *def; /* its id is `ora_table_id` of its container and object */

    /* For LogMiner's "COL n", at n - 1: the column's id, or 0 for a hidden or unused one. NULL if
     * the order in which it stores its columns is not known. */
    int64_t *storage;
    size_t storage_count;

    /* Each DATA_OBJ# other than its own that its rows can have: partitions, or the index of an
     * index-organised table. */
    int64_t *objects;
    size_t object_count;

    RowLogging logging;      /* by its own log groups or the database's */
    const char *unsupported; /* why LogMiner cannot capture it, or NULL */
    bool is_unlogged;        /* NOLOGGING, and nothing forces it */

    /* What `ora_table_settle` works from. */
    OraRule *rules;
    size_t rule_count;
    RowLogging database_logging; /* what it has without log groups */
    bool has_key_group;
    bool has_all_group;

    bool is_logging_forced;
    bool drops_in_place; /* DROP COLUMN is sure to close the gap in `storage` */

    /* A hidden column says which rows store a column that was added with a default. */
    bool has_default_marks;
    bool has_lost_default; /* so any column may be such a one */

    uint64_t described_scn; /* the DDL up to this is in `def` already */
    bool reads_older;       /* its changes up to there are wanted too: the user chose the start */

    Arena arena; /* holds all but `def` */
} OraTable;

static inline int64_t ora_table_id(int64_t container_id, int64_t object)
{
    return (int64_t)((uint64_t)container_id << 32 | (uint64_t)object);
}

/* Accepts NULL. */
void ora_table_free(OraTable *table);

/* NULL if a name in it is not UTF-8. */
OraTable *ora_table_copy(const OraTable *table);

/* All but the definition, which is stored elsewhere. The second takes `def` over, and yields NULL
 * if the JSON is not of the first. */
json_t *ora_table_to_json(const OraTable *table);
OraTable *ora_table_from_json(const json_t *json, TableDef *def);

/* Gives a table that was just described what only the log knows of it: the ids that its columns
 * have had, and what they hold in old rows. `known` is its last definition. */
void ora_table_inherit(OraTable *described, const TableDef *known);

/* Derives the definition's NOT NULLs, key, indexes, foreign keys and checks from the rules, and
 * then `logging` and `unsupported`. The dictionary and DDL both go through this, and so agree. */
void ora_table_settle(OraTable *table);

/* Oracle has no number for a column that lasts. `scn` is that of the DDL that adds it, or 0. */
int64_t ora_column_id(const char *name, uint64_t scn);

/* Whether a table of this name is Tailrace's own, in the recycle bin, or a helper of Oracle's. */
bool ora_table_name_is_internal(const char *name);

bool ora_rule_has_column(const OraRule *rule, const char *name);
bool ora_rules_share_columns(const OraRule *rule, const OraRule *other); /* all, in any order */
