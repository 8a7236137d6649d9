#include "model/expression_scanner.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

enum {
    DEEPEST_NESTING = 64,
};

static const char operators[] = "+ - * / % ^ || = <> < <= > >= ~ ~* !~ !~* ~~ ~~* !~~ !~~* & | # "
                                "<< >> -> ->> #> #>> @> <@ && ?";
static const char functions[] =
    "abs any all array_length ascii bit_length btrim cardinality ceil ceiling char_length "
    "character_length coalesce date_part date_trunc daterange decode div encode exp floor greatest "
    "initcap int4range int8range jsonb_array_length jsonb_typeof least left length ln log lower "
    "lpad ltrim md5 mod nullif numrange octet_length power regexp_replace repeat replace reverse "
    "right round rpad rtrim setweight sha256 sign split_part sqrt strpos substr substring "
    "to_tsvector translate trunc tsrange tstzrange upper";
static const char rule_functions[] =
    "concat ifnull instr isempty json_array json_object json_typeof json_valid jsonb_build_array "
    "jsonb_build_object lcase lengthb locate num_nonnulls num_nulls nvl regexp_like timezone "
    "to_char to_date trim ucase";
static const char type_names[] =
    "bigint boolean bpchar bytea char character date double integer interval json jsonb numeric "
    "real regconfig smallint text time timestamp tsvector uuid";
static const char rule_type_names[] = "bit cidr daterange inet int4range int8range macaddr money "
                                      "name numrange point tsrange tstzrange xml";
static const char type_words[] = "precision time varying with without zone";

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$';
}

static size_t word_size(const char *text)
{
    size_t size = 0;
    while (is_word_character(text[size]))
        size++;
    return size;
}

char expression_peek(ExpressionScanner *scanner)
{
    while (isspace((unsigned char)*scanner->next))
        scanner->next++;
    return *scanner->next;
}

bool expression_accept(ExpressionScanner *scanner, const char *token)
{
    expression_peek(scanner);
    size_t size = strlen(token);
    if ((scanner->is_rule ? strncasecmp : strncmp)(scanner->next, token, size) != 0 ||
        (is_word_character(token[size - 1]) && is_word_character(scanner->next[size])))
        return false;
    scanner->next += size;
    return true;
}

const char *expression_take(ExpressionScanner *scanner, size_t size)
{
    scanner->next += size;
    return arena_slice(scanner->arena, scanner->next - size, size);
}

bool expression_is_operator(const char *text, size_t size)
{
    return text_in_list(text, size, operators);
}

bool expression_descend(ExpressionScanner *scanner)
{
    return ++scanner->depth <= DEEPEST_NESTING;
}

Expression *expression_new(ExpressionScanner *scanner, ExpressionKind kind, const char *text)
{
    Expression *node = arena_new(scanner->arena, 1, sizeof(Expression));
    node->kind = kind;
    node->text = text;
    return node;
}

Expression *expression_attach(ExpressionScanner *scanner, Expression *node, Expression *operand)
{
    if (node == NULL || operand == NULL)
        return NULL;
    node->operands =
        arena_grow(scanner->arena, node->operands, node->operand_count, sizeof(Expression *));
    node->operands[node->operand_count++] = operand;
    return node;
}

static const char *parse_quoted(ExpressionScanner *scanner)
{
    char quote = *scanner->next++;
    Buffer text = {0};
    for (; *scanner->next != '\0'; scanner->next++) {
        if (*scanner->next == quote && *++scanner->next != quote) {
            const char *result = arena_text(scanner->arena, buffer_text(&text));
            buffer_free(&text);
            return result;
        }
        buffer_add_char(&text, *scanner->next);
    }
    buffer_free(&text);
    return NULL;
}

const char *expression_take_name(ExpressionScanner *scanner)
{
    char first = expression_peek(scanner);
    return first == '"' || (first == '`' && scanner->is_rule)
               ? parse_quoted(scanner)
               : expression_take(scanner, word_size(scanner->next));
}

Expression *expression_parse_list(ExpressionScanner *scanner, Expression *node, const char *closer)
{
    if (scanner->is_rule && expression_accept(scanner, closer))
        return node;
    do {
        node = expression_attach(scanner, node, scanner->parse_inner(scanner));
    } while (node != NULL && expression_accept(scanner, ","));
    return expression_accept(scanner, closer) ? node : NULL;
}

