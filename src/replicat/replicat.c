#include "replicat/replicat.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "drivers/registry.h"
#include "replicat/attend.h"
#include "replicat/control.h"
#include "replicat/ddl.h"
#include "replicat/rejoin.h"
#include "replicat/replay.h"
#include "replicat/split.h"
#include "replicat/start.h"
#include "trail/record_trace.h"

enum {
    LONGEST_BATCH_MS = 1000,
    LOOK_AROUND_MS = 50,
};

static void note_transaction(Replicat *replicat, const Transaction *transaction)
{
    Applier *applier = &replicat->applier;
    Circumstances *circumstances = &applier->circumstances;
    buffer_set_text(&replicat->transaction_id, transaction->id);
    buffer_set_text(&replicat->transaction_position, transaction->position);
    buffer_set_text(&replicat->transaction_place, transaction->place);
    circumstances->transaction = (Transaction){buffer_text(&replicat->transaction_position),
                                               buffer_text(&replicat->transaction_id),
                                               transaction->commit_time_us,
                                               "",
                                               transaction->thread,
                                               .place = buffer_text(&replicat->transaction_place)};
    if (circumstances->reached != NULL)
        return;
    const json_t *header = trail_reader_header(replicat->reader);
    split_note_source(&applier->routes.splits, json_get_text(header, "source"));
    const SourceDriver *source = registry_source_of_identity(json_get_text(header, "source"));
    applier->routes.in_load_trail = json_get_flag(header, "load");
    if (source != NULL) {
        circumstances->reached = source->reached;
        circumstances->is_position = source->is_position;
        circumstances->position_number = source->position_number;
    }
}

/* A transaction of the extract's own is never passed over. If it has a position, it says that the
 * trail lacks the changes up to there. */
static bool compare_with_beginning(Replicat *replicat, const Transaction *transaction, Error *error)
{
    Applier *applier = &replicat->applier;
    const Beginning *begin = &replicat->run->group->entry.begin;
    bool (*reached)(const char *, const char *) = applier->circumstances.reached;
    applier->routes.passing_over = begin->kind != BEGIN_AT_FIRST && !replicat->has_begun;
    applier->routes.target_is_ahead = false;
    if (!applier->routes.passing_over)
        return true;

    bool is_own = transaction->commit_time_us == 0;
    bool before = transaction->commit_time_us < begin->time_us;
    if (begin->kind != BEGIN_AT_TIME && transaction->position[0] != '\0') {
        if (reached == NULL || !applier->circumstances.is_position(begin->position))
            return fail(error, POSITION_INVALID, begin->position);
        before = reached(begin->position, transaction->position) &&
                 (is_own || begin->kind == BEGIN_AFTER_POSITION ||
                  !reached(transaction->position, begin->position));
        if (is_own && !before)
            return fail(error, BEGINNING_BEFORE_TRAIL, begin->position, transaction->position);
    }
    if (!is_own && before)
        applier->fate = FATE_SKIP;
    applier->routes.target_is_ahead = !is_own && before;
    replicat->has_begun = !is_own && !before;
    if (replicat->has_begun)
        routes_say(&applier->routes, BEGINNING_REACHED, transaction->id, transaction->position);
    return true;
}

/* A rebuilt trail goes back to where the slowest of its consumers stood. */
static bool target_has(Replicat *replicat, const char *position)
{
    bool (*reached)(const char *, const char *) = replicat->applier.circumstances.reached;
    Buffer *applied = &replicat->applied.source_position;
    return !replicat->has_caught_up && applied->size > 0 && reached != NULL &&
           reached(buffer_text(applied), position);
}

static bool pass_over_repeat(Replicat *replicat, const Transaction *transaction, Error *error)
{
    if (transaction->commit_time_us != 0) {
        replicat->has_caught_up = !target_has(replicat, transaction->position);
        replicat->skipping |= !replicat->has_caught_up;
    }
    return replicat->applied.trail.offset > 0 ||
           rejoin_check_beginning(replicat->run->group, trail_reader_header(replicat->reader),
                                  &replicat->applied, &replicat->applier.circumstances, error);
}

static bool meet_barrier(Replicat *replicat, Error *error)
{
    const ErrorRule *rule = replicat->barrier_rule;
    replicat->ends_batch = true;
    replicat->skipping = replicat->barrier == BARRIER_SKIP;
    if (replicat->skipping || replicat->barrier == BARRIER_ALONE)
        return true;
    if (replicat->barrier == BARRIER_FAIL) {
        *error = replicat->barrier_error;
        return false;
    }
    if (rule->response == RESPONSE_RETRY_TRANSACTION) {
        log_message(RETRYING, replicat->barrier_error.text, (double)rule->delay_ms / 1000);
        return stop_sleep_ms((int)rule->delay_ms, error);
    }
    replicat->applier.fate =
        rule->response == RESPONSE_DISCARD_TRANSACTION ? FATE_DISCARD : FATE_EXCEPTION;
    replicat->applier.fate_reason = &replicat->barrier_error;
    return true;
}

