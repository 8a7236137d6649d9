/* Counts for each table since the process started: for the report, and for STATS. */
#pragma once

#include "base/map.h"
#include "deployment/group.h"

#define TALLIES(X)                                                                                 \
    X(INSERTS, "inserts") /* the first four are in the order of ChangeKind */                      \
    X(UPDATES, "updates")                                                                          \
    X(DELETES, "deletes")                                                                          \
    X(TRUNCATES, "truncates")                                                                      \
    X(UPSERTS, "upserts")   /* an insert that overwrote a row, or an update that made one */       \
    X(DISCARDS, "discards") /* written to the discard file */                                      \
    X(EXCEPTIONS, "exceptions")                                                                    \
    X(IGNORED, "ignored")   /* left out by a filter, a toggle, a skip or an error's rule */        \
    X(REPLACED, "replaced") /* no records, but values: by ZERODATES or NULCHARS */

typedef enum {
#define X(id, name) TALLY_##id,
    TALLIES(X)
#undef X
    TALLY_COUNT
} Tally;

extern const char *const tally_names[TALLY_COUNT];

typedef struct TableStats {
    const char *source;
    const char *target; /* a table, or an extract's trail */
    uint64_t settled[TALLY_COUNT];
    int64_t pending[TALLY_COUNT]; /* of the open transaction */
    struct TableStats *next_pending;
    bool is_pending;
} TableStats;

/* A zeroed Stats is empty and ready. */
typedef struct {
    TableStats **tables;
    size_t count;
    Map by_names;
    TableStats *first_pending;
    uint64_t records; /* the sum of all settled counts */
    uint64_t records_written;
    int64_t since_us;
    Arena arena;
} Stats;

/* It lives as long as `stats`. */
TableStats *stats_of_table(Stats *stats, const char *source, const char *target);

static inline void stats_count(Stats *stats, TableStats *table, Tally tally, int64_t count)
{
    table->pending[tally] += count;
    if (table->is_pending)
        return;
    table->is_pending = true;
    table->next_pending = stats->first_pending;
    stats->first_pending = table;
}

/* At the end of a transaction. */
void stats_settle(Stats *stats, bool committed);
void stats_free(Stats *stats);

/* {"since": time, "tables": [{"source": ..., "target": ..., "inserts": n, ...}, ...]}. The caller
 * releases both; the second is an empty object if the group has written none. */
json_t *stats_to_json(const Stats *stats);
json_t *stats_read(const Group *group);

void stats_write(Stats *stats, const Group *group);

/* Appends such an object as the lines of a report. */
void stats_describe(const json_t *stats, GroupKind kind, Buffer *out);
