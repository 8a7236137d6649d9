#include "extract/load.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "extract/catalog.h"
#include "extract/reconcile.h"
#include "extract/spool.h"

enum {
    BACKLOG_INTERVAL_MS = 200,
    TURN_MS = 100, /* after which the log gets its turn again */

    /* Under a rate limit, chunks shrink to a second or two of rows. A chunk locks its table. */
    LIMITED_CHUNK_BYTES_PER_ROW = 100,
};

bool load_define_tables(Extract *extract, Error *error)
{
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        if (table->stage != STAGE_UNDEFINED)
            continue;
        if ((!extract->in_trail_transaction && !extract_begin_own(extract, error)) ||
            !extract_write_stage(extract, RECORD_DEFINE, table, &(LoadProgress){0}, error))
            return false;
    }
    return !extract->in_trail_transaction || extract_commit_own(extract, error);
}

/* A round is the tables that one snapshot serves: those captured before it was taken. */
static void start_round(Extract *extract)
{
    const Params *params = extract->params;
    size_t count = 0;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        table->in_round = table_is_spooled(table) && !table->all_read;
        count += table->in_round;
    }
    if (count == 0)
        return;

    uint64_t limited_bytes = params->load_rows_per_second * LIMITED_CHUNK_BYTES_PER_ROW;
    bool limited = limited_bytes > 0 && limited_bytes < params->load_chunk_bytes;
    log_message(LOAD_STARTING, count);
    extract->loader_reading = false;
    extract->loader = loader_start(&(LoaderOptions){
        .driver = extract->driver,
        .source = &extract->source_options,
        .spill_directory = extract->run->group->spill_directory,
        .connections = params->load_connections,
        .chunk_bytes = limited ? limited_bytes : params->load_chunk_bytes,
        .rows_per_second = params->load_rows_per_second,
    });
}

static bool begin_table(Extract *extract, CapturedTable *table, Snapshot *view, Error *error)
{
    bool resumable = table->next_key.size > 0;
    if (resumable && !reconcile_load(extract, table, view, &resumable, error))
        return false;
    if (resumable) {
        log_message(LOAD_RESUMED, table->def->label, table->rows);
        loader_add(extract->loader, table->def,
                   value_of(table->next_key.data, table->next_key.size));
        return true;
    }
    if (table->rows > 0)
        log_message(LOAD_RESTARTED, table->def->label);
    loader_add(extract->loader, table->def, (Value){0});
    LoadProgress progress = {.id = table->load_id + 1, .snapshot = view->position};
    return extract_begin_own(extract, error) &&
           extract_write_stage(extract, RECORD_LOAD_BEGIN, table, &progress, error) &&
           extract_commit_own(extract, error);
}

static bool begin_reading(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    Snapshot *view = loader_snapshot(extract->loader);
    if (view == NULL)
        return true;

    /* To resume, we must know every key that changed up to the new snapshot. */
    for (size_t i = 0; i < state->table_count; i++) {
        if (state->tables[i]->in_round && state->tables[i]->next_key.size > 0 &&
            !extract_has_reached(extract, view->position))
            return true;
    }
    crash_point("load-snapshot-taken");
    for (size_t i = 0; i < state->table_count; i++) {
        if (state->tables[i]->in_round && !begin_table(extract, state->tables[i], view, error))
            return false;
    }
    extract->loader_reading = true;
    loader_read(extract->loader);
    return true;
}

static bool write_chunk(Extract *extract, const LoadedChunk *chunk, Error *error)
{
    CapturedTable *table = state_find_table(&extract->state, chunk->table->id);
    if (!extract_begin_own(extract, error))
        return false;
    Frame frame;
    FrameResult result;
    while ((result = side_file_next(chunk->rows, &frame, error)) == FRAME_READ) {
        if (!trail_writer_append_frame(extract->trail, table->def, &frame, error))
            return false;
    }
    Buffer snapshot = {0};
    buffer_set_text(&snapshot, buffer_text(&table->snapshot));
    LoadProgress progress = {table->load_id, table->rows + chunk->row_count, buffer_text(&snapshot),
                             chunk->next_key, chunk->last};
    bool ok = result == FRAME_AT_LIMIT &&
              extract_write_stage(extract, RECORD_LOAD_CHUNK, table, &progress, error) &&
              extract_commit_own(extract, error);
    buffer_free(&snapshot);
    extract->run->status.counts.loaded_rows += chunk->row_count;
    crash_point("load-chunk-written");
    ok = ok && extract_sync(extract, error);
    crash_point("load-chunk-synced");
    return ok;
}

