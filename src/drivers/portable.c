#include "drivers/portable.h"

#include <ctype.h>

#include "base/text.h"

#define DIGITS "0123456789"

enum {
    DIGITS_OF_A_DOUBLE = 15,
};

/* What an expression yields. */
typedef enum {
    YIELDS_UNSURE,
    YIELDS_EXACT,
    YIELDS_ROUGH, /* a number that can be compared, but not computed with */
    YIELDS_TEXT,
    YIELDS_LOOSE_TEXT, /* that the source takes for equal to others */
    YIELDS_TRUTH,
    YIELDS_DATE,
    YIELDS_TIMESTAMP,
    YIELDS_TIMESTAMP_TZ,
} Yield;

typedef struct {
    Buffer *sql;
    const Fitting *fitting;
    const RuleDialect *dialect;
} Writer;

static Yield add_node(const Writer *writer, const Expression *node);

static bool is_decimal(const char *text)
{
    text += *text == '-';
    size_t whole = strspn(text, DIGITS);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    return whole + fraction > 0 && text[whole + (text[whole] == '.') + fraction] == '\0';
}

static bool is_moment(const char *text, LogicalType type)
{
    const char *shape = type == TYPE_DATE   ? "0000-00-00"
                        : type == TYPE_TIME ? "00:00:00"
                                            : "0000-00-00 00:00:00";
    for (; *shape != '\0'; text++, shape++) {
        if (*shape == '0' ? !isdigit((unsigned char)*text) : *text != *shape)
            return false;
    }
    if (*text == '.' && type != TYPE_DATE)
        text += 1 + strspn(text + 1, DIGITS);
    return text_equal(text, type == TYPE_TIMESTAMP_TZ ? "+00" : "");
}

/* A length or a precision in a cast could change the value. */
static const Expression *without_casts(const Expression *node)
{
    while (node->kind == EXPRESSION_CAST && strchr(node->text, '(') == NULL)
        node = node->operands[0];
    return node;
}

static bool add_number(Buffer *sql, const Expression *node, const Type *stored)
{
    bool is_negated = node->kind == EXPRESSION_PREFIX && text_equal(node->text, "-");
    node = is_negated ? node->operands[0] : node;
    if ((node->kind != EXPRESSION_NUMBER && (is_negated || node->kind != EXPRESSION_STRING)) ||
        !is_decimal(node->text))
        return false;
    const char *quote = type_is_text(stored->logical) ? "'" : "";
    buffer_format(sql, "%s%s%s%s", quote, is_negated ? "-" : "", node->text, quote);
    return true;
}

static bool add_other_constant(Buffer *sql, const RuleDialect *dialect, const char *text,
                               LogicalType type, const Type *stored)
{
    if (type == TYPE_BINARY && !text_starts_with(text, "\\x"))
        return false;
    text += type == TYPE_BINARY ? strlen("\\x") : 0;
    bool has_shape = type == TYPE_DATE || type == TYPE_TIME || type == TYPE_TIMESTAMP ||
                     type == TYPE_TIMESTAMP_TZ;
    if ((type == TYPE_BINARY && text[strspn(text, DIGITS "abcdef")] != '\0') ||
        (type == TYPE_BITS && text[strspn(text, "01")] != '\0') ||
        (has_shape && !is_moment(text, type)))
        return false;
    dialect->add_constant(sql, type, stored, text);
    return true;
}

bool portable_add_constant(Buffer *sql, const RuleDialect *dialect, const Expression *node,
                           const Type *source, const Type *stored)
{
    LogicalType type = source->logical;
    bool is_cast = node->kind == EXPRESSION_CAST;
    node = without_casts(node);
    if (type_is_number(type))
        return add_number(sql, node, stored);
    if (type == TYPE_BOOLEAN) {
        bool is_true = text_equal(node->text, "true");
        bool is_boolean = stored->logical == TYPE_BOOLEAN && dialect->has_booleans;
        if (node->kind != EXPRESSION_KEYWORD || (!is_true && !text_equal(node->text, "false")))
            return false;
        buffer_add_text(sql, is_boolean ? node->text : is_true ? "1" : "0");
        return true;
    }
    if (node->kind == EXPRESSION_PREFIX && text_is_one_of(node->text, "DATE TIMESTAMP") &&
        type == TYPE_TIMESTAMP) {
        Buffer text = {0};
        buffer_format(&text, "%s%s", node->operands[0]->text,
                      node->text[0] == 'D' ? " 00:00:00" : "");
        bool ok = add_other_constant(sql, dialect, buffer_text(&text), type, stored);
        buffer_free(&text);
        return ok;
    }
    return node->kind == EXPRESSION_STRING && (type != TYPE_INTERVAL || is_cast) &&
           add_other_constant(sql, dialect, node->text, type, stored);
}

