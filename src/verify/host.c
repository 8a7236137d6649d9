#include "verify/host.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/status.h"

enum {
    STEP_MS = 5,
    LOADING_STEP_MS = 200,
    NOTICE_INTERVAL_MS = 10000,
};

bool host_open(Host *host, const Scope *scope, bool starts_groups, Error *error)
{
    *host = (Host){scope, starts_groups};
    host->locks = arena_new(&host->arena, scope->leg_count, sizeof(File));
    host->halts = arena_new(&host->arena, scope->leg_count, sizeof(TrailPosition));
    bool ok = true;
    for (size_t i = 0; ok && i < scope->leg_count; i++)
        ok = meeting_lock(scope->legs[i].replicat, &host->locks[i], error);
    return ok;
}

void host_close(Host *host)
{
    for (size_t i = 0; host->locks != NULL && i < host->scope->leg_count; i++) {
        if (host->locks[i].path != NULL)
            meeting_withdraw(host->scope->legs[i].replicat);
    }
    escort_end(&host->escort);
    for (size_t i = 0; host->locks != NULL && i < host->scope->leg_count; i++)
        file_close(&host->locks[i]);
    json_decref(host->repairable);
    arena_free(&host->arena);
    *host = (Host){0};
}

static bool send(Host *host, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < host->scope->leg_count; i++)
        ok = meeting_invite(host->scope->legs[i].replicat, &host->invitation, error);
    return ok;
}

/* A replicat that is stopped may have stopped at one of the rows that are to be repaired. */
static bool tend_groups(Host *host, Error *error)
{
    const Scope *scope = host->scope;
    for (size_t i = 0; host->invitation.tolerated != host->repairable && i < scope->leg_count;
         i++) {
        if (group_process(scope->legs[i].replicat) != 0)
            continue;
        host->invitation.tolerated = host->repairable;
        if (!send(host, error))
            return false;
    }
    return (!host->starts_groups || escort_start(&host->escort, scope, error)) &&
           escort_check(&host->escort, scope, error);
}

static bool wait_a_step(Host *host, int step_ms, int64_t *notice_ms, const Group *group,
                        const char *what, Error *error)
{
    if (*notice_ms == 0)
        *notice_ms = clock_ms() + NOTICE_INTERVAL_MS;
    if (clock_ms() >= *notice_ms) {
        log_message(MEETING_AWAITED, group->name, what);
        *notice_ms = clock_ms() + NOTICE_INTERVAL_MS;
    }
    return stop_sleep_ms(step_ms, error) && tend_groups(host, error);
}

static const Group *find_busy_extract(const Scope *scope)
{
    for (const Leg *leg = scope->legs; leg < scope->legs + scope->leg_count; leg++) {
        json_t *status = leg->extract != NULL ? status_observe(leg->extract) : NULL;
        bool is_busy = status != NULL && !text_equal(json_get_text(status, "state"), "running");
        json_decref(status);
        if (is_busy)
            return leg->extract;
    }
    return NULL;
}

/* Waits until each has given an answer from `least` on, and yields the last in their order. */
static bool collect(Host *host, MeetingAnswer least, MeetingAnswer *worst, Error *error)
{
    int64_t notice_ms = 0;
    *worst = least;
    for (size_t i = 0; i < host->scope->leg_count;) {
        const Group *replicat = host->scope->legs[i].replicat;
        MeetingAnswer answer = meeting_read_answer(replicat, host->invitation.id, &host->halts[i]);
        *worst = answer > *worst ? answer : *worst;
        if (answer >= least)
            i++;
        else if (!wait_a_step(host, STEP_MS, &notice_ms, replicat, "to catch up", error))
            return false;
    }
    return true;
}

bool host_invite(Host *host, int64_t delay_ms, int64_t longest_ms, Error *error)
{
    int64_t notice_ms = 0;
    bool ok = tend_groups(host, error);
    for (const Group *extract; ok && (extract = find_busy_extract(host->scope)) != NULL;)
        ok = wait_a_step(host, LOADING_STEP_MS, &notice_ms, extract,
                         "to be running, with no load under way", error);
    MeetingAnswer answer;
    host->invitation =
        (Invitation){clock_wall_us(), NULL, delay_ms, longest_ms, host->invitation.tolerated};
    return ok && send(host, error) && collect(host, ANSWER_COMING, &answer, error);
}

bool host_meet(Host *host, const char *position, MeetingAnswer *worst, Error *error)
{
    TrailPosition earlier = host->halts[0];
    host->invitation.position = arena_text(&host->arena, position);
    if (!send(host, error) || !collect(host, ANSWER_MET, worst, error))
        return false;

    /* A load that ends with its table's DROP is the last that an idle trail tells of. */
    if (find_busy_extract(host->scope) != NULL)
        *worst = ANSWER_LOADING;
    else if (*worst == ANSWER_LOADING && host->scope->legs[0].extract != NULL &&
             trail_position_equal(earlier, host->halts[0]))
        *worst = ANSWER_MET;
    return true;
}

bool host_is_still_met(Host *host)
{
    bool is_met = true;
    for (size_t i = 0; i < host->scope->leg_count; i++) {
        TrailPosition halt;
        is_met &= meeting_read_answer(host->scope->legs[i].replicat, host->invitation.id, &halt) !=
                  ANSWER_LEFT;
    }
    return is_met;
}

bool host_release(Host *host, Error *error)
{
    host->invitation = (Invitation){.tolerated = host->invitation.tolerated};
    return send(host, error);
}

bool host_drain(Host *host, Source *source, int64_t longest_ms, Buffer *mark, Error *error)
{
    MeetingAnswer answer = ANSWER_LOADING;
    bool ok = source->driver->mark(source, mark, error);
    for (bool is_first = true; ok && answer == ANSWER_LOADING; is_first = false)
        ok = (is_first || (host_release(host, error) && stop_sleep_ms(LOADING_STEP_MS, error))) &&
             host_invite(host, 0, longest_ms, error) &&
             host_meet(host, buffer_text(mark), &answer, error);
    return ok;
}
