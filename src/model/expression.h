/* An expression from a source, such as a generated column's. A target never runs the source's
 * text: it writes its own from this tree, which can hold only columns, constants, casts to
 * built-in types, and allow-listed operators and functions.
 *
 * The syntax is SQL with every operation in brackets and casts written `value::type`. */
#pragma once

#include "model/table_def.h"

typedef enum {
    EXPRESSION_COLUMN,   /* `text` is its name */
    EXPRESSION_NUMBER,   /* `text` is its digits */
    EXPRESSION_STRING,   /* `text` is its contents */
    EXPRESSION_KEYWORD,  /* NULL, true, false, or a domain's VALUE */
    EXPRESSION_CAST,     /* `text` is the type */
    EXPRESSION_PREFIX,   /* `text` is the operator */
    EXPRESSION_INFIX,    /* between two or more operands */
    EXPRESSION_POSTFIX,  /* IS NULL and the like */
    EXPRESSION_FUNCTION, /* `text` is its name in lower case */
    EXPRESSION_ARRAY,
    EXPRESSION_CASE, /* condition, result, ..., then the result for none */
} ExpressionKind;

typedef struct Expression {
    ExpressionKind kind;
    const char *text;
    struct Expression **operands;
    size_t operand_count;
} Expression;

/* What stands before an operand of a CASE: " WHEN ", " THEN " or " ELSE ". */
const char *expression_case_word(const Expression *node, size_t operand);

/* NULL if the text holds anything that is not allowed. `table` gives the columns that it may
 * name, and is NULL for a domain's check. */
const Expression *expression_parse(const char *text, const TableDef *table, Arena *arena);