static const Column *find_column(const Writer *writer, const Expression *node, const Column **place)
{
    const TableDef *source = writer->fitting->source;
    int32_t index = table_def_find_column(source, node->text);
    *place = writer->fitting->places[index];
    return &source->columns[index];
}

static Yield yield_of_moment(LogicalType type)
{
    return type == TYPE_DATE           ? YIELDS_DATE
           : type == TYPE_TIMESTAMP    ? YIELDS_TIMESTAMP
           : type == TYPE_TIMESTAMP_TZ ? YIELDS_TIMESTAMP_TZ
                                       : YIELDS_UNSURE;
}

static Yield yield_of_text(const Writer *writer, const Column *column)
{
    TextMatch (*text_match)(const Column *) = writer->fitting->text_match;
    if (column->type.logical == TYPE_CHAR && column->type.length != 1)
        return YIELDS_UNSURE;
    return text_match == NULL || text_match_is_exact(text_match(column)) ? YIELDS_TEXT
                                                                         : YIELDS_LOOSE_TEXT;
}

static Yield add_column(const Writer *writer, const Expression *node)
{
    const Column *place = NULL;
    const Column *column = find_column(writer, node, &place);
    LogicalType type = column->type.logical;
    if (place == NULL)
        return YIELDS_UNSURE;
    bool is_as_text = type_is_text(place->type.logical);
    bool is_spelled = type_is_number(type) && is_as_text;
    bool is_numbered = type == TYPE_BOOLEAN &&
                       (place->type.logical != TYPE_BOOLEAN || !writer->dialect->has_booleans);
    buffer_add_text(writer->sql, is_spelled ? "CAST(" : is_numbered ? "(" : "");
    buffer_add_quoted(writer->sql, place->name, writer->dialect->quote);
    buffer_add_text(writer->sql, is_spelled ? " AS NUMERIC)" : is_numbered ? " = 1)" : "");
    if (is_spelled)
        return type == TYPE_DECIMAL && column->type.length <= DIGITS_OF_A_DOUBLE ? YIELDS_ROUGH
                                                                                 : YIELDS_UNSURE;
    if (type_is_number(type))
        return type == TYPE_FLOAT32 || type == TYPE_FLOAT64 ? YIELDS_ROUGH : YIELDS_EXACT;
    if (type == TYPE_BOOLEAN)
        return is_as_text ? YIELDS_UNSURE : YIELDS_TRUTH;
    if (type_is_text(type) || type == TYPE_ENUM)
        return is_as_text ? yield_of_text(writer, column) : YIELDS_UNSURE;
    return yield_of_moment(type);
}

static Yield add_moment(const Writer *writer, const Expression *constant, LogicalType type)
{
    Type wanted = {type};
    return portable_add_constant(writer->sql, writer->dialect, constant, &wanted, &wanted)
               ? yield_of_moment(type)
               : YIELDS_UNSURE;
}

static Yield add_cast(const Writer *writer, const Expression *node)
{
    const Expression *operand = node->operands[0];
    const char *type = node->text;
    bool is_string = operand->kind == EXPRESSION_STRING;
    bool to_rough = text_equal(type, "double precision");
    if (text_equal(type, "date"))
        return add_moment(writer, operand, TYPE_DATE);
    if (text_equal(type, "timestamp without time zone"))
        return add_moment(writer, operand, TYPE_TIMESTAMP);
    if (text_equal(type, "timestamp with time zone"))
        return add_moment(writer, operand, TYPE_TIMESTAMP_TZ);
    if (is_string && (to_rough || text_is_one_of(type, "smallint integer bigint numeric"))) {
        buffer_format(writer->sql, "(%s)", is_decimal(operand->text) ? operand->text : "");
        return is_decimal(operand->text) ? YIELDS_EXACT : YIELDS_UNSURE;
    }
    Yield yield = add_node(writer, operand);
    bool is_whole = operand->kind == EXPRESSION_NUMBER && strchr(operand->text, '.') == NULL;
    if (text_is_one_of(type, "text bpchar") || text_equal(type, "character varying"))
        return yield == YIELDS_TEXT ? yield : YIELDS_UNSURE;
    if (yield != YIELDS_EXACT && yield != YIELDS_ROUGH)
        return YIELDS_UNSURE;
    if (to_rough)
        return YIELDS_ROUGH;
    return text_equal(type, "numeric") || (is_whole && text_equal(type, "bigint")) ? yield
                                                                                   : YIELDS_UNSURE;
}

