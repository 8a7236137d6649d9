/* Which tables of the target a source's table feeds. All that is done to them runs inside the
 * target's transaction, as far as the target allows, so after a rollback the routes must be
 * forgotten. */
#pragma once

#include "deployment/runner.h"
#include "mapping/binding.h"
#include "replicat/fold.h"
#include "replicat/steps.h"
#include "replicat/team.h"
#include "trail/record.h"

typedef struct Route {
    struct Route *next; /* another target of the same source */
    struct Feed *feed;
    const TableDef *source;
    Destination destination; /* once its feed is placed: where the rows really go */
    Binding binding;         /* zeroed until the route is bound */
    FoldedTable folded;      /* its table is the binding's */
    bool warned_of_nulls;
    struct Route *exceptions;
    struct Route **latest_writer; /* of the routes that lead to the same table */

    /* The route that makes and alters the table: this one, or the one that it repeats. NULL for a
     * table of exceptions, which is left alone. Only a keeper has a memory. */
    struct Route *keeper;
    TableMemory memory;
    bool is_remembered;
} Route;

/* The version of a source's table that was met last, and its routes. */
typedef struct Feed {
    const TableDef *source;
    const char *definition; /* the same, as it is remembered */
    Route *first;           /* NULL if no MAP takes it */
    bool is_superseded;     /* the target has gone on to a later version; it has no routes */
    bool misses_rows;       /* the target knows that rows of it found no MAP */
    bool is_tied;           /* see ties.h */
    struct Staging *staging;
    Arena arena;
} Feed;

/* Statements that must be committed before the source's transaction at hand. */
typedef struct {
    const char **items;
    size_t count;
    size_t tried;
    Arena arena;
} FirstSteps;

/* Zero it, and set the first four. */
typedef struct {
    Target *target;
    const Params *params;
    Stats *stats;
    Run *run;
    bool in_load_trail;
    bool passing_over;    /* transactions that the target is said to have already */
    bool target_is_ahead; /* and the one at hand is among them */
    json_t *tolerated;    /* see Invitation */
    FirstSteps first_steps;
    Steps steps;
    Splits splits;

    Map feeds;   /* by the source table's id */
    Map writers; /* by a destination's key */
    Feed *last_feed;
    bool ties_are_void; /* a feed that they lead to has changed, or one has come that they may */
    Map said;
} Routes;

/* NULL unless this very definition is the one that was met last of its table. */
Feed *routes_find_feed(Routes *routes, const TableDef *source);

/* Nothing may be left folded for these two. `routes_add_feed` retires the table's earlier one. */
Feed *routes_add_feed(Routes *routes, const TableDef *source, Error *error);
void routes_retire(Routes *routes, int64_t source_id);

/* Says where the route's rows go. */
void route_lead_to(Routes *routes, Route *route, TableName name, const char *key);

/* Finds the target's table, or makes it if the parameters say so. Does nothing if it is bound. */
bool route_bind(Routes *routes, Route *route, Error *error);
void route_unbind(Routes *routes, Route *route);

/* Before a table changes, which any route may be bound to. Nothing may be left folded. */
bool routes_unbind_all(Routes *routes, Error *error);

/* Fails if another source or replicat feeds its table too. */
bool route_check_unshared(Routes *routes, const Route *route, Error *error);

/* Logs each warning once, and fails with the first problem. Frees the findings. */
bool routes_heed(Routes *routes, Findings *findings, Error *error);

/* Logs a message, unless one has been under this `topic`, or with NULL under its own text. */
void routes_say_once(Routes *routes, const char *topic, const Error *message);

#define routes_say(routes, name, ...)                                                              \
    routes_say_once(routes, NULL,                                                                  \
                    error_set(&(Error){0}, MESSAGE_##name, FORMAT_##name, ##__VA_ARGS__))

void routes_forget(Routes *routes);
void routes_free(Routes *routes);
