#include "drivers/postgres/catalog.h"

#include "base/memory.h"
#include "drivers/postgres/sql.h"

enum {
    MOST_FIELDS = 24,
};

static PGresult *result_of(const json_t *rows)
{
    static char name[] = "";
    PGresAttDesc fields[MOST_FIELDS];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = (PGresAttDesc){.name = name};
    PGresult *result = memory_check(PQmakeEmptyPGresult(NULL, PGRES_TUPLES_OK));
    bool ok = PQsetResultAttrs(result, MOST_FIELDS, fields);
    Buffer field = {0};
    for (size_t row = 0; row < json_array_size(rows); row++) {
        const char *at = json_string_value(json_array_get(rows, row));
        for (int i = 0; at != NULL && i < MOST_FIELDS && (*at == '(' || *at == ','); i++) {
            at++;
            bool present = pg_read_record_field(&at, &field);
            ok &= PQsetvalue(result, (int)row, i, field.data != NULL ? field.data : name,
                             present ? (int)field.size : -1);
        }
    }
    buffer_free(&field);
    return memory_check(ok ? result : NULL);
}

PGresult *pg_catalog_ask(PgCatalog *catalog, const PgQuestion *question, const char *subject,
                         const char *publication, Error *error)
{
    if (catalog->asks_of_one && question->of_one != NULL)
        return pg_routine(catalog->pg, error, question->of_one, subject);
    if (catalog->recorded == NULL)
        return pg_query(catalog->pg, error, question->sql, subject, publication);
    Buffer key = {0};
    buffer_format(&key, "%s %s", question->name, subject);
    const json_t *rows = json_object_get(catalog->recorded, buffer_text(&key));
    buffer_free(&key);
    if (rows != NULL)
        return result_of(rows);
    fail(error, DATABASE_FAILED, "source", "its event trigger's record is incomplete");
    return NULL;
}

void pg_catalog_free(PgCatalog *catalog)
{
    size_t index = 0;
    for (PGresult *result; (result = map_next(&catalog->types, &index)) != NULL;)
        PQclear(result);
    map_free(&catalog->types);
}
