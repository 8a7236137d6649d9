/* Reads table definitions from the catalog, of a source or a target. */
#pragma once

#include "drivers/postgres/catalog.h"
#include "model/table_def.h"

/* Fills in definitions that have only their id, which is the table's OID, and their name.
 *
 * The key is the replica identity index, else the primary key, else the first unique index that
 * could serve as one. A deferrable key cannot: while a statement runs, two rows may share it. */
bool pg_describe_from(PgCatalog *catalog, const TableDefList *tables, Error *error);
bool pg_describe_one(Pg *pg, TableDef *def, Error *error);

/* The tables' OIDs as an array literal. */
const char *pg_oid_array(const TableDefList *tables, Buffer *out);

/* Reads the next number of a list such as "1 2" or "{1,2}". */
bool pg_next_number(const char **list, int64_t *number);
