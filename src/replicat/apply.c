#include "replicat/apply.h"

#include <stdio.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/stop.h"
#include "replicat/cascades.h"
#include "replicat/loads.h"
#include "replicat/naming.h"
#include "replicat/ranges.h"
#include "replicat/retraction.h"
#include "replicat/single.h"
#include "replicat/split.h"
#include "replicat/staging.h"

void applier_init(Applier *applier, Target *target, Run *run)
{
    Stats *stats = &run->status.stats;
    *applier = (Applier){
        .run = run,
        .routes = {target, &run->group->params, stats, run},
        .fold = {.target = target, .stats = stats},
        .ties = {&applier->routes, &applier->fold},
        .circumstances = {.group = run->group->name, .group_kind = "REPLICAT"},
    };
}

void applier_forget(Applier *applier)
{
    fold_discard(&applier->fold);
    ties_forget(&applier->ties);
    routes_forget(&applier->routes);
    applier->counts = (Counts){0};
    applier->operations = 0;
    applier->transaction_rule = NULL;
    applier->failed_route = NULL;
}

void applier_free(Applier *applier)
{
    fold_discard(&applier->fold);
    ties_forget(&applier->ties);
    routes_free(&applier->routes);
    arena_free(&applier->odd_rows.arena);
}

static void count(Applier *applier, const Route *route, Tally tally)
{
    stats_count(applier->routes.stats, route->folded.stats, tally, 1);
}

/* Takes a change as the projection made it. */
static bool send(Applier *applier, Route *route, Change *change, bool is_loaded, Tally *tally,
                 Error *error)
{
    Target *target = applier->routes.target;
    FoldedTable *folded = &route->folded;
    TargetTable *table = folded->table;
    if (!odd_values_replace(&applier->routes, route, change, &applier->odd_rows, error) ||
        !target_table_check_limits(table, change->after, error) ||
        (change->kind == CHANGE_TRUNCATE && !route_check_unshared(&applier->routes, route, error)))
        return false;

    /* Each route folds by itself, so two that share a table take turns. */
    Route *latest = *route->latest_writer;
    *route->latest_writer = route;
    if (latest != NULL && latest != route &&
        !fold_flush_table(&applier->fold, &latest->folded, error))
        return false;
    if (applier->mode == APPLY_ROWS)
        return single_apply(target, folded, change, tally, error) &&
               target->driver->settle(target, error);

    /* A trigger may look at any table, so all that came before must be there. */
    if (table->has_triggers || (applier->routes.params->row_by_row && !is_loaded))
        return fold_flush(&applier->fold, error) &&
               single_apply(target, folded, change, tally, error);
    if (is_loaded && change->kind == CHANGE_INSERT && !folded->overwrites && route->next == NULL &&
        route == route->feed->first)
        return fold_flush_table(&applier->fold, folded, error) &&
               target->driver->load(target, table, change->after, error);

    bool in_order = (applier->mode == APPLY_UNIQUE_IN_ORDER ||
                     (folded->shows_each && change->kind != CHANGE_INSERT)) &&
                    table->has_other_unique_keys;
    if (in_order || !fold_accepts(folded, change))
        return fold_flush_table(&applier->fold, folded, error) &&
               single_apply(target, folded, change, tally, error);
    applier->folded_unique_keys |= table->has_other_unique_keys;
    return fold_add(&applier->fold, folded, change, error);
}

