/* What a group tells others about itself, through a file. Nothing that must be exactly once
 * depends on it: the file is not synced, and where it is missing, less is shown and purged. */
#pragma once

#include "deployment/stats.h"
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
    /* starting, standby, waiting, loading, running, retrying, stopped or abended */
    const char *state;
    TrailPosition trail;  /* durably written, or durably applied */
    TrailPosition needed; /* an earlier one that it will read again; or zeros */
    bool was_cut_short;   /* its last process here had worked, and ended for no rival or stop */
    const char *consumer; /* a replicat's name on a hosted trail, or NULL */
    Buffer source_position;
    int64_t commit_time_us;
    int64_t lag_ms;
    Counts counts; /* since the process started */
    Stats stats;
    LoadStatus load;
    int64_t moved_us;   /* when it last got on with its work */
    json_t *heartbeat;  /* the newest that has passed it, or NULL */
    json_t *source_log; /* what an extract's source last said of its log; NULL, or owned */
    bool is_indexing;   /* and so is not expected to get on */
    bool has_error;
    Error error;
    int64_t next_write_ms;
    int64_t next_loads_ms; /* for deployment/loads.h */

    /* As last written. */
    TrailPosition written_trail;
    int64_t advanced_us; /* when that last changed */
    int64_t updated_us;
    int64_t written_ms;
} GroupStatus;

void counts_add(Counts *total, const Counts *more);

/* Starts from the positions that the group last reported. */
void status_init(GroupStatus *status, Group *group);
void status_free(GroupStatus *status);

void status_write(GroupStatus *status, const Group *group);

/* Without the counts of each table, which cost too much to be written once for every table. */
void status_write_state(GroupStatus *status, const Group *group);

/* Writes it unless that was done a moment ago. A new position waits less long than the counts of
 * each table, and does not change the time of the report. */
void status_refresh(GroupStatus *status, const Group *group);

/* Fills an object with its code, message and hint. */
void status_put_error(json_t *json, const Error *error);

/* The last report, or an empty object. The caller releases it. */
json_t *status_read(const Group *group);

/* The same, with "name", "type" and "pid", and a "state" that is true also of a group that was
 * killed, and so could not say. Not for a process that holds the group's lock without
 * running it. */
json_t *status_observe(const Group *group);

/* Whether the group ended because another instance took its target over. */
bool status_says_fenced(const json_t *status);

/* Notes that the group was killed on purpose, and has not abended. Needs its lock. */
void status_mark_stopped(const Group *group);
