#include "extract/load.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/consumers.h"
#include "deployment/loads.h"
#include "extract/definitions.h"
#include "extract/emit.h"
#include "extract/families.h"
#include "extract/reconcile.h"
#include "extract/spool.h"

enum {
    BACKLOG_INTERVAL_MS = 200,
    REPORT_INTERVAL_MS = 500,
    TABLES_A_MILLISECOND = 5, /* of that interval, which grows with very many tables */
    TURN_MS = 100,            /* after which the log gets its turn again */

    /* Under a rate limit, chunks shrink to a second or two of rows. A chunk locks its table. */
    LIMITED_CHUNK_BYTES_PER_ROW = 100,
};

bool load_define_tables(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (size_t i = 0; i < state->table_count; i++) {
        CapturedTable *table = state->tables[i];
        /* While transactions are read again, the trail may have a later version already. */
        if (table->stage != STAGE_UNDEFINED || state->horizon.size > 0 ||
            !extract_has_reached(extract, buffer_text(&table->outlet->emitted)))
            continue;
        definitions_record(extract, HISTORY_DEFINED, table);
        if ((!table->outlet->in_transaction && !extract_begin_own(extract, table->outlet, error)) ||
            !extract_write_stage(extract, RECORD_DEFINE, table, &(LoadProgress){0}, error))
            return false;
    }
    for (size_t i = 0; i < state->outlet_count; i++) {
        if (state->outlets[i].in_transaction &&
            !extract_commit_own(extract, &state->outlets[i], error))
            return false;
    }
    return true;
}

void load_start_loader(Extract *extract)
{
    const Params *params = extract->params;
    uint64_t limited_bytes = params->load_rows_per_second * LIMITED_CHUNK_BYTES_PER_ROW;
    bool limited = limited_bytes > 0 && limited_bytes < params->load_chunk_bytes;
    Arena arena = {0};
    TableName *names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        const CapturedTable *table = extract->state.tables[i];
        if (table->in_round || (table->family != NULL && table_is_spooled(table)))
            *ARENA_PUSH(&arena, names, count) = table->def->name;
    }
    extract->loader_reading = false;
    extract->loader = loader_start(&(LoaderOptions){
        .driver = extract->driver,
        .source = &extract->source_options,
        .tables = names,
        .table_count = count,
        .spill_directory = extract->run->group->spill_directory,
        .connections = params->load_connections,
        .chunk_bytes = limited ? limited_bytes : params->load_chunk_bytes,
        .rows_per_second = params->load_rows_per_second,
    });
    arena_free(&arena);
}

/* A round is the tables that one snapshot serves: those captured before it was taken. */
static void start_round(Extract *extract)
{
    size_t count = 0;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        table->in_round = table_is_spooled(table) && !table->all_read && family_is_ready(table);
        count += table->in_round;
    }
    if (count == 0)
        return;
    log_message(LOAD_STARTING, count);
    load_start_loader(extract);
}

bool load_begin_table(Extract *extract, CapturedTable *table, Snapshot *view, Error *error)
{
    bool resumable = table->next_key.size > 0 && emit_is_plain(table);
    if (resumable && !reconcile_load(extract, table, view, &resumable, error))
        return false;
    if (resumable) {
        log_message(LOAD_RESUMED, table->def->label, table->rows);
        loader_add(extract->loader, table->def,
                   value_of(table->next_key.data, table->next_key.size), NULL);
        return true;
    }
    if (table->rows > 0)
        log_message(LOAD_RESTARTED, table->def->label);
    loader_add(extract->loader, table->def, (Value){0}, table->projection->rule->predicate);
    definitions_record(extract, HISTORY_LOADED, table);
    LoadProgress progress = {.id = table->load_id + 1,
                             .snapshot = view->position,
                             .resumes = table->def->key_count > 0 && emit_is_plain(table) &&
                                        !extract->run->group->reads_tables};
    return extract_begin_own(extract, table->outlet, error) &&
           extract_write_stage(extract, RECORD_LOAD_BEGIN, table, &progress, error) &&
           extract_commit_own(extract, table->outlet, error);
}

