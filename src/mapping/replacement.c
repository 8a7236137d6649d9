#include "mapping/replacement.h"

static const char nul_in_json[] = "\\u0000";

/* Where the next NUL stands, or the value's size. */
static size_t find_nul(Value value, size_t at, bool is_json)
{
    const char *end = value.data + value.size;
    const char *found = memchr(value.data + at, is_json ? '\\' : '\0', value.size - at);
    while (is_json && found != NULL && (size_t)(end - found) >= strlen(nul_in_json)) {
        if (memcmp(found, nul_in_json, strlen(nul_in_json)) == 0)
            return (size_t)(found - value.data);
        found = memchr(found + 2, '\\', (size_t)(end - found) - 2);
    }
    return found != NULL && !is_json ? (size_t)(found - value.data) : value.size;
}

bool replacement_is_needed(unsigned at_stake, LogicalType type, Value value)
{
    if (value.state != VALUE_PRESENT || value.size == 0)
        return false;
    if (type_has_date(type))
        return (at_stake & ODD_DATES) && value_is_zero_date(value);
    return (at_stake & ODD_NULS) && type_may_have_nul(type) &&
           find_nul(value, 0, type == TYPE_JSON) < value.size;
}

bool replacement_is_spared(const TargetDriver *driver, const Column *existing, const TableDef *def,
                           LogicalType from)
{
    const Type *type = table_def_base_type(def, &existing->type);
    if (type_has_date(from))
        return type_is_text(type->logical);
    return from == TYPE_JSON &&
           (type->logical != TYPE_JSON || text_equal(type->name, driver->verbatim_json));
}

Value replacement_for_date(LogicalType type, const char *date, Arena *arena)
{
    if (date[0] == '\0')
        return (Value){.state = VALUE_NULL};
    const char *text = arena_format(arena, "%s%s%s", date, type != TYPE_DATE ? " 00:00:00" : "",
                                    type == TYPE_TIMESTAMP_TZ ? "+00" : "");
    return value_of(text, strlen(text));
}

static Value without_nuls(Value value, bool is_json, const char *replacement, Arena *arena)
{
    Buffer text = {0};
    for (size_t at = 0; at < value.size;) {
        size_t nul = find_nul(value, at, is_json);
        buffer_add(&text, value.data + at, nul - at);
        if (nul < value.size)
            buffer_add_text(&text, replacement);
        at = nul + (is_json ? strlen(nul_in_json) : 1);
    }
    value = value_of(arena_slice(arena, buffer_text(&text), text.size), text.size);
    buffer_free(&text);
    return value;
}

const char *replacement_choice(const Replacements *choices, LogicalType type)
{
    return type_has_date(type) ? choices->zero_date : choices->nul;
}

Value replacement_for(LogicalType type, Value value, const char *choice, Arena *arena)
{
    return type_has_date(type) ? replacement_for_date(type, choice, arena)
                               : without_nuls(value, type == TYPE_JSON, choice, arena);
}
