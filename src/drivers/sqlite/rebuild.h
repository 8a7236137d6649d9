/* What SQLite cannot alter in place is done by copying the rows into a table that is declared anew.
 * Its declaration is the old one, edited, so that all else in it stays as its owner wrote it. */
#pragma once

#include "drivers/sqlite/database.h"

/* A word, a quoted text or name, a sign, or a whole bracket, with the space before it. */
typedef struct {
    const char *space;
    const char *text;
} LitePiece;

/* A column's declaration, or a constraint of the table. */
typedef struct {
    LitePiece *pieces;
    size_t count;
} LiteClause;

typedef struct {
    const TableDef *existing;
    TablePlan *plan;
    LiteClause *clauses; /* first one for each column, in their order */
    size_t clause_count;
    const char *options; /* what follows them */
    const Column *no_longer_generated;
} LiteRebuild;

/* A table that is not declared by a list of columns is among the plan's findings, and has none. */
bool lite_rebuild_start(LiteTarget *target, const TableDef *existing, TablePlan *plan,
                        LiteRebuild *rebuild, Error *error);

/* Edits. Each `column` and `index` is one of `existing`. */
void lite_rebuild_add_column(LiteRebuild *rebuild, const char *declaration);
void lite_rebuild_add_constraint(LiteRebuild *rebuild, const char *declaration);
void lite_rebuild_extend_column(LiteRebuild *rebuild, const Column *column, const char *constraint);
void lite_rebuild_set_type(LiteRebuild *rebuild, const Column *column, const char *type);
void lite_rebuild_set_not_null(LiteRebuild *rebuild, const Column *column, bool not_null);
void lite_rebuild_drop_expression(LiteRebuild *rebuild, const Column *column);
void lite_rebuild_drop_key(LiteRebuild *rebuild, const Index *index);

/* Plans the copy, after which the table has its indexes and triggers again. */
bool lite_rebuild_finish(LiteTarget *target, LiteRebuild *rebuild, Error *error);
