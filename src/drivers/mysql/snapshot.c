#include "drivers/mysql/snapshot.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "drivers/mysql/faults.h"
#include "drivers/mysql/load_values.h"
#include "drivers/mysql/snapshot_state.h"
#include "drivers/mysql/types.h"

enum {
    MOST_CHUNKS = 50000,
    SPARSEST_KEYS = 16, /* numbers for each row, up to which their range is just cut evenly */
    ROWS_BETWEEN_STOPS = 1024,
    LONGEST_KEY_QUERY = 512 * 1024,
};

/* The table is gone, lacks a column, or is newer than the snapshot. */
#define CODES_DISTURBED "1049 1054 1146 1412 1932"
#define CODE_UNKNOWN_COLUMN "1054"

typedef struct {
    Snapshot base;
    MySnapshot *shared;
    MyReader *reader; /* other views may have it too */
} View;

/* One call's use of one table. */
typedef struct {
    MySnapshot *snapshot;
    MyReader *reader;
    const TableDef *def;
    const MyLoadedTable *table;
    MyLoadValues *values;
    bool has_predicate;
    Buffer sql;
} Visit;

static bool open_reader(MyReader *reader, const char *url, const char *settings, Error *error)
{
    if (!my_connect(&reader->my, url, "source", 0, error))
        return false;
    reader->charsets = my_charsets_new(&reader->my);
    return my_do(&reader->my, error, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
           my_do(&reader->my, error, settings);
}

static void close_reader(MyReader *reader)
{
    my_charsets_free(reader->charsets);
    my_close(&reader->my);
    pthread_mutex_destroy(&reader->mutex);
}

static void free_snapshot(MySnapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->reader_count; i++)
        close_reader(&snapshot->readers[i]);
    close_reader(&snapshot->keeper);
    free(snapshot->readers);
    buffer_free(&snapshot->position);
    map_free(&snapshot->by_name);
    arena_free(&snapshot->arena);
    free(snapshot);
}

static bool take_snapshot(MySnapshot *snapshot, const SourceOptions *options, Error *error)
{
    /* A copy must take each value that its table has. The timeout serves if we are killed. */
    bool ok = open_reader(&snapshot->keeper, options->url,
                          "SET lock_wait_timeout = 2, innodb_lock_wait_timeout = 2, sql_mode ="
                          " 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO'",
                          error);
    for (size_t i = 0; ok && i < snapshot->reader_count; i++)
        ok = open_reader(&snapshot->readers[i], options->url, "SET lock_wait_timeout = 31536000",
                         error);
    ok = ok && my_snapshot_start(snapshot, options, error);

    /* Going back to the savepoint gives up a table's lock and keeps the snapshot. */
    for (size_t i = 0; ok && i < snapshot->reader_count; i++) {
        My *my = &snapshot->readers[i].my;
        ok = my->conn == NULL || my_do(my, error, "SAVEPOINT unlocked");
    }
    return ok;
}

bool my_snapshot_open(const SourceOptions *options, Snapshot **views, size_t count, Error *error)
{
    MySnapshot *snapshot = memory_new(1, sizeof(MySnapshot));
    snapshot->readers = memory_new(count, sizeof(MyReader));
    snapshot->reader_count = count;
    pthread_mutex_init(&snapshot->keeper.mutex, NULL);
    for (size_t i = 0; i < count; i++)
        pthread_mutex_init(&snapshot->readers[i].mutex, NULL);
    if (!take_snapshot(snapshot, options, error)) {
        free_snapshot(snapshot);
        return false;
    }
    atomic_init(&snapshot->open_views, count);
    for (size_t i = 0, next = 0; i < count; i++, next++) {
        while (snapshot->readers[next % count].my.conn == NULL)
            next++;
        View *view = memory_new(1, sizeof(View));
        *view =
            (View){{buffer_text(&snapshot->position)}, snapshot, &snapshot->readers[next % count]};
        views[i] = &view->base;
    }
    return true;
}

void my_snapshot_close(Snapshot *view)
{
    MySnapshot *snapshot = ((View *)view)->shared;
    if (atomic_fetch_sub(&snapshot->open_views, 1) == 1)
        free_snapshot(snapshot);
    free(view);
}

