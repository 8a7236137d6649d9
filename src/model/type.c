#include "model/type.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

const char *type_logical_name(LogicalType type)
{
#define X(id, name) name,
    static const char *const names[] = {LOGICAL_TYPES(X)};
    return names[type];
}

const char *type_user_kind_name(UserTypeKind kind)
{
    static const char *const names[] = {USER_TYPE_KINDS(X)};
#undef X
    return names[kind];
}

bool type_is_integer(LogicalType type)
{
    return type == TYPE_INT16 || type == TYPE_INT32 || type == TYPE_INT64;
}

bool type_is_number(LogicalType type)
{
    return type_is_integer(type) || type == TYPE_DECIMAL || type == TYPE_FLOAT32 ||
           type == TYPE_FLOAT64;
}

bool type_is_text(LogicalType type)
{
    return type == TYPE_CHAR || type == TYPE_TEXT;
}

int64_t type_whole_digits(const Type *type)
{
    switch (type->logical) {
    case TYPE_INT16:
        return 5;
    case TYPE_INT32:
        return 10;
    case TYPE_INT64:
        return 19;
    default:
        return type->length == TYPE_UNBOUNDED ? TYPE_UNBOUNDED
                                              : (int64_t)type->length - type->scale;
    }
}

bool type_fit(const Type *source, const Type *target, TypeLimit *limit)
{
    LogicalType from = source->logical;
    LogicalType to = target->logical;
    *limit = TYPE_NO_LIMIT;
    if (from == to && source->user_type == 0 && text_equal(source->name, target->name))
        return true;

    switch (to) {
    case TYPE_TEXT:
    case TYPE_CHAR:
        if (!type_is_text(from) || source->length > target->length)
            limit->characters = target->length;
        /* A fixed-length column pads, so that 'a' and 'a ' become one value. */
        return to == TYPE_TEXT ? from != TYPE_BINARY : from == TYPE_CHAR;
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        return type_is_integer(from) || from == TYPE_DECIMAL;
    case TYPE_DECIMAL:
        if (from == TYPE_DECIMAL && source->scale > target->scale)
            limit->scale = target->scale;
        return target->scale >= 0 && (type_is_integer(from) || from == TYPE_DECIMAL);
    case TYPE_FLOAT64:
        return from == to || from == TYPE_FLOAT32 || from == TYPE_INT16 || from == TYPE_INT32;
    case TYPE_TIME:
    case TYPE_TIME_TZ:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_TZ:
        if (source->scale > target->scale)
            limit->scale = target->scale;
        return from == to || (from == TYPE_DATE && to == TYPE_TIMESTAMP);
    case TYPE_ENUM:
        return from == to || type_is_text(from);
    case TYPE_INTERVAL:
        if (source->scale != TYPE_UNBOUNDED && source->scale > TYPE_MICROSECOND_DIGITS)
            limit->scale = TYPE_MICROSECOND_DIGITS;
        /* Only the one without fields or digits in its name takes every kind. */
        return from == to && text_equal(target->name, "interval");
    case TYPE_JSON:
    case TYPE_ARRAY:
    case TYPE_COMPOSITE:
    case TYPE_RANGE:
    case TYPE_OTHER:
        return false; /* these have kinds that differ in what they keep */
    default:
        return from == to;
    }
}

bool type_limit_admits(TypeLimit limit, const char *value, size_t size)
{
    if (size > (size_t)limit.characters &&
        text_character_count(value, size) > (size_t)limit.characters)
        return false;
    const char *point = limit.scale != TYPE_UNBOUNDED ? memchr(value, '.', size) : NULL;
    if (point == NULL)
        return true;
    for (const char *digit = point + 1; digit < value + size && isdigit((unsigned char)*digit);
         digit++) {
        if (digit - point > limit.scale && *digit != '0')
            return false;
    }
    return true;
}
