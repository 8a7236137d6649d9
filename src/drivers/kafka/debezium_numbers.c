/* Integers, floating-point numbers and decimals. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "drivers/kafka/debezium_encoding.h"

#include "base/floats.h"

enum {
    LIMB_DIGITS = 9,
};

/* A finite number without an exponent. */
typedef struct {
    bool is_negative;
    Value whole;
    Value fraction;
} Digits;

static Value take_digits(Cursor *in)
{
    size_t count = 0;
    while (count < in->left && isdigit((unsigned char)in->next[count]))
        count++;
    return value_of(cursor_bytes(in, count), count);
}

static bool take_number(Cursor *in, Digits *number)
{
    number->is_negative = cursor_accept(in, '-');
    number->whole = take_digits(in);
    cursor_accept(in, '.');
    number->fraction = take_digits(in);
    return number->whole.size + number->fraction.size > 0;
}

static char digit_at(const Digits *number, size_t place)
{
    if (place < number->whole.size)
        return number->whole.data[place];
    place -= number->whole.size;
    if (place < number->fraction.size)
        return number->fraction.data[place];
    return '0';
}

static bool encode_integer(const Coder *coder, Value value, Buffer *out)
{
    (void)coder;
    Cursor in = cursor_over(value.data, value.size);
    cursor_accept(&in, '-');
    Value digits = take_digits(&in);
    debezium_add_value(out, value);
    return in.left == 0 && (digits.size == 1 || (digits.size > 1 && digits.data[0] != '0'));
}

static bool encode_signed_64(const Coder *coder, Value value, Buffer *out)
{
    static const char most[] = "9223372036854775807";
    size_t size = strlen(most);
    return (value.size < size || (value.size == size && memcmp(value.data, most, size) <= 0)) &&
           encode_integer(coder, value, out);
}

static bool is_special(Value value)
{
    return debezium_value_is(value, "NaN") || debezium_value_is(value, "Infinity") ||
           debezium_value_is(value, "-Infinity");
}

/* The digits from `first` to `end`, with the point before the place `point`. */
static void add_around_point(const Digits *number, long first, long end, long point, Buffer *out)
{
    if (point <= first)
        buffer_add_char(out, '0');
    for (long place = first; place < point; place++)
        buffer_add_char(out, digit_at(number, (size_t)place));
    buffer_add_char(out, '.');
    for (long place = point; place < end || place == point; place++)
        buffer_add_char(out, (char)(place < 0 ? '0' : digit_at(number, (size_t)place)));
}

static long take_exponent(Cursor *in)
{
    if (!cursor_accept(in, 'e') && !cursor_accept(in, 'E'))
        return 0;
    bool is_negative = !cursor_accept(in, '+') && cursor_accept(in, '-');
    Value digits = take_digits(in);
    long exponent = 0;
    in->failed |= digits.size == 0 || digits.size > 3;
    for (size_t i = 0; !in->failed && i < digits.size; i++)
        exponent = exponent * 10 + digits.data[i] - '0';
    return is_negative ? -exponent : exponent;
}

bool debezium_add_float(Buffer *out, Value text)
{
    Cursor in = cursor_over(text.data, text.size);
    Digits number;
    if (!take_number(&in, &number))
        return is_special(text) && debezium_add_string(out, text.data, text.size);
    long point = (long)number.whole.size + take_exponent(&in);
    long first = 0;
    long end = (long)number.whole.size + (long)number.fraction.size;
    while (first < end && digit_at(&number, (size_t)first) == '0')
        first++;
    while (first < end && digit_at(&number, (size_t)end - 1) == '0')
        end--;

    long magnitude = point - first - 1;
    if (number.is_negative)
        buffer_add_char(out, '-');
    if (first == end) {
        buffer_add_text(out, "0.0");
    } else if (magnitude >= -3 && magnitude < 7) {
        add_around_point(&number, first, end, point, out);
    } else {
        add_around_point(&number, first, end, first + 1, out);
        buffer_add_char(out, 'E');
        debezium_add_integer(out, magnitude);
    }
    return in.left == 0 && !in.failed;
}

static bool encode_float(const Coder *coder, Value value, Buffer *out)
{
    (void)coder;
    return debezium_add_float(out, value);
}

