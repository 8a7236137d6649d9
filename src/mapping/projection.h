/* What one TABLE or MAP statement makes of one version of a table: a definition of the rows that
 * come out, and the way from each change to those rows. */
#pragma once

#include "base/findings.h"
#include "drivers/target.h"
#include "params/rules.h"

/* Where a column that comes out gets its values. */
typedef struct {
    int32_t column;   /* the source's, or -1 */
    Program *program; /* if it is computed */
    Buffer old_value; /* what the program gave for the row before */
} Origin;

typedef struct {
    const TableRule *rule;
    const TableDef *source;
    const TableDef *shaped; /* the source's own, if the two would be equal */
    RangeTest range_test;   /* see range.h */
    Program *range;         /* its call; NULL if the rule takes no range */

    /* The rest is the projection's own business. */
    TableDef *own;
    Origin *origins;
    bool is_for_new_table;
    bool same_rows;    /* the values and the key pass as they are */
    int32_t key_input; /* a column outside the source's key on which the new key depends, or -1 */
    bool cannot_match; /* it has no key, and values that cannot be computed again */
    bool filled_null;  /* a value that was not logged has been inserted as NULL */
    Program **filters;
    Program **tokens;
    Value *before;
    Value *after;
    Buffer token_bytes;
    Arena arena;
} Projection;

/* The rule and the source must outlive a projection. */
Projection *projection_for_trail(const TableRule *rule, const TableDef *source, Error *error);

/* Onto the target's table `existing`. A column that is left out for want of a place is among the
 * findings. */
Projection *projection_for_target(const TableRule *rule, const TableDef *source,
                                  const TableDef *existing, Findings *findings, Error *error);

/* Onto a table that is to be made. The names of another engine take the target's own case, but for
 * those that would then be one. */
Projection *projection_for_new_table(const TableRule *rule, const TableDef *source,
                                     const TargetDriver *driver, Error *error);

/* Of all columns as they are. */
Projection *projection_as_it_is(const TableRule *rule, const TableDef *source, Error *error);
void projection_free(Projection *projection);

/* Whether some of a rule's changes become inserts, so that a key no longer tells rows apart. */
static inline bool rule_appends(const TableRule *rule)
{
    return rule->toggles & (TOGGLE_INSERT_ALL | TOGGLE_INSERT_UPDATES | TOGGLE_INSERT_DELETES);
}

/* What its toggles make of a kind of change. */
ChangeKind rule_converts(const TableRule *rule, ChangeKind kind);

/* Runs FILTER and WHERE. With VERDICT_LACKS_COLUMN, `error` says which. */
bool projection_judge(Projection *projection, const Circumstances *circumstances,
                      const Change *change, Verdict *verdict, Error *error);

/* The same, but for the range, which the caller has judged. */
bool projection_judge_rest(Projection *projection, const Circumstances *circumstances,
                           const Change *change, Verdict *verdict, Error *error);

/* Whether a column of the source has a part in the rows that come out. */
bool projection_reads(const Projection *projection, size_t column);

/* Whether the rows that come out are all that a table's changes leave in the target: it takes each
 * kind of change as it is, and its filters go by the row alone. */
bool projection_mirrors(const Projection *projection);

/* Of a column that comes out: the source's whose values it takes as they are, or -1; and whether it
 * may get other values for the same row. */
int32_t projection_copied(const Projection *projection, size_t column);
bool projection_varies(const Projection *projection, size_t column);

/* Makes a change of the kind `as` from one of the change's images. It is valid while the change is,
 * and until the next call. A fault of this one row has `numbers`. */
bool projection_map(Projection *projection, const ProgramInput *input, ChangeKind as, Change *out,
                    Error *error);

/* The image that bare names mean. */
static inline const Value *change_image(const Change *change)
{
    return change->after != NULL ? change->after : change->before;
}
