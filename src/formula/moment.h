/* Dates and times, in the Gregorian calendar extended backwards, and their ISO text. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define SECONDS_PER_DAY INT64_C(86400)

typedef struct {
    int64_t seconds; /* since 1970; the extremes stand for the infinities */
    int32_t nanoseconds;
    bool zoned; /* it was written with a zone, and is now in UTC */
} Moment;

typedef struct {
    int64_t year; /* 0 is 1 BC */
    int64_t month;
    int64_t day;
    int64_t hour;
    int64_t minute;
    int64_t second;
} Civil;

typedef enum {
    MOMENT_DATE,
    MOMENT_TIME,
    MOMENT_TIMESTAMP,
    MOMENT_TIMESTAMP_UTC,
} MomentForm;

/* False if there is no such day or time. */
bool moment_of_civil(Civil civil, Moment *moment);
Civil moment_civil(Moment moment);
Moment moment_of_microseconds(int64_t microseconds);

/* The number of its day, where 1970-01-01 is 0. */
int64_t moment_day(Moment moment);
bool moment_is_finite(Moment moment);
int moment_compare(Moment a, Moment b);

/* Takes the canonical forms, and also a colon or a T between date and time, and any zone. */
bool moment_read(const char *text, size_t size, Moment *moment);

/* Appends the canonical form. */
void moment_write(Moment moment, MomentForm form, Buffer *out);
