/* A first reading only adds up the rows' digests, in buckets by their keys: the source's upward and
 * the target's downward. A second one sets aside the rows of the buckets that are not left at 0. */
#include "verify/comparison.h"

#include <stdlib.h>

#include "base/crash_point.h"
#include "base/memory.h"
#include "base/stop.h"
#include "verify/crew.h"

enum {
    CHUNK_BYTES = 16 * 1024 * 1024,
    BUCKETS_OF_A_CHUNK = 1024,
    MOST_BUCKETS = 32768,
    KEYS_OF_A_TASK = 1000,
    ROWS_BETWEEN_LOOKS = 1024,
};

typedef struct {
    uint64_t sums[2];
    uint64_t rows;
} Bucket;

/* A chunk of an inflow, or a part of the target's table. */
typedef struct {
    bool is_target;
    size_t inflow;
    ChunkRange range;
    const char *part;
} Task;

/* The keys of the source's that one task looks up, and the same as the target has them. */
typedef struct {
    Value *source_keys;
    size_t source_count;
    const Value **target_keys;
    size_t target_count;
} KeyTask;

typedef struct {
    Comparison *comparison;
    size_t hands;
    Task *tasks;
    size_t task_count;
    Bucket *buckets[PARAMS_MOST_CONNECTIONS];
    size_t bucket_count;
    Ledger *ledger;  /* NULL in a first reading */
    bool *is_wanted; /* for each bucket, in a second one */
    KeyTask *key_tasks;
    Map awaited; /* by the digest of a key: its task */
    Arena arena;
} Reading;

/* One task under way. */
typedef struct {
    Reading *reading;
    Matcher *matcher;
    Bucket *buckets;
    size_t inflow;
    const KeyTask *keys;
    Map seen;
    uint64_t rows;
    Buffer source_key;
} Intake;

bool comparison_open(Comparison *comparison, Error *error)
{
    Target *target = comparison->round->readers[0];
    comparison->existing = target->driver->describe_table(target, comparison->pairing->name, error);
    return comparison->existing != NULL && matcher_open(comparison->matchers, comparison->pairing,
                                                        comparison->existing, target, error);
}

void comparison_close(Comparison *comparison)
{
    for (size_t i = 0; i < COUNT_OF(comparison->matchers); i++)
        matcher_close(&comparison->matchers[i]);
    table_def_free(comparison->existing);
}

/* A database may answer a key with a row that has it in another spelling, and so more than once. */
static bool is_awaited(Intake *intake, RowDigest digest, bool is_target)
{
    if (map_get(&intake->reading->awaited, &digest.key, sizeof(digest.key)) != intake->keys)
        return false;
    void **seen = is_target ? NULL : map_place(&intake->seen, &digest, sizeof(digest));
    bool is_new = seen == NULL || *seen == NULL;
    if (seen != NULL)
        *seen = intake;
    return is_new;
}

/* `source_row` is NULL for a row of the target. */
static bool take_row(Intake *intake, const Value *row, const Value *source_row, Error *error)
{
    Reading *reading = intake->reading;
    RowDigest digest = matcher_digest(intake->matcher, row);
    size_t index = intake->keys == NULL ? digest.key.low64 % reading->bucket_count : 0;
    if (reading->ledger == NULL) {
        Bucket *bucket = &intake->buckets[index];
        bucket->sums[0] += source_row != NULL ? digest.row.low64 : -digest.row.low64;
        bucket->sums[1] += source_row != NULL ? digest.row.high64 : -digest.row.high64;
        bucket->rows++;
        return true;
    }
    if (intake->keys != NULL ? !is_awaited(intake, digest, source_row == NULL)
                             : !reading->is_wanted[index])
        return true;
    const TableDef *source = intake->matcher->pairing->inflows[intake->inflow].source;
    buffer_clear(&intake->source_key);
    if (source_row != NULL && source->key_count > 0)
        row_encode_identity(source, source_row, &intake->source_key);
    return ledger_add(reading->ledger, intake->matcher, row, digest,
                      source_row != NULL ? &intake->source_key : NULL, error);
}

static void count_rows(Intake *intake)
{
    if (intake->reading->is_wanted == NULL)
        atomic_fetch_add(&intake->reading->comparison->rows, intake->rows);
    intake->rows = 0;
}

static bool take_source_row(void *context, const Value *source_row, Error *error)
{
    Intake *intake = context;
    const Value *row = NULL;
    if (!matcher_expect(intake->matcher, intake->inflow, source_row, &row, error))
        return false;
    if (row != NULL && ++intake->rows == ROWS_BETWEEN_LOOKS)
        count_rows(intake);
    return row == NULL || take_row(intake, row, source_row, error);
}

static bool take_target_row(void *context, Value *row, Error *error)
{
    return take_row(context, row, NULL, error) && stop_check(error);
}

