#include "drivers/oracle/value_number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/cursor.h"
#include "base/floats.h"

enum {
    MOST_DIGITS = 200, /* a NUMBER that is written out in full has up to 170 */
    MOST_EXPONENT = 400,
    MOST_STORED_PAIRS = 20,
    NEGATIVE_END = 102, /* follows the digits of a stored negative number, if there is room */
};

/* 0.DIGITS times ten to the power of `point`. The digits neither start nor end with a zero. */
typedef struct {
    bool is_negative;
    int point;
    int count;
    char digits[MOST_DIGITS];
} Digits;

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static void add_digit(Digits *number, char digit, bool is_whole)
{
    if (number->count == 0 && digit == '0') {
        number->point -= !is_whole;
        return;
    }
    number->digits[number->count++] = digit;
    number->point += is_whole;
}

static void drop_trailing_zeros(Digits *number)
{
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0) {
        number->point = 0;
        number->is_negative = false;
    }
}

static bool read_exponent(const char *at, const char *end, int *point)
{
    if (*at != 'E' && *at != 'e')
        return false;
    bool is_negative = ++at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    int exponent = 0;
    const char *first = at;
    for (; at < end && is_digit(*at) && exponent <= MOST_EXPONENT; at++)
        exponent = exponent * 10 + (*at - '0');
    *point += is_negative ? -exponent : exponent;
    return at > first && at == end && exponent <= MOST_EXPONENT;
}

static bool read_digits(const char *text, size_t size, Digits *number)
{
    if (size == 0 || size > MOST_DIGITS)
        return false;
    const char *end = text + size;
    number->is_negative = *text == '-';
    number->point = number->count = 0;
    const char *at = text + (*text == '-' || *text == '+');
    bool has_digit = false;
    for (; at < end && is_digit(*at); at++, has_digit = true)
        add_digit(number, *at, true);
    if (at < end && *at == '.') {
        for (at++; at < end && is_digit(*at); at++, has_digit = true)
            add_digit(number, *at, false);
    }
    if (!has_digit || (at < end && !read_exponent(at, end, &number->point)))
        return false;
    drop_trailing_zeros(number);
    return true;
}

static char digit_at(const Digits *number, int index)
{
    return (char)(index >= 0 && index < number->count ? number->digits[index] : '0');
}

static void write_plain(const Digits *number, int least_scale, Buffer *out)
{
    int scale = number->count - number->point;
    scale = scale > least_scale ? scale : least_scale;
    char *at = buffer_reserve(out, (size_t)abs(number->point) + (size_t)scale + 3);
    if (number->is_negative)
        *at++ = '-';
    if (number->point <= 0)
        *at++ = '0';
    for (int i = 0; i < number->point; i++)
        *at++ = digit_at(number, i);
    if (scale > 0)
        *at++ = '.';
    for (int i = 0; i < scale; i++)
        *at++ = digit_at(number, number->point + i);
    out->size = (size_t)(at - out->data);
}

static int least_scale_of(const Type *type)
{
    bool pads = type->logical == TYPE_DECIMAL && type->scale > 0 && type->scale != TYPE_UNBOUNDED;
    return pads ? type->scale : 0;
}

static bool write_decimal(const Type *type, const Digits *number, Buffer *out)
{
    if (type->logical != TYPE_DECIMAL && number->count > number->point)
        return false;
    write_plain(number, least_scale_of(type), out);
    return true;
}

static bool write_infinity(bool is_negative, Buffer *out)
{
    buffer_add_text(out, is_negative ? "-Infinity" : "Infinity");
    return true;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && strncasecmp(text, word, size) == 0;
}

/* Most numbers are whole and positive, and so in canonical form already. */
static bool is_plain_whole(const char *text, size_t size)
{
    size_t count = 0;
    while (count < size && is_digit(text[count]))
        count++;
    return count == size && size > 0 && text[0] != '0';
}

