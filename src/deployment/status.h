/* What a group tells others about itself, through a file. Nothing that must be exactly once
 * depends on it: the file is not synced, and where it is missing, less is shown and purged. */
#pragma once

#include "deployment/group.h"
#include "model/change.h"
#include "trail/trail.h"

typedef struct {
    uint64_t changes[CHANGE_KIND_COUNT];
    uint64_t transactions;
    uint64_t loaded_rows;
} Counts;

typedef struct {
    uint64_t tables;
    uint64_t finished_tables;
    uint64_t rows;
    uint64_t expected_rows;
} LoadStatus;

typedef struct {
    const char *state;   /* starting, loading, running, retrying, stopped or abended */
    TrailPosition trail; /* durably written, or durably applied */
    Buffer source_position;
    int64_t commit_time_us;
    int64_t lag_ms;
    Counts counts; /* since the process started */
    LoadStatus load;
    bool has_error;
    Error error;
    int64_t written_at_ms;
} GroupStatus;

void counts_add(Counts *total, const Counts *more);

/* Starts from the positions that the group last reported. */
void status_init(GroupStatus *status, const Group *group);
void status_free(GroupStatus *status);

void status_write(GroupStatus *status, const Group *group);

/* Writes it unless that was done a moment ago. */
void status_refresh(GroupStatus *status, const Group *group);

/* The last report, or an empty object. The caller releases it. */
json_t *status_read(const Group *group);

/* The earliest position that a replicat of the extract's trail has applied. False if it has none,
 * or they cannot be listed. */
bool status_slowest_consumer(const Group *extract, uint64_t incarnation, TrailPosition *slowest);