static bool begin_intake(Intake *intake, Reading *reading, size_t hand, Error *error)
{
    Comparison *comparison = reading->comparison;
    *intake = (Intake){reading, &comparison->matchers[hand], reading->buckets[hand]};
    return intake->matcher->pairing != NULL ||
           matcher_open(intake->matcher, comparison->pairing, comparison->existing,
                        comparison->round->readers[hand], error);
}

static bool end_intake(Intake *intake, bool ok)
{
    count_rows(intake);
    map_free(&intake->seen);
    buffer_free(&intake->source_key);
    return ok;
}

static bool select_rows(Intake *intake, RowChoice choice, Error *error)
{
    Target *target = intake->matcher->target;
    return target->driver->select(target, intake->matcher->table, choice, take_target_row, intake,
                                  error);
}

static bool read_chunk(void *context, size_t hand, size_t index, Error *error)
{
    Reading *reading = context;
    Round *round = reading->comparison->round;
    const Task *task = &reading->tasks[index];
    Intake intake;
    if (!begin_intake(&intake, reading, hand, error))
        return false;
    intake.inflow = task->inflow;
    const TableDef *source = reading->comparison->pairing->inflows[task->inflow].source;
    return end_intake(&intake, task->is_target
                                   ? select_rows(&intake, (RowChoice){.part = task->part}, error)
                                   : round->source->driver->read_chunk(round->views[hand], source,
                                                                       task->range, take_source_row,
                                                                       &intake, error));
}

static bool read_keys(void *context, size_t hand, size_t index, Error *error)
{
    Reading *reading = context;
    Round *round = reading->comparison->round;
    const Pairing *pairing = reading->comparison->pairing;
    const KeyTask *task = &reading->key_tasks[index];
    Intake intake;
    bool ok = begin_intake(&intake, reading, hand, error);
    for (intake.keys = task; ok && intake.inflow < pairing->inflow_count; intake.inflow++)
        ok = round->source->driver->read_keys(round->views[hand], pairing->inflows[0].source,
                                              task->source_keys, task->source_count,
                                              take_source_row, &intake, error);
    intake.inflow = 0;
    return end_intake(
        &intake,
        ok && select_rows(&intake, (RowChoice){{task->target_keys, task->target_count}}, error));
}

static void tick(void *context)
{
    Comparison *comparison = ((Reading *)context)->comparison;
    comparison->tick(comparison);
}

static bool run_tasks(Reading *reading, Error *error)
{
    return crew_run(&(Crew){reading->hands, reading->task_count,
                            reading->key_tasks != NULL ? read_keys : read_chunk, tick, reading},
                    error);
}

static bool fill_ledger(Reading *reading, uint64_t rows, Error *error)
{
    Comparison *comparison = reading->comparison;
    reading->ledger =
        ledger_new(comparison->matchers, comparison->round->options.scope->spill_directory, rows,
                   comparison->keeps_whole);
    bool ok = run_tasks(reading, error) && comparison->judge(comparison, reading->ledger, error);
    ledger_free(reading->ledger);
    return ok;
}

static Value keep(Arena *arena, Value value)
{
    if (value.state == VALUE_PRESENT)
        value.data = arena_copy(arena, value.data, value.size);
    return value;
}

static bool plan_inflow(Reading *reading, size_t index, Error *error)
{
    const Round *round = reading->comparison->round;
    const Inflow *inflow = &reading->comparison->pairing->inflows[index];
    ChunkPlan plan = {0};
    bool ok = round->source->driver->plan_chunks(round->views[0], inflow->source, (Value){0},
                                                 CHUNK_BYTES, &plan, error);
    ChunkRange range = {.predicate =
                            inflow->in_trail != NULL ? inflow->in_trail->rule->predicate : NULL};
    for (size_t i = 0; i <= plan.bound_count; i++) {
        range.from = range.until;
        range.until = i < plan.bound_count ? keep(&reading->arena, plan.bounds[i]) : (Value){0};
        *ARENA_PUSH(&reading->arena, reading->tasks, reading->task_count) =
            (Task){false, index, range};
    }
    arena_free(&plan.arena);
    return ok;
}

/* The two sides take turns, so that both servers are at work. A target in one part comes first. */
static bool plan_tasks(Reading *reading, Error *error)
{
    Comparison *comparison = reading->comparison;
    Target *target = comparison->round->readers[0];
    PartList parts = {0};
    bool ok = target->driver->plan_parts == NULL ||
              target->driver->plan_parts(target, comparison->matchers[0].table, CHUNK_BYTES, &parts,
                                         error);
    for (size_t i = 0; ok && i < comparison->pairing->inflow_count; i++)
        ok = plan_inflow(reading, i, error);
    const Task *chunks = reading->tasks;
    size_t chunk_count = reading->task_count;
    reading->tasks = NULL;
    reading->task_count = 0;
    for (size_t i = 0; i < chunk_count || i < parts.count; i++) {
        if (i == 0 || i < parts.count)
            *ARENA_PUSH(&reading->arena, reading->tasks, reading->task_count) = (Task){
                true, .part = parts.count > 0 ? arena_text(&reading->arena, parts.items[i]) : NULL};
        if (i < chunk_count)
            *ARENA_PUSH(&reading->arena, reading->tasks, reading->task_count) = chunks[i];
    }
    arena_free(&parts.arena);
    return ok;
}

