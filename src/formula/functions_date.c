/* The functions of dates and times. */
#include <ctype.h>
#include <time.h>

#include "base/clock.h"
#include "formula/functions.h"

enum {
    UNIT_DAYS,
    UNIT_SECONDS,
};

const char *const datediff_keywords[] = {"DD", "SS", NULL};

static bool parse_format(Phrase *phrase, Formula *constant)
{
    DateFormat *format = arena_new(phrase->arena, 1, sizeof(DateFormat));
    constant->date_format = format;
    const char *wrong = date_format_parse(constant->text, phrase->arena, format);
    if (wrong == NULL)
        return true;

    /* 'MON' goes wrong at its first letter, but 'YYY' only at its last. */
    while (wrong > constant->text && wrong[-1] == wrong[0])
        wrong--;
    size_t size = 0;
    while (isalnum((unsigned char)wrong[size]))
        size++;
    const char *word = size > 0 ? arena_slice(phrase->arena, wrong, size) : wrong;
    return formula_fail_word(phrase, constant->place, "a code of a date format", word,
                             date_format_nearest_code(word));
}

bool check_date(Phrase *phrase, Formula *call)
{
    Formula *output = &call->arguments[0];
    if (!parse_format(phrase, output))
        return false;
    unsigned given = 0;
    for (size_t i = 1; i < call->argument_count; i += 2) {
        if (!parse_format(phrase, &call->arguments[i]))
            return false;
        given |= call->arguments[i].date_format->fields;
    }
    unsigned years = DATE_BIT(DATE_YEAR) | DATE_BIT(DATE_YEAR_OF_CENTURY) | DATE_FIELDS_OF_EPOCH;
    unsigned needs_year =
        (output->date_format->fields | (given & DATE_BIT(DATE_DAY_OF_YEAR))) & DATE_FIELDS_OF_YEAR;
    if (needs_year != 0 && (given & years) == 0)
        return fail(phrase->error, FORMULA_LACKS_YEAR, PLACE_ARGUMENTS(output->place));
    call->type = date_format_type(output->date_format);
    return true;
}

static bool read_input(Run *run, const DateFormat *format, const Datum *value, DateParts *parts)
{
    /* A real date has no spelling to go by: its format only says which fields to take. */
    Moment moment;
    if (is_moment_type(value->type))
        return moment_read(value->data, value->size, &moment) &&
               date_parts_take(parts, format->fields, moment, value->seconds_east);

    Buffer *text = &run->left_text;
    buffer_clear(text);
    if (type_is_number(value->type)) {
        if (decimal_read(&run->left, value->data, value->size) != DECIMAL_OK)
            return false;
        decimal_trim(&run->left, 0);
        decimal_write(&run->left, text);

        /* A number has lost the zeros that its first fields began with. */
        size_t zeros = text->size < format->width ? format->width - text->size : 0;
        buffer_reserve(text, zeros);
        memmove(text->data + zeros, text->data, text->size);
        memset(text->data, '0', zeros);
        return date_format_read(format, text->data, text->size + zeros, parts);
    }
    const char *point = memchr(value->data, '.', value->size);
    bool drops_fraction = value->type == TYPE_TIME && point != NULL &&
                          (format->fields & DATE_BIT(DATE_NANOSECOND)) == 0;
    return date_format_read(format, value->data,
                            drops_fraction ? (size_t)(point - value->data) : value->size, parts);
}

bool run_date(Run *run, Step *step, Datum *result)
{
    const Formula *arguments = step->formula->arguments;
    const Datum *first = &step->values[2];
    DateParts parts = {0};
    DateParts whole = {0};
    int32_t seconds_east = 0;
    for (size_t i = 1; i < step->argument_count; i += 2) {
        const Datum *value = &step->values[i + 1];
        bool valid = read_input(run, arguments[i].date_format, value, &parts);
        if (valid && i + 2 == step->argument_count) {
            unsigned in_utc = DATE_BIT(DATE_JULIAN_UTC) | DATE_BIT(DATE_UNIX_SECONDS);
            seconds_east = i == 1 && (parts.given & in_utc) == 0 ? first->seconds_east : 0;
            Moment moment;
            valid = date_parts_moment(&parts, &moment) &&
                    date_parts_take(&whole, ~0U, moment, seconds_east);
        }
        if (!valid) {
            (void)step_fail(run, step, FAULT_DATE, FORMULA_NOT_A_DATE, datum_show(run, value),
                            arguments[i].text);
            if (i > 1)
                error_add_hint(run->error, "The fault may also lie in an earlier input.");
            return false;
        }
    }
    date_format_write(arguments[0].date_format, &whole, &step->bytes);
    step_yield_bytes(step, step->formula->type, result);
    if (step->argument_count == 3 && first->from_clock && is_moment_type(result->type)) {
        result->from_clock = true;
        result->seconds_east = seconds_east;
    }
    return true;
}

bool run_datediff(Run *run, Step *step, Datum *result)
{
    Moment pair[2];
    if (!step_read_moments(run, step, &step->values[1], &step->values[2], pair))
        return false;
    for (size_t i = 0; i < 2; i++) {
        if (!moment_is_finite(pair[i]))
            return step_fail(run, step, FAULT_DATE, FORMULA_NOT_A_DATE,
                             datum_show(run, &step->values[1 + i]), "YYYY-MM-DD[ HH:MI:SS]");
    }
    int64_t seconds = pair[1].seconds - pair[0].seconds;
    int32_t nanoseconds = pair[1].nanoseconds - pair[0].nanoseconds;

    /* A second that is not complete does not count, in either direction. */
    seconds += (seconds < 0 && nanoseconds > 0) - (seconds > 0 && nanoseconds < 0);
    bool in_days = step->formula->arguments[0].choice == UNIT_DAYS;
    return step_yield_integer(step, in_days ? seconds / SECONDS_PER_DAY : seconds, result);
}

bool run_datenow(Run *run, Step *step, Datum *result)
{
    (void)run;
    time_t now = clock_wall_us() / 1000000;
    struct tm local = {0};
    localtime_r(&now, &local);
    moment_write((Moment){now + local.tm_gmtoff}, MOMENT_TIMESTAMP, &step->bytes);
    step_yield_bytes(step, TYPE_TIMESTAMP, result);
    result->from_clock = true;
    result->seconds_east = (int32_t)local.tm_gmtoff;
    return true;
}
