#include "drivers/mysql/value_number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/floats.h"

enum {
    GROUP_DIGITS = 9,
    MOST_DIGITS = 81, /* of a decimal inside JSON */
    DIGITS_SIZE = 32,
};

/* 0.DIGITS times ten to the power of `point`. */
typedef struct {
    char digits[DIGITS_SIZE];
    int count;
    int point;
} Digits;

void my_add_integer(Buffer *out, int64_t number)
{
    if (number < 0)
        buffer_add_char(out, '-');
    buffer_add_number(out, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

void my_add_bits(Buffer *out, uint64_t bits, unsigned count)
{
    while (count-- > 0)
        buffer_add_char(out, count < 64 && (bits >> count & 1) ? '1' : '0');
}

typedef struct {
    Cursor *in;
    unsigned mask;     /* a negative number has all bits inverted */
    unsigned sign_bit; /* and any number its first */
    char digits[MOST_DIGITS];
    size_t count;
} DecimalReader;

static void take_group(DecimalReader *reader, unsigned digits)
{
    uint32_t group = 0;
    for (unsigned i = 0; i < (digits == GROUP_DIGITS ? 4 : (digits + 1) / 2); i++) {
        group = group << 8 | (cursor_byte(reader->in) ^ reader->mask ^ reader->sign_bit);
        reader->sign_bit = 0;
    }
    for (unsigned i = digits; i-- > 0; group /= 10)
        reader->digits[reader->count + i] = (char)('0' + group % 10);
    reader->count += digits;
    reader->in->failed |= group != 0;
}

bool my_add_decimal(Buffer *out, Cursor *in, unsigned precision, unsigned scale)
{
    if (precision == 0 || precision > MOST_DIGITS || scale > precision || in->left == 0)
        return false;
    DecimalReader reader = {in, (unsigned char)*in->next < 0x80 ? 0xff : 0, 0x80};
    size_t whole = precision - scale;
    take_group(&reader, whole % GROUP_DIGITS);
    for (size_t i = 0; i < whole / GROUP_DIGITS + scale / GROUP_DIGITS; i++)
        take_group(&reader, GROUP_DIGITS);
    take_group(&reader, scale % GROUP_DIGITS);

    size_t zeros = 0;
    while (zeros < reader.count && reader.digits[zeros] == '0')
        zeros++;
    if (reader.mask != 0 && zeros < reader.count)
        buffer_add_char(out, '-');
    if (zeros < whole)
        buffer_add(out, reader.digits + zeros, whole - zeros);
    else
        buffer_add_char(out, '0');
    if (scale > 0)
        buffer_add_char(out, '.');
    buffer_add(out, reader.digits + whole, scale);
    return !in->failed;
}

static void drop_zeros(Digits *found)
{
    while (found->count > 1 && found->digits[found->count - 1] == '0')
        found->count--;
}

/* Most numbers were typed with few digits. No two such read as the same bits, so one that does is
 * the shortest. */
static bool find_few_digits(double number, bool is_single, Digits *found)
{
    double power = 1;
    for (int scale = 0; scale <= 8 && number * power < (is_single ? 1e6 : 1e15); scale++) {
        uint64_t whole = (uint64_t)(number * power + 0.5);
        if (is_single ? (float)whole / (float)power == (float)number
                      : (double)whole / power == number) {
            found->count = 1;
            for (uint64_t rest = whole / 10; rest > 0; rest /= 10)
                found->count++;
            for (int i = found->count; i-- > 0; whole /= 10)
                found->digits[i] = (char)('0' + whole % 10);
            found->point = found->count - scale;
            return true;
        }
        power *= 10;
    }
    return false;
}

static Digits shortest_digits(double number, bool is_single)
{
    Digits found = {0};
    if (!find_few_digits(number, is_single, &found)) {
        char text[FLOAT_TEXT_SIZE];
        float_write_shortest(number, is_single, text);
        const char *at = text;
        for (; *at != 'e'; at++) {
            if (*at != '.')
                found.digits[found.count++] = *at;
        }
        found.point = (int)strtol(at + 1, NULL, 10) + 1;
    }
    drop_zeros(&found);
    return found;
}

static void add_with_point(Buffer *out, const Digits *number, int point)
{
    if (point <= 0)
        buffer_add_char(out, '0');
    for (int i = point < 0 ? point : 0; i < number->count || i < point; i++) {
        if (i == point)
            buffer_add_char(out, '.');
        buffer_add_char(out, (char)(i >= 0 && i < number->count ? number->digits[i] : '0'));
    }
}

static void add_real(Buffer *out, double number, bool is_single)
{
    if (signbit(number) && !isnan(number))
        buffer_add_char(out, '-');
    if (!isfinite(number)) {
        buffer_add_text(out, isnan(number) ? "NaN" : "Infinity");
        return;
    }
    Digits digits = shortest_digits(fabs(number), is_single);
    bool is_fixed = digits.point > -4 && digits.point <= (is_single ? FLT_DIG : DBL_DIG);
    add_with_point(out, &digits, is_fixed ? digits.point : 1);
    if (!is_fixed)
        buffer_format(out, "e%+03d", digits.point - 1);
}

void my_add_float(Buffer *out, float number)
{
    add_real(out, number, true);
}

void my_add_double(Buffer *out, double number)
{
    add_real(out, number, false);
}

bool my_add_json_double(Buffer *out, double number)
{
    if (!isfinite(number))
        return false;
    if (signbit(number))
        buffer_add_char(out, '-');
    Digits digits = shortest_digits(fabs(number), false);
    bool is_fixed =
        digits.point > -DBL_DIG && (digits.point <= DBL_DIG || digits.count > digits.point);
    add_with_point(out, &digits, is_fixed ? digits.point : 1);
    if (!is_fixed)
        buffer_format(out, "e%d", digits.point - 1);
    else if (digits.count <= digits.point)
        buffer_add_text(out, ".0");
    return true;
}