/* They may build on any earlier transaction, so those are committed before them. */
static bool take_first_steps(Replicat *replicat, Error *error)
{
    Routes *routes = &replicat->applier.routes;
    int order = trail_position_compare(replicat->transaction_start, replicat->first_steps_position);
    if (order == 0)
        return batch_commit(replicat, error) && ddl_take_first_steps(routes, error);
    if (order < 0)
        return true;

    /* One that had to be taken within its transaction is of use only after a commit. */
    arena_free(&routes->first_steps.arena);
    routes->first_steps = (FirstSteps){0};
    return batch_commit(replicat, error);
}

static bool take_begin(Replicat *replicat, const Transaction *transaction, Error *error)
{
    replicat->transaction_start = trail_reader_record_start(replicat->reader);
    if (!attend(replicat, transaction, error))
        return false;
    if (replicat->applier.routes.first_steps.count > 0 && !take_first_steps(replicat, error))
        return false;
    bool at_barrier =
        replicat->barrier != BARRIER_NONE &&
        trail_position_compare(replicat->transaction_start, replicat->barrier_position) == 0;

    Steps *steps = &replicat->applier.routes.steps;
    bool has_steps = steps_commit(steps) && trail_position_equal(replicat->transaction_start,
                                                                 replicat->first_steps_position);

    Routes *routes = &replicat->applier.routes;
    bool is_apart = split_has_appointment(&routes->splits, replicat->transaction_start);

    /* Whole transactions must not wait for one that is still being written. */
    if ((at_barrier || has_steps || is_apart || !trail_reader_has_transaction(replicat->reader)) &&
        !batch_commit(replicat, error))
        return false;
    note_transaction(replicat, transaction);
    replicat->applier.fate = FATE_APPLY;
    replicat->applier.has_rows = false;
    replicat->ends_batch = is_apart;
    if ((at_barrier && !meet_barrier(replicat, error)) ||
        !pass_over_repeat(replicat, transaction, error) ||
        !compare_with_beginning(replicat, transaction, error) ||
        !split_begin_transaction(routes, replicat->transaction_start, replicat->committed,
                                 !replicat->in_batch, error))
        return false;
    replicat->in_transaction = true;
    if (!replicat->in_batch) {
        replicat->in_batch = true;
        replicat->batch_started_ms = clock_ms();
        if (!replicat->target->driver->begin(replicat->target, error))
            return false;
    }
    replicat->has_records = false;
    if (!steps_begin_transaction(steps, replicat->transaction_start, &replicat->applied, error))
        return false;
    replicat->surveying = has_steps && !steps->is_whole && !replicat->skipping;
    return publisher_begin(replicat->publisher, replicat->transaction_start,
                           buffer_text(&replicat->applied.source_position), error);
}

static bool batch_is_full(const Replicat *replicat)
{
    uint64_t size = replicat->run->group->params.group_operations;
    if (!replicat->ends_batch && publisher_awaits_more(replicat->publisher))
        return false;
    if (replicat->ends_batch || (size > 0 && replicat->applier.operations >= size))
        return true;
    return (size == 0 || replicat->applier.operations == 0) &&
           clock_ms() - replicat->batch_started_ms >= LONGEST_BATCH_MS;
}

static bool rules_transactions(const ErrorRule *rule)
{
    while (rule != NULL && rule->response < RESPONSE_RETRY_TRANSACTION)
        rule = rule->earlier;
    return rule != NULL;
}

