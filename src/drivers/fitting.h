/* A fitting is one thing that an application needs in the target, and a replicat does not. Its plan
 * has statements as its `creation`; or only `omissions` if it cannot be carried; or neither if the
 * target has it already. Beside statements, omissions say how it falls short. */
#pragma once

#include "drivers/target.h"
#include "model/expression.h"
#include "model/text_match.h"

typedef enum {
    FIT_DEFAULT,
    FIT_COUNTER,
    FIT_INDEX, /* a special one */
    FIT_CHECK,
    FIT_FOREIGN_KEY,
    FIT_NEXT_VALUE, /* of a counter, which never goes back */
    FIT_STATISTICS,
} FittingKind;

typedef struct Fitting {
    FittingKind kind;

    /* These are unset for a counter that numbers no column. */
    TableName table;
    const TableDef *existing;
    const TableDef *source;
    const Column *const *places; /* for each of the source's columns: the existing one, or NULL */

    TextMatch (*text_match)(const Column *column); /* the source's; NULL if it is exact */
    bool length_counts_bytes;

    size_t column; /* the source's, of a default or a counter */
    const Counter *counter;
    TableName sequence; /* its name, where the target needs one */
    bool is_shared;     /* it numbers other columns too */

    const char *name; /* that an index or a constraint is to have */
    const Index *index;
    const Check *check;
    const ForeignKey *key;
    Particulars particulars;
    TableName parent;
    const char *const *parent_columns;
} Fitting;

/* How a target writes expressions. */
typedef struct {
    const char *engine;
    char quote;
    const char *length;   /* the function that counts characters */
    bool has_booleans;    /* else they are kept as 0 and 1 */
    bool compares_truths; /* a condition may stand where a value does */
    bool knows_letters;   /* `lower` and `upper` go beyond ASCII, and LIKE minds the case */
    bool empty_is_null;
    bool has_index_prefixes;

    /* Appends a value of the type `from` that is no number and no boolean, and is in canonical form
     * but for bytes, which are hexadecimal digits. */
    void (*add_constant)(Buffer *sql, LogicalType from, const Type *stored, const char *text);

    /* The call that gives a column of that type a fresh value, or NULL. */
    const char *(*fresh)(Fresh fresh, LogicalType from, const Type *stored, Arena *arena);
} RuleDialect;

/* The rest is for drivers. Each text lies in the plan. Where one is NULL, the plan says why. */

static inline const Column *fitting_place(const Fitting *fitting)
{
    return fitting->existing != NULL ? fitting->places[fitting->column] : NULL;
}

bool fitting_is_from(const Fitting *fitting, const char *engine);

/* NULL also for a default that is NULL. */
const char *fitting_default(const Fitting *fitting, const RuleDialect *dialect, TablePlan *plan);
const char *fitting_condition(const Fitting *fitting, const RuleDialect *dialect, const char *text,
                              TablePlan *plan);

/* A column, or an expression in brackets; without its order. */
const char *fitting_index_part(const Fitting *fitting, const RuleDialect *dialect,
                               const SpecialPart *part, TablePlan *plan);

/* All parts in brackets, for a target that has only ordered indexes. Without `has_partial_indexes`,
 * one that is not unique gets all rows. */
const char *fitting_index_body(const Fitting *fitting, const RuleDialect *dialect,
                               bool has_partial_indexes, TablePlan *plan);

/* "CONSTRAINT n FOREIGN KEY (a) REFERENCES parent (b)". */
const char *fitting_reference(const Fitting *fitting, char quote, const char *parent,
                              TablePlan *plan);

/* " ON UPDATE ... ON DELETE ...", and whether it is deferred. */
const char *fitting_actions(const Fitting *fitting, TablePlan *plan);
