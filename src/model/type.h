/* Every source type maps to one logical type, and every logical type to one type of each target.
 * A logical type fixes the canonical form of its values: see docs/trail-format.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOGICAL_TYPES(X)                                                                           \
    X(OTHER, "other")                                                                              \
    X(BOOLEAN, "boolean")                                                                          \
    X(INT16, "int16")                                                                              \
    X(INT32, "int32")                                                                              \
    X(INT64, "int64")                                                                              \
    X(DECIMAL, "decimal")                                                                          \
    X(FLOAT32, "float32")                                                                          \
    X(FLOAT64, "float64")                                                                          \
    X(CHAR, "char")                                                                                \
    X(TEXT, "text")                                                                                \
    X(BINARY, "binary")                                                                            \
    X(BITS, "bits")                                                                                \
    X(DATE, "date")                                                                                \
    X(TIME, "time")                                                                                \
    X(TIME_TZ, "time_tz")                                                                          \
    X(TIMESTAMP, "timestamp")                                                                      \
    X(TIMESTAMP_TZ, "timestamp_tz")                                                                \
    X(INTERVAL, "interval")                                                                        \
    X(UUID, "uuid")                                                                                \
    X(JSON, "json")                                                                                \
    X(XML, "xml")                                                                                  \
    X(ENUM, "enum")                                                                                \
    X(ARRAY, "array")                                                                              \
    X(COMPOSITE, "composite")                                                                      \
    X(RANGE, "range")

typedef enum {
#define X(id, name) TYPE_##id,
    LOGICAL_TYPES(X)
#undef X
    LOGICAL_TYPE_COUNT
} LogicalType;

enum {
    TYPE_UNBOUNDED = INT32_MAX,
    TYPE_MICROSECOND_DIGITS = 6,
};

typedef struct {
    LogicalType logical; /* of a domain, that of its base */
    int32_t length;      /* characters, bits or a decimal's digits; or TYPE_UNBOUNDED */
    int32_t scale;       /* digits after the point, of a decimal or of seconds; or TYPE_UNBOUNDED */

    /* What the source calls it, so that a like engine keeps it exactly. For a user type, `name`
     * is only for display, and `modifier` is what stands in brackets after it. */
    const char *name;
    const char *modifier;
    int32_t user_type;    /* 1 + its index in the table's user types, or 0 */
    bool user_type_array; /* an array of that user type */
    int64_t source_id;    /* how the source's log identifies the type, and its modifier */
    int64_t source_modifier;
} Type;

#define USER_TYPE_KINDS(X)                                                                         \
    X(ENUM, "enum")                                                                                \
    X(DOMAIN, "domain")                                                                            \
    X(COMPOSITE, "composite")                                                                      \
    X(RANGE, "range")                                                                              \
    X(MULTIRANGE, "multirange")                                                                    \
    X(EXTENSION, "extension")

typedef enum {
#define X(id, name) USER_##id,
    USER_TYPE_KINDS(X)
#undef X
    USER_TYPE_KIND_COUNT
} UserTypeKind;

/* An enum's label, a composite's field, or a domain's check. */
typedef struct {
    const char *name;
    Type type;              /* a field's */
    const char *expression; /* a check's */
    int64_t id;             /* a label's, which a rename keeps; or 0 */
} TypeMember;

typedef struct {
    UserTypeKind kind;
    const char *schema;
    const char *name;
    Type base;             /* a domain's base, a range's subtype, a multirange's range */
    bool not_null;         /* of a domain */
    bool of_table;         /* a composite that is a table's row, and shares its name */
    const char *companion; /* a range's multirange; the extension that a type comes with */
    TypeMember *members;
    size_t member_count;
} UserType;

const char *type_logical_name(LogicalType type);
const char *type_user_kind_name(UserTypeKind kind);
bool type_is_integer(LogicalType type);
bool type_is_number(LogicalType type);
bool type_is_text(LogicalType type);

/* Of an integer or a decimal: the most digits before the point, or TYPE_UNBOUNDED. */
int64_t type_whole_digits(const Type *type);

/* What a value must keep to so that a column stores it unchanged. Databases refuse most values
 * that do not fit, but round digits and drop trailing blanks in silence. */
typedef struct {
    int32_t characters; /* or TYPE_UNBOUNDED */
    int32_t scale;      /* or TYPE_UNBOUNDED */
} TypeLimit;

#define TYPE_NO_LIMIT ((TypeLimit){TYPE_UNBOUNDED, TYPE_UNBOUNDED})

/* Whether a column of type `target` either keeps or refuses each value of type `source` that is
 * within `limit`. If not, it could change values unnoticed. */
bool type_fit(const Type *source, const Type *target, TypeLimit *limit);
bool type_limit_admits(TypeLimit limit, const char *value, size_t size);