/* `leave` follows, whether or not this succeeds. */
static bool enter(Visit *visit, Snapshot *base, const TableDef *def, Error *error)
{
    const View *view = (View *)base;
    const MyLoadedTable *table = my_snapshot_find(view->shared, def->name);
    *visit = (Visit){view->shared, NULL, def, table};
    if (table == NULL)
        return fail(error, LOAD_DISTURBED, def->label);
    if (table->keeping == MY_NOT_KEPT)
        return fail(error, MYSQL_TABLE_TOO_LARGE_TO_COPY, def->label, table->engine);
    visit->reader = table->keeping == MY_KEPT_BY_COPY ? &view->shared->keeper : view->reader;
    pthread_mutex_lock(&visit->reader->mutex);
    if (visit->reader->is_broken) {
        *error = visit->reader->fault;
        return false;
    }
    visit->values = my_load_values_new(visit->reader->charsets, def, error);
    return visit->values != NULL;
}

/* Whatever else went wrong, it may be because the table has changed. */
static bool judge_outcome(Visit *visit, bool ok, Error *error)
{
    const char *label = visit->def->label;
    My *my = &visit->reader->my;
    unsigned code = ok ? 0 : my->code;
    Error fault;
    if (visit->table->keeping != MY_KEPT_BY_COPY) {
        bool is_intact = my_snapshot_check(visit->snapshot, visit->table, label, &fault);
        if (!my_do(my, &fault, "ROLLBACK TO unlocked") || !is_intact) {
            *error = fault;
            return false;
        }
    }
    if (visit->has_predicate && my_code_in(code, CODE_UNKNOWN_COLUMN)) {
        fault = *error;
        fail(error, PREDICATE_FAILED, fault.text);
    } else if (my_code_in(code, CODES_DISTURBED)) {
        fail(error, LOAD_DISTURBED, label);
    }
    return ok;
}

static bool leave(Visit *visit, bool ok, Error *error)
{
    MyReader *reader = visit->reader;
    if (reader == NULL)
        return false;
    bool is_cut_off =
        !ok && (error->id == MESSAGE_CONNECTION_LOST || error_kind(error) == KIND_STOPPED);
    ok = !is_cut_off && !reader->is_broken && judge_outcome(visit, ok, error);
    if (!ok && (error->id == MESSAGE_DATABASE_FAILED || error->id == MESSAGE_PREDICATE_FAILED))
        error_wrap(error, "loading %s", visit->def->label);
    if (!ok && error->id != MESSAGE_LOAD_DISTURBED) {
        reader->is_broken = true;
        reader->fault = *error;
    }
    my_load_values_free(visit->values);
    buffer_free(&visit->sql);
    pthread_mutex_unlock(&reader->mutex);
    return ok;
}

static const Column *key_column(const TableDef *def, size_t part)
{
    return &def->columns[def->key[part]];
}

static void add_from(Visit *visit)
{
    const MyLoadedTable *table = visit->table;
    buffer_add_text(&visit->sql, " FROM ");
    my_add_table_name(
        &visit->sql,
        (TableName){table->name.schema, table->copy != NULL ? table->copy : table->name.name});
    buffer_add_text(&visit->sql, " AS ");
    my_add_name(&visit->sql, table->name.name);
}

static bool add_condition(Visit *visit, const char *word, const char *relation, Value key,
                          Error *error)
{
    if (key.state != VALUE_PRESENT)
        return true;
    buffer_add_text(&visit->sql, word);
    return my_add_key_condition(&visit->sql, visit->def, relation, key) ||
           fail(error, LOAD_DISTURBED, visit->def->label);
}

static MyRows run(Visit *visit, bool stored, Error *error)
{
    return my_query_buffer(&visit->reader->my, error, stored, &visit->sql);
}

static void add_bound(ChunkPlan *plan, const Value *key, size_t parts)
{
    Buffer bound = {0};
    for (size_t i = 0; i < parts; i++)
        value_encode(key[i], &bound);
    *ARENA_PUSH(&plan->arena, plan->bounds, plan->bound_count) =
        value_of(arena_copy(&plan->arena, bound.data, bound.size), bound.size);
    buffer_free(&bound);
}

