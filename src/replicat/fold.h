/* Folds a run of changes into their net effect on each row, and applies that as sets: a table's
 * deletes, then its updates, then its inserts. A zeroed Fold is empty and ready. */
#pragma once

#include "base/map.h"
#include "drivers/target.h"

typedef struct NetChange NetChange;

/* One table's share. Zero it, and set `table`. */
typedef struct {
    TargetTable *table;
    Map by_identity;
    NetChange *first; /* in the order in which the rows were first touched */
    NetChange *last;
    size_t count;
    bool listed;
} FoldedTable;

typedef struct {
    Target *target;
    FoldedTable **tables;
    size_t table_count;
    size_t index_bytes; /* roughly, what is held outside the arena */
    Arena arena;
    Buffer identity;
} Fold;

/* Whether the change can be folded. One that cannot is applied by itself, after `fold_flush_table`.
 */
bool fold_accepts(const TargetTable *table, const Change *change);

/* Copies what it needs of the change. Flushes when the fold has grown large. */
bool fold_add(Fold *fold, FoldedTable *table, const Change *change, Error *error);

bool fold_flush_table(Fold *fold, FoldedTable *table, Error *error);
bool fold_flush(Fold *fold, Error *error);

/* Forgets what has not been applied, and frees all. */
void fold_discard(Fold *fold);
