#include "manager/lag.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/status.h"
#include "trail/reader.h"
#include "trail/store.h"

enum {
    DEFAULT_REPORT_SECONDS = 10 * 60,

    /* A group at work writes its status several times in this span, also when it is idle. */
    SILENT_AFTER_MS = 2000,
};

typedef struct {
    const json_t *status;
    const char *state;
    bool at_work;
    bool status_is_new;
    bool silent;
} Sighting;

static void begin_wait(LagWatch *watch)
{
    watch->behind = true;
    watch->behind_since_ms = clock_ms();
}

static TrailPosition applied_position(const Sighting *seen, const TrailMark *mark)
{
    TrailPosition applied = trail_position_get(seen->status, "trail");
    return applied.incarnation == mark->boundary.incarnation ? applied : (TrailPosition){0};
}

/* A replicat that has applied nothing has no position, even where there is only a header. */
static bool is_empty(const char *trail)
{
    if (trail_is_hosted(trail))
        return false;
    Record record;
    TrailReader *reader = trail_reader_new(trail, TRAIL_FOLLOW, (TrailPosition){0});
    bool empty = trail_reader_next(reader, &record, &(Error){0}) == TRAIL_END;
    trail_reader_free(reader);
    return empty;
}

/* A replicat is behind while the trail has a whole transaction that it has not applied. The wait
 * starts afresh only when it has applied all that was there when the wait began. */
static void follow_replicat(LagWatch *watch, const Group *group, const Sighting *seen)
{
    TrailMark mark = {0};
    bool found = false;
    if (group->trail_count == 0 ||
        !trail_mark_read(group->trails[0].path, &mark, &found, &(Error){0}) || !found) {
        watch->behind = false;
        return;
    }
    TrailPosition applied = applied_position(seen, &mark);
    if (trail_position_compare(applied, mark.boundary) >= 0 ||
        (applied.incarnation == 0 && is_empty(group->trails[0].path))) {
        watch->behind = false;
    } else if (!watch->behind || watch->goal.incarnation != mark.boundary.incarnation ||
               trail_position_compare(applied, watch->goal) >= 0) {
        begin_wait(watch);
        watch->goal = mark.boundary;
    }
}

/* What the source holds is unknown here, so an extract is behind since it was last seen at work.
 * One sighting is not enough: it may be on its way from a restart to the same abend. */
static void follow_extract(LagWatch *watch, const Sighting *seen)
{
    if (seen->at_work && watch->was_at_work && seen->status_is_new)
        watch->behind = false;
    else if (!watch->behind)
        begin_wait(watch);
    watch->was_at_work = seen->at_work;
}

static int64_t measure_seconds(LagWatch *watch, const Group *group, const Sighting *seen)
{
    if (group->kind != GROUP_EXTRACT)
        follow_replicat(watch, group, seen);
    else
        follow_extract(watch, seen);
    bool own_counts = watch->behind || (seen->at_work && !seen->silent);
    int64_t own_ms = own_counts ? json_get_number(seen->status, "lag_ms") : 0;
    int64_t waited_ms = watch->behind ? clock_ms() - watch->behind_since_ms : 0;
    return (own_ms > waited_ms ? own_ms : waited_ms) / 1000;
}

static void warn(const Group *group, const Sighting *seen, const char *lag)
{
    char size[TEXT_QUANTITY_SIZE];
    uint64_t bytes = 0;
    Buffer why = {0};
    buffer_format(&why, "it is %s%s", seen->state,
                  seen->at_work && seen->silent ? " but makes no progress" : "");
    if (group->kind == GROUP_REPLICAT && group->trail_count > 0 &&
        trail_bytes_after(group->trails[0].path, trail_position_get(seen->status, "trail"), &bytes,
                          &(Error){0}))
        buffer_format(&why, ", with %s to apply", text_of_bytes(bytes, size));
    log_message(LAG_CRITICAL, group_kind_name(group->kind), group->name, lag, buffer_text(&why));
    buffer_free(&why);
}

static int64_t report_interval_ms(const ManagerSettings *settings)
{
    int64_t seconds = settings->lag_report_interval;
    return (seconds < 0 ? DEFAULT_REPORT_SECONDS : seconds > 0 ? seconds : 1) * 1000;
}

static bool is_worth_noting(int64_t seconds, const ManagerSettings *settings)
{
    return settings->lag_info >= 0 ? seconds >= settings->lag_info
                                   : settings->lag_report_interval >= 0;
}

static void report(LagWatch *watch, const Group *group, const Sighting *seen,
                   const ManagerSettings *settings)
{
    char lag[TEXT_QUANTITY_SIZE];
    const char *kind = group_kind_name(group->kind);
    int64_t seconds = measure_seconds(watch, group, seen);
    bool critical = seconds >= manager_critical_lag_seconds(settings);
    if (critical == watch->critical && clock_ms() < watch->next_report_ms)
        return;

    text_of_duration((uint64_t)seconds, lag);
    if (critical)
        warn(group, seen, lag);
    else if (watch->critical)
        log_message(LAG_RECOVERED, kind, group->name, lag);
    else if (seen->at_work && is_worth_noting(seconds, settings))
        log_message(LAG_NOTED, kind, group->name, lag);
    else
        return;
    watch->critical = critical;
    watch->next_report_ms = clock_ms() + report_interval_ms(settings);
}

void lag_look(LagWatch *watch, const Group *group, bool down, const ManagerSettings *settings)
{
    json_t *status = status_observe(group);
    const char *state = down ? "abended" : json_get_text(status, "state");
    const char *updated = json_get_text(status, "updated");
    Sighting seen = {
        .status = status,
        .state = state,
        .at_work = text_equal(state, "running") || text_equal(state, "loading"),
        .status_is_new = updated != NULL && !text_equal(updated, buffer_text(&watch->updated)),
    };
    if (seen.status_is_new) {
        buffer_set_text(&watch->updated, updated);
        watch->updated_ms = clock_ms();
    }
    seen.silent = clock_ms() - watch->updated_ms >= SILENT_AFTER_MS;

    /* Whoever stopped a group knows that it falls behind, and a load follows no log. */
    if (text_equal(state, "stopped") || text_equal(state, "standby") || group->reads_tables)
        watch->behind = watch->critical = false;
    else
        report(watch, group, &seen, settings);
    json_decref(status);
}

void lag_free(LagWatch *watch)
{
    buffer_free(&watch->updated);
}
