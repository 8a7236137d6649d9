#include "formula/step.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

Error *step_blame(const Step *step, const char *number, Error *error)
{
    const Formula *formula = step->formula;
    error_wrap(error, PLACE_FORMAT ": %s", PLACE_ARGUMENTS(formula->place),
               formula->kind == FORMULA_CONSTANT ? "a constant" : formula->text);
    snprintf(error->numbers, sizeof(error->numbers), "%s", number);
    return error;
}

Datum datum_of_bytes(LogicalType type, const char *data, size_t size)
{
    return (Datum){.type = type, .data = size > 0 ? data : "", .size = size};
}

Datum datum_of_column(const Run *run, const Value *row, int32_t column)
{
    if (row == NULL || !value_is_known(row[column]))
        return (Datum){.state = DATUM_LACKING, .column = column};
    if (row[column].state == VALUE_NULL)
        return (Datum){.state = DATUM_NULL};
    return datum_of_bytes(run->table->columns[column].type.logical, row[column].data,
                          row[column].size);
}

bool step_evaluate(Run *run, Step *step, Datum *result)
{
    const Formula *formula = step->formula;
    if (formula->kind != FORMULA_CALL) {
        *result = formula->kind == FORMULA_COLUMN
                      ? datum_of_column(run, run->input->row, step->column)
                      : datum_of_bytes(formula->type, formula->text, formula->size);
        return true;
    }
    *result = (Datum){.state = DATUM_PRESENT};
    for (size_t i = 0; !formula->function->lazy && i < step->argument_count; i++) {
        if (!step_evaluate(run, &step->arguments[i], &step->values[i]))
            return false;
        if (step->values[i].state > result->state)
            *result = step->values[i];
    }
    buffer_clear(&step->bytes);
    return result->state != DATUM_PRESENT || formula->function->body(run, step, result);
}

bool step_evaluate_truth(Run *run, Step *step, Datum *result)
{
    if (!step_evaluate(run, step, result))
        return false;
    if (result->state != DATUM_PRESENT ||
        (result->size == 1 && (result->data[0] == '0' || result->data[0] == '1')))
        return true;
    return step_read_decimal(run, step, result, &run->left) &&
           datum_yield_truth(mpz_sgn(run->left.digits) != 0, result);
}

bool step_yield_bytes(Step *step, LogicalType type, Datum *result)
{
    *result = datum_of_bytes(type, step->bytes.data, step->bytes.size);
    return true;
}

bool step_yield_integer(Step *step, int64_t integer, Datum *result)
{
    buffer_format(&step->bytes, "%" PRId64, integer);
    return step_yield_bytes(step, TYPE_INT64, result);
}

bool step_yield_decimal(Step *step, const Decimal *number, Datum *result)
{
    decimal_write(number, &step->bytes);
    return step_yield_bytes(step, TYPE_DECIMAL, result);
}

bool datum_yield_truth(bool truth, Datum *result)
{
    *result = datum_of_bytes(TYPE_INT32, truth ? "1" : "0", 1);
    return true;
}

bool datum_yield_state(DatumState state, Datum *result)
{
    *result = (Datum){.state = state};
    return true;
}

bool step_check_decimal(Run *run, const Step *step, DecimalOutcome outcome)
{
    if (outcome == DECIMAL_ZERO_DIVISOR)
        return step_fail(run, step, FAULT_ZERO_DIVISOR, FORMULA_DIVISION_BY_ZERO);
    return outcome == DECIMAL_OK || step_fail(run, step, FAULT_NUMBER_OVERFLOW,
                                              FORMULA_NUMBER_TOO_LARGE, DECIMAL_MOST_DIGITS);
}

bool step_read_decimal(Run *run, const Step *step, const Datum *datum, Decimal *number)
{
    if (datum->type == TYPE_BOOLEAN) {
        decimal_set_unsigned(number, datum->data[0] == 't');
        return true;
    }
    if (datum->is_position) {
        const Circumstances *circumstances = run->input->circumstances;
        if (circumstances->position_number == NULL)
            return step_fail(run, step, FAULT_NUMBER, FORMULA_POSITION_NO_NUMBER);
        decimal_set_unsigned(number,
                             circumstances->position_number(circumstances->transaction.position));
        return true;
    }
    DecimalOutcome outcome = decimal_read(number, datum->data, datum->size);
    if (outcome == DECIMAL_MALFORMED)
        return step_fail(run, step, FAULT_NUMBER, FORMULA_NOT_A_NUMBER, datum_show(run, datum));
    return step_check_decimal(run, step, outcome);
}

