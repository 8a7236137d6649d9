/* The steps by which a projection is built. */
#pragma once

#include "mapping/projection.h"

/* Its definition borrows from the source's all that it does not change. */
Projection *shape_start(const TableRule *rule, const TableDef *source);

Column *shape_add_column(Projection *projection, const Column *model, const char *name,
                         Origin origin);
void shape_copy_column(Projection *projection, size_t index, const char *name);
Program *shape_compile(const Projection *projection, const Formula *formula, Place place,
                       Error *error);

void shape_add_to_key(TableDef *own, int32_t column);
bool shape_key_by_names(Projection *projection, Error *error);

/* Returns a column of the source's key that does not come through as it is, or NULL. */
const Column *shape_key_by_source(Projection *projection);

/* A column outside the source's key from which this one gets its values, or -1. */
int32_t shape_input_beyond_key(const Projection *projection, int32_t column);

/* Unless `ok`, or if its filters or tokens are wrong, it frees the projection and yields NULL. */
Projection *shape_finish(Projection *projection, bool ok, Error *error);