static bool map_and_send(Applier *applier, Route *route, const Record *record, Tally *tally,
                         Error *error)
{
    const Change *change = &record->change;
    Projection *projection = route->binding.projection;
    unsigned toggles = route->destination.rule->toggles;
    ChangeKind as = rule_converts(route->destination.rule, change->kind);
    bool is_loaded = record->kind == RECORD_LOAD_ROW;
    ProgramInput input = {&applier->circumstances, change, change_image(change)};
    ProgramInput before = {&applier->circumstances, change, change->before};
    Change mapped;

    if (change->kind == CHANGE_UPDATE && as == CHANGE_INSERT && (toggles & TOGGLE_GET_BEFORES)) {
        /* The row after is tried first, so that a fault of it leaves no half of the pair behind. */
        if (change->before == NULL)
            routes_say(&applier->routes, BEFORE_NOT_LOGGED, route->source->label);
        else if (!projection_map(projection, &input, as, &mapped, error) ||
                 !target_table_check_limits(route->folded.table, mapped.after, error) ||
                 !projection_map(projection, &before, as, &mapped, error) ||
                 !send(applier, route, &mapped, is_loaded, tally, error))
            return false;
    }

    if (!projection_map(projection, &input, as, &mapped, error))
        return false;
    if (projection->filled_null && !route->warned_of_nulls) {
        route->warned_of_nulls = true;
        routes_say(&applier->routes, UNLOGGED_AS_NULL, route->destination.key);
    }
    return send(applier, route, &mapped, is_loaded, tally, error);
}

static bool discard(Applier *applier, const Route *route, const Record *record, const Error *reason,
                    Error *error)
{
    return discards_add(&applier->run->discards, &applier->circumstances.transaction,
                        &record->change, route->folded.stats->target, reason, error);
}

static bool retract(Applier *applier, Route *route, const Change *change, Tally *tally,
                    Error *error)
{
    Routes *routes = &applier->routes;
    ProgramInput input = {&applier->circumstances, change, change->before};
    LoadedRow row = ROW_WAS_LEFT_OUT;
    Change mapped;
    if (!retraction_judge(routes, route, &applier->circumstances, change, &row, error))
        return false;
    if (row == ROW_WAS_LEFT_OUT) {
        *tally = TALLY_IGNORED;
        return true;
    }
    if (!projection_map(route->binding.projection, &input, CHANGE_DELETE, &mapped, error))
        return false;
    if (row == ROW_WAS_INSERTED)
        return send(applier, route, &mapped, false, tally, error);
    FoldedTable tolerant = {route->folded.table, .overwrites = true};
    return odd_values_replace(routes, route, &mapped, &applier->odd_rows, error) &&
           fold_flush(&applier->fold, error) &&
           single_apply(routes->target, &tolerant, &mapped, tally, error);
}

/* Filters, maps and sends the change, and says what came of it. */
static bool attempt(Applier *applier, Route *route, const Record *record, Tally *tally,
                    Error *error)
{
    const Change *change = &record->change;
    const Circumstances *circumstances = &applier->circumstances;
    ChangePart part = PART_WHOLE;
    Verdict verdict = VERDICT_YES;
    Change mapped;
    *tally = (Tally)change->kind;
    if (retraction_concerns(route, change))
        return retract(applier, route, change, tally, error);
    if (route->destination.rule->filter_count > 0 &&
        !(ranges_judge(&applier->routes, route, change, &part, error) &&
          (part == PART_NONE || projection_judge_rest(route->binding.projection, circumstances,
                                                      change, &verdict, error))))
        return false;
    if (part == PART_NONE)
        verdict = VERDICT_NO;
    if (verdict == VERDICT_YES && part == PART_WHOLE)
        return map_and_send(applier, route, record, tally, error);
    if (verdict == VERDICT_YES)
        return ranges_map_part(route, circumstances, change, part, &mapped, error) &&
               send(applier, route, &mapped, false, tally, error);
    *tally = verdict == VERDICT_NO ? TALLY_IGNORED : TALLY_DISCARDS;
    if (verdict == VERDICT_NO)
        return true;
    Error reason = *error;
    routes_say_once(&applier->routes, NULL, &reason);
    return discard(applier, route, record, &reason, error);
}

/* While changes go in sets, a refusal may be of any of them. */
static bool is_of_this_row(const Applier *applier, const Error *error)
{
    return error_kind(error) == KIND_REJECTED ? applier->mode == APPLY_ROWS
                                              : error->numbers[0] != '\0';
}

static bool name_the_row(Applier *applier, const Route *route, const Change *change, Error *error)
{
    if (!is_of_this_row(applier, error) || applier->failed_route != NULL)
        return false;
    applier->failed_route = route;
    change_name_in_error(change, error);
    return false;
}