static Yield join(Yield one, Yield other)
{
    bool are_numbers = (one == YIELDS_EXACT || one == YIELDS_ROUGH) &&
                       (other == YIELDS_EXACT || other == YIELDS_ROUGH);
    return one == other ? one : are_numbers ? YIELDS_ROUGH : YIELDS_UNSURE;
}

/* What all operands yield, if they agree. `first` comes after the first, and `rest` after others.
 */
static Yield add_operands(const Writer *writer, const Expression *node, const char *first,
                          const char *rest)
{
    Yield common = YIELDS_UNSURE;
    for (size_t i = 0; i < node->operand_count; i++) {
        if (i > 0)
            buffer_format(writer->sql, " %s ", i == 1 ? first : rest);
        Yield yield = add_node(writer, node->operands[i]);
        common = i == 0 ? yield : join(common, yield);
    }
    return common;
}

static Yield add_function(const Writer *writer, const Expression *node)
{
    const char *name = node->text;
    bool is_length = text_is_one_of(name, "char_length character_length") ||
                     (text_equal(name, "length") && !writer->fitting->length_counts_bytes);
    bool is_coalesce = text_is_one_of(name, "coalesce ifnull nvl");
    bool is_trim = text_is_one_of(name, "trim btrim");
    buffer_format(writer->sql, "%s(",
                  is_length     ? writer->dialect->length
                  : is_coalesce ? "coalesce"
                  : is_trim     ? "trim"
                                : name);
    Yield yield = add_operands(writer, node, ",", ",");
    buffer_add_char(writer->sql, ')');
    bool is_text = yield == YIELDS_TEXT || yield == YIELDS_LOOSE_TEXT;
    if (is_coalesce != (node->operand_count > 1) ||
        (is_text && writer->dialect->empty_is_null && (is_coalesce || is_trim)))
        return YIELDS_UNSURE;
    if (is_length)
        return is_text ? YIELDS_EXACT : YIELDS_UNSURE;
    if (is_text &&
        (is_trim || (text_is_one_of(name, "lower upper") && writer->dialect->knows_letters)))
        return yield;
    return (is_coalesce && yield != YIELDS_TRUTH) || (text_equal(name, "abs") && !is_text)
               ? yield
               : YIELDS_UNSURE;
}

/* Engines order texts differently. */
static Yield judge_comparison(const Writer *writer, Yield operands, bool asks_order)
{
    bool is_sure = operands == YIELDS_TEXT ? !asks_order
                   : operands == YIELDS_TRUTH
                       ? !asks_order && writer->dialect->compares_truths
                       : operands != YIELDS_UNSURE && operands != YIELDS_LOOSE_TEXT;
    return is_sure ? YIELDS_TRUTH : YIELDS_UNSURE;
}

static Yield add_infix(const Writer *writer, const Expression *node)
{
    const char *name = text_equal(node->text, "~~")    ? "LIKE"
                       : text_equal(node->text, "!~~") ? "NOT LIKE"
                                                       : node->text;
    Yield operands = add_operands(writer, node, name, name);
    if (text_is_one_of(name, "AND OR"))
        return operands == YIELDS_TRUTH ? operands : YIELDS_UNSURE;
    if (text_is_one_of(name, "+ - *"))
        return operands == YIELDS_EXACT ? operands : YIELDS_UNSURE;
    if (text_is_one_of(name, "= <> < <= > >="))
        return judge_comparison(writer, operands, !text_is_one_of(name, "= <>"));
    const Expression *pattern = without_casts(node->operands[1]);
    return strstr(name, "LIKE") != NULL && operands == YIELDS_TEXT &&
                   writer->dialect->knows_letters && pattern->kind == EXPRESSION_STRING &&
                   strchr(pattern->text, '\\') == NULL
               ? YIELDS_TRUTH
               : YIELDS_UNSURE;
}

