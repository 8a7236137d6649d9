/* Binary floating-point numbers as text. One of single precision is held in a double. */
#pragma once

#include <stdbool.h>

enum {
    FLOAT_TEXT_SIZE = 32,
};

double float_read(const char *text, bool is_single);

/* Writes a finite number as -1.25e+07 or 5e-324, in the fewest digits that read back as it. Zeros
 * may follow those. */
void float_write_shortest(double number, bool is_single, char text[FLOAT_TEXT_SIZE]);
