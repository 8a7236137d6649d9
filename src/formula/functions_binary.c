/* The functions that make or read raw bytes. */
#include <sha1.h>

#include "base/text.h"
#include "formula/functions.h"

enum {
    LONGEST_FILL = 1 << 24,
};

bool run_binary(Run *run, Step *step, Datum *result)
{
    (void)run;
    *result = datum_of_bytes(TYPE_BINARY, step->values->data, step->values->size);
    return true;
}

bool run_bintohex(Run *run, Step *step, Datum *result)
{
    const Datum *bytes = &step->values[0];
    if (bytes->size > LONGEST_RESULT / 2)
        return step_fail(run, step, FAULT_LENGTH, FORMULA_TOO_LONG, bytes->size * 2, "bytes",
                         (size_t)LONGEST_RESULT);
    buffer_add_hex(&step->bytes, bytes->data, bytes->size);
    buffer_text(&step->bytes);
    text_upper(step->bytes.data);
    return step_yield_bytes(step, TYPE_TEXT, result);
}

bool run_hextobin(Run *run, Step *step, Datum *result)
{
    const char *digits = step->values->data;
    size_t size = datum_unpadded_size(step->values);
    for (size_t i = 0; i < size; i += 2) {
        int high = text_hex_digit(digits[i]);
        int low = i + 1 < size ? text_hex_digit(digits[i + 1]) : -1;
        if (high < 0 || low < 0)
            return step_fail(run, step, FAULT_HEX, FORMULA_NOT_HEX, datum_show(run, step->values));
        buffer_add_char(&step->bytes, (char)(high * 16 + low));
    }
    return step_yield_bytes(step, TYPE_BINARY, result);
}

static bool fill(Run *run, Step *step, int byte, Datum *result)
{
    int64_t length = (int64_t)run_wanted_length(run);
    if (step->argument_count == 0 && length == 0)
        return step_fail(run, step, FAULT_ARGUMENT, FORMULA_LACKS_LENGTH);
    if (step->argument_count > 0 &&
        !step_read_integer(run, step, &step->values[0], 0, LONGEST_FILL, &length))
        return false;
    memset(buffer_reserve(&step->bytes, (size_t)length), byte, (size_t)length);
    step->bytes.size = (size_t)length;
    return step_yield_bytes(step, TYPE_BINARY, result);
}

bool run_highval(Run *run, Step *step, Datum *result)
{
    return fill(run, step, 0xff, result);
}

bool run_lowval(Run *run, Step *step, Datum *result)
{
    return fill(run, step, 0x00, result);
}

bool run_numbin(Run *run, Step *step, Datum *result)
{
    const Datum *bytes = &step->values[0];
    if (bytes->size > sizeof(uint64_t))
        return step_fail(run, step, FAULT_LENGTH, FORMULA_TOO_LONG, bytes->size, "bytes",
                         sizeof(uint64_t));
    Cursor in = cursor_over(bytes->data, bytes->size);
    decimal_set_unsigned(&run->left, cursor_big_endian(&in, bytes->size));
    return step_yield_decimal(step, &run->left, result);
}

bool run_sha1(Run *run, Step *step, Datum *result)
{
    (void)run;
    SHA1_CTX context;
    uint8_t digest[SHA1_DIGEST_LENGTH];
    SHA1Init(&context);
    SHA1Update(&context, (const uint8_t *)step->values->data, step->values->size);
    SHA1Final(digest, &context);
    buffer_add(&step->bytes, digest, sizeof(digest));
    return step_yield_bytes(step, TYPE_BINARY, result);
}
