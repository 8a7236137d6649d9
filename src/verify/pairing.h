/* Which of the source's tables fill each table of the target. */
#pragma once

#include "mapping/binding.h"
#include "verify/scope.h"

/* One of the source's tables, by one MAP. */
typedef struct {
    const Leg *leg;
    const TableDef *source;
    Projection *in_trail; /* NULL if the extract is elsewhere */
    const TableDef *in_trail_shape;
    Destination destination;
} Inflow;

typedef struct {
    const char *key; /* a Destination's */
    const char *label;
    TableName name;
    bool exists;
    const char *other_feeder; /* what else has rows in it, in words; or NULL */
    Inflow *inflows;
    size_t inflow_count;
} Pairing;

/* A zeroed list is empty. */
typedef struct {
    Pairing **items;
    size_t count;
    Map by_key;
    Arena arena;
} PairingList;

/* Pairs the tables whose labels `only` has, or with NULL all. They must outlive the list. It leaves
 * no table of the user's locked. */
bool pairings_find(PairingList *list, const Scope *scope, const TableDefList *tables,
                   const Map *only, Target *target, Error *error);
void pairings_free(PairingList *list);

/* Names a replicat that feeds the table, and that the scope lacks; or leaves `*name` NULL. */
bool pairing_find_stranger(const Pairing *pairing, const Scope *scope, Target *target, Arena *arena,
                           const char **name, Error *error);