bool step_read_integer(Run *run, const Step *step, const Datum *datum, int64_t least, int64_t most,
                       int64_t *integer)
{
    if (!step_read_decimal(run, step, datum, &run->right))
        return false;
    return (decimal_to_integer(&run->right, integer) && *integer >= least && *integer <= most) ||
           step_fail(run, step, FAULT_ARGUMENT, FORMULA_OUT_OF_RANGE, datum_show(run, datum), least,
                     most);
}

bool step_read_boolean(Run *run, const Step *step, const Datum *datum, bool *truth)
{
    static const char *const words[] = {"f", "t", "false", "true", "0",   "1",
                                        "n", "y", "no",    "yes",  "off", "on"};
    int64_t integer = 0;
    if (type_is_number(datum->type) &&
        decimal_read(&run->right, datum->data, datum->size) == DECIMAL_OK &&
        decimal_to_integer(&run->right, &integer) && (integer == 0 || integer == 1)) {
        *truth = integer == 1;
        return true;
    }
    size_t size = datum_unpadded_size(datum);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strlen(words[i]) == size && strncasecmp(datum->data, words[i], size) == 0) {
            *truth = i % 2 == 1;
            return true;
        }
    }
    return step_fail(run, step, FAULT_NUMBER, FORMULA_NOT_A_BOOLEAN, datum_show(run, datum));
}

bool step_read_moment(Run *run, const Step *step, const Datum *datum, Moment *moment)
{
    return moment_read(datum->data, datum->size, moment) ||
           step_fail(run, step, FAULT_DATE, FORMULA_NOT_A_DATE, datum_show(run, datum),
                     "YYYY-MM-DD[ HH:MI:SS]");
}

bool step_read_moments(Run *run, const Step *step, const Datum *a, const Datum *b, Moment pair[2])
{
    if (!step_read_moment(run, step, a, &pair[0]) || !step_read_moment(run, step, b, &pair[1]))
        return false;
    if ((pair[0].zoned || a->from_clock) && (pair[1].zoned || b->from_clock)) {
        pair[0].seconds -= a->seconds_east;
        pair[1].seconds -= b->seconds_east;
    }
    return true;
}

const char *datum_show(Run *run, const Datum *datum)
{
    size_t size = datum->size < SHOWN_BYTES ? datum->size : SHOWN_BYTES;
    const char *more = size < datum->size ? "..." : "";
    if (datum->type != TYPE_BINARY && memchr(datum->data, '\0', size) == NULL) {
        const char *quote = type_is_number(datum->type) ? "" : "'";
        snprintf(run->shown, sizeof(run->shown), "%s%.*s%s%s", quote, (int)size, datum->data, more,
                 quote);
        return run->shown;
    }
    Buffer hex = {0};
    buffer_add_hex(&hex, datum->data, size);
    snprintf(run->shown, sizeof(run->shown), "0x%s%s", buffer_text(&hex), more);
    buffer_free(&hex);
    return run->shown;
}

bool datum_is_true(const Datum *datum)
{
    return datum->state == DATUM_PRESENT && datum->data[0] == '1';
}

size_t datum_unpadded_size(const Datum *datum)
{
    size_t size = datum->size;
    while (size > 0 && datum->data[size - 1] == ' ')
        size--;
    return size;
}

size_t datum_length(const Datum *datum)
{
    return datum->type == TYPE_BINARY ? datum->size
                                      : text_character_count(datum->data, datum->size);
}

static bool is_spelt(const Datum *datum, const char *text)
{
    return datum->size == strlen(text) && memcmp(datum->data, text, datum->size) == 0;
}

Magnitude datum_magnitude(const Datum *datum)
{
    if (is_spelt(datum, "NaN"))
        return MAGNITUDE_NAN;
    if (is_spelt(datum, "Infinity"))
        return MAGNITUDE_INFINITY;
    return is_spelt(datum, "-Infinity") ? MAGNITUDE_MINUS_INFINITY : MAGNITUDE_FINITE;
}

size_t run_wanted_length(const Run *run)
{
    const Type *wanted = run->wanted;
    bool is_string =
        wanted != NULL && (type_is_text(wanted->logical) || wanted->logical == TYPE_BINARY);
    return is_string && wanted->length != TYPE_UNBOUNDED ? (size_t)wanted->length : 0;
}
