#include "cutover/cutover.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "cutover/changes.h"
#include "cutover/leftovers.h"
#include "cutover/outfit.h"
#include "deployment/bookmark.h"
#include "deployment/status.h"
#include "drivers/registry.h"

enum {
    QUIET_MS = 2000,

    /* Of the tables whose changes have no keys, the last step compares this many rows again. */
    MOST_KEYLESS_ROWS = 5 * 1000 * 1000,
};

/* One of the two steps. A bookmark's notes have the "fittings" as the workbench remembers them, and
 * the keys of the tables that are "verified". */
typedef struct {
    Cutover *cutover;
    const Scope *scope;
    json_t *notes;
    TrailPosition *marks; /* for each leg: up to where its changes have been looked at */
    Round round;          /* without snapshots */
    Inventory inventory;  /* of its tables */
    Workbench bench;
    Arena arena;
    Error *error;
} Step;

static bool read_bookmarks(const Scope *scope, TrailPosition *marks, json_t **notes)
{
    bool are_usable = true;
    for (size_t i = 0; i < scope->leg_count; i++) {
        const Group *replicat = scope->legs[i].replicat;
        json_t *status = status_read(replicat);
        json_decref(*notes);
        *notes = bookmark_read(replicat, &marks[i]);
        are_usable &= json_object_get(*notes, "verified") != NULL &&
                      marks[i].incarnation == trail_position_get(status, "trail").incarnation &&
                      trail_find_file(replicat->trails[0].path, marks[i].sequence, NULL);
        json_decref(status);
    }
    return are_usable;
}

bool cutover_is_prepared(const Scope *scope)
{
    Arena arena = {0};
    json_t *notes = NULL;
    bool is =
        read_bookmarks(scope, arena_new(&arena, scope->leg_count, sizeof(TrailPosition)), &notes);
    json_decref(notes);
    arena_free(&arena);
    return is;
}

static void begin_step(Step *step, Cutover *cutover, Error *error)
{
    *step = (Step){cutover, cutover->host->scope, .error = error};
    step->marks = arena_new(&step->arena, step->scope->leg_count, sizeof(TrailPosition));
    read_bookmarks(step->scope, step->marks, &step->notes);
    step->notes = step->notes != NULL ? step->notes : json_object();
    json_decref(cutover->leftovers);
    cutover->leftovers = json_array();
}

static bool end_step(Step *step, bool ok)
{
    registry_close_target(step->bench.target);
    workbench_free(&step->bench);
    round_close(&step->round);
    arena_free(&step->inventory.arena);
    json_decref(step->notes);
    arena_free(&step->arena);
    return host_release(step->cutover->host, ok ? step->error : &(Error){0}) && ok;
}

/* The replicats stay halted. */
static bool drain(Step *step, Buffer *mark)
{
    SourceOptions options = scope_source_options(step->scope);
    Source *source = registry_open_source(&options, step->error);
    bool ok = source != NULL && host_drain(step->cutover->host, source, 0, mark, step->error);
    registry_close_source(source);
    return ok;
}

static bool take_inventory(Step *step, Inventory *inventory)
{
    Source *source = step->round.source;
    return source->driver->take_inventory == NULL ||
           source->driver->take_inventory(source, &step->round.tables, inventory, step->error);
}

static bool survey(Step *step)
{
    return verifier_survey(step->cutover->verifier, &step->round, step->error) &&
           take_inventory(step, &step->inventory);
}

static bool fit(Step *step, bool is_last)
{
    TargetOptions options = scope_target_options(step->scope, false);
    step->bench = (Workbench){registry_open_target(&options, step->error), is_last,
                              json_object_get(step->notes, "fittings"), step->cutover->leftovers};
    if (step->bench.target == NULL ||
        !outfit_target(&step->bench, &step->round, &step->inventory, step->error))
        return false;
    json_object_set(step->notes, "fittings", step->bench.memory);
    step->bench.earlier = NULL;
    return true;
}

static void move_marks(Step *step)
{
    memcpy(step->marks, step->cutover->host->halts, step->scope->leg_count * sizeof(TrailPosition));
}

