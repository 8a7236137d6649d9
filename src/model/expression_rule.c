/* The grammar of defaults, checks and the parts of indexes, with SQL's usual precedence. */
#include "base/memory.h"
#include "base/text.h"
#include "model/expression_scanner.h"

/* From the loosest. */
typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_OTHER,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
} Level;

/* One that ends in a bracket is a call. */
static const struct {
    const char *word;
    Fresh fresh;
} fresh_values[] = {
    {"CURRENT_TIMESTAMP", FRESH_MOMENT},
    {"LOCALTIMESTAMP", FRESH_MOMENT},
    {"SYSTIMESTAMP", FRESH_MOMENT},
    {"SYSDATE", FRESH_MOMENT},
    {"now(", FRESH_MOMENT},
    {"transaction_timestamp(", FRESH_MOMENT},
    {"statement_timestamp(", FRESH_MOMENT},
    {"clock_timestamp(", FRESH_MOMENT},
    {"CURRENT_DATE", FRESH_DATE},
    {"curdate(", FRESH_DATE},
    {"gen_random_uuid(", FRESH_UUID},
    {"uuidv4(", FRESH_UUID},
    {"uuid(", FRESH_UUID},
    {"uuidv7(", FRESH_OTHER},
    {"sys_guid(", FRESH_OTHER},
    {"utc_timestamp(", FRESH_OTHER},
    {"CURRENT_TIME", FRESH_OTHER},
    {"LOCALTIME", FRESH_OTHER},
    {"CURRENT_USER", FRESH_OTHER},
    {"SESSION_USER", FRESH_OTHER},
    {"random(", FRESH_OTHER},
    {"rand(", FRESH_OTHER},
    {"empty_clob(", FRESH_OTHER},
    {"empty_blob(", FRESH_OTHER},
};

static Expression *parse_level(ExpressionScanner *scanner, Level level);

static Expression *parse_whole(ExpressionScanner *scanner)
{
    return parse_level(scanner, LEVEL_OR);
}

static Expression *wrap(ExpressionScanner *scanner, ExpressionKind kind, const char *text,
                        Expression *operand)
{
    return expression_descend(scanner)
               ? expression_attach(scanner, expression_new(scanner, kind, text), operand)
               : NULL;
}

static Expression *new_fresh(ExpressionScanner *scanner, const char *text, Fresh fresh)
{
    Expression *node = expression_new(scanner, EXPRESSION_FRESH, text);
    node->fresh = fresh;
    return node;
}

/* Its bracket may hold the number of digits. */
static Expression *parse_fresh(ExpressionScanner *scanner, const char *word, Fresh fresh)
{
    size_t size = strcspn(word, "(");
    if (word[size] == '\0' && !expression_accept(scanner, "("))
        return new_fresh(scanner, word, fresh);
    const char *digits = expression_take(scanner, strspn(scanner->next, "0123456789"));
    return expression_accept(scanner, ")")
               ? new_fresh(scanner,
                           arena_format(scanner->arena, "%.*s(%s)", (int)size, word, digits), fresh)
               : NULL;
}

/* Whether a string follows one of these words. If so, the word is passed. */
static const char *accept_before_string(ExpressionScanner *scanner, const char *const *words,
                                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ExpressionScanner ahead = *scanner;
        if (expression_accept(&ahead, words[i]) && expression_peek(&ahead) == '\'') {
            scanner->next = ahead.next;
            return words[i];
        }
    }
    return NULL;
}

static Expression *parse_primary(ExpressionScanner *scanner)
{
    static const char *const typed[] = {"DATE", "TIMESTAMP"};
    static const char *const character_sets[] = {"_utf8mb4", "_utf8mb3", "_utf8",
                                                 "_ascii",   "_latin1",  "N"};
    if (expression_accept(scanner, "(")) {
        Expression *node = parse_whole(scanner);
        return expression_accept(scanner, ")") ? node : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(fresh_values); i++) {
        if (expression_accept(scanner, fresh_values[i].word))
            return parse_fresh(scanner, fresh_values[i].word, fresh_values[i].fresh);
    }

    /* An extension's function, for which there is now a built-in one. */
    ExpressionScanner ahead = *scanner;
    if (expression_take_name(&ahead) != NULL && expression_accept(&ahead, ".uuid_generate_v4()")) {
        scanner->next = ahead.next;
        return new_fresh(scanner, "gen_random_uuid()", FRESH_UUID);
    }
    const char *type = accept_before_string(scanner, typed, COUNT_OF(typed));
    if (type != NULL)
        return wrap(scanner, EXPRESSION_PREFIX, type, expression_parse_primary(scanner));
    accept_before_string(scanner, character_sets, COUNT_OF(character_sets));
    return expression_parse_primary(scanner);
}

