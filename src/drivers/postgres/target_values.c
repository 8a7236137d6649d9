#include "drivers/postgres/target_values.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    FETCHED_BYTES = 8 * 1024 * 1024,
    BYTES_BESIDE_A_VALUE = 24,
};

bool pg_has_other_values(Target *base, TableName name, const Column *column, bool *found,
                         Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    Buffer *sql = &target->sql;
    buffer_set_text(sql, "SELECT true FROM (SELECT ");
    pg_add_name(sql, column->name);
    buffer_add_text(sql, " FROM ");
    pg_add_qualified(sql, name.schema, name.name);

    /* Not every type can be compared, but each can be printed. */
    buffer_format(sql, ") t (v) WHERE num_nulls(v) = 0%s LIMIT 1",
                  column->missing_value != NULL ? " AND format('%s', v) <> $1" : "");
    return pg != NULL &&
           pg_take_flag(pg_query(pg, error, buffer_text(sql), column->missing_value), found);
}

bool pg_fill_column(Target *base, TableName name, const Column *column, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    Buffer *sql = &target->sql;
    buffer_set_text(sql, "UPDATE ");
    pg_add_qualified(sql, name.schema, name.name);
    buffer_add_text(sql, " SET ");
    pg_add_name(sql, column->name);
    buffer_add_text(sql, " = $1 WHERE num_nulls(");
    pg_add_name(sql, column->name);
    buffer_add_text(sql, ") = 1");
    return pg != NULL && pg_do(pg, error, buffer_text(sql), column->missing_value);
}

/* Opens the cursor, and says how many rows may be fetched at once, were each the largest. */
static bool start_scan(PgTarget *target, const PgBoundTable *table, int64_t *count, Error *error)
{
    size_t columns = table->base.source->column_count;
    Pg *pg = pg_target_settled(target, error);
    Buffer *sql = &target->sql;
    buffer_set_text(sql, "DECLARE tailrace_scan BINARY NO SCROLL CURSOR FOR SELECT");
    for (size_t i = 0; i < columns; i++)
        buffer_format(sql, "%s %s", i > 0 ? "," : "", table->columns[i].name);
    buffer_format(sql, " FROM %s; SELECT max(0::int8", table->only);
    for (size_t i = 0; i < columns; i++)
        buffer_format(sql, " + coalesce(octet_length(%s), 0)", table->columns[i].name);
    buffer_format(sql, ") FROM %s", table->only);
    PGresult *largest = pg != NULL ? pg_query(pg, error, buffer_text(sql)) : NULL;
    if (largest != NULL)
        *count = 1 + FETCHED_BYTES /
                         (pg_number(largest, 0, 0) + (int64_t)(columns + 1) * BYTES_BESIDE_A_VALUE);
    return pg_discard(largest);
}

bool pg_scan(Target *base, TargetTable *table, RowTaker *take, void *context, Error *error)
{
    PgTarget *target = pg_target(base);
    int columns = (int)table->source->column_count;
    int64_t count = 0;
    if (!start_scan(target, (const PgBoundTable *)table, &count, error))
        return false;
    char fetch[64];
    snprintf(fetch, sizeof(fetch), "FETCH %" PRId64 " FROM tailrace_scan", count);

    Value *values = memory_new((size_t)columns, sizeof(Value));
    bool ok = true;
    for (bool more = true; ok && more;) {
        Pg *pg = pg_target_settled(target, error);
        PGresult *rows = pg != NULL ? pg_query(pg, error, fetch) : NULL;
        more = PQntuples(rows) > 0;
        ok = rows != NULL && (more || pg_do(pg, error, "CLOSE tailrace_scan"));
        for (int row = 0; ok && row < PQntuples(rows); row++) {
            for (int i = 0; i < columns; i++)
                values[i] = PQgetisnull(rows, row, i) ? (Value){.state = VALUE_NULL}
                                                      : value_of(PQgetvalue(rows, row, i),
                                                                 (size_t)PQgetlength(rows, row, i));
            ok = take(context, values, error);
        }
        PQclear(rows);
    }
    free(values);
    return ok;
}