static Value without_currency(const Coder *coder, Value value)
{
    if (coder->event.form != FORM_MONEY)
        return value;
    Buffer *text = &coder->scratch->text;
    buffer_clear(text);
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] != '$' && value.data[i] != ',')
            buffer_add_char(text, value.data[i]);
    }
    return value_of(buffer_text(text), text->size);
}

static bool read_decimal(const Coder *coder, Value value, Digits *number)
{
    value = without_currency(coder, value);
    Cursor in = cursor_over(value.data, value.size);
    return take_number(&in, number) && in.left == 0;
}

/* Multiplies a number whose lowest byte comes first, and adds to it. */
static void multiply_add(Buffer *bytes, uint64_t factor, uint64_t carry)
{
    unsigned char *byte = (unsigned char *)bytes->data;
    for (size_t i = 0; i < bytes->size; i++, carry >>= 8) {
        carry += byte[i] * factor;
        byte[i] = (unsigned char)carry;
    }
    for (; carry > 0; carry >>= 8)
        buffer_add_char(bytes, (char)carry);
}

/* From a magnitude whose lowest byte comes first to the shortest big-endian two's complement. */
static void make_signed(Buffer *bytes, bool is_negative)
{
    buffer_add_char(bytes, 0);
    unsigned char *byte = (unsigned char *)bytes->data;
    for (unsigned i = 0, carry = 1; is_negative && i < bytes->size; i++, carry >>= 8) {
        carry += byte[i] ^ 0xffU;
        byte[i] = (unsigned char)carry;
    }
    size_t last = bytes->size - 1;
    if (last > 0 && byte[last] == (byte[last - 1] & 0x80 ? 0xff : 0))
        bytes->size = last--;
    for (size_t i = 0; i < bytes->size / 2; i++) {
        unsigned char low = byte[i];
        byte[i] = byte[last - i];
        byte[last - i] = low;
    }
}

/* How many digits the unscaled integer has. False if one that is not 0 lies beyond them. */
static bool count_unscaled(const Digits *number, int32_t scale, size_t *count)
{
    long wanted = (long)number->whole.size + scale;
    *count = wanted > 0 ? (size_t)wanted : 0;
    for (size_t place = *count; place < number->whole.size + number->fraction.size; place++) {
        if (digit_at(number, place) != '0')
            return false;
    }
    return true;
}

static bool add_unscaled(const Coder *coder, const Digits *number, int32_t scale, Buffer *out)
{
    Buffer *bytes = &coder->scratch->bytes;
    size_t count = 0;
    if (!count_unscaled(number, scale, &count))
        return false;
    buffer_clear(bytes);
    for (size_t place = 0; place < count;) {
        uint64_t factor = 1;
        uint64_t limb = 0;
        for (size_t taken = 0; taken < LIMB_DIGITS && place < count; taken++, factor *= 10)
            limb = limb * 10 + (uint64_t)(digit_at(number, place++) - '0');
        multiply_add(bytes, factor, limb);
    }
    make_signed(bytes, number->is_negative);
    debezium_add_base64(out, bytes->data, bytes->size, false);
    return true;
}

static bool encode_exact(const Coder *coder, Value value, Buffer *out)
{
    Digits number;
    return read_decimal(coder, value, &number) &&
           add_unscaled(coder, &number, coder->event.type.scale, out);
}

static bool encode_variable(const Coder *coder, Value value, Buffer *out)
{
    Digits number;
    if (!read_decimal(coder, value, &number))
        return false;
    while (number.fraction.size > 0 && number.fraction.data[number.fraction.size - 1] == '0')
        number.fraction.size--;
    buffer_add_text(out, "{\"scale\":");
    buffer_add_number(out, number.fraction.size);
    buffer_add_text(out, ",\"value\":");
    add_unscaled(coder, &number, (int32_t)number.fraction.size, out);
    buffer_add_char(out, '}');
    return true;
}

bool debezium_add_plain_decimal(const Coder *coder, Value value, Buffer *out)
{
    Digits number;
    if (!read_decimal(coder, value, &number))
        return false;
    int32_t scale = coder->event.type.scale;
    size_t places = number.fraction.size;
    if (scale != TYPE_UNBOUNDED && scale > (int32_t)places)
        places = (size_t)scale;
    if (number.is_negative)
        buffer_add_char(out, '-');
    debezium_add_value(out, number.whole.size > 0 ? number.whole : value_of("0", 1));
    if (places > 0)
        buffer_add_char(out, '.');
    for (size_t i = 0; i < places; i++)
        buffer_add_char(out, digit_at(&number, number.whole.size + i));
    return true;
}

