/* What only a person can give the target. */
#pragma once

#include "cutover/pieces.h"
#include "verify/round.h"

/* Appends to a JSON array an object with these three members. `detail` may be empty. */
void leftovers_add(json_t *leftovers, const char *kind, const char *name, const char *detail);

/* What a table's columns have lost on the way. */
void leftovers_add_columns(json_t *leftovers, const Piece *piece, const SourceDriver *source);

/* The source's objects for which the target has no namesake. */
bool leftovers_add_objects(json_t *leftovers, const Round *round, const Inventory *inventory,
                           const PieceList *pieces, Target *target, Error *error);
