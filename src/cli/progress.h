/* Shows how far a load or a comparison is: as a bar on a terminal, and as plain lines elsewhere. */
#pragma once

#include "deployment/group.h"

/* Zero it to begin. */
typedef struct {
    bool is_under_way;
    int64_t started_ms;
    int64_t rows_at_start;
    int64_t next_line_ms;
} Progress;

typedef struct {
    int64_t rows;
    int64_t expected_rows;
    int64_t finished_tables;
    int64_t tables;
    bool is_comparison;
} Headway;

void progress_show(Progress *progress, const Headway *headway);

/* Takes the bar off the terminal, until it is next shown. */
void progress_erase(const Progress *progress);

/* Shows the extract's load, if it has one. */
void progress_update(Progress *progress, const Group *extract, bool running);
