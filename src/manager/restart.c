#include "manager/restart.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "deployment/status.h"

enum {
    DEFAULT_WAIT_SECONDS = 1,
    LONGEST_WAIT_SECONDS = 15 * 60,
};

static bool applies_to(const GroupPattern *pattern, const Group *group)
{
    /* A second run of a one-off load would be a new load. */
    return !group_is_task(group) && group_matches(group, *pattern);
}

/* The last that applies, or NULL if the group is not to be restarted. */
static const RestartRule *find_rule(const ManagerSettings *settings, const Group *group)
{
    for (size_t i = settings->restart_count; i-- > 0;) {
        const RestartRule *rule = &settings->restarts[i];
        if (applies_to(&rule->groups, group))
            return rule->retries > 0 ? rule : NULL;
    }
    return NULL;
}

static uint64_t wait_seconds(const RestartRule *rule, uint64_t retries)
{
    uint64_t wait = rule->wait_seconds > 0 ? rule->wait_seconds : DEFAULT_WAIT_SECONDS;
    for (; retries > 0 && wait < LONGEST_WAIT_SECONDS; retries--)
        wait = wait * 2 < LONGEST_WAIT_SECONDS ? wait * 2 : LONGEST_WAIT_SECONDS;
    return wait;
}

/* Forgets the retries of a window that has passed. Returns what is left of it. */
static int64_t window_left_ms(RestartWatch *watch, const RestartRule *rule)
{
    int64_t left = watch->window_start_ms + (int64_t)rule->reset_seconds * 1000 - clock_ms();
    if (left <= 0)
        watch->retries = 0;
    return left;
}

static void plan_restart(RestartWatch *watch, const Group *group, const RestartRule *rule)
{
    char duration[TEXT_QUANTITY_SIZE];
    const char *kind = group_kind_name(group->kind);
    int64_t left_ms = window_left_ms(watch, rule);
    if (watch->retries >= rule->retries) {
        watch->due_ms = clock_ms() + left_ms;
        log_message(MANAGER_GAVE_UP, kind, group->name, rule->retries,
                    text_of_duration((uint64_t)(left_ms + 999) / 1000, duration));
        return;
    }
    uint64_t wait = wait_seconds(rule, watch->retries);
    watch->due_ms = clock_ms() + (int64_t)wait * 1000;
    log_message(MANAGER_WILL_RESTART, kind, group->name, text_of_duration(wait, duration),
                watch->retries + 1, rule->retries);
}

static void note_abend(RestartWatch *watch, const Group *group, const Error *cause,
                       const RestartRule *rule)
{
    Error abend;
    fail(&abend, MANAGER_SAW_ABEND, group_kind_name(group->kind), group->name,
         message_get(cause->id)->number, cause->text);
    error_add_hint(&abend, "%s", cause->hint);
    log_error(&abend);
    watch->down = cause->id != MESSAGE_STREAM_FENCED;
    if (rule != NULL && watch->down)
        plan_restart(watch, group, rule);
}

static void note_failed_launch(RestartWatch *watch, const Group *group, const Error *error,
                               const RestartRule *rule)
{
    /* Someone else was quicker to start it. */
    if (error->id != MESSAGE_ALREADY_RUNNING)
        note_abend(watch, group, error, rule);
}

static void launch(RestartWatch *watch, const Group *group, const RestartRule *rule)
{
    Error error;
    if (process_launch_open(&watch->launch, group, &error))
        log_message(MANAGER_STARTED_GROUP, group_kind_name(group->kind), group->name,
                    (int)watch->launch.pid);
    else
        note_failed_launch(watch, group, &error, rule);
}

static bool launch_is_pending(RestartWatch *watch, const Group *group, const RestartRule *rule)
{
    if (watch->launch.pid == 0)
        return false;
    Error error;
    LaunchState state = process_launch_check(&watch->launch, group, &error);
    if (state == LAUNCH_PENDING)
        return true;
    process_launch_close(&watch->launch);
    if (state == LAUNCH_FAILED)
        note_failed_launch(watch, group, &error, rule);
    return false;
}

/* The lock and the status cannot be read at one instant, so a group that is just starting,
 * stopping or being killed can look abended. One that is leaves both as they are. */
static bool is_at_rest(const Group *group, const json_t *status)
{
    if (process_is_being_killed(group) || group_process(group) != 0)
        return false;
    json_t *again = status_read(group);
    bool same = json_equal(status, again);
    json_decref(again);
    return same;
}

/* Takes note of a change in the group's state. Returns whether it is certainly not running. */
static bool observe(RestartWatch *watch, const Group *group, const RestartRule *rule)
{
    json_t *status = status_read(group);
    json_t *observed = status_observe(group);
    const char *state = json_get_text(observed, "state");
    const char *started = json_get_text(status, "started");
    int64_t writer = json_get_number(status, "pid");

    /* A command such as ALTER holds the lock too, without running the group. */
    int64_t holder = json_get_number(observed, "pid");
    bool at_rest = holder == 0 && is_at_rest(group, status);
    char *seen = memory_format("%" PRId64 " %s %s", writer, started != NULL ? started : "",
                               at_rest ? state : "alive");
    if ((at_rest || (holder != 0 && holder == writer)) && !text_equal(seen, watch->seen)) {
        free(watch->seen);
        watch->seen = memory_text(seen);
        watch->down = false;
        if (at_rest && text_equal(state, "abended")) {
            Error cause;
            process_explain_abend(group, status, &cause);
            note_abend(watch, group, &cause, rule);
        }
    }
    free(seen);
    json_decref(observed);
    json_decref(status);
    return at_rest;
}

void restart_look(RestartWatch *watch, const Group *group, const ManagerSettings *settings)
{
    const RestartRule *rule = find_rule(settings, group);
    if (launch_is_pending(watch, group, rule) || !observe(watch, group, rule) || !watch->down ||
        rule == NULL || clock_ms() < watch->due_ms)
        return;
    window_left_ms(watch, rule);
    if (watch->retries++ == 0)
        watch->window_start_ms = clock_ms();
    launch(watch, group, rule);
}

void restart_look_first(RestartWatch *watch, const Group *group, const ManagerSettings *settings)
{
    bool autostarts = false;
    for (size_t i = 0; i < settings->autostart_count; i++)
        autostarts |= applies_to(&settings->autostarts[i], group);
    json_t *status = status_read(group);
    autostarts &= !status_says_fenced(status);
    json_decref(status);
    if (!autostarts)
        restart_look(watch, group, settings);
    else if (observe(watch, group, NULL))
        launch(watch, group, find_rule(settings, group));
}

void restart_free(RestartWatch *watch)
{
    process_launch_close(&watch->launch);
    free(watch->seen);
}
