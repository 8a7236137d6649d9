/* The grammar in which every operation is in brackets. */
#include "base/memory.h"
#include "model/expression_scanner.h"

static Expression *parse_operand(ExpressionScanner *scanner);

static const char *parse_operator(ExpressionScanner *scanner)
{
    static const char *const words[] = {"AND", "OR", "IS DISTINCT FROM"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (expression_accept(scanner, words[i]))
            return words[i];
    }
    size_t size = strspn(scanner->next, EXPRESSION_OPERATOR_CHARACTERS);
    return expression_is_operator(scanner->next, size) ? expression_take(scanner, size) : NULL;
}

/* What stands in brackets: one operand, or one operation. */
static Expression *parse_operation(ExpressionScanner *scanner)
{
    static const char *const prefixes[] = {"NOT", "-"};
    static const char *const postfixes[] = {"IS NULL", "IS NOT NULL", "IS TRUE", "IS FALSE"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (expression_accept(scanner, prefixes[i]))
            return expression_attach(scanner,
                                     expression_new(scanner, EXPRESSION_PREFIX, prefixes[i]),
                                     parse_operand(scanner));
    }
    Expression *first = parse_operand(scanner);
    for (size_t i = 0; i < COUNT_OF(postfixes); i++) {
        if (expression_accept(scanner, postfixes[i]))
            return expression_attach(
                scanner, expression_new(scanner, EXPRESSION_POSTFIX, postfixes[i]), first);
    }
    const char *name = parse_operator(scanner);
    if (name == NULL)
        return first;
    Expression *node =
        expression_attach(scanner, expression_new(scanner, EXPRESSION_INFIX, name), first);
    do {
        node = expression_attach(scanner, node, parse_operand(scanner));
    } while (node != NULL && expression_accept(scanner, name));
    return node;
}

static Expression *parse_primary(ExpressionScanner *scanner)
{
    if (expression_accept(scanner, "VALUE"))
        return expression_new(scanner, EXPRESSION_KEYWORD, "VALUE");
    if (!expression_accept(scanner, "("))
        return expression_parse_primary(scanner);
    Expression *node = parse_operation(scanner);
    return expression_accept(scanner, ")") ? node : NULL;
}

static Expression *parse_operand(ExpressionScanner *scanner)
{
    int depth = scanner->depth;
    Expression *node = expression_descend(scanner) ? parse_primary(scanner) : NULL;
    while (node != NULL && expression_accept(scanner, "::")) {
        const char *type = expression_descend(scanner) ? expression_parse_type(scanner) : NULL;
        node =
            type != NULL
                ? expression_attach(scanner, expression_new(scanner, EXPRESSION_CAST, type), node)
                : NULL;
    }
    scanner->depth = depth;
    return node;
}

const Expression *expression_parse(const char *text, const TableDef *table, Arena *arena)
{
    ExpressionScanner scanner = {text, table, arena, .parse_inner = parse_operand};
    const Expression *root = parse_operand(&scanner);
    return expression_peek(&scanner) == '\0' ? root : NULL;
}
