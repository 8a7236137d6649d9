/* One look at both databases: connections that all see the source at one commit, and others that
 * see the target with just that commit applied. */
#pragma once

#include "verify/host.h"
#include "verify/pairing.h"

typedef struct {
    const Scope *scope;
    Host *host;         /* NULL to take the target as it is */
    size_t connections; /* to each; with 0, the tables are only paired */
    bool writes;        /* the replicats then stay halted until the round is closed */
    const Map *only;    /* see `pairings_find` */
} RoundOptions;

typedef struct {
    RoundOptions options;
    Source *source;
    TableDefList tables;
    Snapshot *views[PARAMS_MOST_CONNECTIONS];
    Target *readers[PARAMS_MOST_CONNECTIONS]; /* there is always a first */
    Target *writer;
    PairingList pairings;
} Round;

/* Close it whether or not this succeeds. */
bool round_open(Round *round, const RoundOptions *options, Error *error);
void round_close(Round *round);