static bool send_exception(Applier *applier, Route *route, const Record *record,
                           const Error *reason, Error *error)
{
    Route *exceptions = route->exceptions;
    Tally tally = TALLY_IGNORED;
    applier->circumstances.last_error = reason;
    steps_note_rows(&applier->routes.steps);
    bool ok = route_bind(&applier->routes, exceptions, error) &&
              attempt(applier, exceptions, record, &tally, error);
    applier->circumstances.last_error = NULL;
    if (ok)
        count(applier, exceptions, tally);
    return ok || name_the_row(applier, exceptions, &record->change, error);
}

/* `response` is to discard, to ignore, or to map an exception. */
static bool set_aside(Applier *applier, Route *route, const Record *record, Response response,
                      const Error *reason, Error *error)
{
    static const char *const words[] = {[RESPONSE_DISCARD] = "discarded",
                                        [RESPONSE_IGNORE] = "ignored",
                                        [RESPONSE_EXCEPTION] = "mapped as exceptions"};
    char topic[ERROR_TEXT_SIZE];
    snprintf(topic, sizeof(topic), "%s %d %s", route->destination.key, response, reason->numbers);
    routes_say_once(&applier->routes, topic,
                    error_set(error, MESSAGE_CHANGES_SET_ASIDE, FORMAT_CHANGES_SET_ASIDE,
                              route->destination.key, words[response], reason->text));
    switch (response) {
    case RESPONSE_DISCARD:
        count(applier, route, TALLY_DISCARDS);
        return discard(applier, route, record, reason, error);
    case RESPONSE_EXCEPTION:
        count(applier, route, TALLY_EXCEPTIONS);
        return send_exception(applier, route, record, reason, error);
    default:
        count(applier, route, TALLY_IGNORED);
        return true;
    }
}

static bool names_exceptions(const Route *route, const Error *error)
{
    const ErrorRule *rule = error_rule_find(route->destination.rule->errors, error->numbers);
    return rule != NULL &&
           (rule->response == RESPONSE_EXCEPTION || rule->response == RESPONSE_EXCEPT_TRANSACTION);
}

/* The REPERROR that is to be heeded, or NULL. A load has no transactions but our own. */
static const ErrorRule *find_rule(const Applier *applier, const Route *route, const Error *error,
                                  Response *response)
{
    const ErrorRule *rules = route->destination.rule->errors;
    const ErrorRule *rule = error_rule_find(rules, error->numbers);
    if (route->exceptions == NULL && names_exceptions(route, error))
        rule = error_rule_named(rules, ERROR_RULE_LAST_RESORT);
    *response = rule != NULL ? rule->response : RESPONSE_ABEND;
    if (applier->circumstances.transaction.commit_time_us == 0) {
        if (*response == RESPONSE_DISCARD_TRANSACTION)
            *response = RESPONSE_DISCARD;
        if (*response == RESPONSE_EXCEPT_TRANSACTION)
            *response = RESPONSE_EXCEPTION;
    }
    if (route->exceptions == NULL &&
        (*response == RESPONSE_EXCEPTION || *response == RESPONSE_EXCEPT_TRANSACTION))
        *response = RESPONSE_ABEND;
    return rule;
}

static bool attempt_in_trial(Applier *applier, Route *route, const Record *record, Tally *tally,
                             Error *error)
{
    Target *target = applier->routes.target;
    if (applier->mode != APPLY_ROWS || route->destination.rule->errors == NULL)
        return attempt(applier, route, record, tally, error);
    if (!target->driver->begin_trial(target, error))
        return false;
    if (attempt(applier, route, record, tally, error))
        return target->driver->end_trial(target, true, error);
    Error fault;
    if (is_of_this_row(applier, error) && !target->driver->end_trial(target, false, &fault))
        *error = fault;
    return false;
}