static bool set_bookmarks(Step *step, bool is_verified)
{
    const Verifier *verifier = step->cutover->verifier;
    json_object_del(step->notes, "verified");
    json_t *verified = is_verified ? json_put_object(step->notes, "verified") : NULL;
    for (size_t i = 0; is_verified && i < verifier->subject_count; i++)
        json_put_text(verified, verifier->subjects[i]->key, verifier->subjects[i]->not_compared);
    bool ok = true;
    for (size_t i = 0; ok && i < step->scope->leg_count; i++)
        ok = bookmark_set(step->scope->legs[i].replicat, step->marks[i], step->notes, step->error);
    return ok;
}

static Stretch stretch_of(const Step *step, size_t leg)
{
    return (Stretch){&step->scope->legs[leg], step->marks[leg], step->cutover->host->halts[leg]};
}

/* From the marks to where the replicats are halted. */
static bool suspect_changes(Step *step, uint64_t keyless_rows)
{
    Verifier *verifier = step->cutover->verifier;
    Map keyless = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < step->scope->leg_count; i++)
        ok = changes_suspect(stretch_of(step, i), verifier, &step->round.tables, &keyless,
                             step->error);
    for (size_t i = 0; i < verifier->subject_count; i++) {
        Subject *subject = verifier->subjects[i];
        if (!subject->is_due && map_get(&keyless, subject->key, strlen(subject->key)) == NULL)
            continue;
        if (!subject->is_due && subject->expected_rows > keyless_rows) {
            log_message(TABLE_NOT_CHECKED_AGAIN, subject->label);
            continue;
        }
        keyless_rows -= subject->is_due ? 0 : subject->expected_rows;
        subject->is_due = true;
        suspects_clear(&subject->suspects);
    }
    map_free(&keyless);
    return ok;
}

static bool settle(Step *step)
{
    Verifier *verifier = step->cutover->verifier;
    return verifier_settle(verifier, step->error) &&
           (verifier_found_equal(verifier) || fail(step->error, CUTOVER_DIFFERS));
}

static void list_uncompared(Step *step)
{
    const Verifier *verifier = step->cutover->verifier;
    for (size_t i = 0; i < verifier->subject_count; i++) {
        const Subject *subject = verifier->subjects[i];
        if (subject->not_compared != NULL)
            leftovers_add(step->cutover->leftovers, "comparison of", subject->label,
                          subject->not_compared);
    }
}

static bool prepare_schema(Step *step, Buffer *mark)
{
    log_message(CUTOVER_STEP,
                "giving the target its indexes, defaults, constraints and statistics");
    if (!drain(step, mark) || !survey(step) || !fit(step, false))
        return false;
    move_marks(step);
    registry_close_target(step->bench.target);
    step->bench.target = NULL;
    return set_bookmarks(step, false) && host_release(step->cutover->host, step->error);
}

/* The comparison may take hours, and what changes meanwhile must not be left to the last step. */
static bool verify_all(Step *step, Buffer *mark)
{
    Cutover *cutover = step->cutover;
    Verifier *verifier = cutover->verifier;
    log_message(CUTOVER_STEP, "comparing all rows");
    verifier->host = cutover->host;
    for (size_t i = 0; i < verifier->subject_count; i++)
        verifier->subjects[i]->is_due = true;
    if (!settle(step) || !drain(step, mark) || !host_release(cutover->host, step->error) ||
        !suspect_changes(step, UINT64_MAX))
        return false;
    move_marks(step);
    crash_point("cutover-compared");
    return settle(step) && set_bookmarks(step, true);
}

bool cutover_prepare(Cutover *cutover, Error *error)
{
    Step step;
    Buffer mark = {0};
    begin_step(&step, cutover, error);
    bool ok = prepare_schema(&step, &mark) && verify_all(&step, &mark);
    list_uncompared(&step);
    buffer_free(&mark);
    return end_step(&step, ok);
}

static bool check_trails(Step *step)
{
    Buffer table = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < step->scope->leg_count; i++)
        ok = changes_find_later(stretch_of(step, i), step->round.source->driver,
                                buffer_text(&step->cutover->position), &table, step->error);
    if (table.size > 0)
        ok = fail(step->error, SOURCE_WRITTEN,
                  arena_format(&step->arena, "%s has changed", buffer_text(&table)));
    buffer_free(&table);
    return ok;
}

