#include "drivers/oracle/type_table.h"

#include "base/text.h"
#include "drivers/oracle/binding.h"
#include "drivers/oracle/oracle.h"

enum {
    MOST_DIGITS = 38,
    LONGEST_VARCHAR2 = 4000,
    LONGEST_CHAR = 500, /* whose 2000 bytes take any characters */
    MOST_SECOND_DIGITS = 9,
    UUID_CHARACTERS = 36,
    UUID_BYTES = 16,
};

bool ora_is_own_type(const Type *type)
{
    Arena arena = {0};
    Type own;
    bool is_own = type->name != NULL && ora_type_parse(type->name, &own, &arena) &&
                  text_equal(own.name, type->name) && own.source_id == type->source_id;
    arena_free(&arena);
    return is_own;
}

static const char *choose_decimal(const Type *source, Arena *arena)
{
    if (source->length > MOST_DIGITS || source->scale < -84 || source->scale > 127)
        return "NUMBER";
    return arena_format(arena, "NUMBER(%d,%d)", source->length, source->scale);
}

static const char *choose_text(int32_t length, OraColumnUse use, Arena *arena)
{
    if (length <= LONGEST_VARCHAR2)
        return arena_format(arena, "VARCHAR2(%d CHAR)", length > 0 ? length : 1);
    return use.index_bytes > 0 ? arena_format(arena, "VARCHAR2(%d BYTE)", use.index_bytes) : "CLOB";
}

