#include "base/floats.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double float_read(const char *text, bool is_single)
{
    return is_single ? strtof(text, NULL) : strtod(text, NULL);
}

/* Above a power of two the numbers are twice as far apart, so the nearest text may be too low where
 * the next one is not too high. */
static bool next_reads_back(char *text, double number, bool is_single)
{
    int exponent = 0;
    char *last = strchr(text, 'e') - 1;
    if (frexp(fabs(number), &exponent) != 0.5 || *last == '9')
        return false;
    ++*last;
    return float_read(text, is_single) == number;
}

void float_write_shortest(double number, bool is_single, char text[FLOAT_TEXT_SIZE])
{
    /* A normal number's shortest text, if it is shorter, is what these digits round to. */
    int sure_digits = is_single ? FLT_DIG : DBL_DIG;
    int digits = fabs(number) < (is_single ? FLT_MIN : DBL_MIN) ? 1 : sure_digits;
    do
        snprintf(text, FLOAT_TEXT_SIZE, "%.*e", digits - 1, number);
    while (digits++ < DBL_DECIMAL_DIG && float_read(text, is_single) != number &&
           !next_reads_back(text, number, is_single));
}
