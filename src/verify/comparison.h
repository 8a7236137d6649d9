/* Compares the two sides of one pairing, on all of a round's connections. Each side is read in
 * chunks of its own, in no order, so no key is ever compared across engines. */
#pragma once

#include <stdatomic.h>

#include "verify/ledger.h"
#include "verify/round.h"

/* Zero it, and set the first six. */
typedef struct Comparison {
    Round *round;
    const Pairing *pairing;
    bool keeps_whole; /* see `ledger_new` */

    /* Gets the rows that may differ, perhaps in several lots. */
    bool (*judge)(struct Comparison *comparison, Ledger *ledger, Error *error);
    void (*tick)(struct Comparison *comparison);
    void *context;

    atomic_uint_fast64_t rows; /* of the source's, that have been read */
    TableDef *existing;
    Matcher matchers[PARAMS_MOST_CONNECTIONS]; /* the first is open from the start */
} Comparison;

/* Close it whether or not this succeeds. */
bool comparison_open(Comparison *comparison, Error *error);
void comparison_close(Comparison *comparison);

bool comparison_of_all(Comparison *comparison, Error *error);

/* Of the rows that have these keys of the source's. Only if `matcher_follows_keys`. */
bool comparison_of_keys(Comparison *comparison, const Value *keys, size_t count, Error *error);
