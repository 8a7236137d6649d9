/* A resumed load takes rows back. That must undo what the MAP did with the loaded row, whatever it
 * does with the source's deletes. */
#pragma once

#include "replicat/routes.h"

typedef enum {
    ROW_WAS_LEFT_OUT,
    ROW_WAS_INSERTED,
    ROW_MAY_BE_THERE, /* and a row with its key can be no other */
} LoadedRow;

/* To a history it is a delete like any other. */
static inline bool retraction_concerns(const Route *route, const Change *change)
{
    return change->retracts && !route->folded.appends;
}

/* The route must be bound, and take inserts. */
bool retraction_judge(Routes *routes, Route *route, const Circumstances *circumstances,
                      const Change *retraction, LoadedRow *row, Error *error);