static bool begin_reading(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    Snapshot *view = loader_snapshot(extract->loader);
    if (view == NULL)
        return true;

    /* Only then do we know the definitions at the snapshot, and, to resume, every key that changed
     * up to it. */
    if (!extract_has_reached(extract, view->position))
        return true;
    crash_point("load-snapshot-taken");
    if (!families_join_round(extract, view->position, error))
        return false;
    for (size_t i = 0; i < state->table_count; i++) {
        if (state->tables[i]->in_round && !load_begin_table(extract, state->tables[i], view, error))
            return false;
    }
    extract->loader_reading = true;
    loader_read(extract->loader);
    return true;
}

/* A load waits for a slow replicat, so that the trail needs no disk of the database's size. */
static bool is_held_back(Extract *extract)
{
    ExtractState *state = &extract->state;
    uint64_t limit = extract->params->load_backlog_bytes;
    bool look = clock_ms() >= extract->next_backlog_check_ms;
    bool held = false;
    if (look)
        extract->next_backlog_check_ms = clock_ms() + BACKLOG_INTERVAL_MS;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        TrailPosition end = trail_writer_position(outlet->writer);
        TrailPosition *applied = &outlet->slowest_consumer;
        uint64_t file_size = outlet->setting->file_bytes;
        if (look)
            outlet->has_consumer =
                consumers_least_applied(state->group->directory, outlet->setting->path, applied);

        /* Where loads are the exception, a replicat may be waiting for its own start. */
        held |= outlet->has_consumer &&
                (extract->params->autoload != AUTOLOAD_CREATED || applied->offset > 0) &&
                end.sequence * file_size + end.offset >
                    applied->sequence * file_size + applied->offset + limit;
    }
    if (held && !extract->was_held_back)
        log_message(LOAD_HELD_BACK, limit >> 20);
    extract->was_held_back |= held;
    return held;
}

static bool advance_round(Extract *extract, Error *error)
{
    if (!loader_check(extract->loader, error))
        return false;
    if (!extract->loader_reading)
        return begin_reading(extract, error);

    int64_t turn_end = clock_ms() + TURN_MS;
    LoadedChunk chunk;
    while (clock_ms() < turn_end && !is_held_back(extract) &&
           loader_take(extract->loader, &chunk)) {
        bool ok = emit_chunk(extract, &chunk, error);
        side_file_free(chunk.rows);
        if (!ok)
            return false;
    }
    if (loader_is_done(extract->loader)) {
        loader_free(extract->loader);
        extract->loader = NULL;
    }
    return true;
}

typedef struct {
    Extract *extract;
    Buffer part; /* the position of the source's transaction that was written last */
} CatchUp;

static bool write_spooled(void *context, CapturedTable *table, const Record *record, Error *error)
{
    CatchUp *catch_up = context;
    Extract *extract = catch_up->extract;
    const char *position = extract->circumstances.transaction.position;
    if (!text_equal(buffer_text(&catch_up->part), position)) {
        Frame part = {RECORD_PART, extract->begin.data, extract->begin.size};
        buffer_set_text(&catch_up->part, position);
        if (!trail_writer_append_frame(table->outlet->writer, NULL, &part, error))
            return false;
    }
    return emit_row(extract, table, record, error);
}

static bool write_stages(Extract *extract, RecordKind kind, CapturedTable *const *tables,
                         size_t count, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        CapturedTable *table = tables[i];
        LoadProgress progress = {table->load_id, table->rows, buffer_text(&table->snapshot),
                                 .complete = true};
        ok = extract_write_stage(extract, kind, table, &progress, error);
    }
    return ok;
}

/* Takes one table, or a family. */
static bool finish_together(Extract *extract, CapturedTable *const *tables, size_t count,
                            Error *error)
{
    Outlet *outlet = tables[0]->outlet;
    CatchUp catch_up = {extract};
    bool ok = extract_begin_own(extract, outlet, error) &&
              write_stages(extract, RECORD_LOAD_CATCH_UP, tables, count, error) &&
              spool_visit(extract, tables, count, NULL, write_spooled, &catch_up, error);
    buffer_free(&catch_up.part);
    if (!ok)
        return false;
    crash_point("load-catching-up");
    if (!write_stages(extract, RECORD_LOAD_END, tables, count, error) ||
        !extract_commit_own(extract, outlet, error))
        return false;
    for (size_t i = 0; i < count; i++)
        log_message(LOAD_READ, tables[i]->def->label, tables[i]->rows);
    return true;
}