static bool take_end(Replicat *replicat, const Record *record, Error *error)
{
    Applier *applier = &replicat->applier;
    if (record->kind == RECORD_ABORT && !replicat->skipping) {
        replicat->barrier = BARRIER_SKIP;
        replicat->barrier_position = replicat->transaction_start;
        return batch_rewind(replicat, error);
    }
    Steps *steps = &applier->routes.steps;
    if (replicat->surveying) {
        steps->is_whole = true;
        return batch_rewind(replicat, error);
    }
    if (!split_end_transaction(&applier->routes.splits, error) ||
        (steps->is_whole && !steps_end_transaction(steps, error)))
        return false;
    if (!replicat->skipping && !publisher_end(replicat->publisher, record, error))
        return false;
    replicat->ends_batch |= steps->is_whole;
    replicat->applied.trail = trail_reader_position(replicat->reader);
    replicat->skipping = false;
    if (record->kind == RECORD_COMMIT)
        replicat->attendance.amid_loads = record->amid_loads;
    if (record->kind == RECORD_COMMIT && !target_has(replicat, record->position)) {
        buffer_set_text(&replicat->applied.source_position, record->position);
        if (applier->circumstances.transaction.commit_time_us != 0) {
            replicat->applied.commit_time_us = applier->circumstances.transaction.commit_time_us;
            applier->counts.transactions += applier->fate == FATE_APPLY;
        }
    }

    /* Row by row, a fault that shows only at the commit must be this one transaction's. */
    if (applier->mode == APPLY_ROWS && applier->has_rows &&
        rules_transactions(applier->common_errors) && !batch_commit(replicat, error)) {
        const ErrorRule *rule = error_kind(error) == KIND_REJECTED
                                    ? error_rule_find(applier->common_errors, error->numbers)
                                    : NULL;
        applier->transaction_rule = rule != NULL && rule->response >= RESPONSE_RETRY_TRANSACTION &&
                                            applier->fate == FATE_APPLY
                                        ? rule
                                        : NULL;
        return false;
    }
    replicat->in_transaction = false;
    return !batch_is_full(replicat) || batch_commit(replicat, error);
}

/* SKIPTRANSACTION is for the first transaction with rows, which is the one that a stop is before.
 */
static void heed_skip(Replicat *replicat)
{
    const GroupEntry *entry = &replicat->run->group->entry;
    const Transaction *transaction = &replicat->applier.circumstances.transaction;
    if (replicat->skip_is_spent || replicat->applier.fate != FATE_APPLY)
        return;
    replicat->skip_is_spent = true;
    if (!trail_position_equal(entry->skip_after, replicat->committed))
        return;
    replicat->applier.fate = FATE_SKIP;
    replicat->ends_batch = true;
    log_message(TRANSACTION_SKIPPED, transaction->id, transaction->position);
}

static bool is_older_load(const Replicat *replicat, const Record *record)
{
    const Applier *applier = &replicat->applier;
    const Group *group = replicat->run->group;
    return record->kind == RECORD_LOAD_BEGIN && applier->routes.passing_over &&
           !applier->routes.in_load_trail && group->entry.begin.position != NULL &&
           applier->circumstances.reached != NULL &&
           applier->circumstances.reached(group->entry.begin.position, record->load.snapshot) &&
           params_selects(&group->params, record->table->name);
}

/* The checkpoint never stands inside such a load, so a restart meets its beginning again. */
static bool pass_older_load(Replicat *replicat, Error *error)
{
    TrailPosition end = replicat->transaction_start;
    if (!replicat_find_end_of_loads(replicat->run->group, replicat->applier.circumstances.reached,
                                    &end, error))
        return false;
    trail_reader_seek(replicat->reader, end);
    replicat->applied.trail = end;
    replicat->in_transaction = false;
    return true;
}

/* Saves applying the batch twice, where a transaction shows at once that DDL is likely. */
static bool announces_steps(const Replicat *replicat, const Record *record)
{
    const Steps *steps = &replicat->applier.routes.steps;
    return steps_commit(steps) && !steps->is_whole && !replicat->has_records &&
           (record->kind == RECORD_DEFINE || record->kind == RECORD_DROP ||
            record->kind == RECORD_LOAD_BEGIN || record->kind == RECORD_LOAD_CATCH_UP);
}

static bool take_record(Replicat *replicat, const Record *record, Error *error)
{
    if (trace_shows(TRACE_RECORDS))
        record_trace(record, NULL, trail_reader_record_start(replicat->reader));
    switch (record->kind) {
    case RECORD_BEGIN:
        return take_begin(replicat, &record->transaction, error);
    case RECORD_COMMIT:
    case RECORD_ABORT:
        return take_end(replicat, record, error);
    default:
        break;
    }
    TrailPosition at = trail_reader_record_start(replicat->reader);
    if (replicat->skipping || replicat->surveying ||
        (record->kind == RECORD_PART && replicat->publisher == NULL) ||
        !steps_begin_record(&replicat->applier.routes.steps, at))
        return true;
    if (is_older_load(replicat, record))
        return pass_older_load(replicat, error);
    if (announces_steps(replicat, record)) {
        replicat->first_steps_position = replicat->transaction_start;
        replicat->in_transaction = false;
        return batch_commit(replicat, error) && batch_rewind(replicat, error);
    }
    replicat->has_records |= record->kind != RECORD_TABLE;
    if (replicat->run->group->entry.skips &&
        (record->kind == RECORD_CHANGE || record->kind == RECORD_LOAD_ROW))
        heed_skip(replicat);
    replicat->applier.circumstances.trail_sequence = at.sequence;
    replicat->applier.circumstances.trail_offset = at.offset;
    return replicat->publisher != NULL ? publisher_take(replicat->publisher, record, error)
                                       : applier_take(&replicat->applier, record, error);
}