static bool check_counters(Step *step)
{
    const Inventory *before = &step->inventory;
    Inventory now = {0};
    bool ok = take_inventory(step, &now);
    for (size_t i = 0; ok && i < now.counter_count; i++) {
        const Counter *counter = &now.counters[i];
        if (i >= before->counter_count || !text_equal(counter->next, before->counters[i].next))
            ok = fail(step->error, SOURCE_WRITTEN,
                      arena_format(&step->arena, "the counter %s has moved",
                                   counter->sequence.name != NULL ? counter->sequence.name
                                                                  : counter->column));
    }
    arena_free(&now.arena);
    return ok;
}

static bool check_writers(Step *step)
{
    Source *source = step->round.source;
    Buffer writer = {0};
    bool ok = source->driver->find_writer == NULL ||
              source->driver->find_writer(source, &step->round.tables, &writer, step->error);
    if (ok && writer.size > 0)
        ok = fail(step->error, SOURCE_WRITTEN,
                  arena_format(&step->arena, "%s has changes that are not committed",
                               buffer_text(&writer)));
    buffer_free(&writer);
    return ok;
}

/* One that commits while we look is in the trail, which is read last. */
static bool check_stillness(Step *step)
{
    Buffer mark = {0};
    bool ok =
        check_writers(step) && drain(step, &mark) && check_trails(step) && check_counters(step);
    buffer_free(&mark);
    if (ok)
        move_marks(step);
    return ok;
}

static void recall_verified(Step *step)
{
    Verifier *verifier = step->cutover->verifier;
    const json_t *verified = json_object_get(step->notes, "verified");
    for (size_t i = 0; i < verifier->subject_count; i++) {
        Subject *subject = verifier->subjects[i];
        subject->is_due = json_object_get(verified, subject->key) == NULL;
        subject->not_compared = arena_text(&verifier->arena, json_get_text(verified, subject->key));
    }
}

static bool await_stillness(Step *step)
{
    int64_t began_ms = clock_ms();
    log_message(CUTOVER_STEP, "applying the last changes");
    if (!drain(step, &step->cutover->position) || !survey(step))
        return false;
    recall_verified(step);
    if (!check_trails(step) || !suspect_changes(step, MOST_KEYLESS_ROWS))
        return false;
    move_marks(step);
    int64_t rest_ms = began_ms + QUIET_MS - clock_ms();
    return (rest_ms <= 0 || stop_sleep_ms((int)rest_ms, step->error)) && check_stillness(step);
}

/* Both sides are still, so they are compared as they are. A write would explain a difference. */
static bool compare_changes(Step *step)
{
    log_message(CUTOVER_STEP, "comparing the rows that have changed since they were verified");
    step->cutover->verifier->host = NULL;
    if (settle(step))
        return true;
    if (step->error->id == MESSAGE_CUTOVER_DIFFERS && check_stillness(step))
        fail(step->error, CUTOVER_DIFFERS);
    return false;
}

/* Only a change can have made a replicat meet the fittings that it cannot work beside. */
static bool confirm_stillness(Step *step)
{
    if (check_stillness(step))
        return true;
    if (step->bench.undoing_count > 0 && scope_find_stopped(step->scope) != NULL &&
        error_kind(step->error) == KIND_FATAL)
        fail(step->error, SOURCE_WRITTEN,
             "a change came at the last moment, and has stopped the replicat");
    return false;
}

bool cutover_finish(Cutover *cutover, Error *error)
{
    Step step;
    begin_step(&step, cutover, error);
    bool ok = await_stillness(&step) && compare_changes(&step) && fit(&step, true);
    crash_point("cutover-counters-set");
    ok = ok && confirm_stillness(&step) && set_bookmarks(&step, true);
    if (!ok)
        workbench_undo(&step.bench);
    list_uncompared(&step);
    return end_step(&step, ok);
}

void cutover_free(Cutover *cutover)
{
    json_decref(cutover->leftovers);
    buffer_free(&cutover->position);
}
