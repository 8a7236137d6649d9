#include "drivers/postgres/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/stop.h"
#include "drivers/postgres/connection.h"
#include "drivers/postgres/sql.h"

enum {
    SAMPLED_PAGES_PER_CHUNK = 16,
    CHUNKS_WITH_THINNED_SAMPLE = 500,
};

typedef struct {
    Snapshot base;
    Pg pg;
    char position[PG_LSN_SIZE];
    bool in_any_order;
    Buffer sql;
    Value *row;
} PgSnapshot;

void pg_snapshot_close(Snapshot *base)
{
    PgSnapshot *view = (PgSnapshot *)base;
    pg_close(&view->pg);
    buffer_free(&view->sql);
    free(view->row);
    free(view);
}

static bool open_view(const SourceOptions *options, const PGresult *slot, Snapshot **place,
                      Error *error)
{
    PgSnapshot *view = memory_new(1, sizeof(PgSnapshot));
    *place = &view->base;
    view->in_any_order = options->in_any_order;
    view->base.position = pg_lsn_format(pg_lsn(pg_text(slot, 0, 1)), view->position);

    /* Going back to the savepoint gives up a table's lock and keeps the snapshot. */
    buffer_add_text(&view->sql, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                                "SET TRANSACTION SNAPSHOT ");
    buffer_add_quoted(&view->sql, pg_text(slot, 0, 2), '\'');
    buffer_add_text(&view->sql, "; SAVEPOINT unlocked");
    return pg_connect(&view->pg, options->url, "source", PG_ORDINARY, error) &&
           pg_do(&view->pg, error, buffer_text(&view->sql));
}

/* Its fields are in the places of a slot's. */
static bool open_without_slot(const SourceOptions *options, Snapshot **views, size_t count,
                              Error *error)
{
    Pg exporter;
    if (!pg_connect(&exporter, options->url, "source", PG_ORDINARY, error))
        return false;
    PGresult *snapshot = pg_query(&exporter, error,
                                  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
                                  "SELECT '', '0/0', pg_export_snapshot()");
    bool ok = snapshot != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = open_view(options, snapshot, &views[i], error);
    PQclear(snapshot);
    pg_close(&exporter);
    return ok;
}

bool pg_snapshot_open(const SourceOptions *options, Snapshot **views, size_t count, Error *error)
{
    if (options->needs_no_position)
        return open_without_slot(options, views, count, error);
    Pg walsender;
    if (!pg_connect(&walsender, options->url, "source", PG_REPLICATION, error))
        return false;
    char *create = memory_format(
        "CREATE_REPLICATION_SLOT tailrace_%s_%u TEMPORARY LOGICAL pgoutput (SNAPSHOT 'export')",
        options->name, (unsigned)PQbackendPID(walsender.conn));
    PGresult *slot = pg_query(&walsender, error, create);
    bool ok = slot != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = open_view(options, slot, &views[i], error);

    /* The slot of a process that was killed may not be gone yet. */
    if (slot == NULL && error->id == MESSAGE_DATABASE_AT_LIMIT)
        fail(error, DATABASE_BUSY, "source", "all its replication slots are in use");

    /* It may be waiting for a transaction of the application, and would not notice us leave. */
    if (slot == NULL && error_kind(error) == KIND_STOPPED) {
        PGcancel *cancel = PQgetCancel(walsender.conn);
        char ignored[256];
        PQcancel(cancel, ignored, sizeof(ignored));
        PQfreeCancel(cancel);
    }
    PQclear(slot);
    free(create);
    pg_close(&walsender);
    return ok;
}

/* The snapshot must show the columns of the definition, and their names must still be theirs, since
 * a query goes by the names of now. */
static void add_column_check(Buffer *sql, const TableDef *table)
{
    Buffer columns = {0};
    for (const Column *column = table->columns; column < table->columns + table->column_count;
         column++)
        buffer_format(&columns, "%" PRId64 " %" PRId64 " %" PRId64 " %s;", column->id,
                      column->type.source_id, column->type.source_modifier, column->name);
    buffer_format(
        sql,
        " AND (SELECT coalesce(string_agg(concat_ws(' ', attnum, atttypid, atttypmod,"
        " (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3]) || ';', ''"
        " ORDER BY attnum), '') FROM pg_attribute WHERE attrelid = %" PRId64
        " AND attnum > 0 AND NOT attisdropped) = ",
        table->id);
    buffer_add_quoted(sql, buffer_text(&columns), '\'');
    buffer_free(&columns);
}

/* A query also goes by the partitions of now. One that is newer than the snapshot shows it no rows.
 */