/* A column of any type may be asked whether it is NULL. */
static Yield add_postfix(const Writer *writer, const Expression *node)
{
    const Column *place = NULL;
    if (node->operands[0]->kind != EXPRESSION_COLUMN || strstr(node->text, "NULL") == NULL)
        return YIELDS_UNSURE;
    LogicalType type = find_column(writer, node->operands[0], &place)->type.logical;
    if (place == NULL || type == TYPE_COMPOSITE ||
        (writer->dialect->empty_is_null && (type_is_text(type) || type == TYPE_BINARY)))
        return YIELDS_UNSURE;
    buffer_add_quoted(writer->sql, place->name, writer->dialect->quote);
    buffer_format(writer->sql, " %s", node->text);
    return YIELDS_TRUTH;
}

static Yield add_list(const Writer *writer, const Expression *node)
{
    Expression items = {.operands = node->operands + 1, .operand_count = node->operand_count - 1};
    Yield subject = add_node(writer, node->operands[0]);
    buffer_format(writer->sql, " %s (", node->text);
    Yield common = join(subject, add_operands(writer, &items, ",", ","));
    buffer_add_char(writer->sql, ')');
    return judge_comparison(writer, common, false);
}

static Yield add_operation(const Writer *writer, const Expression *node)
{
    switch (node->kind) {
    case EXPRESSION_INFIX:
        return add_infix(writer, node);
    case EXPRESSION_POSTFIX:
        return add_postfix(writer, node);
    case EXPRESSION_IN:
        return add_list(writer, node);
    case EXPRESSION_BETWEEN:
        return judge_comparison(writer, add_operands(writer, node, node->text, "AND"), true);
    case EXPRESSION_PREFIX:
        break;
    default:
        return YIELDS_UNSURE;
    }
    if (text_is_one_of(node->text, "DATE TIMESTAMP"))
        return add_moment(writer, node, TYPE_TIMESTAMP);
    buffer_format(writer->sql, "%s ", node->text);
    Yield yield = add_node(writer, node->operands[0]);
    return (text_equal(node->text, "NOT") ? yield == YIELDS_TRUTH
                                          : yield == YIELDS_EXACT || yield == YIELDS_ROUGH)
               ? yield
               : YIELDS_UNSURE;
}

static Yield add_node(const Writer *writer, const Expression *node)
{
    switch (node->kind) {
    case EXPRESSION_COLUMN:
        return add_column(writer, node);
    case EXPRESSION_NUMBER:
        buffer_add_text(writer->sql, node->text);
        return is_decimal(node->text) ? YIELDS_EXACT : YIELDS_UNSURE;
    case EXPRESSION_STRING:
        buffer_add_quoted(writer->sql, node->text, '\'');
        return node->text[0] != '\0' || !writer->dialect->empty_is_null ? YIELDS_TEXT
                                                                        : YIELDS_UNSURE;
    case EXPRESSION_KEYWORD:
        buffer_add_text(writer->sql, text_equal(node->text, "true") ? "(1 = 1)" : "(1 = 0)");
        return text_equal(node->text, "NULL") ? YIELDS_UNSURE : YIELDS_TRUTH;
    case EXPRESSION_CAST:
        return add_cast(writer, node);
    case EXPRESSION_FUNCTION:
        return add_function(writer, node);
    default:
        break;
    }
    buffer_add_char(writer->sql, '(');
    Yield yield = add_operation(writer, node);
    buffer_add_char(writer->sql, ')');
    return yield;
}

bool portable_add_condition(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                            const Expression *node)
{
    return add_node(&(Writer){sql, fitting, dialect}, node) == YIELDS_TRUTH;
}

bool portable_add_value(Buffer *sql, const Fitting *fitting, const RuleDialect *dialect,
                        const Expression *node)
{
    Yield yield = add_node(&(Writer){sql, fitting, dialect}, node);
    return yield != YIELDS_UNSURE && (yield != YIELDS_TRUTH || dialect->compares_truths);
}
