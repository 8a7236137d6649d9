/* Asks the catalog about tables: the server's, or the answers that the event trigger recorded when
 * a table changed. Both come from the same queries, and are read by the same code. */
#pragma once

#include "base/json.h"
#include "base/map.h"
#include "drivers/postgres/connection.h"

/* Its $1 is an array of tables' OIDs, or a type's OID; its $2, if any, the publication's name. */
typedef struct {
    const char *name;
    const char *sql;
    const char *of_one; /* the same for an array of one, whose plan can be kept; or NULL */
} PgQuestion;

extern const PgQuestion pg_tables_question;
extern const PgQuestion pg_columns_question;
extern const PgQuestion pg_indexes_question;
extern const PgQuestion pg_constraints_question;
extern const PgQuestion pg_parts_question;
extern const PgQuestion pg_type_question;

/* Zero it, and set `pg`. */
typedef struct {
    Pg *pg;
    const json_t *recorded; /* by a question's name and $1: its rows, each as a record's text */
    bool asks_of_one;
    Map types; /* what has been asked about user types */
} PgCatalog;

/* The caller clears the result. `publication` is NULL for a question without $2. */
PGresult *pg_catalog_ask(PgCatalog *catalog, const PgQuestion *question, const char *subject,
                         const char *publication, Error *error);
void pg_catalog_free(PgCatalog *catalog);