static Expression *parse_case(ExpressionScanner *scanner)
{
    Expression *node = expression_new(scanner, EXPRESSION_CASE, "");
    while (node != NULL && expression_accept(scanner, "WHEN")) {
        node = expression_attach(scanner, node, scanner->parse_inner(scanner));
        node = expression_accept(scanner, "THEN")
                   ? expression_attach(scanner, node, scanner->parse_inner(scanner))
                   : NULL;
    }
    if (node == NULL || node->operand_count == 0)
        return NULL;
    node = expression_attach(scanner, node,
                             expression_accept(scanner, "ELSE")
                                 ? scanner->parse_inner(scanner)
                                 : expression_new(scanner, EXPRESSION_KEYWORD, "NULL"));
    return expression_accept(scanner, "END") ? node : NULL;
}

/* The columns may have taken a target's case since the text was written. */
static const char *find_spelling(const TableDef *table, const char *name)
{
    const char *found = table_def_find_column(table, name) >= 0 ? name : NULL;
    for (size_t i = 0; found == NULL && i < table->column_count; i++)
        found = strcasecmp(table->columns[i].name, name) == 0 ? table->columns[i].name : NULL;
    return found;
}

static Expression *parse_name(ExpressionScanner *scanner)
{
    const char *name = expression_take_name(scanner);
    if (name == NULL)
        return NULL;
    if (expression_accept(scanner, "(")) {
        const char *lower = text_lower(arena_text(scanner->arena, name));
        if (!text_is_one_of(lower, functions) &&
            !(scanner->is_rule && text_is_one_of(lower, rule_functions)))
            return NULL;
        if (text_equal(lower, "trim"))
            expression_accept(scanner, "BOTH FROM");
        return expression_parse_list(scanner, expression_new(scanner, EXPRESSION_FUNCTION, lower),
                                     ")");
    }
    name = scanner->table != NULL ? find_spelling(scanner->table, name) : NULL;
    return name != NULL ? expression_new(scanner, EXPRESSION_COLUMN, name) : NULL;
}

Expression *expression_parse_primary(ExpressionScanner *scanner)
{
    static const char *const keywords[] = {"NULL", "true", "false"};
    if (expression_accept(scanner, "CASE"))
        return parse_case(scanner);
    if (expression_accept(scanner, "ARRAY["))
        return expression_parse_list(scanner, expression_new(scanner, EXPRESSION_ARRAY, ""), "]");
    for (size_t i = 0; i < sizeof(keywords) / sizeof(keywords[0]); i++) {
        if (expression_accept(scanner, keywords[i]))
            return expression_new(scanner, EXPRESSION_KEYWORD, keywords[i]);
    }
    const char *next = scanner->next;
    if (isdigit((unsigned char)next[*next == '.']))
        return expression_new(scanner, EXPRESSION_NUMBER,
                              expression_take(scanner, strspn(next, "0123456789.")));
    if (*next != '\'')
        return parse_name(scanner);
    const char *text = parse_quoted(scanner);
    return text != NULL ? expression_new(scanner, EXPRESSION_STRING, text) : NULL;
}

const char *expression_parse_type(ExpressionScanner *scanner)
{
    const char *start = scanner->next;
    if (expression_accept(scanner, "\"char\""))
        return "\"char\"";
    if (scanner->is_rule && expression_accept(scanner, "\"bit\""))
        return "\"bit\"";
    size_t size = word_size(start);
    if (start[size] == '.' || (!text_in_list(start, size, type_names) &&
                               !(scanner->is_rule && text_in_list(start, size, rule_type_names))))
        return NULL;
    for (const char *end = start + size;;) {
        size_t digits = *end == '(' ? strspn(end + 1, "0123456789,") : 0;
        if (digits > 0 && end[digits + 1] == ')')
            end += digits + 2;
        else if (*end == ' ' && text_in_list(end + 1, word_size(end + 1), type_words))
            end += 1 + word_size(end + 1);
        else if (text_starts_with(end, "[]"))
            end += 2;
        else
            return expression_take(scanner, (size_t)(end - start));
    }
}
