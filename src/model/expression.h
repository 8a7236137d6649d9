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

    /* Only in a rule. The first two may have NOT before their `text`, and begin with the subject.
     */
    EXPRESSION_IN,
    EXPRESSION_BETWEEN,
    EXPRESSION_FRESH, /* a value that the server makes up; `text` is its call */
} ExpressionKind;

typedef enum {
    FRESH_OTHER,
    FRESH_MOMENT,
    FRESH_DATE,
    FRESH_UUID,
} Fresh;

typedef struct Expression {
    ExpressionKind kind;
    const char *text;
    struct Expression **operands;
    size_t operand_count;
    Fresh fresh;
} Expression;

/* What stands before an operand of a CASE: " WHEN ", " THEN " or " ELSE ". */
const char *expression_case_word(const Expression *node, size_t operand);

/* NULL if the text holds anything that is not allowed. `table` gives the columns that it may
 * name, and is NULL for a domain's check. */
const Expression *expression_parse(const char *text, const TableDef *table, Arena *arena);

/* The same for a default, a check or a part of an index. It may have SQL's usual precedence in
 * place of brackets, and ask for the time. */
const Expression *expression_parse_rule(const char *text, const TableDef *table, Arena *arena);

/* For an engine like the one that it came from. Names get `quote` around them. */
void expression_write(const Expression *node, char quote, Buffer *sql);
