/* The target's tables, each with the way from its source's columns to its own. */
#pragma once

#include "verify/pairing.h"

typedef struct {
    const Pairing *pairing;
    TableDef *existing;
    const TableDef *source;
    const Column **places; /* for each of the source's columns: the existing one, or NULL */
    bool *is_loosened;     /* for each of its indexes: the mapping can make equal rows of unequal */
    bool is_filtered;
    const char *obstacle; /* why the source's rules need not hold for it, or NULL */
} Piece;

/* A zeroed list is empty. */
typedef struct {
    Piece **items;
    size_t count;
    Map by_source; /* by its label: the first that it fills */
    Map schemas;   /* by the source's name for one: the target's */
    Arena arena;
} PieceList;

bool pieces_find(PieceList *list, const PairingList *pairings, Target *target, Error *error);
void pieces_free(PieceList *list);

/* Or NULL. */
const Piece *pieces_filled_by(const PieceList *list, TableName source);
