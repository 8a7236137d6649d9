/* Where a default ends, and what it comes to if it is a constant. */
#include <ctype.h>

#include "base/text.h"
#include "drivers/oracle/ddl_draft.h"
#include "drivers/oracle/values.h"

enum {
    NUMBER_DIGITS = 38,
    SURE_FLOAT_DIGITS = 6,
};

static bool pass_case(SqlReader *sql)
{
    for (size_t depth = 1; depth > 0;) {
        depth += sql_sees(sql, "CASE");
        depth -= sql_sees(sql, "END");
        if (!sql_pass(sql))
            return false;
    }
    return true;
}

static bool pass_brackets(SqlReader *sql)
{
    return !sql_sees(sql, "(") || sql_pass(sql);
}

static bool pass_operand(SqlReader *sql)
{
    static const char units[] = "YEAR MONTH DAY HOUR MINUTE SECOND";
    while (sql_takes_any(sql, "+ -")) {
    }
    if (sql_takes(sql, "CASE"))
        return pass_case(sql);
    if (sql_sees(sql, "(") || sql->at->kind == SQL_STRING || sql->at->kind == SQL_NUMBER)
        return sql_pass(sql);
    if (sql_sees_any(sql, "DATE TIMESTAMP INTERVAL") && sql->at[1].kind == SQL_STRING) {
        bool has_units = sql_sees(sql, "INTERVAL");
        sql->at += 2;
        return !has_units ||
               (sql_takes_any(sql, units) && pass_brackets(sql) &&
                (!sql_takes(sql, "TO") || (sql_takes_any(sql, units) && pass_brackets(sql))));
    }
    do {
        if (sql_take_name(sql) == NULL)
            return false;
    } while (sql_takes(sql, "."));
    return pass_brackets(sql);
}

bool ddl_pass_expression(SqlReader *sql)
{
    do {
        if (!pass_operand(sql))
            return false;
        sql_takes(sql, "AT LOCAL");
    } while (sql_takes_any(sql, "+ - * /") || sql_takes(sql, "| |") ||
             sql_takes(sql, "AT TIME ZONE"));
    return true;
}

static const char *take_string(SqlReader *sql)
{
    return sql->at->kind == SQL_STRING ? (sql->at++)->text : NULL;
}

/* Whether the column stores these digits as they are, where Oracle would round in silence. */
static bool keeps_digits(const Type *type, size_t whole, size_t places)
{
    if (ora_type_of(type) != ORA_TYPE_NUMBER)
        return places == 0 && whole <= SURE_FLOAT_DIGITS;
    if (ora_type_is_float(type))
        return (int64_t)(whole + places) <= type->source_modifier * 3 / 10;
    size_t scale = type_is_integer(type->logical) ? 0 : (size_t)type->scale;
    return whole + places <= NUMBER_DIGITS && places <= scale && strchr(type->name, '-') == NULL;
}

/* These yield what TO_CHAR would print of the constant, or NULL. */
static const char *take_number(SqlReader *sql, const Type *type)
{
    static const char digits[] = "0123456789";
    bool is_negative = sql_sees(sql, "-");
    sql_takes_any(sql, "+ -");
    bool is_bare = sql->at->kind == SQL_NUMBER;
    const char *text = is_bare ? (sql->at++)->text : take_string(sql);
    if (text == NULL || strpbrk(text, digits) == NULL)
        return NULL;

    /* In a string, a point is one only by the session's settings. */
    size_t whole = strspn(text, digits);
    const char *fraction = text + whole + (is_bare && text[whole] == '.');
    size_t places = strspn(fraction, digits);
    if (fraction[places] != '\0')
        return NULL;
    while (places > 0 && fraction[places - 1] == '0')
        places--;
    for (; whole > 0 && text[0] == '0'; whole--)
        text++;
    if (!keeps_digits(type, whole, places))
        return NULL;
    if (whole + places == 0)
        return "0";
    return arena_format(sql->arena, "%s%.*s%s%.*s", is_negative ? "-" : "", (int)whole, text,
                        places > 0 ? "." : "", (int)places, fraction);
}