static bool apply_heeding_errors(Applier *applier, Route *route, const Record *record, Error *error)
{
    for (uint64_t retries = 0;; retries++) {
        Tally tally = TALLY_IGNORED;
        if (attempt_in_trial(applier, route, record, &tally, error)) {
            count(applier, route, tally);
            return true;
        }
        if (!is_of_this_row(applier, error))
            return false;
        Response response = RESPONSE_ABEND;
        const ErrorRule *rule = find_rule(applier, route, error, &response);
        if (response == RESPONSE_DISCARD || response == RESPONSE_IGNORE ||
            response == RESPONSE_EXCEPTION) {
            Error reason = *error;
            change_name_in_error(&record->change, &reason);
            return set_aside(applier, route, record, response, &reason, error);
        }
        if (response != RESPONSE_RETRY || retries >= rule->retries) {
            applier->transaction_rule = response >= RESPONSE_RETRY_TRANSACTION ? rule : NULL;
            if (rule == NULL && error->id == MESSAGE_ROW_COUNT_WRONG &&
                route->destination.rule->filter_count > 0)
                error_add_hint(
                    error,
                    "If an update has brought the row into the MAP's filter, use INSERTMISSINGUPDATES.");
            if (error->id == MESSAGE_TARGET_REFUSED && route->binding.projection->range != NULL &&
                route->folded.table->has_other_unique_keys)
                error_add_hint(
                    error,
                    "Another range may hold the value of a unique index just now: make that index a plain one.");
            if (response == RESPONSE_ABEND && route->exceptions == NULL &&
                names_exceptions(route, error))
                error_add_hint(
                    error,
                    "REPERROR asks for an exception, but the MAP has no MAPEXCEPTION or EXCEPTIONSONLY map.");
            return name_the_row(applier, route, &record->change, error);
        }
        log_message(RETRYING, error->text, (double)rule->delay_ms / 1000);
        if (!stop_sleep_ms((int)rule->delay_ms, error))
            return false;
    }
}

static bool take_change(Applier *applier, Route *route, const Record *record, Error *error)
{
    ChangeKind kind = record->change.kind;
    ChangeKind toggled = retraction_concerns(route, &record->change) ? CHANGE_INSERT : kind;
    if (applier->fate == FATE_SKIP || !(route->destination.rule->toggles & 1U << toggled)) {
        if (kind == CHANGE_TRUNCATE && applier->fate != FATE_SKIP)
            log_message(TRUNCATE_IGNORED, route->source->label);
        count(applier, route, TALLY_IGNORED);
        return true;
    }
    if (applier->fate != FATE_APPLY)
        return set_aside(applier, route, record,
                         applier->fate == FATE_EXCEPTION && route->exceptions != NULL
                             ? RESPONSE_EXCEPTION
                             : RESPONSE_DISCARD,
                         applier->fate_reason, error);

    applier->operations++;
    const ErrorRule *errors = route->destination.rule->errors;
    applier->common_errors = !applier->has_rows || applier->common_errors == errors ? errors : NULL;
    applier->has_rows = true;
    if (record->kind == RECORD_LOAD_ROW) {
        applier->counts.loaded_rows++;
    } else {
        applier->counts.changes[kind]++;
        crash_point("change-applied");
    }
    if (!route_bind(&applier->routes, route, error))
        return false;
    steps_note_rows(&applier->routes.steps);
    return apply_heeding_errors(applier, route, record, error);
}

static bool route_row(Applier *applier, Feed *feed, const Record *record, Error *error)
{
    Routes *routes = &applier->routes;
    if (feed->first == NULL && applier->fate != FATE_SKIP) {
        if (feed->is_superseded)
            return fail(error, VERSION_SUPERSEDED, feed->source->label, feed->source->version);
        return feed->misses_rows || naming_note_missed_row(routes, feed, error);
    }
    bool is_staged = false;
    for (Route *route = feed->first; route != NULL; route = route->next) {
        is_staged |= route_is_staged(route);
        if (!route_is_staged(route) && !take_change(applier, route, record, error))
            return false;
    }
    if (!is_staged)
        return true;
    applier->operations++;
    steps_note_rows(&routes->steps);
    return staging_add(routes, feed, &applier->fold, record, error);
}

typedef struct {
    Applier *applier;
    Feed *feed;
    const Record *record;
} Cause;