bool ora_decimal_from_text(const Type *type, const char *text, size_t size, Buffer *out)
{
    if (least_scale_of(type) == 0 && is_plain_whole(text, size)) {
        buffer_add(out, text, size);
        return true;
    }
    Digits number;
    if (read_digits(text, size, &number))
        return write_decimal(type, &number, out);
    return type->logical == TYPE_DECIMAL &&
           (is_word(text, size, "~") || is_word(text, size, "-~")) &&
           write_infinity(size == 2, out);
}

/* A byte of sign and exponent, then digits of base 100. A negative number has all of them inverted,
 * so that the bytes sort as the numbers do. */
bool ora_decimal_from_stored(const Type *type, const uint8_t *bytes, size_t size, Buffer *out)
{
    if (size == 0)
        return false;
    Digits number = {.is_negative = bytes[0] < 0x80};
    if ((size == 1 && bytes[0] == 0) || (size == 2 && bytes[0] == 0xff && bytes[1] == 101))
        return type->logical == TYPE_DECIMAL && write_infinity(number.is_negative, out);
    if (number.is_negative && size <= MOST_STORED_PAIRS + 1 && bytes[size - 1] == NEGATIVE_END)
        size--;
    else if (number.is_negative && size != MOST_STORED_PAIRS + 1)
        return false;
    if (size > MOST_STORED_PAIRS + 1 || (size < 2 && bytes[0] != 0x80))
        return false;
    for (size_t i = 1; i < size; i++) {
        int pair = number.is_negative ? 101 - bytes[i] : bytes[i] - 1;
        if (pair < 0 || pair > 99)
            return false;
        add_digit(&number, (char)('0' + pair / 10), false);
        add_digit(&number, (char)('0' + pair % 10), false);
    }
    number.point += 2 * ((number.is_negative ? 0xff - bytes[0] : bytes[0]) - 0xc0);
    drop_trailing_zeros(&number);
    return write_decimal(type, &number, out);
}

static bool write_float(bool is_double, double value, Buffer *out)
{
    if (isinf(value))
        return write_infinity(value < 0, out);

    /* Oracle prints a negative zero as 0, so the stored one must become that too. */
    if (isnan(value) || value == 0) {
        buffer_add_text(out, value == 0 ? "0" : "NaN");
        return true;
    }
    int safe_digits = is_double ? DBL_DIG : FLT_DIG;
    char text[FLOAT_TEXT_SIZE];
    float_write_shortest(fabs(value), !is_double, text);
    Digits number;
    if (!read_digits(text, strlen(text), &number))
        return false;
    number.is_negative = value < 0;
    int exponent = number.point - 1;
    bool is_plain = exponent >= -4 && exponent < safe_digits;
    if (!is_plain)
        number.point = 1;
    write_plain(&number, 0, out);
    if (!is_plain)
        buffer_format(out, "e%+03d", exponent);
    return true;
}

bool ora_float_from_text(bool is_double, const char *text, size_t size, Buffer *out)
{
    if (is_word(text, size, "Nan"))
        return write_float(is_double, NAN, out);
    if (is_word(text, size, "Inf") || is_word(text, size, "-Inf"))
        return write_infinity(*text == '-', out);
    if (size > 0 && text[size - 1] == (is_double ? 'D' : 'F'))
        size--;
    Digits number;
    if (!read_digits(text, size, &number))
        return false;
    char copy[MOST_DIGITS + 1];
    memcpy(copy, text, size);
    copy[size] = '\0';
    double value = float_read(copy, !is_double);
    return !isinf(value) && (value != 0 || number.count == 0) && write_float(is_double, value, out);
}

/* IEEE 754, with the sign of a positive number inverted, and all bits of a negative one. */
bool ora_float_from_stored(bool is_double, const uint8_t *bytes, size_t size, Buffer *out)
{
    if (size != (is_double ? sizeof(double) : sizeof(float)))
        return false;
    Cursor in = cursor_over((const char *)bytes, size);
    uint64_t bits = cursor_big_endian(&in, size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    bits = bits & sign ? bits ^ sign : ~bits;
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    return write_float(is_double, is_double ? wide.value : narrow.value, out);
}
