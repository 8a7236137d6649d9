#include "base/clock.h"

#include <stdio.h>
#include <time.h>

int64_t clock_wall_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void clock_sleep_ms(int milliseconds)
{
    struct timespec interval = {milliseconds / 1000, (long)(milliseconds % 1000) * 1000000};
    nanosleep(&interval, NULL);
}

const char *clock_format(int64_t wall_us, char out[CLOCK_TEXT_SIZE])
{
    time_t seconds = wall_us / 1000000;
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    size_t size = strftime(out, CLOCK_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out + size, CLOCK_TEXT_SIZE - size, ".%03dZ", (int)(wall_us / 1000 % 1000));
    return out;
}