static bool is_all_read(const CapturedTable *table)
{
    return table->stage == STAGE_LOADING && table->all_read;
}

static bool mark_ends_of_reading(Extract *extract, Error *error)
{
    Buffer mark = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        if (!is_all_read(table) || table->read_until.size > 0)
            continue;
        ok = mark.size > 0 || extract->driver->mark(extract->source, &mark, error);
        buffer_set_text(&table->read_until, buffer_text(&mark));
    }
    buffer_free(&mark);
    return ok;
}

/* While transactions are read again for the spools alone, the live tables are ahead. */
static bool may_finish(Extract *extract, CapturedTable *table)
{
    return is_all_read(table) &&
           extract_has_reached(extract, buffer_text(&table->outlet->emitted)) &&
           extract_has_reached(extract, buffer_text(&table->snapshot)) &&
           (table->read_until.size == 0 ||
            extract_has_reached(extract, buffer_text(&table->read_until)));
}

static bool finish_tables(Extract *extract, Error *error)
{
    if (extract->driver->snapshot_misses_ddl && !mark_ends_of_reading(extract, error))
        return false;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        CapturedTable *const *tables = table->family != NULL ? table->family->members : &table;
        size_t count = table->family != NULL ? table->family->count : 1;
        size_t ready = 0;
        while (tables[0] == table && ready < count && may_finish(extract, tables[ready]))
            ready++;
        if (ready == count && !finish_together(extract, tables, count, error))
            return false;
    }
    return true;
}

static uint64_t expected_rows(const CapturedTable *table, uint64_t rows)
{
    bool known = table->stage == STAGE_LIVE || table->all_read || rows > table->expected_rows;
    return known ? rows : table->expected_rows;
}

/* A load that follows no log has nothing to catch up with. */
static bool is_done(const Extract *extract, const CapturedTable *table)
{
    return table->stage == STAGE_LIVE || (table->all_read && extract->run->group->reads_tables);
}

static void report_tables(Extract *extract)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < extract->state.table_count; i++) {
        const CapturedTable *table = extract->state.tables[i];
        uint64_t rows = table->rows;
        if (extract->loader != NULL)
            rows += loader_rows_ahead(extract->loader, table->def);
        json_t *json = json_push_object(tables);
        json_put_text(json, "table", table->def->label);
        json_put_text(json, "stage",
                      is_done(extract, table) ? "done"
                      : is_all_read(table)    ? "catching up"
                      : rows > 0              ? "reading"
                                              : "waiting");
        json_put_number(json, "rows", (int64_t)rows);
        json_put_number(json, "expected_rows", (int64_t)expected_rows(table, rows));
    }
    loads_write(extract->run->group, tables);
    extract->run->status.next_loads_ms = clock_ms() + REPORT_INTERVAL_MS +
                                         (int64_t)extract->state.table_count / TABLES_A_MILLISECOND;
}

void load_report_progress(Extract *extract)
{
    GroupStatus *status = &extract->run->status;
    bool all_done = true;
    status->load = (LoadStatus){0};
    for (size_t i = 0; i < extract->state.table_count; i++) {
        const CapturedTable *table = extract->state.tables[i];
        all_done &= is_done(extract, table);
        status->load.tables++;
        status->load.finished_tables += table->stage == STAGE_LIVE;
        status->load.rows += table->rows;
        status->load.expected_rows += expected_rows(table, table->rows);
    }
    if (all_done || extract->state.unfinished_count == 0 || clock_ms() >= status->next_loads_ms)
        report_tables(extract);
    status->state = "loading";
    if (extract->state.unfinished_count == 0) {
        status->state = "running";
        status->load = (LoadStatus){0};
    }
}

bool load_advance(Extract *extract, Error *error)
{
    if (extract->state.unfinished_count == 0)
        return true;
    if (extract->loader == NULL)
        start_round(extract);
    if ((extract->loader != NULL && !advance_round(extract, error)) ||
        !finish_tables(extract, error) || !load_define_tables(extract, error))
        return false;
    load_report_progress(extract);
    return true;
}
