#include "extract/copy.h"

#include "base/log.h"
#include "base/stop.h"
#include "extract/catalog.h"
#include "extract/emit.h"
#include "extract/load.h"
#include "extract/outlets.h"
#include "extract/terms.h"

enum {
    WAIT_MS = 2,
};

static bool check_source(Extract *extract, Error *error)
{
    const Group *group = extract->run->group;
    SourcePurpose purpose = extract_source_purpose(group, false);
    TableDefList described = {0};
    Findings findings = {0};
    bool ok = extract->driver->claim(extract->source, error) &&
              extract->driver->describe(extract->source, &described, error) &&
              extract->driver->preflight(extract->source, &purpose, &findings, error);
    extract_check_selection(&group->params, &described, false, &findings);
    table_def_list_free(&described);
    ok = ok && findings_report(&findings, error);
    findings_free(&findings);
    return ok;
}

static bool wait_a_moment(Extract *extract, Error *error)
{
    run_refresh(extract->run);
    return loader_check(extract->loader, error) && stop_sleep_ms(WAIT_MS, error);
}

/* The tables are listed after the snapshot is taken, so that none that it shows is missed. */
static bool begin_tables(Extract *extract, Buffer *position, Error *error)
{
    ExtractState *state = &extract->state;
    load_start_loader(extract);
    Snapshot *view = NULL;
    while ((view = loader_snapshot(extract->loader)) == NULL) {
        if (!wait_a_moment(extract, error))
            return false;
    }
    buffer_set_text(position, view->position);
    if (!catalog_list_for_copy(extract, view->position, error))
        return false;
    log_message(LOAD_STARTING, state->table_count);
    for (size_t i = 0; i < state->table_count; i++) {
        if (!load_begin_table(extract, state->tables[i], view, error))
            return false;
    }
    loader_read(extract->loader);
    return true;
}

static bool read_tables(Extract *extract, Error *error)
{
    while (!loader_is_done(extract->loader)) {
        LoadedChunk chunk = {0};
        bool ok = loader_take(extract->loader, &chunk)
                      ? emit_chunk(extract, &chunk, error) && stop_check(error)
                      : wait_a_moment(extract, error);
        side_file_free(chunk.rows);
        if (!ok)
            return false;
        if (chunk.rows != NULL)
            load_report_progress(extract);
    }
    for (size_t i = 0; i < extract->state.table_count; i++) {
        if (!extract->state.tables[i]->all_read)
            return fail(error, LOAD_DISTURBED, extract->state.tables[i]->def->label);
    }
    return true;
}

/* All tables end in one transaction: until then, a replicat can clear them for a second try. */
static bool end_tables(Extract *extract, Outlet *outlet, Error *error)
{
    const ExtractState *state = &extract->state;
    bool ok = extract_begin_own(extract, outlet, error);
    for (size_t i = 0; ok && i < state->table_count; i++) {
        CapturedTable *table = state->tables[i];
        LoadProgress progress = {table->load_id, table->rows, buffer_text(&table->snapshot),
                                 .complete = true};
        if (table->outlet != outlet)
            continue;
        ok = extract_write_stage(extract, RECORD_LOAD_CATCH_UP, table, &progress, error) &&
             extract_write_stage(extract, RECORD_LOAD_END, table, &progress, error);
        log_message(LOAD_READ, table->def->label, table->rows);
    }
    return ok && extract_commit_own(extract, outlet, error);
}

bool copy_tables(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    Run *run = extract->run;
    if (!extract_open_source(extract, error) || !check_source(extract, error) ||
        !outlets_check_free(extract, error))
        return false;
    buffer_set_text(&state->identity, extract->source->identity);
    buffer_clear(&run->status.source_position);
    status_write(&run->status, run->group);
    if (!outlets_create(extract, error))
        return false;
    run_note_working(run);

    Buffer position = {0};
    bool ok = begin_tables(extract, &position, error) && read_tables(extract, error);
    if (ok)
        buffer_set_text(&state->position, buffer_text(&position));
    buffer_free(&position);
    for (size_t i = 0; ok && i < state->outlet_count; i++)
        ok = end_tables(extract, &state->outlets[i], error) &&
             trail_writer_sync_mark(state->outlets[i].writer, error);
    if (!ok || !extract_sync(extract, error))
        return false;
    run->status.load = (LoadStatus){0};
    log_message(LOAD_POSITION, buffer_text(&state->position));
    return true;
}