/* Passes the name of one of the table's user types, or of an array of one. */
static bool accept_user_type(ExpressionScanner *scanner)
{
    const char *schema = expression_take_name(scanner);
    const char *name = expression_accept(scanner, ".") ? expression_take_name(scanner) : NULL;
    bool is_known = false;
    for (size_t i = 0; name != NULL && i < scanner->table->user_type_count; i++)
        is_known |= text_equal(scanner->table->user_types[i].schema, schema) &&
                    text_equal(scanner->table->user_types[i].name, name);
    expression_accept(scanner, "[]");
    return is_known;
}

/* A string takes a user type from its surroundings, and so needs no cast to one. */
static Expression *parse_operand(ExpressionScanner *scanner)
{
    if (expression_accept(scanner, "-"))
        return *scanner->next != '-'
                   ? wrap(scanner, EXPRESSION_PREFIX, "-", parse_level(scanner, LEVEL_SIGN))
                   : NULL;
    if (expression_accept(scanner, "!"))
        return wrap(scanner, EXPRESSION_PREFIX, "NOT", parse_level(scanner, LEVEL_SIGN));
    Expression *node = parse_primary(scanner);
    while (node != NULL && expression_accept(scanner, "::")) {
        const char *type = expression_parse_type(scanner);
        if (type != NULL)
            node = wrap(scanner, EXPRESSION_CAST, type, node);
        else if (node->kind != EXPRESSION_STRING || !accept_user_type(scanner))
            node = NULL;
    }
    return node;
}

static Level level_of_sign(const char *sign, size_t size)
{
    if (text_in_list(sign, size, "= <> != < <= > >="))
        return LEVEL_COMPARISON;
    if (text_in_list(sign, size, "+ -"))
        return LEVEL_SUM;
    return text_in_list(sign, size, "* / %") ? LEVEL_PRODUCT : LEVEL_OTHER;
}

/* A minus sign may follow an operator without a blank. No comment is taken for one. */
static const char *accept_sign(ExpressionScanner *scanner, Level level)
{
    expression_peek(scanner);
    const char *sign = scanner->next;
    size_t size = strspn(sign, EXPRESSION_OPERATOR_CHARACTERS);
    size -= size > 1 && sign[size - 1] == '-' && sign[size - 2] != '-';
    bool is_unequal = text_in_list(sign, size, "!=");
    if ((!is_unequal && !expression_is_operator(sign, size)) || level_of_sign(sign, size) != level)
        return NULL;
    const char *taken = expression_take(scanner, size);
    return is_unequal ? "<>" : taken;
}

static const char *accept_operator(ExpressionScanner *scanner, Level level)
{
    static const struct {
        const char *word;
        Level level;
    } words[] = {{"OR", LEVEL_OR},
                 {"AND", LEVEL_AND},
                 {"IS DISTINCT FROM", LEVEL_COMPARISON},
                 {"LIKE", LEVEL_COMPARISON},
                 {"NOT LIKE", LEVEL_COMPARISON},
                 {"REGEXP", LEVEL_COMPARISON},
                 {"AT TIME ZONE", LEVEL_PRODUCT}};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (words[i].level == level && expression_accept(scanner, words[i].word))
            return words[i].word;
    }
    return accept_sign(scanner, level);
}

