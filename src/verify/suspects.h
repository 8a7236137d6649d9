/* The rows of a table that are to be compared again, by their keys in the source. */
#pragma once

#include "trail/side_file.h"

/* A zeroed one has none. */
typedef struct {
    bool are_all;
    uint64_t count; /* that are yet to be taken */
    SideFile *keys;
} Suspects;

bool suspects_add(Suspects *suspects, Value key, const char *directory, Error *error);
void suspects_add_all(Suspects *suspects);

/* Takes up to `most` keys off, into the arena. Nothing may be added until all are taken. */
bool suspects_take(Suspects *suspects, size_t most, Arena *arena, Value **keys, size_t *count,
                   Error *error);

void suspects_clear(Suspects *suspects);

static inline bool suspects_remain(const Suspects *suspects)
{
    return suspects->are_all || suspects->count > 0;
}
