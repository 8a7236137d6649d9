/* Keeps the rows of transactions until they end: in memory up to a limit for all together, and
 * beyond it in one file without a name, whose space is given back as they go. */
#pragma once

#include "drivers/oracle/redo.h"

typedef struct RedoStore RedoStore;
typedef struct RedoList RedoList;

RedoStore *redo_store_new(const char *spill_directory, size_t memory_limit);

/* After all its lists. Accepts NULL. */
void redo_store_free(RedoStore *store);

/* Makes the list if `*list` is NULL. A window can hold 150,000 lists of one row each. It wants
 * the internal rows of captured tables too, but never yields them: see `redo_ends_statement`. */
bool redo_list_append(RedoStore *store, RedoList **list, const Redo *redo, Error *error);

/* Accepts NULL. */
void redo_list_free(RedoStore *store, RedoList *list);

typedef enum {
    REDO_READ,
    REDO_AT_END,
    REDO_FAILED,
} RedoResult;

/* Yields, in order, the rows that no rollback to a savepoint has undone. An undo row comes only if
 * it is not clear what it undoes. It then has no SQL and comes ahead of all others, so that its
 * table is given up before any row that may be wrong. One list is read at a time, once, and nothing
 * is appended to any meanwhile. A row is valid until the next call. */
RedoResult redo_list_next(RedoStore *store, RedoList *list, Redo *redo, Error *error);
