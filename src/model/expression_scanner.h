/* What the grammars of expressions share. A NULL node means that the text is refused. */
#pragma once

#include "model/expression.h"

typedef struct ExpressionScanner {
    const char *next;
    const TableDef *table;
    Arena *arena;
    int depth;
    bool is_rule;

    /* Reads what stands between commas, or between the words of a CASE. */
    Expression *(*parse_inner)(struct ExpressionScanner *scanner);
} ExpressionScanner;

#define EXPRESSION_OPERATOR_CHARACTERS "+-*/%<>=~!@#^&|?"

/* Skips blanks, and yields the character behind them. */
char expression_peek(ExpressionScanner *scanner);

/* In a rule, a word may be in any case. */
bool expression_accept(ExpressionScanner *scanner, const char *token);
const char *expression_take(ExpressionScanner *scanner, size_t size);
const char *expression_take_name(ExpressionScanner *scanner);
bool expression_is_operator(const char *text, size_t size);

/* False once the tree is too deep. The caller restores `depth`. */
bool expression_descend(ExpressionScanner *scanner);

Expression *expression_new(ExpressionScanner *scanner, ExpressionKind kind, const char *text);

/* Returns `node`, or NULL if either is NULL. */
Expression *expression_attach(ExpressionScanner *scanner, Expression *node, Expression *operand);

Expression *expression_parse_list(ExpressionScanner *scanner, Expression *node, const char *closer);

/* A constant, a column, a call, an ARRAY or a CASE. */
Expression *expression_parse_primary(ExpressionScanner *scanner);

/* A built-in type's name, or NULL. */
const char *expression_parse_type(ExpressionScanner *scanner);