static void add_partition_check(Buffer *sql, const TableDef *table)
{
    buffer_format(
        sql,
        " AND ARRAY(WITH RECURSIVE tree(id) AS (SELECT %" PRId64 "::oid UNION SELECT inhrelid"
        " FROM pg_inherits JOIN tree ON inhparent = id WHERE NOT inhdetachpending)"
        " SELECT id FROM tree ORDER BY 1) = ARRAY(SELECT oid FROM pg_class"
        " WHERE oid IN (SELECT relid FROM pg_partition_tree(%" PRId64 "::oid)) ORDER BY 1)",
        table->id, table->id);
}

/* To an old snapshot, a table that was rewritten or truncated since looks empty. */
static bool lock_table(PgSnapshot *view, const TableDef *table, Error *error)
{
    Arena arena = {0};
    Buffer *sql = &view->sql;
    buffer_set_text(sql, "LOCK TABLE ");
    pg_add_table(sql, table);
    buffer_add_text(sql, " IN ACCESS SHARE MODE; SELECT to_regclass(");
    buffer_add_quoted(sql, pg_qualified(&arena, table->name.schema, table->name.name), '\'');
    buffer_format(sql,
                  ")::oid = %" PRId64 " AND NOT EXISTS (SELECT FROM pg_class WHERE relkind = 'r'"
                  " AND oid IN (SELECT relid FROM pg_partition_tree(%" PRId64 "::oid)"
                  " UNION SELECT %" PRId64 "::oid) AND relfilenode <> pg_relation_filenode(oid))",
                  table->id, table->id, table->id);
    add_column_check(sql, table);
    if (table->partitioned)
        add_partition_check(sql, table);
    arena_free(&arena);
    view->row = memory_resize(view->row, table->column_count * sizeof(Value));

    bool intact = false;
    return pg_take_flag(pg_query(&view->pg, error, buffer_text(sql)), &intact) &&
           (intact || fail(error, LOAD_DISTURBED, table->label));
}

static bool unlock_table(PgSnapshot *view, const TableDef *table, bool ok, Error *error)
{
    /* The next look at the catalog will find out what became of the table. */
    if (!ok && error->id == MESSAGE_OBJECT_MISSING)
        fail(error, LOAD_DISTURBED, table->label);
    if (!ok && (error->id == MESSAGE_DATABASE_FAILED || error->id == MESSAGE_PREDICATE_FAILED))
        error_wrap(error, "loading %s", table->label);
    return (ok || error->id == MESSAGE_LOAD_DISTURBED) &&
           pg_do(&view->pg, error, "ROLLBACK TO unlocked") && ok;
}

static const Type *key_type(const TableDef *table, size_t part)
{
    return table_def_base_type(table, &table->columns[table->key[part]].type);
}

/* How many of the key's columns the chunks' bounds use. A comparison of rows names one operator
 * for all columns, so an extension's type must stand alone. */
static size_t bounding_parts(const TableDef *table)
{
    size_t count = 0;
    for (; count < table->key_count; count++) {
        const UserType *user = table_def_user_type(table, key_type(table, count));
        if (user != NULL && user->kind == USER_EXTENSION)
            break;
    }
    return count > 0 ? count : 1;
}

static void add_key_column(Buffer *sql, const TableDef *table, size_t part)
{
    buffer_add_text(sql, "t.");
    pg_add_name(sql, table->columns[table->key[part]].name);

    /* Operators do not see through a domain over an enum. */
    if (key_type(table, part) != &table->columns[table->key[part]].type)
        buffer_format(sql, "::%s", key_type(table, part)->name);
}

static void add_key_columns(Buffer *sql, const TableDef *table, size_t parts)
{
    for (size_t i = 0; i < parts; i++) {
        buffer_add_text(sql, i > 0 ? ", " : "");
        add_key_column(sql, table, i);
    }
}

static void add_key_values(Buffer *sql, const TableDef *table, size_t parts, Value key)
{
    Cursor in = cursor_over(key.data, key.size);
    for (size_t i = 0; i < parts; i++) {
        buffer_add_text(sql, i > 0 ? ", " : "");
        pg_add_literal(sql, key_type(table, i), value_decode(&in));
        buffer_format(sql, "::%s", key_type(table, i)->name);
    }
}

/* The bounds are then page numbers. */
static bool goes_by_pages(const PgSnapshot *view, const TableDef *table)
{
    return table->key_count == 0 || view->in_any_order;
}

