/* A formula as it runs. Each step owns the bytes of its latest result, so that results stay valid
 * while their siblings are computed, and rows need no memory of their own. */
#pragma once

#include <locale.h>

#include "formula/decimal.h"
#include "formula/tree.h"

/* Where several arguments are not present, the one that comes last here decides the result. */
typedef enum {
    DATUM_PRESENT,
    DATUM_NULL,
    DATUM_INVALID,
    DATUM_OMITTED, /* missing on purpose */
    DATUM_LACKING, /* missing, since the source did not log a column */
} DatumState;

/* A value, spelt as its type is in a trail. So a number is its digits. */
struct Datum {
    DatumState state;
    LogicalType type;
    const char *data;
    size_t size;
    int32_t column;   /* the one that is lacking */
    bool is_position; /* in the source's log */

    /* A time read from a clock has a known zone, and no user's digits in its fraction. */
    bool from_clock;
    int32_t seconds_east;
};

struct Step {
    const Formula *formula;
    Step *arguments;
    size_t argument_count;
    Datum *values;  /* of the arguments, unless the function is lazy */
    int32_t column; /* or -1 */
    Type type;      /* without a name if it never yields a value */
    Buffer bytes;
};

enum {
    SHOWN_BYTES = 60,
    LONGEST_RESULT = 1 << 30,
};

struct Run {
    const TableDef *table;
    const ProgramInput *input;
    const Type *wanted; /* NULL for a condition */
    Error *error;

    /* Scratch, which evaluating any step may overwrite. */
    Decimal left;
    Decimal right;
    Buffer left_text;
    Buffer right_text;
    char shown[2 * SHOWN_BYTES + 8];

    locale_t unicode; /* opened when first needed */
};

/* The numbers by which REPERROR knows the faults: those of GoldenGate's home database. */
#define FAULT_NUMBER_OVERFLOW "1426"
#define FAULT_ARGUMENT "1428"
#define FAULT_DIGITS "1438"
#define FAULT_HEX "1465"
#define FAULT_ZERO_DIVISOR "1476"
#define FAULT_NUMBER "1722"
#define FAULT_DATE "1858"
#define FAULT_VALUE "6502"
#define FAULT_LENGTH "12899"
#define FAULT_ENCODING "29275"

/* Puts the step's place and name before the error's text. */
Error *step_blame(const Step *step, const char *number, Error *error);

#define step_fail(run, step, number, name, ...)                                                    \
    error_failed(step_blame(                                                                       \
        step, number, error_set((run)->error, MESSAGE_##name, FORMAT_##name, ##__VA_ARGS__)))

bool step_evaluate(Run *run, Step *step, Datum *result);

/* Leaves `result` 1 or 0 if it is present. */
bool step_evaluate_truth(Run *run, Step *step, Datum *result);

/* These make a result, and return true so that a function can end with them. */
bool step_yield_bytes(Step *step, LogicalType type, Datum *result);
bool step_yield_integer(Step *step, int64_t integer, Datum *result);
bool step_yield_decimal(Step *step, const Decimal *number, Datum *result);
bool datum_yield_truth(bool truth, Datum *result);
bool datum_yield_state(DatumState state, Datum *result);

/* These read a present value. They blame `step`. */
bool step_read_decimal(Run *run, const Step *step, const Datum *datum, Decimal *number);
bool step_read_integer(Run *run, const Step *step, const Datum *datum, int64_t least, int64_t most,
                       int64_t *integer);
bool step_read_boolean(Run *run, const Step *step, const Datum *datum, bool *truth);
bool step_read_moment(Run *run, const Step *step, const Datum *datum, Moment *moment);

/* As instants if the zones of both are known, else as they read. */
bool step_read_moments(Run *run, const Step *step, const Datum *a, const Datum *b, Moment pair[2]);
bool step_check_decimal(Run *run, const Step *step, DecimalOutcome outcome);

/* Order two present values, as -1, 0 or 1: by their types, or as strings. */
bool step_compare(Run *run, const Step *step, const Datum *a, const Datum *b, int *order);
bool step_compare_strings(Run *run, const Step *step, const Datum *a, const Datum *b, int *order);

/* Gives a present result the form of the run's wanted type, in `out` if it must change. */
bool step_convert(Run *run, const Step *step, Datum *datum, Buffer *out);

/* A column's value in `row`, which may be NULL. */
Datum datum_of_column(const Run *run, const Value *row, int32_t column);
Datum datum_of_bytes(LogicalType type, const char *data, size_t size);

/* Valid until the next call. */
const char *datum_show(Run *run, const Datum *datum);

/* Of a value that is 1 or 0 if it is present. */
bool datum_is_true(const Datum *datum);
size_t datum_unpadded_size(const Datum *datum);

/* In characters, or in bytes if it is binary. */
size_t datum_length(const Datum *datum);

/* In the order of all numbers. */
typedef enum {
    MAGNITUDE_MINUS_INFINITY,
    MAGNITUDE_FINITE,
    MAGNITUDE_INFINITY,
    MAGNITUDE_NAN,
} Magnitude;

Magnitude datum_magnitude(const Datum *datum);

/* The length of the text or binary column that the result is for; 0 if there is none. */
size_t run_wanted_length(const Run *run);

static inline bool is_moment_type(LogicalType type)
{
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMP_TZ;
}
