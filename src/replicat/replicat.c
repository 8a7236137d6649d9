#include "replicat/replicat.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/stop.h"
#include "drivers/registry.h"
#include "replicat/apply.h"
#include "trail/reader.h"

enum {
    LONGEST_BATCH_MS = 1000,
    LOOK_AROUND_MS = 50,

    /* A workload that trades unique values once will soon do so again. */
    KEEP_ORDER_MS = 30000,
};

/* What to do on meeting again a transaction that could not be applied. All before it is committed
 * first. */
typedef enum {
    BARRIER_NONE,
    BARRIER_SKIP, /* it was aborted */
    BARRIER_FAIL,
} Barrier;

typedef struct {
    Run *run;
    Target *target;
    TrailReader *reader;
    Applier applier;

    TrailPosition committed;
    TargetCheckpoint applied; /* the end of the batch's last whole transaction */
    bool in_batch;
    int64_t batch_started_ms;

    bool in_transaction;
    bool skipping;
    TrailPosition transaction_start;
    Buffer transaction_id;
    int64_t transaction_time_us;

    Barrier barrier;
    TrailPosition barrier_position;
    Error barrier_error;
    TrailPosition row_by_row_until;
    int64_t keep_order_until_ms;
} Replicat;

static void report_position(Replicat *replicat)
{
    GroupStatus *status = &replicat->run->status;
    status->trail = replicat->committed;
    status->commit_time_us = replicat->applied.commit_time_us;
    buffer_set_text(&status->source_position, buffer_text(&replicat->applied.source_position));
}

static bool commit_batch(Replicat *replicat, Error *error)
{
    Target *target = replicat->target;
    Applier *applier = &replicat->applier;
    GroupStatus *status = &replicat->run->status;
    if (!replicat->in_batch)
        return true;
    if (!fold_flush(&applier->fold, error))
        return false;
    crash_point("before-target-commit");
    if (!target->driver->commit(target, replicat->committed, &replicat->applied, error))
        return false;
    crash_point("after-target-commit");

    replicat->in_batch = false;
    replicat->committed = replicat->applied.trail;
    report_position(replicat);
    if (applier->counts.transactions > 0)
        status->lag_ms = (clock_wall_us() - replicat->applied.commit_time_us) / 1000;
    counts_add(&status->counts, &applier->counts);
    applier->counts = (Counts){0};
    applier->folded_unique_keys = false;
    if (applier->mode != APPLY_ROWS ||
        trail_position_compare(replicat->committed, replicat->row_by_row_until) >= 0)
        applier->mode =
            clock_ms() < replicat->keep_order_until_ms ? APPLY_UNIQUE_IN_ORDER : APPLY_SETS;
    return true;
}

/* Undoes the batch, and goes back to read it again. */
static bool rewind_batch(Replicat *replicat, Error *error)
{
    Target *target = replicat->target;
    if (!target->driver->rollback(target, error) ||
        !target->driver->read_checkpoint(target, &replicat->applied, error))
        return false;
    if (trail_position_compare(replicat->applied.trail, replicat->committed) != 0)
        return fail(error, CHECKPOINT_MOVED, replicat->run->group->params.name);
    applier_forget(&replicat->applier);
    replicat->in_batch = replicat->in_transaction = replicat->skipping = false;
    trail_reader_seek(replicat->reader, replicat->committed);
    return true;
}

static bool take_begin(Replicat *replicat, const Transaction *transaction, Error *error)
{
    replicat->transaction_start = trail_reader_record_start(replicat->reader);
    bool at_barrier =
        replicat->barrier != BARRIER_NONE &&
        trail_position_compare(replicat->transaction_start, replicat->barrier_position) == 0;

    /* Whole transactions must not wait for one that is still being written. */
    if ((at_barrier || !trail_reader_has_transaction(replicat->reader)) &&
        !commit_batch(replicat, error))
        return false;
    if (at_barrier && replicat->barrier == BARRIER_FAIL) {
        *error = replicat->barrier_error;
        return false;
    }
    replicat->skipping = at_barrier;
    replicat->in_transaction = true;
    replicat->transaction_time_us = transaction->commit_time_us;
    buffer_set_text(&replicat->transaction_id, transaction->id);
    if (replicat->in_batch)
        return true;
    replicat->in_batch = true;
    replicat->batch_started_ms = clock_ms();
    return replicat->target->driver->begin(replicat->target, error);
}

static bool take_end(Replicat *replicat, const Record *record, Error *error)
{
    if (record->kind == RECORD_ABORT && !replicat->skipping) {
        replicat->barrier = BARRIER_SKIP;
        replicat->barrier_position = replicat->transaction_start;
        return rewind_batch(replicat, error);
    }
    replicat->applied.trail = trail_reader_position(replicat->reader);
    replicat->in_transaction = false;
    if (record->kind == RECORD_ABORT) {
        replicat->skipping = false;
        return commit_batch(replicat, error);
    }
    buffer_set_text(&replicat->applied.source_position, record->position);
    if (replicat->transaction_time_us != 0) {
        replicat->applied.commit_time_us = replicat->transaction_time_us;
        replicat->applier.counts.transactions++;
    }
    return clock_ms() - replicat->batch_started_ms < LONGEST_BATCH_MS ||
           commit_batch(replicat, error);
}