static bool encode_as_string(const Coder *coder, Value value, Buffer *out)
{
    bool ok = true;
    buffer_add_char(out, '"');
    if (!is_special(value))
        ok = debezium_add_plain_decimal(coder, value, out);
    else if (value.data[0] == 'N')
        buffer_add_text(out, "NAN");
    else
        buffer_add_text(out, value.data[0] == '-' ? "NEGATIVE_INFINITY" : "POSITIVE_INFINITY");
    buffer_add_char(out, '"');
    return ok;
}

bool debezium_add_double(Buffer *out, double number)
{
    char shortest[FLOAT_TEXT_SIZE];
    if (!isfinite(number))
        return false;
    float_write_shortest(number, false, shortest);
    return debezium_add_float(out, value_of(shortest, strlen(shortest)));
}

/* Few digits are the shortest text of their nearest double already. */
static bool encode_as_double(const Coder *coder, Value value, Buffer *out)
{
    value = without_currency(coder, value);
    if (value.size <= DBL_DIG)
        return debezium_add_float(out, value);

    Buffer *copy = &coder->scratch->bytes;
    char *end = NULL;
    buffer_clear(copy);
    debezium_add_value(copy, value);
    double number = strtod(buffer_text(copy), &end);
    return *end == '\0' && debezium_add_double(out, number);
}

static const Encoding int8 = {"int8", NULL, encode_integer, "0"};
static const Encoding int16 = {"int16", NULL, encode_integer, "0"};
static const Encoding int32 = {"int32", NULL, encode_integer, "0"};
static const Encoding int64 = {"int64", NULL, encode_integer, "0"};
static const Encoding unsigned_as_int64 = {"int64", NULL, encode_signed_64, "0",
                                           "unsigned=precise"};
static const Encoding year = {"int32", "io.debezium.time.Year", encode_integer, "0"};
static const Encoding float32 = {"float", NULL, encode_float, "0"};
static const Encoding float64 = {"double", NULL, encode_float, "0"};
static const Encoding decimal_string = {"string", NULL, encode_as_string, "0"};
static const Encoding decimal_double = {"double", NULL, encode_as_double, "0", "decimal=string"};
const Encoding debezium_exact_decimal = {"bytes", "org.apache.kafka.connect.data.Decimal",
                                         encode_exact, "0", "decimal=string"};
static const Encoding variable_decimal = {
    "struct",
    "io.debezium.data.VariableScaleDecimal",
    encode_variable,
    "0",
    "decimal=string",
    .unavailable = "{\"scale\":0,\"value\":" UNAVAILABLE_BYTES "}",
    .parts = "\"fields\":[" SCHEMA_FIELD("int32", false, "scale") "," SCHEMA_FIELD("bytes", false,
                                                                                   "value") "]",
    .notes = "\"version\":1,\"doc\":\"Variable scaled decimal\"",
};

static const Encoding *decimal_encoding(const Type *type, DecimalMode mode)
{
    if (mode != DECIMALS_PRECISE)
        return mode == DECIMALS_STRING ? &decimal_string : &decimal_double;
    return type->scale == TYPE_UNBOUNDED ? &variable_decimal : &debezium_exact_decimal;
}

const Encoding *debezium_number_encoding(const EventType *event, const DebeziumOptions *options)
{
    static const Encoding *const plain[LOGICAL_TYPE_COUNT] = {
        [TYPE_INT16] = &int16,     [TYPE_INT32] = &int32,     [TYPE_INT64] = &int64,
        [TYPE_FLOAT32] = &float32, [TYPE_FLOAT64] = &float64,
    };
    bool is_logical = event->form == FORM_LOGICAL;
    if (event->form == FORM_UNSIGNED_64)
        return options->unsigned_as_long ? &unsigned_as_int64 : &debezium_exact_decimal;
    if (event->form == FORM_YEAR)
        return &year;
    if (event->form == FORM_MONEY || (is_logical && event->type.logical == TYPE_DECIMAL))
        return decimal_encoding(&event->type, options->decimals);
    return is_logical ? plain[event->type.logical] : event->form == FORM_INT8 ? &int8 : NULL;
}
