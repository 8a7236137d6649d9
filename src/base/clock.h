#pragma once

#include <stdint.h>

enum {
    CLOCK_TEXT_SIZE = 80,
};

/* Microseconds since 1970. */
int64_t clock_wall_us(void);

/* Milliseconds on a clock that never steps, for intervals. Coarse, and cheap enough for each row.
 */
int64_t clock_ms(void);

void clock_sleep_ms(int milliseconds);

/* ISO 8601 in UTC, to the millisecond. Returns `out`. */
const char *clock_format(int64_t wall_us, char out[CLOCK_TEXT_SIZE]);
