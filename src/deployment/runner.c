#include "deployment/runner.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"

enum {
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 10000,
};

void run_note_working(Run *run)
{
    run->has_worked = true;
    run->status.has_error = false;
    run->status.state = "running";
    status_write(&run->status, run->group);
}

static bool passes_by_itself(const Run *run, const Error *error)
{
    /* After a cut connection, the lock's holder may be our own old session. */
    return error_kind(error) == KIND_RETRY || (error->id == MESSAGE_NAME_IN_USE && run->has_worked);
}

static bool attempt_until_settled(Run *run, RunAttempt *attempt, Error *error)
{
    for (;;) {
        int64_t started = clock_ms();
        if (attempt(run, error))
            return true;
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
        status_write(&run->status, run->group);
        if (!stop_sleep_ms(run->backoff_ms, error))
            return false;
    }
}

int run_group(Group *group, bool once, RunAttempt *attempt)
{
    Error error;
    if (!deployment_make_directories(group->directory, &error) ||
        !deployment_lock(&group->lock, group->lock_path, group->params.group, &error)) {
        log_error(&error);
        return error_exit_status(&error);
    }
    log_start_report(group->params.group, group->report_path);

    Run run = {.group = group, .once = once};
    status_init(&run.status, group);
    status_write(&run.status, group);
    bool done = attempt_until_settled(&run, attempt, &error);
    int exit_status = done ? 0 : error_exit_status(&error);

    const Counts *counts = &run.status.counts;
    run.status.state = exit_status == 0 ? "stopped" : "abended";
    run.status.has_error = exit_status != 0;
    if (run.status.has_error) {
        run.status.error = error;
        log_error(&error);
    } else {
        log_message(GROUP_STOPPED, counts->loaded_rows, counts->transactions,
                    counts->changes[CHANGE_INSERT], counts->changes[CHANGE_UPDATE],
                    counts->changes[CHANGE_DELETE], counts->changes[CHANGE_TRUNCATE]);
    }
    status_write(&run.status, group);
    if (!done && exit_status == 0 && (once || stop_when_drained_requested())) {
        log_message(STOPPED_EARLY);
        exit_status = 1;
    }
    status_free(&run.status);
    buffer_free(&run.once_goal);
    return exit_status;
}
