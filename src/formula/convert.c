/* Gives a result the form of the column that it is for, or says why that cannot hold it. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/floats.h"
#include "base/text.h"
#include "formula/step.h"

static bool replace(Datum *datum, const Buffer *out)
{
    *datum = datum_of_bytes(datum->type, out->data, out->size);
    return true;
}

static bool fail_fit(Run *run, const Step *step, const Datum *datum, const char *hint)
{
    const Type *wanted = run->wanted;
    (void)step_fail(run, step, FAULT_DIGITS, FORMULA_DOES_NOT_FIT,
                    wanted->name != NULL ? wanted->name : type_logical_name(wanted->logical),
                    datum_show(run, datum));
    error_add_hint(run->error, "%s", hint);
    return false;
}

static bool fail_digits(Run *run, const Step *step, const Datum *datum)
{
    return fail_fit(run, step, datum, "Widen the column, or drop a fraction with @ROUND.");
}

static bool to_integer(Run *run, const Step *step, Datum *datum, Buffer *out)
{
    LogicalType type = run->wanted->logical;
    int64_t most = type == TYPE_INT16 ? INT16_MAX : type == TYPE_INT32 ? INT32_MAX : INT64_MAX;
    int64_t integer = 0;
    if (!step_read_decimal(run, step, datum, &run->left))
        return false;
    if (!decimal_to_integer(&run->left, &integer) || integer > most || integer < -most - 1)
        return fail_digits(run, step, datum);
    decimal_write(&run->left, out);
    return replace(datum, out);
}

static bool to_decimal(Run *run, const Step *step, Datum *datum, Buffer *out)
{
    const Type *wanted = run->wanted;
    Magnitude magnitude = datum_magnitude(datum);
    if (magnitude != MAGNITUDE_FINITE)
        return magnitude == MAGNITUDE_NAN || wanted->length == TYPE_UNBOUNDED ||
               fail_digits(run, step, datum);
    Decimal *number = &run->left;
    if (!step_read_decimal(run, step, datum, number))
        return false;

    /* Where the point floats, the length counts all digits. */
    bool floats = wanted->scale == TYPE_UNBOUNDED;
    if (!floats || wanted->length != TYPE_UNBOUNDED)
        decimal_trim(number, floats || wanted->scale < 0 ? 0 : wanted->scale);
    int64_t scale = floats ? number->scale : wanted->scale;
    if (!decimal_is_round(number, scale) ||
        (wanted->length != TYPE_UNBOUNDED && !decimal_is_within(number, wanted->length, scale)))
        return fail_digits(run, step, datum);
    decimal_write(number, out);
    return replace(datum, out);
}

/* The fewest digits that read back the same, with an exponent only where the canonical form has
 * one. */
static void write_float(Run *run, double value, bool single, Buffer *out)
{
    int sure_digits = single ? FLT_DIG : DBL_DIG;
    char text[FLOAT_TEXT_SIZE];
    float_write_shortest(value, single, text);
    const char *exponent = strchr(text, 'e');
    long power = strtol(exponent + 1, NULL, 10);
    bool plain = power >= -4 && power < sure_digits;
    decimal_read(&run->left, text, plain ? strlen(text) : (size_t)(exponent - text));
    decimal_trim(&run->left, 0);
    decimal_write(&run->left, out);
    buffer_add_text(out, plain ? "" : exponent);
}

/* Choosing such a column is consent to the nearest value that it has. */
static bool to_float(Run *run, const Step *step, Datum *datum, Buffer *out)
{
    if (datum->type == run->wanted->logical || datum_magnitude(datum) != MAGNITUDE_FINITE)
        return true;
    if (!step_read_decimal(run, step, datum, &run->left))
        return false;
    bool single = run->wanted->logical == TYPE_FLOAT32;
    decimal_write(&run->left, out);
    double value = float_read(buffer_text(out), single);
    if (isinf(value) || (value == 0 && mpz_sgn(run->left.digits) != 0))
        return fail_digits(run, step, datum);
    buffer_clear(out);
    write_float(run, value, single, out);
    return replace(datum, out);
}

