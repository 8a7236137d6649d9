/* Compares a target with its source, and repairs it. While changes flow, a row counts as wrong only
 * if it differs at two meetings with the replicats. */
#pragma once

#include "verify/ledger.h"
#include "verify/round.h"
#include "verify/suspects.h"

/* A table of the target. */
typedef struct {
    const char *key;
    const char *label;
    const char **sources; /* their labels */
    size_t source_count;
    uint64_t signature; /* of their definitions */
    uint64_t expected_rows;

    bool is_due; /* to be compared whole */
    Suspects suspects;
    unsigned repairs;
    bool was_mended; /* since it was last compared whole */
    bool has_warned;

    uint64_t rows; /* that were compared */
    uint64_t faults[ROW_FAULT_COUNT];
    uint64_t repaired;
    bool is_wrong;
    const char *not_compared; /* why, or NULL */
} Subject;

typedef struct {
    uint64_t rows;
    uint64_t expected_rows;
    size_t finished_tables;
    size_t tables;
} VerifyProgress;

typedef struct {
    void (*row)(void *context, const Subject *subject, const TableDef *shape,
                const Mismatch *mismatch);

    /* The target lacks the column, or with NULL the whole table. */
    void (*lack)(void *context, const Subject *subject, const char *column);
    void (*progress)(void *context, const VerifyProgress *progress);
    void *context;
} VerifyListener;

/* Zero it, and set those up to the listener. */
typedef struct {
    const Scope *scope;
    Host *host;              /* NULL to take the target as it is */
    const Params *narrowing; /* whose TABLE statements choose among the tables, or NULL */
    size_t connections;
    bool repairs;
    VerifyListener listener;

    Subject **subjects;
    size_t subject_count;
    Map by_key;
    VerifyProgress progress;
    Arena arena;
} Verifier;

/* Finds the subjects, none of which is then due, and yields the round for the caller to close. */
bool verifier_survey(Verifier *verifier, Round *round, Error *error);

/* Compares the subjects that are due, and the suspects of all, until none remain. */
bool verifier_settle(Verifier *verifier, Error *error);

/* Both, with all subjects due. */
bool verifier_check_all(Verifier *verifier, Error *error);

bool verifier_found_equal(const Verifier *verifier);
void verifier_free(Verifier *verifier);