static bool wait_for_more(Replicat *replicat, Error *error)
{
    GroupStatus *status = &replicat->run->status;
    if (!replicat->in_batch && !(attend(replicat, NULL, error) &&
                                 pulse_while_idle(&replicat->pulse, replicat->run, replicat->target,
                                                  &replicat->applied, replicat->reader, error)))
        return false;
    run_refresh(replicat->run);
    int64_t started = clock_ms();
    trail_reader_wait(replicat->reader, STOP_POLL_MS);
    if (!replicat->in_transaction && clock_ms() - started >= STOP_POLL_MS / 2)
        status->lag_ms = 0;
    const TargetDriver *driver = replicat->target->driver;
    return stop_check(error) &&
           (driver->keep_alive == NULL || driver->keep_alive(replicat->target, error));
}

/* A load's last commit is the only one with a position. */
static bool awaits_rest_of_load(const Replicat *replicat)
{
    const json_t *header = trail_reader_header(replicat->reader);
    return replicat->run->group->ends &&
           (header == NULL ||
            (json_get_flag(header, "load") && replicat->applied.source_position.size == 0));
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
            bool stays_open = replicat->in_transaction ||
                              (!draining && publisher_awaits_more(replicat->publisher));
            if (!(stays_open ? fold_flush(&replicat->applier.fold, error)
                             : batch_commit(replicat, error)))
                return false;
            if (draining && !awaits_rest_of_load(replicat))
                return true;
            if (!wait_for_more(replicat, error))
                return false;
        } else if (clock_ms() >= next_look_ms) {
            next_look_ms = clock_ms() + LOOK_AROUND_MS;
            run_refresh(replicat->run);
            if (!stop_check(error))
                return false;
        }
    }
}

static bool start(Replicat *replicat, Error *error)
{
    Run *run = replicat->run;

    if (!replicat_find_start(run, replicat->target, &replicat->applied, error))
        return false;
    replicat->committed = replicat->applied.trail;
    if (!steps_recover(&replicat->applier.routes.steps, error))
        return false;
    replicat->reader =
        trail_reader_new(run->group->trails[0].path, TRAIL_FOLLOW, replicat->committed);
    replicat->applier.ties.reader = replicat->reader;
    if (replicat->publisher != NULL)
        trail_reader_only_whole(replicat->reader);
    batch_report_position(replicat);
    log_message(REPLICAT_STARTED, replicat->committed.sequence, replicat->committed.offset);
    if (run->group->entry.begin.position != NULL)
        log_message(PASSING_OVER, run->group->entry.begin.position);
    run_note_working(run);
    crash_point("replicat-started");
    return true;
}

bool replicat_attempt(Run *run, Error *error)
{
    Replicat replicat = {.run = run};
    TargetOptions options = replicat_target_options(run->group);
    options.takeover = run->has_worked             ? TAKEOVER_NONE
                       : run->status.was_cut_short ? TAKEOVER_OWN_PLACE
                                                   : TAKEOVER_ANY;
    replicat.target = registry_open_target(&options, error);
    if (replicat.target == NULL)
        return false;
    memory_keep_freed();
    applier_init(&replicat.applier, replicat.target, run);
    replicat.applier.routes.steps.journal =
        (Journal){replicat.target, batch_commit_part, &replicat};

    replicat.publisher = publisher_new(&replicat.applier, batch_commit_and_go_on, &replicat);

    bool started = start(&replicat, error);
    bool ok = started;
    while (ok && !apply_trail(&replicat, error))
        ok = replay_plan(&replicat, error) && batch_rewind(&replicat, error);
    if (started && !ok)
        rejoin_judge_fault(run->group, replicat.target, replicat.committed, error);

    attend_free(&replicat.attendance);
    publisher_free(replicat.publisher);
    applier_free(&replicat.applier);
    registry_close_target(replicat.target);
    trail_reader_free(replicat.reader);
    buffer_free(&replicat.applied.source_position);
    buffer_free(&replicat.transaction_id);
    buffer_free(&replicat.transaction_position);
    buffer_free(&replicat.transaction_place);
    return ok;
}
