#include "deployment/runner.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/copies.h"

enum {
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 10000,
};

void run_note_working(Run *run)
{
    run->has_worked = true;
    run->status.has_error = false;
    run->status.state = "running";
    run->status.moved_us = clock_wall_us();
    status_write(&run->status, run->group);
}

static void report_count(Run *run)
{
    const ReportCountSetting *setting = &run->group->params.report_count;
    const Stats *stats = &run->status.stats;
    if (setting->records == 0 && setting->seconds == 0)
        return;
    int64_t now = clock_wall_us();
    double seconds =
        (double)(now - (run->counted_us != 0 ? run->counted_us : stats->since_us)) / 1e6;
    if (setting->records != 0
            ? stats->records / setting->records == run->counted_records / setting->records
            : seconds < (double)setting->seconds)
        return;

    char rate[100] = "";
    if (setting->with_rate && seconds > 0)
        snprintf(rate, sizeof(rate), "; rate %.0f a second since the start, delta %.0f",
                 (double)stats->records * 1e6 / (double)(now - stats->since_us),
                 (double)(stats->records - run->counted_records) / seconds);
    log_message(RECORD_COUNT, stats->records, rate);
    run->counted_us = now;
    run->counted_records = stats->records;
}

void run_settle(Run *run, bool committed)
{
    stats_settle(&run->status.stats, committed);
    discards_settle(&run->discards, committed);
    if (committed && run->group->params.report_count.records != 0)
        report_count(run);
}

void run_refresh(Run *run)
{
    /* An extract and a path also come by here while their other end is silent. */
    if (run->group->kind == GROUP_REPLICAT)
        run->status.moved_us = clock_wall_us();
    report_count(run);
    tracing_follow(&run->tracing, run->group, run->status.trail);
    status_refresh(&run->status, run->group);
    reporter_refresh(&run->reporter, run->group, &run->status);
}

void run_note_indexing(Run *run, bool is_indexing)
{
    run->status.is_indexing = is_indexing;
    run->status.moved_us = clock_wall_us();
    status_write_state(&run->status, run->group);
    reporter_refresh(&run->reporter, run->group, &run->status);
}

static bool passes_by_itself(const Run *run, const Error *error)
{
    /* After a cut connection, the lock's holder may be our own old session. */
    return error_kind(error) == KIND_RETRY || (error->id == MESSAGE_NAME_IN_USE && run->has_worked);
}

/* The claim has waited for some seconds already, so the next attempt follows at once. */
static void stand_by(Run *run)
{
    if (!text_equal(run->status.state, "standby"))
        log_message(STANDING_BY, run->group->params.name);
    reporter_end(&run->reporter, run->group, NULL);
    run->has_stood_by = true;
    run->backoff_ms = 0;
    run->status.state = "standby";
    run->status.has_error = false;
    run->status.load = (LoadStatus){0};
    status_write(&run->status, run->group);
}

static bool attempt_until_settled(Run *run, RunAttempt *attempt, Error *error)
{
    for (;;) {
        int64_t started = clock_ms();
        bool done = attempt(run, error);

        /* A commit whose answer was lost may have landed, so what it discarded is kept. */
        stats_settle(&run->status.stats, false);
        discards_settle(&run->discards, true);
        if (done)
            return true;
        if (error->id == MESSAGE_NAME_IN_USE && copies_are_possible(run->group)) {
            stand_by(run);
            continue;
        }
        if (!passes_by_itself(run, error))
            return false;

        bool lasted = clock_ms() - started >= LONGEST_BACKOFF_MS;
        run->backoff_ms = run->backoff_ms == 0 || lasted ? FIRST_BACKOFF_MS : run->backoff_ms * 2;
        if (run->backoff_ms > LONGEST_BACKOFF_MS)
            run->backoff_ms = LONGEST_BACKOFF_MS;
        log_message(RETRYING, error->text, run->backoff_ms / 1000.0);
        run->status.state = "retrying";
        run->status.has_error = true;
        run->status.error = *error;
        tracing_follow(&run->tracing, run->group, run->status.trail);
        status_write(&run->status, run->group);
        reporter_refresh(&run->reporter, run->group, &run->status);
        if (!stop_sleep_ms(run->backoff_ms, error))
            return false;
    }
}

static void report_end(Run *run, int exit_status, const Error *error)
{
    Buffer text = {0};
    json_t *stats = stats_to_json(&run->status.stats);
    stats_describe(stats, run->group->kind, &text);
    buffer_add_char(&text, '\n');
    log_add_to_report(buffer_text(&text));
    json_decref(stats);
    buffer_free(&text);

    const Counts *counts = &run->status.counts;
    run->status.state = exit_status == 0 ? "stopped" : "abended";
    run->status.has_error = exit_status != 0;
    if (run->status.has_error) {
        run->status.error = *error;
        log_error(error);
    } else {
        log_message(GROUP_STOPPED, counts->loaded_rows, counts->transactions,
                    counts->changes[CHANGE_INSERT], counts->changes[CHANGE_UPDATE],
                    counts->changes[CHANGE_DELETE], counts->changes[CHANGE_TRUNCATE]);
    }
    status_write(&run->status, run->group);
    reporter_end(&run->reporter, run->group, &run->status);
}

int run_group(Group *group, bool once, RunAttempt *attempt)
{
    /* The faults of a group that exists belong in its report. */
    Error error;
    if ((group->entry.kind == 0 && !group_prepare(group, &error)) || !group_lock(group, &error)) {
        log_error(&error);
        return error_exit_status(&error);
    }
    log_start_report(group->name, group->report_path);

    Run run = {.group = group, .once = once || group_is_task(group)};
    SavedEnvironment environment = {0};
    tracing_start(&run.tracing, group);
    status_init(&run.status, group);
    status_write(&run.status, group);
    bool prepared = group_prepare(group, &error);
    if (prepared)
        findings_log(&group->params.findings);
    group_swap_environment(group, &environment);
    bool done = prepared && group_ensure_entry(group, &error) &&
                discards_start(&run.discards, group, &error) &&
                attempt_until_settled(&run, attempt, &error);
    int exit_status = done ? 0 : error_exit_status(&error);

    tracing_end(&run.tracing, group);
    report_end(&run, exit_status, &error);
    if (!done && exit_status == 0 && (run.once || stop_when_drained_requested())) {
        log_message(STOPPED_EARLY);
        exit_status = 1;
    }
    group_swap_environment(group, &environment);
    discards_close(&run.discards);
    room_watch_free(&run.room);
    status_free(&run.status);
    buffer_free(&run.once_goal);
    return exit_status;
}
