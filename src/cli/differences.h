/* Prints what a comparison finds as it goes: as lines, or as one JSON object. */
#pragma once

#include "cli/options.h"
#include "cli/progress.h"
#include "verify/verify.h"

typedef struct {
    bool is_json;
    uint64_t count;
    Progress progress;
} Listing;

/* A command that compares takes the URLs of two databases, or none. */
bool differences_check_arguments(const char *command, const Options *options, Error *error);

/* Gives a zeroed verifier its listener and its connections. */
bool differences_listen(Listing *listing, Verifier *verifier, const Options *options, Error *error);

/* Ends the listing with the tables' counts, or with the `fault` unless that is NULL. JSON gains the
 * members of `more`, which may be NULL. */
void differences_conclude(Listing *listing, const Verifier *verifier, json_t *more,
                          const Error *fault);
