/* Makes, alters and drops the target's tables, as far as the DDL parameter admits it. */
#pragma once

#include "replicat/routes.h"

/* Creates the route's table. For a load, the indexes are put off until `ddl_complete`. */
bool ddl_create(Routes *routes, Route *route, bool with_indexes, Error *error);

/* Adds the indexes that a load put off. `source` is the definition that the table was made from. */
bool ddl_complete(Routes *routes, Route *route, const TableDef *source, Error *error);

typedef enum {
    ALTERING_NEEDLESS,
    ALTERING_REFUSED, /* by the DDL parameter */
    ALTERING_DONE,
} Altering;

/* What the caller will store once the alteration is done, and could not tell from the table were it
 * to crash before that. `memory` may be NULL. */
typedef struct {
    const TableMemory *memory;
    bool forgets;
} Aftermath;

bool ddl_alter(Routes *routes, const Alteration *alteration, Aftermath aftermath, Altering *outcome,
               Error *error);

/* Gives the target's enums the labels that the route's definition has. Fails with
 * STEP_COMES_FIRST when it has added to the routes' first steps. */
bool ddl_add_labels(Routes *routes, const Route *route, Error *error);

/* Outside a transaction. A step that fails here is taken in its place in the transaction. */
bool ddl_take_first_steps(Routes *routes, Error *error);

/* Whatever the DDL parameter says. */
bool ddl_drop_anyway(Routes *routes, TableName name, StepTiming timing, Error *error);

/* Says in `*dropped` whether it was admitted. */
bool ddl_drop(Routes *routes, TableName name, const char *key, bool *dropped, Error *error);

/* A name like `name`, for what is moved aside. Each `attempt` gives another. */
const char *ddl_name_aside(const Routes *routes, const char *name, unsigned attempt, Arena *arena);