/* Costs no scan. Leaves `*is_planned` false where the keys lie too far apart for it. */
static bool plan_by_range(Visit *visit, Value from, uint64_t rows, uint64_t chunk_rows,
                          ChunkPlan *plan, bool *is_planned, Error *error)
{
    Buffer *sql = &visit->sql;
    buffer_set_text(sql, "SELECT MIN(");
    my_add_name(sql, key_column(visit->def, 0)->name);
    buffer_add_text(sql, "), MAX(");
    my_add_name(sql, key_column(visit->def, 0)->name);
    buffer_add_char(sql, ')');
    add_from(visit);
    if (!add_condition(visit, " WHERE ", ">=", from, error))
        return false;
    MyRows ends = run(visit, true, error);
    bool has_ends = my_next(&ends);
    int64_t least = has_ends ? strtoll(my_field(&ends, 0), NULL, 10) : 0;
    int64_t most = has_ends ? strtoll(my_field(&ends, 1), NULL, 10) : 0;
    uint64_t width = (uint64_t)most - (uint64_t)least;
    *is_planned = most < INT64_MAX && width / SPARSEST_KEYS <= rows;
    uint64_t step = chunk_rows * (width / rows > 1 ? width / rows : 1);
    for (uint64_t at = step; *is_planned && at <= width; at += step) {
        buffer_clear(sql);
        buffer_format(sql, "%" PRId64, least + (int64_t)at);
        add_bound(plan, (Value[]){value_of(sql->data, sql->size)}, 1);
    }
    return my_finish(&ends);
}

static bool find_next_bound(Visit *visit, Value from, uint64_t chunk_rows, ChunkPlan *plan,
                            Error *error)
{
    const TableDef *def = visit->def;
    Buffer *sql = &visit->sql;
    buffer_set_text(sql, "SELECT ");
    for (size_t i = 0; i < def->key_count; i++) {
        buffer_add_text(sql, i > 0 ? ", " : "");
        my_load_add_column(sql, key_column(def, i));
    }
    add_from(visit);
    if (!add_condition(visit, " WHERE ", ">=", from, error))
        return false;
    for (size_t i = 0; i < def->key_count; i++) {
        buffer_add_text(sql, i > 0 ? ", " : " ORDER BY ");
        my_add_table_name(sql, (TableName){visit->table->name.name, key_column(def, i)->name});
    }
    buffer_format(sql, " LIMIT 1 OFFSET %" PRIu64, chunk_rows);

    MyRows row = run(visit, true, error);
    bool is_found = my_next(&row);
    bool ok = !is_found || my_load_convert_key(visit->values, row.values, error);
    if (ok && is_found)
        add_bound(plan, row.values, def->key_count);
    return my_finish(&row) && ok;
}

static bool plan_by_steps(Visit *visit, Value from, uint64_t chunk_rows, ChunkPlan *plan,
                          Error *error)
{
    for (size_t count = 0; count == plan->bound_count && count < MOST_CHUNKS; count++) {
        if (!find_next_bound(visit, count > 0 ? plan->bounds[count - 1] : from, chunk_rows, plan,
                             error))
            return false;
    }
    return true;
}

/* The server's figures lag behind, and know no rows of a table that has only just been filled. */
static bool estimate(Visit *visit, uint64_t *rows, uint64_t *row_bytes, Error *error)
{
    TableName name = visit->table->name;
    MyRows size = my_query(&visit->reader->my, error,
                           "SELECT table_rows, data_length FROM information_schema.TABLES"
                           " WHERE table_schema = ? AND table_name = ?",
                           name.schema, name.name);
    bool is_known = my_next(&size);
    *rows = (is_known ? my_number(&size, 0) : 0) + 1;
    *row_bytes = (is_known ? my_number(&size, 1) : 0) / *rows;
    if (*rows == 1)
        *row_bytes = 0;
    return my_finish(&size);
}

static bool plan_table(Visit *visit, Value from, uint64_t chunk_bytes, ChunkPlan *plan,
                       Error *error)
{
    const TableDef *def = visit->def;
    uint64_t rows = 0;
    uint64_t row_bytes = 0;
    if (def->key_count == 0 || visit->table->keeping == MY_KEPT_BY_COPY)
        return true;
    if (!estimate(visit, &rows, &row_bytes, error))
        return false;
    uint64_t least = 16 + 8 * def->column_count;
    uint64_t chunk_rows = chunk_bytes / (row_bytes > least ? row_bytes : least);
    chunk_rows = (chunk_rows > rows / MOST_CHUNKS ? chunk_rows : rows / MOST_CHUNKS) + 1;

    bool is_planned = false;
    bool is_number =
        def->key_count == 1 && my_kind_is_integer((MyKind)key_column(def, 0)->type.source_id);
    return (!is_number || plan_by_range(visit, from, rows, chunk_rows, plan, &is_planned, error)) &&
           (is_planned || plan_by_steps(visit, from, chunk_rows, plan, error));
}

