/* Shares numbered tasks out among threads. */
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef struct {
    size_t hands;
    size_t task_count;
    bool (*work)(void *context, size_t hand, size_t task, Error *error);
    void (*tick)(void *context); /* on the caller's thread, ten times a second */
    void *context;
} Crew;

/* The first fault stops them all. */
bool crew_run(const Crew *crew, Error *error);