/* `a = ANY (ARRAY[...])` and `a <> ALL (ARRAY[...])` are how a list is printed. */
static Expression *as_list(ExpressionScanner *scanner, Expression *node)
{
    const Expression *call = node->operands[1];
    bool is_in = text_equal(node->text, "=");
    if (call->kind != EXPRESSION_FUNCTION || call->operand_count != 1 ||
        !text_equal(call->text, is_in ? "any" : "all") || (!is_in && !text_equal(node->text, "<>")))
        return node;
    const Expression *array = call->operands[0];
    if (array->kind == EXPRESSION_CAST && text_equal(array->text, "text[]"))
        array = array->operands[0];
    if (array->kind != EXPRESSION_ARRAY || array->operand_count == 0)
        return node;
    Expression *list = wrap(scanner, EXPRESSION_IN, is_in ? "IN" : "NOT IN", node->operands[0]);
    for (size_t i = 0; i < array->operand_count; i++)
        list = expression_attach(scanner, list, array->operands[i]);
    return list;
}

static Expression *parse_comparison(ExpressionScanner *scanner)
{
    static const char *const postfixes[] = {"IS NULL",  "IS NOT NULL", "IS TRUE",
                                            "IS FALSE", "IS NOT TRUE", "IS NOT FALSE"};
    Expression *node = parse_level(scanner, LEVEL_OTHER);
    const char *name = accept_operator(scanner, LEVEL_COMPARISON);
    if (name != NULL) {
        node = wrap(scanner, EXPRESSION_INFIX, name, node);
        node = expression_attach(scanner, node, parse_level(scanner, LEVEL_OTHER));
        return node != NULL ? as_list(scanner, node) : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(postfixes); i++) {
        if (expression_accept(scanner, postfixes[i]))
            return wrap(scanner, EXPRESSION_POSTFIX, postfixes[i], node);
    }
    bool is_negated = expression_accept(scanner, "NOT");
    if (expression_accept(scanner, "IN")) {
        node = wrap(scanner, EXPRESSION_IN, is_negated ? "NOT IN" : "IN", node);
        return expression_accept(scanner, "(") ? expression_parse_list(scanner, node, ")") : NULL;
    }
    if (!expression_accept(scanner, "BETWEEN"))
        return is_negated ? NULL : node;
    node = wrap(scanner, EXPRESSION_BETWEEN, is_negated ? "NOT BETWEEN" : "BETWEEN", node);
    node = expression_attach(scanner, node, parse_level(scanner, LEVEL_OTHER));
    return expression_accept(scanner, "AND")
               ? expression_attach(scanner, node, parse_level(scanner, LEVEL_OTHER))
               : NULL;
}

/* Engines differ in how tightly their rarer operators bind, so those must not meet others. */
static Expression *parse_chain(ExpressionScanner *scanner, Level level)
{
    bool is_bracketed = expression_peek(scanner) == '(';
    Expression *node = parse_level(scanner, level + 1);
    Expression *chain = NULL;
    for (const char *name; node != NULL && (name = accept_operator(scanner, level)) != NULL;) {
        bool is_new = chain == NULL || !text_equal(name, chain->text);
        if (level == LEVEL_OTHER && is_new && node->kind == EXPRESSION_INFIX &&
            (chain != NULL || !is_bracketed))
            return NULL;
        if (is_new)
            chain = wrap(scanner, EXPRESSION_INFIX, name, node);
        node = expression_attach(
            scanner, chain, parse_level(scanner, level == LEVEL_OTHER ? LEVEL_SIGN : level + 1));
    }
    return node;
}

static Expression *parse_level(ExpressionScanner *scanner, Level level)
{
    int depth = scanner->depth;
    Expression *node = NULL;
    if (level == LEVEL_SIGN)
        node = expression_descend(scanner) ? parse_operand(scanner) : NULL;
    else if (level == LEVEL_COMPARISON)
        node = parse_comparison(scanner);
    else if (level != LEVEL_NOT)
        node = parse_chain(scanner, level);
    else if (!expression_accept(scanner, "NOT"))
        node = parse_level(scanner, LEVEL_COMPARISON);
    else if (expression_descend(scanner))
        node = wrap(scanner, EXPRESSION_PREFIX, "NOT", parse_level(scanner, LEVEL_NOT));
    scanner->depth = depth;
    return node;
}

const Expression *expression_parse_rule(const char *text, const TableDef *table, Arena *arena)
{
    ExpressionScanner scanner = {text, table, arena, .is_rule = true, .parse_inner = parse_whole};
    const Expression *root = text_is_utf8(text, strlen(text)) ? parse_whole(&scanner) : NULL;
    return expression_peek(&scanner) == '\0' ? root : NULL;
}
