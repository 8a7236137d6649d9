/* Brings the rows of both sides of a pairing to one shape, and digests them. Each thread needs its
 * own. */
#pragma once

#include <xxhash.h>

#include "verify/form.h"
#include "verify/pairing.h"

/* What becomes of an inflow's rows. */
typedef struct {
    Projection *in_trail; /* or NULL */
    Binding binding;
    int32_t *places; /* for each column of the matcher's shape: its index in the binding's */
} Way;

typedef struct {
    Form form;
    bool is_compared;
    bool is_exact;        /* the target's value is in the source's canonical form */
    bool may_be_replaced; /* under ZERODATES or NULCHARS */
    int32_t place;        /* its index in the target's table, or -1 */
    const char *why_not;  /* if it is not compared, and the user should know */
} ColumnMatching;

typedef struct {
    XXH128_hash_t key; /* of all values, in a table without one */
    XXH128_hash_t row;
} RowDigest;

typedef struct {
    const Pairing *pairing;
    Target *target;
    Way *ways; /* for each inflow */
    TargetTable *table;
    const TableDef *shape;
    ColumnMatching *columns;
    const char *obstacle; /* why the table cannot be compared, or NULL */
    Findings findings;    /* what would stand in the way of writing to it */

    size_t *order; /* the compared columns, the key's first */
    size_t compared_count;
    Value *row;
    Buffer bytes;
    Arena row_arena;
    Arena arena;
} Matcher;

/* `existing` is the target's table. Close it whether or not this succeeds. */
bool matcher_open(Matcher *matcher, const Pairing *pairing, const TableDef *existing,
                  Target *target, Error *error);
void matcher_close(Matcher *matcher);

/* The row that a load would make of a source's, or NULL if it is filtered out. It is valid while
 * that one is, and until the next call. */
bool matcher_expect(Matcher *matcher, size_t inflow, const Value *source_row, const Value **row,
                    Error *error);

/* Likewise, its key from the source's key alone. Only if `matcher_follows_keys`. */
bool matcher_expect_key(Matcher *matcher, size_t inflow, const Value *source_row, const Value **row,
                        Error *error);

/* The column of the first inflow's table whose values a column of the shape takes as they are, or
 * -1. */
int32_t matcher_origin(const Matcher *matcher, size_t column);

/* Whether all inflows are of one table, each of whose keys is that of one row of the target. */
bool matcher_follows_keys(const Matcher *matcher);

/* The other way: appends the source's key for a row of the target. False if that cannot be told. */
bool matcher_trace_key(const Matcher *matcher, const Value *row, Buffer *key);

RowDigest matcher_digest(Matcher *matcher, const Value *row);
XXH128_hash_t matcher_digest_key(Matcher *matcher, const Value *row);
uint64_t matcher_digest_column(Matcher *matcher, const Value *row, size_t column);