bool my_plan_chunks(Snapshot *view, const TableDef *table, Value from, uint64_t chunk_bytes,
                    ChunkPlan *plan, Error *error)
{
    Visit visit;
    bool ok =
        enter(&visit, view, table, error) && plan_table(&visit, from, chunk_bytes, plan, error);
    return leave(&visit, ok, error);
}

static void start_select(Visit *visit)
{
    buffer_set_text(&visit->sql, "SELECT ");
    for (size_t i = 0; i < visit->def->column_count; i++) {
        buffer_add_text(&visit->sql, i > 0 ? ", " : "");
        my_load_add_column(&visit->sql, &visit->def->columns[i]);
    }
    add_from(visit);
}

static bool read_rows(Visit *visit, RowSink *sink, void *context, Error *error)
{
    MyRows rows = run(visit, false, error);
    for (uint64_t count = 1; my_next(&rows); count++) {
        if (!my_load_convert_row(visit->values, rows.values, error)) {
            my_finish(&rows); /* so that the table can still be checked */
            return false;
        }
        if (!sink(context, rows.values, error) ||
            (count % ROWS_BETWEEN_STOPS == 0 && !stop_check(error))) {
            my_abandon(&rows);
            visit->reader->is_broken = true;
            return false;
        }
    }
    return my_finish(&rows);
}

static bool read_range(Visit *visit, ChunkRange range, RowSink *sink, void *context, Error *error)
{
    const char *condition = NULL;
    visit->has_predicate = range.predicate != NULL;
    start_select(visit);
    buffer_add_text(&visit->sql, " WHERE TRUE");
    if (!add_condition(visit, " AND ", ">=", range.from, error) ||
        !add_condition(visit, " AND ", "<", range.until, error) ||
        (visit->has_predicate &&
         !source_predicate_condition(visit->def, range.predicate, &condition, error)))
        return false;
    if (condition != NULL)
        buffer_format(&visit->sql, " AND (%s\n)", condition);
    return read_rows(visit, sink, context, error);
}

bool my_read_chunk(Snapshot *view, const TableDef *table, ChunkRange range, RowSink *sink,
                   void *context, Error *error)
{
    Visit visit;
    bool ok = enter(&visit, view, table, error) && read_range(&visit, range, sink, context, error);
    return leave(&visit, ok, error);
}

/* As many keys as one query takes, from `*done` on. */
static bool compare_some(Visit *visit, const Value *keys, size_t count, size_t *done, Value bound,
                         bool *below, Error *error)
{
    Buffer *sql = &visit->sql;
    size_t first = *done;
    buffer_set_text(sql, "SELECT CONCAT(''");
    for (; *done < count && sql->size < LONGEST_KEY_QUERY; ++*done) {
        buffer_add_text(sql, ", IF(");
        if (!my_add_key_is_below(sql, visit->def, keys[*done], bound))
            return fail(error, LOAD_DISTURBED, visit->def->label);
        buffer_add_text(sql, ", 'y', 'n')");
    }
    buffer_add_char(sql, ')');
    if (!my_take_text(run(visit, true, error), sql))
        return false;
    for (size_t i = 0; i < sql->size && first + i < count; i++)
        below[first + i] = sql->data[i] == 'y';
    return true;
}

bool my_keys_below(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                   Value bound, bool *below, Error *error)
{
    Visit visit;
    bool ok = enter(&visit, view, table, error);
    for (size_t done = 0; ok && done < count;)
        ok = compare_some(&visit, keys, count, &done, bound, below, error);
    return leave(&visit, ok, error);
}

bool my_read_keys(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                  RowSink *sink, void *context, Error *error)
{
    Visit visit;
    bool ok = enter(&visit, view, table, error);
    for (size_t done = 0; ok && done < count;) {
        start_select(&visit);
        for (const char *word = " WHERE "; ok && done < count && visit.sql.size < LONGEST_KEY_QUERY;
             word = " OR ")
            ok = add_condition(&visit, word, "=", keys[done++], error);
        ok = ok && read_rows(&visit, sink, context, error);
    }
    return leave(&visit, ok, error);
}