static void add_bound(PgSnapshot *view, const TableDef *table, const char *comparison, Value bound)
{
    Buffer *sql = &view->sql;
    if (bound.state != VALUE_PRESENT)
        return;
    if (goes_by_pages(view, table)) {
        buffer_format(sql, " AND t.ctid %s '(%.*s,0)'::tid", comparison, (int)bound.size,
                      bound.data);
        return;
    }
    buffer_add_text(sql, " AND (");
    add_key_columns(sql, table, bounding_parts(table));
    buffer_add_char(sql, ')');
    pg_add_operator(sql, table, key_type(table, 0), comparison);
    buffer_add_char(sql, '(');
    add_key_values(sql, table, bounding_parts(table), bound);
    buffer_add_char(sql, ')');
}

static void add_to_plan(ChunkPlan *plan, Buffer *bound)
{
    *ARENA_PUSH(&plan->arena, plan->bounds, plan->bound_count) =
        value_of(arena_copy(&plan->arena, bound->data, bound->size), bound->size);
    buffer_free(bound);
}

/* The first key of each but the first of `chunks` equal shares of a sample. */
static PGresult *sample_bounds(PgSnapshot *view, const TableDef *table, Value from, int64_t chunks,
                               int64_t pages, Error *error)
{
    Buffer *sql = &view->sql;
    Buffer names = {0};
    for (size_t i = 0; i < table->key_count; i++) {
        buffer_add_text(&names, ", ");
        pg_add_name(&names, table->columns[table->key[i]].name);
    }
    const char *keys = buffer_text(&names) + 2;
    buffer_clear(sql);
    buffer_format(sql,
                  "SELECT %s FROM (SELECT DISTINCT ON (tailrace_share) * FROM (SELECT %s,"
                  " ntile(%" PRId64 ") OVER (ORDER BY %s) AS tailrace_share FROM ",
                  keys, keys, chunks, keys);
    pg_add_table(sql, table);
    buffer_format(sql,
                  " TABLESAMPLE SYSTEM (least(100, 100.0 * %" PRId64 " / %" PRId64 "))%s) t"
                  " ORDER BY tailrace_share, %s) t WHERE tailrace_share > 1",
                  chunks * SAMPLED_PAGES_PER_CHUNK, pages,
                  chunks > CHUNKS_WITH_THINNED_SAMPLE ? " WHERE random() < 0.05" : "", keys);
    add_bound(view, table, ">", from);
    buffer_add_text(sql, " ORDER BY tailrace_share");
    buffer_free(&names);
    return pg_query(&view->pg, error, buffer_text(sql));
}

static bool plan_by_key(PgSnapshot *view, const TableDef *table, Value from, int64_t chunks,
                        int64_t pages, ChunkPlan *plan, Error *error)
{
    PGresult *bounds = sample_bounds(view, table, from, chunks, pages, error);
    for (int row = 0; row < PQntuples(bounds); row++) {
        Buffer key = {0};
        for (size_t i = 0; i < table->key_count; i++) {
            char *text = PQgetvalue(bounds, row, (int)i);
            Value value = value_of(text, strlen(text));
            if (key_type(table, i)->logical == TYPE_BINARY)
                pg_decode_bytea(text, value.size, text, &value);
            value_encode(value, &key);
        }
        add_to_plan(plan, &key);
    }
    return pg_discard(bounds);
}

static bool plan_locked(PgSnapshot *view, const TableDef *table, Value from, uint64_t chunk_bytes,
                        ChunkPlan *plan, Error *error)
{
    char oid[24];
    snprintf(oid, sizeof(oid), "%" PRId64, table->id);
    PgExtent extent;
    if (!pg_measure(&view->pg, oid, chunk_bytes, &extent, error))
        return false;
    if (extent.chunks == 1 || extent.all_pages == 0)
        return true;
    if (!goes_by_pages(view, table))
        return plan_by_key(view, table, from, extent.chunks, extent.all_pages, plan, error);

    int64_t step = extent.most_pages / extent.chunks + 1;
    for (int64_t page = step; page < extent.most_pages; page += step) {
        Buffer bound = {0};
        buffer_format(&bound, "%" PRId64, page);
        add_to_plan(plan, &bound);
    }
    return true;
}

bool pg_plan_chunks(Snapshot *base, const TableDef *table, Value from, uint64_t chunk_bytes,
                    ChunkPlan *plan, Error *error)
{
    PgSnapshot *view = (PgSnapshot *)base;
    bool ok =
        lock_table(view, table, error) && plan_locked(view, table, from, chunk_bytes, plan, error);
    return unlock_table(view, table, ok, error);
}

