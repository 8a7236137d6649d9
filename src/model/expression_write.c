#include "model/expression.h"

const char *expression_case_word(const Expression *node, size_t operand)
{
    if (operand + 1 == node->operand_count)
        return " ELSE ";
    return operand % 2 == 0 ? " WHEN " : " THEN ";
}

static void add_operands(const Expression *node, size_t first, const char *separator, char quote,
                         Buffer *sql)
{
    for (size_t i = first; i < node->operand_count; i++) {
        if (i > first)
            buffer_format(sql, "%s%s ", separator[0] == ',' ? "" : " ", separator);
        expression_write(node->operands[i], quote, sql);
    }
}

static void add_operation(const Expression *node, char quote, Buffer *sql)
{
    buffer_add_char(sql, '(');
    if (node->kind == EXPRESSION_PREFIX)
        buffer_format(sql, "%s ", node->text);
    expression_write(node->operands[0], quote, sql);
    if (node->kind != EXPRESSION_PREFIX)
        buffer_format(sql, " %s%s", node->text, node->kind == EXPRESSION_POSTFIX ? "" : " ");
    buffer_add_text(sql, node->kind == EXPRESSION_IN ? "(" : "");
    add_operands(node, 1,
                 node->kind == EXPRESSION_IN        ? ","
                 : node->kind == EXPRESSION_BETWEEN ? "AND"
                                                    : node->text,
                 quote, sql);
    buffer_add_text(sql, node->kind == EXPRESSION_IN ? "))" : ")");
}

void expression_write(const Expression *node, char quote, Buffer *sql)
{
    switch (node->kind) {
    case EXPRESSION_COLUMN:
        buffer_add_quoted(sql, node->text, quote);
        return;
    case EXPRESSION_STRING:
        buffer_add_quoted(sql, node->text, '\'');
        return;
    case EXPRESSION_NUMBER:
    case EXPRESSION_KEYWORD:
    case EXPRESSION_FRESH:
        buffer_add_text(sql, node->text);
        return;
    case EXPRESSION_CAST:
        expression_write(node->operands[0], quote, sql);
        buffer_format(sql, "::%s", node->text);
        return;
    case EXPRESSION_FUNCTION:
    case EXPRESSION_ARRAY:
        buffer_format(sql, "%s%s", node->text, node->kind == EXPRESSION_ARRAY ? "ARRAY[" : "(");
        add_operands(node, 0, ",", quote, sql);
        buffer_add_char(sql, node->kind == EXPRESSION_ARRAY ? ']' : ')');
        return;
    case EXPRESSION_CASE:
        buffer_add_text(sql, "CASE");
        for (size_t i = 0; i < node->operand_count; i++) {
            buffer_add_text(sql, expression_case_word(node, i));
            expression_write(node->operands[i], quote, sql);
        }
        buffer_add_text(sql, " END");
        return;
    default:
        add_operation(node, quote, sql);
    }
}
