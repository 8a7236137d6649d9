#include "extract/extract.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/stop.h"
#include "drivers/registry.h"
#include "extract/catalog.h"
#include "extract/checkpoint.h"
#include "extract/copy.h"
#include "extract/definitions.h"
#include "extract/emit.h"
#include "extract/families.h"
#include "extract/load.h"
#include "extract/outlets.h"
#include "extract/rebuild.h"
#include "extract/release.h"
#include "extract/spool.h"
#include "extract/start.h"
#include "extract/terms.h"

enum {
    LOADING_WAIT_MS = 4,
    CHORES_INTERVAL_MS = 8,
    ALL_SPOOLS_MEMORY = 16 * 1024 * 1024,
};

/* The source's transaction that is being read. */
typedef struct {
    Extract *extract;
    uint64_t serial;
    int64_t commit_time_us;
    CapturedTable *last_table;
    const CapturedTable *last_spooled;
    uint64_t spooled_in_memory;
} Stream;

static void take_begin(Stream *stream, const Transaction *transaction)
{
    Extract *extract = stream->extract;
    ExtractState *state = &extract->state;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        outlet->replaying =
            outlet->replaying &&
            (extract->driver->reached(buffer_text(&outlet->emitted), transaction->position) ||
             (state->start_at.size > 0 &&
              extract->driver->reached(buffer_text(&state->start_at), transaction->position)));
    }
    stream->serial++;
    stream->last_table = NULL;
    extract->definition_count = 0;
    stream->commit_time_us = transaction->commit_time_us;
    emit_set_transaction(extract, transaction);
    extract->in_source_transaction = true;
}

static bool spool_change(Stream *stream, CapturedTable *table, const Record *record, Error *error)
{
    uint64_t size = side_file_size(table->spool);
    bool goes_on = table->spooled_transaction == stream->serial &&
                   (table->family == NULL || table == stream->last_spooled);
    if ((!goes_on && !spool_begin_run(stream->extract, table, error)) ||
        !side_file_append(table->spool, record, error))
        return false;
    stream->last_spooled = table;
    table->spooled_transaction = stream->serial;

    stream->spooled_in_memory += side_file_size(table->spool) - size;
    if (stream->spooled_in_memory < ALL_SPOOLS_MEMORY)
        return true;
    stream->spooled_in_memory = 0;
    const ExtractState *state = &stream->extract->state;
    for (size_t i = 0; i < state->table_count; i++) {
        if (table_is_spooled(state->tables[i]) && !side_file_unload(state->tables[i]->spool, error))
            return false;
    }
    return true;
}

static bool take_change(Stream *stream, const Change *change, Error *error)
{
    Extract *extract = stream->extract;
    if (stream->last_table == NULL || stream->last_table->def->id != change->table->id)
        stream->last_table = state_find_table(&extract->state, change->table->id);
    Record record = {.kind = RECORD_CHANGE, .table = change->table, .change = *change};
    bool ok = extract->knows_families || families_refresh(extract, error);
    for (CapturedTable *table = stream->last_table; ok && table != NULL; table = table->next_copy) {
        if (change->hides_cascades)
            families_mark(table, &record.change);
        if (table_is_spooled(table)) {
            ok = spool_change(stream, table, &record, error);
        } else if (!table->outlet->replaying && table->stage != STAGE_LOST) {
            ok = emit_row(extract, table, &record, error);
            crash_point("change-captured");
        }
    }
    return ok;
}

static void advance_to(Extract *extract, const char *position)
{
    buffer_set_text(&extract->state.position, position);
    extract->changed_since_checkpoint = true;
}

static bool take_commit(Stream *stream, const char *position, Error *error)
{
    Extract *extract = stream->extract;
    GroupStatus *status = &extract->run->status;
    bool emitted = false;
    for (size_t i = 0; i < extract->state.outlet_count; i++) {
        Outlet *outlet = &extract->state.outlets[i];
        if (!outlet->in_transaction)
            continue;
        if (!extract_write_commit(extract, outlet, position, error))
            return false;
        buffer_set_text(&outlet->emitted, position);
        outlet->in_transaction = false;
        emitted = true;
    }
    if (emitted) {
        status->counts.transactions++;
        status->commit_time_us = stream->commit_time_us;
    }
    if (extract->definition_count > 0)
        crash_point("definition-committed");
    run_settle(extract->run, true);
    extract->in_source_transaction = false;
    advance_to(extract, position);
    return true;
}