static void start_copy_statement(Buffer *sql, const TableDef *table)
{
    buffer_set_text(sql, "COPY (SELECT");
    for (size_t i = 0, listed = 0; i < table->column_count; i++) {
        if (table->columns[i].unlogged)
            continue;
        buffer_add_text(sql, listed++ > 0 ? ", t." : " t.");
        pg_add_name(sql, table->columns[i].name);
    }
    buffer_add_text(sql, " FROM ");
    pg_add_table(sql, table);
    buffer_add_text(sql, " t");
}

static bool copy_rows(PgSnapshot *view, const TableDef *table, RowSink *sink, void *context,
                      Error *error)
{
    buffer_add_text(&view->sql, ") TO STDOUT");
    bool ok = pg_do(&view->pg, error, buffer_text(&view->sql));
    while (ok) {
        char *line = NULL;
        int size = pg_copy_poll(&view->pg, &line);
        if (size < 0)
            return pg_discard(pg_finish(&view->pg, error));
        if (size == 0)
            ok = stop_check(error) && pg_receive(&view->pg, STOP_POLL_MS, error);
        else if (pg_copy_parse(line, (size_t)size, table, view->row))
            ok = sink(context, view->row, error);
        else
            ok = fail(error, DATABASE_FAILED, "source", "it sent a malformed row");
        PQfreemem(line);
    }
    return false;
}

static bool add_predicate(Buffer *sql, const TableDef *table, const char *predicate, Error *error)
{
    const char *condition = NULL;
    if (predicate == NULL)
        return true;
    if (!source_predicate_condition(table, predicate, &condition, error))
        return false;
    buffer_format(sql, " AND (%s\n)", condition);
    return true;
}

bool pg_read_chunk(Snapshot *base, const TableDef *table, ChunkRange range, RowSink *sink,
                   void *context, Error *error)
{
    PgSnapshot *view = (PgSnapshot *)base;
    bool ok = lock_table(view, table, error);
    start_copy_statement(&view->sql, table);
    buffer_add_text(&view->sql, " WHERE true");
    add_bound(view, table, ">=", range.from);
    add_bound(view, table, "<", range.until);
    ok = ok && add_predicate(&view->sql, table, range.predicate, error);
    if (ok && !copy_rows(view, table, sink, context, error)) {
        /* The table is locked, so what is missing is something that the predicate names. */
        if (range.predicate != NULL && error->id == MESSAGE_OBJECT_MISSING)
            fail(error, PREDICATE_FAILED, error->text);
        ok = false;
    }
    return unlock_table(view, table, ok, error);
}

/* Rows of the key's values, followed by their number. */
static void add_key_list(Buffer *sql, const TableDef *table, const Value *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(sql, i > 0 ? ", (" : "VALUES (");
        add_key_values(sql, table, table->key_count, keys[i]);
        buffer_format(sql, ", %zu)", i);
    }
}

bool pg_keys_below(Snapshot *base, const TableDef *table, const Value *keys, size_t count,
                   Value bound, bool *below, Error *error)
{
    PgSnapshot *view = (PgSnapshot *)base;
    Buffer *sql = &view->sql;
    if (!lock_table(view, table, error))
        return unlock_table(view, table, false, error);

    /* The empty first branch lends the keys their columns' collations. */
    buffer_set_text(sql, "SELECT tailrace_number FROM (SELECT ");
    add_key_columns(sql, table, table->key_count);
    buffer_add_text(sql, ", 0 AS tailrace_number FROM ");
    pg_add_table(sql, table);
    buffer_add_text(sql, " t WHERE false UNION ALL ");
    add_key_list(sql, table, keys, count);
    buffer_add_text(sql, " OFFSET 0) t WHERE true");
    add_bound(view, table, "<", bound);

    PGresult *result = pg_query(&view->pg, error, buffer_text(sql));
    for (int row = 0; row < PQntuples(result); row++)
        below[(size_t)pg_number(result, row, 0) % count] = true;
    return unlock_table(view, table, pg_discard(result), error);
}

bool pg_read_keys(Snapshot *base, const TableDef *table, const Value *keys, size_t count,
                  RowSink *sink, void *context, Error *error)
{
    PgSnapshot *view = (PgSnapshot *)base;
    Buffer *sql = &view->sql;
    bool ok = lock_table(view, table, error);
    start_copy_statement(sql, table);
    buffer_add_text(sql, " JOIN (");
    add_key_list(sql, table, keys, count);
    buffer_add_text(sql, ") k ON true");
    for (size_t i = 0; i < table->key_count; i++) {
        buffer_add_text(sql, " AND ");
        add_key_column(sql, table, i);
        pg_add_operator(sql, table, key_type(table, i), "=");
        buffer_format(sql, "k.column%zu", i + 1);
    }
    return unlock_table(view, table, ok && copy_rows(view, table, sink, context, error), error);
}