static const char *choose_name(const Type *source, OraColumnUse use, Arena *arena)
{
    static const char *const fixed[LOGICAL_TYPE_COUNT] = {
        [TYPE_BOOLEAN] = "NUMBER(1)",
        [TYPE_INT16] = "NUMBER(5)",
        [TYPE_INT32] = "NUMBER(10)",
        [TYPE_INT64] = "NUMBER(19)",
        [TYPE_FLOAT32] = "BINARY_FLOAT",
        [TYPE_FLOAT64] = "BINARY_DOUBLE",
        [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "VARCHAR2(32 BYTE)",
        [TYPE_TIME_TZ] = "VARCHAR2(32 BYTE)",
        [TYPE_INTERVAL] = "VARCHAR2(100 BYTE)",
        [TYPE_UUID] = "VARCHAR2(36 BYTE)",
        [TYPE_ENUM] = "VARCHAR2(255 CHAR)",
    };
    int32_t digits = source->scale < MOST_SECOND_DIGITS ? source->scale : MOST_SECOND_DIGITS;
    switch (source->logical) {
    case TYPE_DECIMAL:
        return choose_decimal(source, arena);
    case TYPE_CHAR:
        return source->length > 0 && source->length <= LONGEST_CHAR
                   ? arena_format(arena, "CHAR(%d CHAR)", source->length)
                   : choose_text(source->length, use, arena);
    case TYPE_TEXT:
    case TYPE_BITS:
        return choose_text(source->length, use, arena);
    case TYPE_BINARY:
        return use.index_bytes > 0 ? arena_format(arena, "RAW(%d)", use.index_bytes) : "BLOB";
    case TYPE_TIMESTAMP:
        return arena_format(arena, "TIMESTAMP(%d)", digits);
    case TYPE_TIMESTAMP_TZ:
        return arena_format(arena, "TIMESTAMP(%d) WITH %sTIME ZONE", digits,
                            use.in_primary_key ? "LOCAL " : "");
    default:
        return fixed[source->logical] != NULL ? fixed[source->logical]
                                              : choose_text(TYPE_UNBOUNDED, use, arena);
    }
}

Type ora_choose_type(const Type *source, OraColumnUse use, Arena *arena)
{
    Type type;
    if (!ora_type_parse(ora_is_own_type(source) ? source->name : choose_name(source, use, arena),
                        &type, arena))
        ora_type_parse("NUMBER", &type, arena);
    return type;
}

static TypeVerdict keeps(bool all)
{
    return all ? TYPE_KEEPS_ALL : TYPE_KEEPS_SOME;
}

/* The digits before the point. */
static int64_t count_whole_digits(const Type *type, bool is_own)
{
    if (is_own && !ora_type_is_float(type) && type->source_modifier > 0)
        return type->source_modifier - ora_number_scale(type);
    return type->logical == TYPE_BOOLEAN ? 1 : type_whole_digits(type);
}

static TypeVerdict judge_number(const Type *source, const Type *column)
{
    bool is_whole = type_is_integer(source->logical) || source->logical == TYPE_BOOLEAN;
    if (!is_whole && source->logical != TYPE_DECIMAL)
        return TYPE_WOULD_ALTER;
    bool is_own = ora_is_own_type(source);
    int64_t whole = count_whole_digits(source, is_own);
    int64_t scale = is_own ? ora_number_scale(source) : is_whole ? 0 : source->scale;
    if (ora_type_is_float(column))
        return keeps(whole + scale <= ora_float_digits(column));
    return keeps((is_own || whole + scale <= MOST_DIGITS) && scale <= ora_number_scale(column) &&
                 whole <= count_whole_digits(column, true));
}

/* The most characters that a value has, and whether they are all ASCII. */
static int64_t count_characters(const Type *source, bool *is_ascii)
{
    *is_ascii = !type_is_text(source->logical) && source->logical != TYPE_ENUM;
    if (ora_is_own_type(source) && type_is_text(source->logical) && !ora_type_is_lob(source))
        return source->source_modifier;
    switch (source->logical) {
    case TYPE_CHAR:
    case TYPE_TEXT:
    case TYPE_BITS:
        return source->length;
    case TYPE_BOOLEAN:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        return count_whole_digits(source, false) + 1;
    case TYPE_DECIMAL:
        return (int64_t)source->length + (int64_t)strlen("-0.");
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIME_TZ:
        return 32;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_TZ:
    case TYPE_UUID:
        return source->logical == TYPE_UUID ? UUID_CHARACTERS : 40;
    case TYPE_INTERVAL:
        return 100;
    case TYPE_ENUM:
        return 255;
    default:
        return TYPE_UNBOUNDED;
    }
}

static TypeVerdict judge_text(const Type *source, const Type *column)
{
    /* A fixed-length column pads, so that 'a' and 'a ' become one value. */
    if (source->logical == TYPE_BINARY ||
        (column->logical == TYPE_CHAR && source->logical != TYPE_CHAR))
        return TYPE_WOULD_ALTER;
    if (ora_type_is_lob(column))
        return TYPE_KEEPS_ALL;
    bool is_ascii = false;
    int64_t characters = count_characters(source, &is_ascii);
    bool is_in_bytes = is_ascii || (ora_is_own_type(source) && ora_type_counts_bytes(source));
    int64_t bytes = characters * (is_in_bytes ? 1 : 4);
    if (ora_type_counts_bytes(column))
        return keeps(bytes <= column->source_modifier);
    return keeps(characters <= column->source_modifier &&
                 (bytes <= LONGEST_VARCHAR2 || ora_is_own_type(source)));
}

static TypeVerdict judge_bytes(const Type *source, const Type *column)
{
    if (source->logical == TYPE_UUID && !ora_type_is_lob(column))
        return keeps(column->source_modifier >= UUID_BYTES);
    if (source->logical != TYPE_BINARY)
        return TYPE_WOULD_ALTER;
    return keeps(ora_type_is_lob(column) || (ora_is_own_type(source) && !ora_type_is_lob(source) &&
                                             source->source_modifier <= column->source_modifier));
}

/* The years beyond Oracle's are not held against a column, since no type has them. */
static TypeVerdict judge_time(const Type *source, const Type *column)
{
    if (source->logical == TYPE_DATE && column->logical == TYPE_TIMESTAMP)
        return TYPE_KEEPS_ALL;
    if (source->logical != column->logical)
        return TYPE_WOULD_ALTER;
    if (column->logical != TYPE_INTERVAL)
        return keeps(source->scale <= column->scale || column->scale == MOST_SECOND_DIGITS);
    return keeps(ora_is_own_type(source) && source->source_id == column->source_id &&
                 source->scale <= column->scale &&
                 source->source_modifier <= column->source_modifier);
}

TypeVerdict ora_judge_type(const Type *source, const Type *column)
{
    LogicalType from = source->logical;
    if (ora_type_of(column) == ORA_TYPE_UNSUPPORTED)
        return TYPE_NOT_KNOWN;
    if (text_equal(source->name, column->name) && ora_is_own_type(source))
        return TYPE_KEEPS_ALL;
    if (ora_type_of(column) == ORA_TYPE_NUMBER)
        return judge_number(source, column);
    switch (column->logical) {
    case TYPE_FLOAT32:
        return from == TYPE_FLOAT32 || from == TYPE_INT16 ? TYPE_KEEPS_ALL : TYPE_WOULD_ALTER;
    case TYPE_FLOAT64:
        return type_fit(source, column, &(TypeLimit){0}) ? TYPE_KEEPS_ALL : TYPE_WOULD_ALTER;
    case TYPE_CHAR:
    case TYPE_TEXT:
        return judge_text(source, column);
    case TYPE_BINARY:
        return judge_bytes(source, column);
    default:
        return judge_time(source, column);
    }
}

bool ora_loses_empty(const Type *source, const Type *column)
{
    LogicalType from = source->logical;
    bool has_empty = ora_is_own_type(source)
                         ? ora_type_is_lob(source)
                         : from == TYPE_TEXT || from == TYPE_BINARY || from == TYPE_BITS ||
                               from == TYPE_XML || from == TYPE_OTHER || from == TYPE_ENUM ||
                               (from == TYPE_CHAR && source->length == TYPE_UNBOUNDED);
    return has_empty && !ora_type_is_lob(column);
}

TypeVerdict oracle_judge_type(const Type *source, const char *declared)
{
    Arena arena = {0};
    Type column;
    ora_type_parse(declared, &column, &arena);
    TypeVerdict verdict = ora_judge_type(source, &column);
    arena_free(&arena);
    return verdict;
}

static void write_row(Buffer *out, const char *what, Type source, OraColumnUse use)
{
    Arena arena = {0};
    source.name = "";
    buffer_format(out, "| %s%s | `%s` |\n", type_logical_name(source.logical), what,
                  ora_choose_type(&source, use, &arena).name);
    arena_free(&arena);
}

void oracle_write_types(Buffer *out)
{
    const OraColumnUse plain = {0};
    const OraColumnUse keyed = {ORA_LONGEST_INDEXED_TEXT, true};
    ora_write_source_types(out);
    buffer_add_text(out,
                    "\n### Oracle as a target\n\nFrom Oracle, a column keeps its exact type. From "
                    "another engine, where each\n`CLOB` goes as text does in a key or index:\n\n"
                    "| logical type | becomes |\n|---|---|\n");
    for (LogicalType logical = 0; logical < LOGICAL_TYPE_COUNT; logical++) {
        bool has_seconds = logical == TYPE_TIMESTAMP || logical == TYPE_TIMESTAMP_TZ;
        Type type = {logical, TYPE_UNBOUNDED, has_seconds ? 6 : TYPE_UNBOUNDED};
        write_row(out, has_seconds ? "(6)" : "", type, plain);
        if (logical == TYPE_DECIMAL)
            write_row(out, "(10,2), and so up to 38 digits", (Type){logical, 10, 2}, plain);
        if (logical == TYPE_CHAR)
            write_row(out, "(10), and so up to 500", (Type){logical, 10}, plain);
        if (logical == TYPE_TEXT || logical == TYPE_BITS)
            write_row(out, "(10), and so up to 4000", (Type){logical, 10}, plain);
        if (logical == TYPE_TEXT || logical == TYPE_BINARY)
            write_row(out, " in a key or index", type, keyed);
        if (logical == TYPE_TIMESTAMP_TZ)
            write_row(out, "(6) in a primary key", type, keyed);
    }
}
