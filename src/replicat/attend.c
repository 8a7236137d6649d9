#include "replicat/attend.h"

#include "base/clock.h"
#include "base/stop.h"
#include "deployment/heartbeats.h"
#include "drivers/registry.h"

enum {
    LOOK_INTERVAL_MS = 40,
    WAITING_STEP_MS = 4,
};

void attend_free(Attendance *attendance)
{
    json_decref(attendance->holder);
}

static void look(Replicat *replicat)
{
    Attendance *attendance = &replicat->attendance;
    attend_free(attendance);
    attendance->holder = meeting_read_invitation(replicat->run->group, &attendance->invitation);
    attendance->next_look_ms = clock_ms() + LOOK_INTERVAL_MS;
}

static bool answer(Replicat *replicat, int64_t id, MeetingAnswer what, Error *error)
{
    replicat->attendance.answered_id = id;
    return meeting_answer(replicat->run->group, id, what, replicat->committed, error);
}

static bool wait_a_step(Replicat *replicat, Error *error)
{
    const TargetDriver *driver = replicat->target->driver;
    run_refresh(replicat->run);
    bool ok = stop_sleep_ms(WAITING_STEP_MS, error) &&
              (driver->keep_alive == NULL || driver->keep_alive(replicat->target, error));
    look(replicat);
    return ok;
}

/* Routes take their tolerance when they are made. */
static bool heed_tolerance(Replicat *replicat, Error *error)
{
    Routes *routes = &replicat->applier.routes;
    const json_t *wanted = replicat->attendance.invitation.tolerated;
    if (wanted == routes->tolerated || json_equal(wanted, routes->tolerated))
        return true;
    if (!batch_commit(replicat, error))
        return false;
    applier_forget(&replicat->applier);
    json_decref(routes->tolerated);
    routes->tolerated = json_deep_copy(wanted);
    return true;
}

static bool hang_back(Replicat *replicat, Error *error)
{
    Attendance *attendance = &replicat->attendance;
    const Invitation *invitation = &attendance->invitation;
    if (trail_position_compare(replicat->transaction_start, attendance->cleared) < 0)
        return true;
    TrailMark mark = {0};
    bool found = false;
    bool ok = trail_mark_read(replicat->run->group->trails[0].path, &mark, &found, error);
    int64_t id = invitation->id;
    int64_t until_ms = clock_ms() + invitation->delay_ms;
    ok = ok && batch_commit(replicat, error);
    while (ok && invitation->id == id && invitation->position == NULL && clock_ms() < until_ms)
        ok = wait_a_step(replicat, error);
    attendance->cleared = mark.durable;
    return ok;
}

/* Whether nothing that the position includes is still to come. */
static bool has_arrived(Replicat *replicat, const SourceDriver *source, const Transaction *next)
{
    const char *position = replicat->attendance.invitation.position;
    Buffer *applied = &replicat->applied.source_position;
    if (next != NULL)
        return next->commit_time_us != 0 && !source->reached(position, next->position);
    if (applied->size > 0 && source->reached(buffer_text(applied), position))
        return true;
    json_t *beat = heartbeats_find(replicat->run->group->trails[0].path,
                                   trail_reader_position(replicat->reader));
    const char *heard = json_get_text(beat, "source_position");
    bool arrived = heard != NULL && source->reached(heard, position);
    json_decref(beat);
    return arrived;
}

static bool halt(Replicat *replicat, const SourceDriver *source, Error *error)
{
    Attendance *attendance = &replicat->attendance;
    const Invitation *invitation = &attendance->invitation;
    Buffer *applied = &replicat->applied.source_position;
    int64_t id = invitation->id;
    int64_t longest_ms = invitation->longest_ms;
    MeetingAnswer outcome = ANSWER_MET;
    if (attendance->amid_loads)
        outcome = ANSWER_LOADING;
    else if (applied->size > 0 && !source->reached(invitation->position, buffer_text(applied)))
        outcome = ANSWER_BEYOND;
    if (!batch_commit(replicat, error) || !answer(replicat, id, outcome, error))
        return false;

    int64_t began_ms = clock_ms();
    bool ok = true;
    if (longest_ms == 0)
        run_note_indexing(replicat->run, true);
    while (ok && invitation->id == id && (longest_ms == 0 || clock_ms() - began_ms < longest_ms))
        ok = wait_a_step(replicat, error);
    attendance->ended_id = id;

    /* A host that may stay so long may have altered tables. */
    if (longest_ms == 0) {
        run_note_indexing(replicat->run, false);
        applier_forget(&replicat->applier);
    }
    return ok && (invitation->id != id || answer(replicat, id, ANSWER_LEFT, error));
}

/* Sets `*has_halted` if the invitation may since have changed. */
static bool follow_invitation(Replicat *replicat, const Transaction *next, bool *has_halted,
                              Error *error)
{
    Attendance *attendance = &replicat->attendance;
    const Invitation *invitation = &attendance->invitation;
    if (invitation->id == 0 || invitation->id == attendance->ended_id)
        return true;
    if (invitation->id != attendance->answered_id) {
        TrailPosition earlier;

        /* An earlier process of ours may have left it. */
        if (meeting_read_answer(replicat->run->group, invitation->id, &earlier) == ANSWER_LEFT) {
            attendance->ended_id = invitation->id;
            return true;
        }
        attendance->cleared = (TrailPosition){0};
        if (!answer(replicat, invitation->id, ANSWER_COMING, error))
            return false;
    }
    if (invitation->position == NULL && next != NULL && !hang_back(replicat, error))
        return false;
    const SourceDriver *source =
        registry_source_of_identity(json_get_text(trail_reader_header(replicat->reader), "source"));
    *has_halted = invitation->position != NULL && source != NULL &&
                  source->is_position(invitation->position) && has_arrived(replicat, source, next);
    return !*has_halted || halt(replicat, source, error);
}

bool attend(Replicat *replicat, const Transaction *next, Error *error)
{
    if (replicat->publisher != NULL)
        return true;
    if (clock_ms() >= replicat->attendance.next_look_ms)
        look(replicat);
    for (bool has_halted = true; has_halted;) {
        has_halted = false;
        if (!heed_tolerance(replicat, error) ||
            !follow_invitation(replicat, next, &has_halted, error))
            return false;
    }
    return true;
}