static bool route_cause(void *context, Error *error)
{
    const Cause *cause = context;
    return route_row(cause->applier, cause->feed, cause->record, error);
}

static bool take_row(Applier *applier, Feed *feed, const Record *record, Error *error)
{
    const Change *change = &record->change;
    Target *target = applier->routes.target;
    if (change->cascades.size == 0 || applier->fate != FATE_APPLY)
        return route_row(applier, feed, record, error) &&
               (!feed->is_tied || cascades_note(&applier->ties, feed, change, error));
    if (cascades_perform(&applier->ties, feed, change, route_cause, &(Cause){applier, feed, record},
                         error) &&
        (applier->mode != APPLY_ROWS || target->driver->settle(target, error)))
        return true;
    if (applier->failed_route == NULL &&
        (is_of_this_row(applier, error) || error->id == MESSAGE_CASCADE_IMPOSSIBLE ||
         error->id == MESSAGE_CASCADE_IN_DOUBT))
        change_name_in_error(change, error);
    return false;
}

static bool take_staged_row(void *context, const Record *record, Error *error)
{
    Applier *applier = context;
    const Feed *feed = routes_find_feed(&applier->routes, record->table);
    for (Route *route = feed->first; route != NULL; route = route->next) {
        if (route_is_staged(route) && !take_change(applier, route, record, error))
            return false;
    }
    return stop_check(error);
}

static bool catch_up(Applier *applier, Feed *feed, Error *error)
{
    Routes *routes = &applier->routes;
    bool is_staged = false;
    for (const Route *route = feed->first; route != NULL; route = route->next)
        is_staged |= route_is_staged(route);
    if (!is_staged)
        return loads_catch_up(routes, feed, error);

    /* Whatever becomes of this transaction's own rows, a table that is emptied must be filled. */
    Fate fate = applier->fate;
    applier->fate = FATE_APPLY;
    bool ok = loads_catch_up(routes, feed, error) &&
              staging_replay(routes, feed, take_staged_row, applier, error) &&
              fold_flush(&applier->fold, error) && loads_end_staging(routes, feed, error);
    applier->fate = fate;
    return ok;
}

static bool take_stage(Applier *applier, Feed *feed, const Record *record, Error *error)
{
    Routes *routes = &applier->routes;
    bool ok = true;
    routes->ties_are_void |= feed->is_tied;
    switch (record->kind) {
    case RECORD_LOAD_BEGIN:
        return loads_begin(routes, feed, &record->load, error);
    case RECORD_LOAD_CATCH_UP:
        return catch_up(applier, feed, error);
    case RECORD_LOAD_END:
        return loads_end(routes, feed, &record->load, error);
    default:
        for (Route *route = feed->first; ok && route != NULL; route = route->next)
            ok = route_is_staged(route) || route_bind(routes, route, error);
        return ok;
    }
}

static bool take_record(Applier *applier, const Record *record, Error *error)
{
    Routes *routes = &applier->routes;
    bool is_row = record->kind == RECORD_CHANGE || record->kind == RECORD_LOAD_ROW;
    bool begins_load = record->kind == RECORD_LOAD_BEGIN;
    Feed *feed = routes_find_feed(routes, record->table);
    if (is_row && feed != NULL)
        return take_row(applier, feed, record, error);

    if (!fold_flush(&applier->fold, error))
        return false;
    if (record->kind == RECORD_DROP)
        return naming_follow_drop(routes, record->table, error);
    if (feed == NULL || (begins_load && feed->is_superseded)) {
        feed = routes_add_feed(routes, record->table, error);
        if (feed == NULL || !naming_place(routes, feed, begins_load, error) ||
            (!begins_load && !loads_follow_version(routes, feed, error)))
            return false;
    }
    return is_row ? take_row(applier, feed, record, error)
                  : take_stage(applier, feed, record, error);
}

bool applier_take(Applier *applier, const Record *record, Error *error)
{
    return record->kind == RECORD_TABLE || record->kind == RECORD_LOAD_CHUNK ||
           split_take(applier, record, take_record, error);
}