/* How far other characters are padded, or whether they survive, depends on character sets. */
static const char *take_text(SqlReader *sql, const Type *type)
{
    const char *text = take_string(sql);
    if (text == NULL && sql->at->kind == SQL_NUMBER && strlen(sql->at->text) <= NUMBER_DIGITS &&
        strspn(sql->at->text, "0123456789") == strlen(sql->at->text) &&
        (sql->at->text[0] != '0' || sql->at->text[1] == '\0'))
        text = (sql->at++)->text;
    for (const char *at = text; at != NULL && *at != '\0'; at++) {
        if (!isascii((unsigned char)*at) && ora_type_of(type) != ORA_TYPE_VARCHAR2)
            return NULL;
    }
    if (text == NULL || type->logical != TYPE_CHAR)
        return text;
    return arena_format(sql->arena, "%-*s", (int)type->source_modifier, text);
}

/* Whether the text is like the model, in which 9 stands for any digit. */
static bool has_shape(const char *text, const char *model)
{
    for (; text != NULL && *model != '\0'; text++, model++) {
        if (*model == '9' ? !isdigit((unsigned char)*text) : *text != *model)
            return false;
    }
    return text != NULL && *text == '\0';
}

static const char *take_moment(SqlReader *sql)
{
    const char *text = NULL;
    if (sql_takes_any(sql, "DATE TIMESTAMP")) {
        text = take_string(sql);
    } else if (sql_takes(sql, "TO_DATE (") && (text = take_string(sql)) != NULL) {
        const char *format = sql_takes(sql, ",") ? take_string(sql) : NULL;
        format = format != NULL ? text_upper(arena_text(sql->arena, format)) : NULL;
        if (!sql_takes(sql, ")") ||
            !(text_equal(format, "YYYY-MM-DD") || text_equal(format, "YYYY-MM-DD HH24:MI:SS")))
            return NULL;
    }
    if (has_shape(text, "9999-99-99"))
        return arena_format(sql->arena, " %s 00:00:00", text);
    return has_shape(text, "9999-99-99 99:99:99") ? arena_format(sql->arena, " %s", text) : NULL;
}

/* A definition is text, so it has bytes as \x and hexadecimal digits. */
static const char *take_bytes(SqlReader *sql)
{
    bool is_call = sql_takes(sql, "HEXTORAW (");
    const char *hex = take_string(sql);
    if (hex == NULL || hex[0] == '\0' || (is_call && !sql_takes(sql, ")")) ||
        strlen(hex) % 2 != 0 || hex[strspn(hex, "0123456789abcdefABCDEF")] != '\0')
        return NULL;
    return text_lower(arena_format(sql->arena, "\\x%s", hex));
}

static const char *take_constant(SqlReader *sql, const Type *type)
{
    switch (ora_type_of(type)) {
    case ORA_TYPE_NUMBER:
    case ORA_TYPE_BINARY_FLOAT:
    case ORA_TYPE_BINARY_DOUBLE:
        return take_number(sql, type);
    case ORA_TYPE_CHAR:
    case ORA_TYPE_VARCHAR2:
    case ORA_TYPE_NCHAR:
    case ORA_TYPE_NVARCHAR2:
        return take_text(sql, type);
    case ORA_TYPE_DATE:
    case ORA_TYPE_TIMESTAMP:
        return take_moment(sql);
    case ORA_TYPE_RAW:
        return take_bytes(sql);
    default:
        return NULL;
    }
}

bool ddl_evaluate_default(SqlReader sql, const SqlToken *end, const Type *type, const char **value,
                          Arena *arena)
{
    size_t depth = 0;
    while (sql_takes(&sql, "("))
        depth++;
    bool is_null =
        sql_sees(&sql, "NULL") || (sql.at->kind == SQL_STRING && sql.at->text[0] == '\0');
    sql.at += is_null;
    const char *text = is_null ? NULL : take_constant(&sql, type);
    while (depth > 0 && sql_takes(&sql, ")"))
        depth--;
    *value = NULL;
    if (sql.at != end || text == NULL)
        return sql.at == end && is_null;

    Buffer canonical = {0};
    if (type->logical == TYPE_BINARY)
        *value = arena_text(arena, text);
    else if (ora_value_from_text(type, text, strlen(text), &canonical))
        *value = arena_text(arena, buffer_text(&canonical));
    buffer_free(&canonical);
    return *value != NULL;
}