static bool to_boolean(Run *run, const Step *step, Datum *datum)
{
    bool truth = false;
    if (!step_read_boolean(run, step, datum, &truth))
        return false;
    *datum = datum_of_bytes(TYPE_BOOLEAN, truth ? "t" : "f", 1);
    return true;
}

static bool check_length(Run *run, const Step *step, Datum *datum)
{
    size_t room = run_wanted_length(run);
    if (room == 0 || datum->size <= room)
        return true;
    bool in_bytes = run->wanted->logical == TYPE_BINARY;
    size_t length = in_bytes ? datum->size : text_character_count(datum->data, datum->size);
    if (length <= room)
        return true;

    /* Padding is no part of a value, and gives way. */
    if (datum->type == TYPE_CHAR && length - room <= datum->size - datum_unpadded_size(datum)) {
        datum->size -= length - room;
        return true;
    }
    return step_fail(run, step, FAULT_LENGTH, FORMULA_TOO_LONG, length,
                     in_bytes ? "bytes" : "characters", room);
}

static bool to_text(Run *run, const Step *step, Datum *datum)
{
    if (memchr(datum->data, '\0', datum->size) != NULL ||
        (datum->type == TYPE_BINARY && !text_is_utf8(datum->data, datum->size)))
        return step_fail(run, step, FAULT_ENCODING, FORMULA_NOT_TEXT, datum_show(run, datum));
    return check_length(run, step, datum);
}

static bool fail_fraction(Run *run, const Step *step, const Datum *datum)
{
    return fail_fit(run, step, datum, "Widen the column, or drop digits of the second with @DATE.");
}

static bool to_moment(Run *run, const Step *step, MomentForm form, Datum *datum, Buffer *out)
{
    Moment moment;
    if (!step_read_moment(run, step, datum, &moment))
        return false;
    int32_t unit = 1;
    for (int32_t digits = 9; digits > run->wanted->scale && digits > 0; digits--)
        unit *= 10;
    if (form != MOMENT_DATE && moment.nanoseconds % unit != 0 && !datum->from_clock)
        return fail_fraction(run, step, datum);
    moment.nanoseconds -= moment.nanoseconds % unit;
    if (form == MOMENT_TIMESTAMP_UTC)
        moment.seconds -= datum->seconds_east;
    moment_write(moment, form, out);
    return replace(datum, out);
}

/* The target parses it, but would round its seconds in silence. */
static bool to_time_text(Run *run, const Step *step, Datum *datum)
{
    TypeLimit limit = {TYPE_UNBOUNDED, run->wanted->scale};
    return to_text(run, step, datum) &&
           (type_limit_admits(limit, datum->data, datum->size) || fail_fraction(run, step, datum));
}

bool step_convert(Run *run, const Step *step, Datum *datum, Buffer *out)
{
    buffer_clear(out);
    switch (run->wanted->logical) {
    case TYPE_OTHER:
        return true;
    case TYPE_BOOLEAN:
        return to_boolean(run, step, datum);
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
        return to_integer(run, step, datum, out);
    case TYPE_DECIMAL:
        return to_decimal(run, step, datum, out);
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
        return to_float(run, step, datum, out);
    case TYPE_BINARY:
        return check_length(run, step, datum);
    case TYPE_DATE:
        return to_moment(run, step, MOMENT_DATE, datum, out);
    case TYPE_TIMESTAMP:
        return to_moment(run, step, MOMENT_TIMESTAMP, datum, out);
    case TYPE_TIMESTAMP_TZ:
        return to_moment(run, step, MOMENT_TIMESTAMP_UTC, datum, out);
    case TYPE_TIME:
        return is_moment_type(datum->type) ? to_moment(run, step, MOMENT_TIME, datum, out)
                                           : to_time_text(run, step, datum);
    case TYPE_TIME_TZ:
        return to_time_text(run, step, datum);
    default:
        return to_text(run, step, datum);
    }
}
