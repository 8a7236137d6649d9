/* The order of two values. */
#include "formula/step.h"

static const char *spell_position(Run *run, const Step *step, const Datum *datum, Buffer *out)
{
    buffer_clear(out);
    buffer_add(out, datum->data, datum_unpadded_size(datum));
    const char *text = buffer_text(out);
    if (datum->is_position || run->input->circumstances->is_position(text))
        return text;
    (void)step_fail(run, step, FAULT_NUMBER, FORMULA_NOT_A_POSITION, datum_show(run, datum));
    return NULL;
}

static bool compare_positions(Run *run, const Step *step, const Datum *a, const Datum *b,
                              int *order)
{
    const char *left = spell_position(run, step, a, &run->left_text);
    const char *right = left != NULL ? spell_position(run, step, b, &run->right_text) : NULL;
    if (right == NULL)
        return false;
    const Circumstances *circumstances = run->input->circumstances;
    *order = circumstances->reached(left, right) - circumstances->reached(right, left);
    return true;
}

static bool compare_numbers(Run *run, const Step *step, const Datum *a, const Datum *b, int *order)
{
    Magnitude left = datum_magnitude(a);
    Magnitude right = datum_magnitude(b);
    if ((left == MAGNITUDE_FINITE && !step_read_decimal(run, step, a, &run->left)) ||
        (right == MAGNITUDE_FINITE && !step_read_decimal(run, step, b, &run->right)))
        return false;
    *order = left == MAGNITUDE_FINITE && right == MAGNITUDE_FINITE
                 ? decimal_compare(&run->left, &run->right)
                 : (left > right) - (left < right);
    return true;
}

static bool compare_booleans(Run *run, const Step *step, const Datum *a, const Datum *b, int *order)
{
    bool left = false;
    bool right = false;
    if (!step_read_boolean(run, step, a, &left) || !step_read_boolean(run, step, b, &right))
        return false;
    *order = left - right;
    return true;
}

static bool compare_moments(Run *run, const Step *step, const Datum *a, const Datum *b, int *order)
{
    Moment pair[2];
    if (!step_read_moments(run, step, a, b, pair))
        return false;
    *order = moment_compare(pair[0], pair[1]);
    return true;
}

bool step_compare_strings(Run *run, const Step *step, const Datum *a, const Datum *b, int *order)
{
    if (a->is_position || b->is_position)
        return compare_positions(run, step, a, b, order);
    bool padded = a->type == TYPE_CHAR || b->type == TYPE_CHAR;
    size_t left = padded ? datum_unpadded_size(a) : a->size;
    size_t right = padded ? datum_unpadded_size(b) : b->size;
    int common = memcmp(a->data, b->data, left < right ? left : right);
    *order = common != 0 ? (common > 0) - (common < 0) : (left > right) - (left < right);
    return true;
}

bool step_compare(Run *run, const Step *step, const Datum *a, const Datum *b, int *order)
{
    if (a->is_position || b->is_position)
        return compare_positions(run, step, a, b, order);
    if (type_is_number(a->type) || type_is_number(b->type))
        return compare_numbers(run, step, a, b, order);
    if (a->type == TYPE_BOOLEAN || b->type == TYPE_BOOLEAN)
        return compare_booleans(run, step, a, b, order);
    if (is_moment_type(a->type) || is_moment_type(b->type))
        return compare_moments(run, step, a, b, order);
    return step_compare_strings(run, step, a, b, order);
}