static bool take_news(Extract *extract, const SourceEvent *event, Error *error)
{
    extract->news_is_logged = event->is_logged;
    bool ok = definitions_take_event(extract, event, error);
    extract->news_is_logged = false;
    return ok;
}

static bool take_event(Stream *stream, const SourceEvent *event, Error *error)
{
    if (stream->extract->unpublished_table != 0 &&
        (event->kind == SOURCE_CHANGE || event->kind == SOURCE_COMMIT) &&
        !definitions_publish(stream->extract, error))
        return false;
    switch (event->kind) {
    case SOURCE_BEGIN:
        take_begin(stream, &event->transaction);
        return true;
    case SOURCE_CHANGE:
        return take_change(stream, &event->change, error);
    case SOURCE_COMMIT:
        return take_commit(stream, event->position, error);
    case SOURCE_PROGRESS:
    case SOURCE_RELEASE_DUE:
        advance_to(stream->extract, event->position);
        return true;
    case SOURCE_IDLE:
        return true;
    default:
        stream->last_table = NULL;
        return take_news(stream->extract, event, error);
    }
}

static bool checkpoint_and_release(Extract *extract, bool is_last, Error *error)
{
    if (!extract_checkpoint(extract, error))
        return false;
    extract->owes_release = false;
    return release_checkpoint(extract, is_last, error);
}

static bool is_done(Extract *extract)
{
    return extract->run->once && extract->state.unfinished_count == 0 &&
           !extract->table_was_locked && extract->catalog_is_settled &&
           extract_has_reached(extract, buffer_text(&extract->run->once_goal));
}

/* All that is done between the source's transactions. */
static bool do_chores(Extract *extract, bool release_due, Error *error)
{
    bool purge_due = clock_ms() >= extract->next_catalog_check_ms;
    if ((extract->definitions_changed && !extract_checkpoint(extract, error)) ||
        !catalog_advance(extract, error) || (purge_due && !outlets_purge(extract, error)))
        return false;
    if (!rebuild_advance(extract, error) || !families_refresh(extract, error) ||
        (extract->definitions_changed && extract->driver->hides_cascades &&
         !extract_checkpoint(extract, error)) ||
        !load_advance(extract, error) || !release_tend(extract, error) ||
        !outlets_renew(extract, error))
        return false;
    release_due |= (extract->changed_since_checkpoint || extract->owes_release) &&
                   clock_ms() >= extract->next_checkpoint_ms;
    return !release_due || checkpoint_and_release(extract, false, error);
}

static bool follow(Stream *stream, Error *error)
{
    Extract *extract = stream->extract;
    GroupStatus *status = &extract->run->status;
    int64_t next_chores_ms = 0;
    int wait_ms = 0;
    for (;;) {
        SourceEvent event;
        if (!extract->driver->read(extract->source, wait_ms, &event, error) ||
            !take_event(stream, &event, error))
            return false;

        bool quiet = event.kind == SOURCE_IDLE || event.kind == SOURCE_RELEASE_DUE;
        if (!extract->in_source_transaction && (quiet || clock_ms() >= next_chores_ms)) {
            if (event.kind == SOURCE_COMMIT)
                status->lag_ms = (clock_wall_us() - stream->commit_time_us) / 1000;
            else if (event.kind == SOURCE_IDLE && event.caught_up)
                status->lag_ms = 0;
            if (!do_chores(extract, event.kind == SOURCE_RELEASE_DUE, error) ||
                !pulse_advance(extract, stream->commit_time_us, error))
                return false;
            if (is_done(extract))
                return checkpoint_and_release(extract, true, error) &&
                       outlets_purge(extract, error);
            next_chores_ms = clock_ms() + CHORES_INTERVAL_MS;
        }

        /* We wait for the source only with everything on disk: one sync serves all that came. */
        if (quiet ? !(extract_sync(extract, error) && stop_check(error))
                  : !extract_keep_flowing(extract, error))
            return false;
        wait_ms = !quiet                                                         ? 0
                  : extract->state.unfinished_count > 0 || extract->look.is_open ? LOADING_WAIT_MS
                                                                                 : STOP_POLL_MS;
    }
}

