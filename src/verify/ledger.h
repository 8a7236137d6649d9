/* Rows of both sides that may differ, set aside on disk and then matched by their keys. */
#pragma once

#include "verify/matcher.h"

enum {
    LEDGER_MOST_ROWS = 100 * 1000 * 1000,
    LEDGER_SHOWN_BYTES = 256, /* a longer value is cut to one byte more, unless rows are whole */
};

typedef struct Ledger Ledger;

typedef enum {
    ROW_EXTRA,
    ROW_DIFFERENT,
    ROW_MISSING,
    ROW_FAULT_COUNT
} RowFault;

/* Its rows have the matcher's shape. */
typedef struct {
    RowFault fault;
    const Value *source; /* NULL for an extra row */
    const Value *target; /* NULL for a missing one */
    const bool *differs; /* for each column of a different one */
    Value source_key;    /* as `row_encode_identity` has it; NULL for an extra row */
    uint64_t copies;
} Mismatch;

/* Which of the keys that differ are told as one extra row, whose copies are all that the target has
 * of that key, and as missing all of the source's. */
typedef enum {
    REPLACE_NONE,
    REPLACE_REPEATED, /* those that a side has more than once */
    REPLACE_ALL,
} Replacing;

typedef struct {
    RowFault fault; /* the one kind that is wanted */
    Replacing replacing;
    bool (*take)(void *context, const Mismatch *mismatch, Error *error);
    void *context;
} LedgerVisit;

/* `matcher` gives the shape. It takes about `rows` rows in bounded memory. */
Ledger *ledger_new(const Matcher *matcher, const char *directory, uint64_t rows, bool keeps_whole);
void ledger_free(Ledger *ledger);

/* For any thread, with its own matcher. A row of the target has no `source_key`. */
bool ledger_add(Ledger *ledger, Matcher *matcher, const Value *row, RowDigest digest,
                const Buffer *source_key, Error *error);

/* Once all rows are added. */
bool ledger_visit(Ledger *ledger, const LedgerVisit *visit, Error *error);
