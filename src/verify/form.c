#include "verify/form.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "verify/json_digest.h"

Form form_choose(const Type *source, const Type *stored)
{
    LogicalType from = source->logical;
    LogicalType to = stored->logical;
    if (from == TYPE_CHAR || to == TYPE_CHAR)
        return FORM_PADDED;
    if (to == TYPE_TEXT || from == TYPE_BOOLEAN)
        return FORM_BYTES;
    if (to == TYPE_FLOAT32)
        return FORM_FLOAT32;
    if (to == TYPE_FLOAT64 || from == TYPE_FLOAT32 || from == TYPE_FLOAT64)
        return FORM_FLOAT64;
    if (to == TYPE_JSON)
        return FORM_JSON;
    switch (from) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_DECIMAL:
        return FORM_DECIMAL;
    case TYPE_DATE:
        return FORM_DATE;
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_TZ:
    case TYPE_INTERVAL:
        return FORM_TIME;
    case TYPE_UUID:
        return FORM_UUID;
    case TYPE_BITS:
        return to == TYPE_BITS && stored->length != source->length ? FORM_BITS : FORM_BYTES;
    default:
        return FORM_BYTES;
    }
}

static Value without_ending(Value value, const char *ending)
{
    size_t size = strlen(ending);
    if (value.size >= size && memcmp(value.data + value.size - size, ending, size) == 0)
        value.size -= (uint32_t)size;
    return value;
}

static Value without_idle_zeros(Value value)
{
    size_t digits = value.size;
    while (digits > 0 && isdigit((unsigned char)value.data[digits - 1]))
        digits--;
    if (digits == 0 || value.data[digits - 1] != '.')
        return value;
    while (value.data[value.size - 1] == '0')
        value.size--;
    return without_ending(value, ".");
}

static Value shortest_moment(Value value, bool is_date, FormRoom *room)
{
    static const char era[] = " BC";
    Value bare = without_ending(value, era);
    Value moment = is_date ? without_ending(without_idle_zeros(bare), " 00:00:00")
                           : without_idle_zeros(without_ending(bare, "+00"));
    if (bare.size == value.size)
        return moment;
    if (moment.size + sizeof(era) > sizeof(room->bytes))
        return value;
    memcpy(room->bytes, moment.data, moment.size);
    memcpy(room->bytes + moment.size, era, sizeof(era));
    return value_of(room->bytes, moment.size + strlen(era));
}

/* Not every target keeps a zero's sign. */
static Value bits_of_float(Value value, bool is_short, FormRoom *room)
{
    char *end = NULL;
    if (value.size == 0 || value.size >= sizeof(room->bytes))
        return value;
    memcpy(room->bytes, value.data, value.size);
    room->bytes[value.size] = '\0';
    double number = is_short ? strtof(room->bytes, &end) : strtod(room->bytes, &end);
    if (end != room->bytes + value.size)
        return value;
    if (isnan(number))
        return value_of("NaN", strlen("NaN"));
    number = number == 0 ? 0 : number;
    room->bytes[0] = '\0';
    memcpy(room->bytes + 1, &number, sizeof(number));
    return value_of(room->bytes, 1 + sizeof(number));
}

static Value digits_of_uuid(Value value, FormRoom *room)
{
    size_t size = 0;
    if (value.size > sizeof(room->bytes))
        return value;
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] != '-')
            room->bytes[size++] = (char)tolower((unsigned char)value.data[i]);
    }
    return value_of(room->bytes, size);
}

static Value digest_of_json(Value value, FormRoom *room)
{
    uint64_t digest = 0;
    if (!json_digest(value, &digest))
        return value;
    memcpy(room->bytes, &digest, sizeof(digest));
    return value_of(room->bytes, sizeof(digest));
}

Value form_apply(Form form, Value value, FormRoom *room)
{
    switch (value.state == VALUE_PRESENT ? form : FORM_BYTES) {
    case FORM_DECIMAL:
        return without_idle_zeros(value);
    case FORM_FLOAT32:
    case FORM_FLOAT64:
        return bits_of_float(value, form == FORM_FLOAT32, room);
    case FORM_PADDED:
        while (value.size > 0 && value.data[value.size - 1] == ' ')
            value.size--;
        return value;
    case FORM_DATE:
    case FORM_TIME:
        return shortest_moment(value, form == FORM_DATE, room);
    case FORM_UUID:
        return digits_of_uuid(value, room);
    case FORM_BITS:
        while (value.size > 1 && value.data[0] == '0')
            value = value_of(value.data + 1, value.size - 1);
        return value;
    case FORM_JSON:
        return digest_of_json(value, room);
    default:
        return value;
    }
}
