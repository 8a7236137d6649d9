/* Which tables of the target a source's table feeds, and their making and loading. All of it runs
 * inside the target's transaction, so after a rollback the routes must be forgotten. */
#pragma once

#include "params/params.h"
#include "replicat/fold.h"
#include "trail/record.h"

typedef struct Route {
    struct Route *next; /* another target of the same source */
    const TableDef *source;
    Placement placement;
    const char *key;    /* its name, as the target tells tables apart */
    bool by_wildcard;   /* the name is taken from the source's */
    FoldedTable folded; /* `folded.table` is NULL until the route is bound */
} Route;

/* Zero it, and set the first two. */
typedef struct {
    Target *target;
    const Params *params;
    Map by_definition;
    const TableDef *last_source;
    Route *last_routes;
    Map warned;
    Arena arena;
} Routes;

/* NULL if no MAP takes the table. */
Route *routes_of(Routes *routes, const TableDef *source);

/* Finds the target's table, or makes it if the parameters say so. */
bool route_bind(Routes *routes, Route *route, Error *error);

/* Acts on a DEFINE, LOAD_BEGIN, LOAD_CATCH_UP or LOAD_END. Nothing may be left folded. */
bool route_follow_stage(Routes *routes, Route *route, const Record *record, Error *error);

void routes_forget(Routes *routes);
void routes_free(Routes *routes);