static bool take_record(Replicat *replicat, const Record *record, Error *error)
{
    switch (record->kind) {
    case RECORD_BEGIN:
        return take_begin(replicat, &record->transaction, error);
    case RECORD_COMMIT:
    case RECORD_ABORT:
        return take_end(replicat, record, error);
    default:
        return replicat->skipping || applier_take(&replicat->applier, record, error);
    }
}

static bool wait_for_more(Replicat *replicat, Error *error)
{
    GroupStatus *status = &replicat->run->status;
    int64_t started = clock_ms();
    trail_reader_wait(replicat->reader, STOP_POLL_MS);
    if (!replicat->in_transaction && clock_ms() - started >= STOP_POLL_MS / 2)
        status->lag_ms = 0;
    status_refresh(status, replicat->run->group);
    return stop_check(error);
}

static bool apply_trail(Replicat *replicat, Error *error)
{
    int64_t next_look_ms = 0;
    for (;;) {
        /* Asked first: the end that we then meet is no older than the request. */
        bool draining = replicat->run->once || stop_when_drained_requested();
        Record record;
        TrailResult result = trail_reader_next(replicat->reader, &record, error);
        if (result == TRAIL_FAILED ||
            (result == TRAIL_RECORD && !take_record(replicat, &record, error)))
            return false;

        if (result == TRAIL_END) {
            /* The target can work on a long transaction while the rest of it is captured. */
            if (!(replicat->in_transaction ? fold_flush(&replicat->applier.fold, error)
                                           : commit_batch(replicat, error)))
                return false;
            if (draining)
                return true;
            if (!wait_for_more(replicat, error))
                return false;
        } else if (clock_ms() >= next_look_ms) {
            next_look_ms = clock_ms() + LOOK_AROUND_MS;
            status_refresh(&replicat->run->status, replicat->run->group);
            if (!stop_check(error))
                return false;
        }
    }
}

/* Decides how to go on after a fault, and returns false if there is no way. */
static bool plan_replay(Replicat *replicat, Error *error)
{
    Applier *applier = &replicat->applier;
    MessageKind kind = error_kind(error);
    if (!replicat->in_batch || (kind != KIND_REJECTED && kind != KIND_FATAL) ||
        error->id == MESSAGE_CHECKPOINT_MOVED)
        return false;

    if (kind == KIND_REJECTED && applier->mode == APPLY_SETS && applier->folded_unique_keys) {
        applier->mode = APPLY_UNIQUE_IN_ORDER;
        replicat->keep_order_until_ms = clock_ms() + KEEP_ORDER_MS;
        return true;
    }
    if (kind == KIND_REJECTED && applier->mode != APPLY_ROWS) {
        log_message(REPLAYING_ROWS, error->text);
        applier->mode = APPLY_ROWS;
        replicat->row_by_row_until = trail_reader_position(replicat->reader);
        return true;
    }

    /* The fault is this transaction's. Stop exactly before it, with all earlier ones committed. */
    if (!replicat->in_transaction) {
        if (error->id == MESSAGE_TRAIL_DAMAGED || error->id == MESSAGE_TRAIL_RECORD_UNKNOWN)
            commit_batch(replicat, &(Error){0});
        return false;
    }
    if (replicat->transaction_id.size > 0)
        error_wrap(error, "source transaction %s", buffer_text(&replicat->transaction_id));
    replicat->barrier = BARRIER_FAIL;
    replicat->barrier_position = replicat->transaction_start;
    replicat->barrier_error = *error;
    return true;
}

static bool start(Replicat *replicat, Error *error)
{
    Run *run = replicat->run;
    Target *target = replicat->target;

    /* Only once the claim is ours has any earlier session's last commit landed or failed. */
    if (!target->driver->claim(target, error) ||
        !target->driver->read_checkpoint(target, &replicat->applied, error))
        return false;
    replicat->committed = replicat->applied.trail;
    if (replicat->committed.incarnation == 0 && run->status.trail.incarnation != 0)
        return fail(error, TARGET_CHECKPOINT_LOST, run->group->params.name);

    replicat->reader = trail_reader_new(run->group->trail, TRAIL_FOLLOW, replicat->committed);
    report_position(replicat);
    log_message(REPLICAT_STARTED, replicat->committed.sequence, replicat->committed.offset);
    run_note_working(run);
    crash_point("replicat-started");
    return true;
}

bool replicat_attempt(Run *run, Error *error)
{
    const Group *group = run->group;
    Replicat replicat = {.run = run};
    replicat.target = registry_open_target(
        &(TargetOptions){.url = group->url, .name = group->params.name}, error);
    if (replicat.target == NULL)
        return false;
    applier_init(&replicat.applier, replicat.target, &group->params);

    bool ok = start(&replicat, error);
    while (ok && !apply_trail(&replicat, error))
        ok = plan_replay(&replicat, error) && rewind_batch(&replicat, error);

    applier_free(&replicat.applier);
    registry_close_target(replicat.target);
    trail_reader_free(replicat.reader);
    buffer_free(&replicat.applied.source_position);
    buffer_free(&replicat.transaction_id);
    return ok;
}