/* A load waits for a slow replicat, so that the trail needs no disk of the database's size. */
static bool is_held_back(Extract *extract)
{
    TrailPosition end = trail_writer_position(extract->trail);
    TrailPosition *applied = &extract->slowest_consumer;
    if (clock_ms() >= extract->next_backlog_check_ms) {
        extract->next_backlog_check_ms = clock_ms() + BACKLOG_INTERVAL_MS;
        extract->has_consumer =
            status_slowest_consumer(extract->run->group, end.incarnation, applied);
    }
    uint64_t file_size = extract->params->trail_file_bytes;
    uint64_t limit = extract->params->load_backlog_bytes;
    bool held =
        extract->has_consumer && end.sequence * file_size + end.offset >
                                     applied->sequence * file_size + applied->offset + limit;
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
        bool ok = write_chunk(extract, &chunk, error);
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

static bool write_spooled(void *context, const Record *record, Error *error)
{
    Extract *extract = context;
    extract->run->status.counts.changes[record->change.kind]++;
    return trail_writer_append(extract->trail, record, error);
}

static bool finish_table(Extract *extract, CapturedTable *table, Error *error)
{
    LoadProgress progress = {table->load_id, table->rows, buffer_text(&table->snapshot),
                             .complete = true};
    if (!extract_begin_own(extract, error) ||
        !extract_write_stage(extract, RECORD_LOAD_CATCH_UP, table, &progress, error) ||
        !spool_visit(extract, table, NULL, write_spooled, extract, error))
        return false;
    crash_point("load-catching-up");
    if (!extract_write_stage(extract, RECORD_LOAD_END, table, &progress, error) ||
        !extract_commit_own(extract, error))
        return false;
    log_message(LOAD_READ, table->def->label, table->rows);
    return true;
}

static bool finish_tables(Extract *extract, Error *error)
{
    /* While transactions are read again for the spools alone, the live tables are ahead. */
    if (!extract_has_reached(extract, buffer_text(&extract->state.emitted)))
        return true;
    bool checked = false;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        if (table->stage != STAGE_LOADING || !table->all_read ||
            !extract_has_reached(extract, buffer_text(&table->snapshot)))
            continue;

        /* The rows count only if the definition held throughout. */
        if (!checked && !extract->catalog_was_locked && !catalog_check(extract, error))
            return false;
        checked = true;
        if (extract->stop_position.size > 0 || extract->catalog_was_locked)
            return true;
        if (!finish_table(extract, table, error))
            return false;
    }
    return true;
}

static void report_progress(Extract *extract)
{
    GroupStatus *status = &extract->run->status;
    status->load = (LoadStatus){0};
    for (size_t i = 0; i < extract->state.table_count; i++) {
        const CapturedTable *table = extract->state.tables[i];
        bool live = table->stage == STAGE_LIVE;
        bool known = live || table->all_read || table->rows > table->expected_rows;
        status->load.tables++;
        status->load.finished_tables += live;
        status->load.rows += table->rows;
        status->load.expected_rows += known ? table->rows : table->expected_rows;
    }
    status->state = "loading";
    if (extract->state.unfinished_count == 0) {
        status->state = "running";
        status->load = (LoadStatus){0};
    }
}

bool load_advance(Extract *extract, Error *error)
{
    if (extract->state.unfinished_count == 0 || extract->stop_position.size > 0)
        return true;
    if (extract->loader == NULL)
        start_round(extract);
    if ((extract->loader != NULL && !advance_round(extract, error)) ||
        !finish_tables(extract, error) || !load_define_tables(extract, error))
        return false;
    report_progress(extract);
    return true;
}
