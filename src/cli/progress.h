/* Shows how far a load is: as a bar on a terminal, and as plain lines elsewhere. */
#pragma once

#include "deployment/group.h"

/* Zero it to begin. */
typedef struct {
    bool loading;
    int64_t started_ms;
    int64_t rows_at_start;
    int64_t next_line_ms;
} Progress;

void progress_update(Progress *progress, const Group *extract, bool running);