static bool add_up(Reading *reading, Error *error)
{
    size_t count = reading->task_count * BUCKETS_OF_A_CHUNK;
    reading->bucket_count = count < MOST_BUCKETS ? count : MOST_BUCKETS;
    if (reading->hands > reading->task_count)
        reading->hands = reading->task_count;
    for (size_t i = 0; i < reading->hands; i++)
        reading->buckets[i] = arena_new(&reading->arena, reading->bucket_count, sizeof(Bucket));
    if (!run_tasks(reading, error))
        return false;
    for (size_t hand = 1; hand < reading->hands; hand++) {
        for (size_t i = 0; i < reading->bucket_count; i++) {
            reading->buckets[0][i].sums[0] += reading->buckets[hand][i].sums[0];
            reading->buckets[0][i].sums[1] += reading->buckets[hand][i].sums[1];
            reading->buckets[0][i].rows += reading->buckets[hand][i].rows;
        }
    }
    return true;
}

/* As many buckets at a time as a ledger takes. */
static bool read_again(Reading *reading, Error *error)
{
    reading->is_wanted = arena_new(&reading->arena, reading->bucket_count, sizeof(bool));
    bool ok = true;
    for (size_t next = 0; ok && next < reading->bucket_count;) {
        uint64_t rows = 0;
        memset(reading->is_wanted, 0, reading->bucket_count);
        for (; next < reading->bucket_count && rows < LEDGER_MOST_ROWS; next++) {
            const Bucket *bucket = &reading->buckets[0][next];
            reading->is_wanted[next] = (bucket->sums[0] | bucket->sums[1]) != 0;
            rows += reading->is_wanted[next] ? bucket->rows : 0;
        }
        ok = rows == 0 || fill_ledger(reading, rows, error);
    }
    return ok;
}

bool comparison_of_all(Comparison *comparison, Error *error)
{
    Reading reading = {comparison, comparison->round->options.connections};
    crash_point("verify-comparing");
    bool ok = plan_tasks(&reading, error) && add_up(&reading, error) && read_again(&reading, error);
    arena_free(&reading.arena);
    return ok;
}

static bool add_target_key(Reading *reading, KeyTask *task, size_t inflow, const Value *source_row,
                           Error *error)
{
    Matcher *matcher = reading->comparison->matchers;
    Arena *arena = &reading->arena;
    const Value *row = NULL;
    if (!matcher_expect_key(matcher, inflow, source_row, &row, error))
        return false;
    if (row == NULL)
        return true;
    XXH128_hash_t digest = matcher_digest_key(matcher, row);
    void **awaited = map_place(&reading->awaited, &digest, sizeof(digest));
    if (*awaited != NULL)
        return true;
    *awaited = task;
    Value *key = arena_new(arena, matcher->shape->column_count, sizeof(Value));
    for (size_t i = 0; i < matcher->shape->key_count; i++)
        key[matcher->shape->key[i]] = keep(arena, row[matcher->shape->key[i]]);
    task->target_keys = arena_grow(arena, task->target_keys, task->target_count, sizeof(Value *));
    task->target_keys[task->target_count++] = key;
    return true;
}

bool comparison_of_keys(Comparison *comparison, const Value *keys, size_t count, Error *error)
{
    const Pairing *pairing = comparison->pairing;
    const TableDef *source = pairing->inflows[0].source;
    Reading reading = {comparison, comparison->round->options.connections};
    reading.key_tasks = arena_new(&reading.arena, count / KEYS_OF_A_TASK + 1, sizeof(KeyTask));
    Value *source_row = arena_new(&reading.arena, source->column_count, sizeof(Value));
    KeyTask *task = reading.key_tasks;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        size_t known = task->target_count;
        row_decode_key(source, keys[i].data, keys[i].size, source_row);
        for (size_t inflow = 0; ok && inflow < pairing->inflow_count; inflow++)
            ok = add_target_key(&reading, task, inflow, source_row, error);
        if (task->target_count > known)
            *ARENA_PUSH(&reading.arena, task->source_keys, task->source_count) = keys[i];
        task += task->source_count == KEYS_OF_A_TASK;
    }
    reading.task_count = (size_t)(task - reading.key_tasks) + (task->source_count > 0);
    ok = ok && fill_ledger(&reading, 2 * count, error);
    map_free(&reading.awaited);
    arena_free(&reading.arena);
    return ok;
}