/* Hands on the whole transactions that have been read, and tells readers not to wait for the rest
 * of an open one. Whatever fails here is made good by the next start. */
static void leave_in_order(Extract *extract, const Error *reason)
{
    Error ignored;
    if (reason->id == MESSAGE_FILE_FAILED || reason->id == MESSAGE_DISK_FULL ||
        reason->id == MESSAGE_RECORD_TOO_LARGE)
        return;
    bool between = !extract->in_source_transaction;
    for (size_t i = 0; i < extract->state.outlet_count; i++) {
        const Outlet *outlet = &extract->state.outlets[i];
        between &= !outlet->in_transaction;
        if (outlet->in_transaction &&
            !trail_writer_append(outlet->writer, &(Record){.kind = RECORD_ABORT}, &ignored))
            return;
    }
    run_settle(extract->run, false);
    if (extract_sync(extract, &ignored) && between && error_kind(reason) == KIND_STOPPED)
        checkpoint_and_release(extract, true, &ignored);
}

static bool capture(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    bool started = extract_start(extract, error);
    if (started) {
        log_message(EXTRACT_STARTED, state->table_count, buffer_text(&state->position));
        run_note_working(extract->run);
    }
    bool ok = started && follow(&(Stream){.extract = extract}, error);
    if (started && !ok)
        leave_in_order(extract, error);
    if (state->position.size > 0 && extract->source != NULL && extract->source->holder != NULL &&
        (ok || error_kind(error) == KIND_STOPPED))
        log_message(HOLD_REMAINS, extract->source->holder);
    return ok;
}

static bool hold(Extract *extract, Error *error)
{
    extract->holds_only = true;
    return extract_start(extract, error) &&
           (extract->state.position.size == 0 || extract_checkpoint(extract, error));
}

/* After a clean end, the checkpoint is all that there is to know. */
static bool release_only(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    extract->holds_only = true;
    return checkpoint_read(state, error) && outlets_recover(extract, error) &&
           extract_open_source(extract, error) && extract->driver->claim(extract->source, error) &&
           extract->driver->resume(extract->source,
                                   &(SourceResume){buffer_text(&state->position),
                                                   buffer_text(&state->position),
                                                   state->source_state},
                                   error) &&
           release_start(extract, error) && release_checkpoint(extract, true, error);
}

static bool is_loaded(const void *state, int64_t table_id)
{
    const CapturedTable *table = state_find_table(state, table_id);
    return table != NULL && !table_is_spooled(table);
}

static bool with_extract(Run *run, bool (*work)(Extract *, Error *), Error *error)
{
    Extract extract = {
        .run = run,
        .params = &run->group->params,
        .source_options = extract_source_options(run->group),
    };
    extract.source_options.is_loaded = is_loaded;
    extract.source_options.progress = &extract.state;
    state_init(&extract.state, run->group);
    bool ok = work(&extract, error);
    if (!ok && (error->id == MESSAGE_LOG_GAP || error->id == MESSAGE_CHECKPOINT_LOST))
        rebuild_offer_resync(run->group, error);
    loader_free(extract.loader);
    families_free(&extract);
    release_free(&extract);
    registry_close_source(extract.source);
    state_free(&extract.state);
    catalog_close_look(&extract);
    buffer_free(&extract.begin);
    buffer_free(&extract.pulse.goal);
    return ok;
}

bool extract_attempt(Run *run, Error *error)
{
    return with_extract(run, run->group->reads_tables ? copy_tables : capture, error);
}

bool extract_start_only(Run *run, Error *error)
{
    return with_extract(run, hold, error);
}

bool extract_release_only(Run *run, Error *error)
{
    return with_extract(run, release_only, error);
}
