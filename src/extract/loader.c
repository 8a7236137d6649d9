#include "extract/loader.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"

enum {
    ALL_CHUNKS_MEMORY = 42 * 1024 * 1024,

    SPARE_CHUNKS = 2, /* read ahead of the taker, beyond one for each thread */
    PACING_SLACK_MS = 20,
};

typedef struct {
    const TableDef *table;
    Value from;
    const char *predicate;
    ChunkPlan plan;
    bool claimed;       /* a thread has gone to plan it */
    size_t chunk_count; /* 0 until it is planned */
    size_t next_to_read;
    size_t next_to_take;
    bool abandoned; /* until the next snapshot */
} Job;

typedef struct {
    Job *job; /* NULL in a free slot */
    size_t index;
    bool ready;
    SideFile *rows;
    _Atomic uint64_t row_count; /* only its reader writes it */
    Loader *loader;
} Slot;

typedef struct {
    Loader *loader;
    Snapshot *view;
    pthread_t thread;
} Worker;

struct Loader {
    LoaderOptions options;
    SourceOptions source;
    atomic_bool cancelled;
    pthread_t snapshot_thread;
    Snapshot **views;
    Worker *workers;
    size_t worker_count;
    Arena arena;

    pthread_mutex_t mutex; /* guards the rest, and the jobs' and slots' progress */
    pthread_cond_t changed;
    bool has_snapshot;
    bool failed;
    Error error;
    Job *jobs;
    size_t job_count;
    size_t first_unread_job;
    size_t finished_jobs;
    Slot *slots;
    size_t slot_count;
    size_t chunk_memory;
    double next_row_due_ms;
};

/* With the mutex held. */
static void note_outcome(Loader *loader, bool ok, const Error *error)
{
    if (!ok && !loader->failed) {
        loader->failed = true;
        loader->error = *error;
    }
    pthread_cond_broadcast(&loader->changed);
}

static void note_job_outcome(Loader *loader, Job *job, bool ok, const Error *error)
{
    bool disturbed = !ok && error->id == MESSAGE_LOAD_DISTURBED;
    if (disturbed && !job->abandoned) {
        log_error(error);
        job->abandoned = true;
        loader->finished_jobs++;
    }
    note_outcome(loader, ok || disturbed, error);
}

static void *take_snapshot(void *argument)
{
    Loader *loader = argument;
    const LoaderOptions *options = &loader->options;
    Error error;
    stop_watch_flag(&loader->cancelled);
    bool ok = options->driver->snapshot_open(&loader->source, loader->views, options->connections,
                                             &error);
    pthread_mutex_lock(&loader->mutex);
    loader->has_snapshot = ok;
    note_outcome(loader, ok, &error);
    pthread_mutex_unlock(&loader->mutex);
    return NULL;
}

static void start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    memory_check(pthread_create(thread, NULL, function, argument) == 0 ? thread : NULL);
}

Loader *loader_start(const LoaderOptions *options)
{
    Loader *loader = memory_new(1, sizeof(Loader));
    loader->options = *options;
    TableName *names = arena_new(&loader->arena, options->table_count + 1, sizeof(TableName));
    for (size_t i = 0; i < options->table_count; i++)
        names[i] = (TableName){arena_text(&loader->arena, options->tables[i].schema),
                               arena_text(&loader->arena, options->tables[i].name)};
    loader->source = *options->source;
    loader->source.loaded = names;
    loader->source.loaded_count = options->table_count;
    loader->views = arena_new(&loader->arena, options->connections, sizeof(Snapshot *));
    loader->workers = arena_new(&loader->arena, options->connections, sizeof(Worker));
    loader->slot_count = options->connections + SPARE_CHUNKS;
    loader->chunk_memory = ALL_CHUNKS_MEMORY / loader->slot_count;
    loader->slots = arena_new(&loader->arena, loader->slot_count, sizeof(Slot));
    pthread_mutex_init(&loader->mutex, NULL);
    pthread_cond_init(&loader->changed, NULL);
    start_thread(&loader->snapshot_thread, take_snapshot, loader);
    return loader;
}

void loader_free(Loader *loader)
{
    if (loader == NULL)
        return;
    pthread_mutex_lock(&loader->mutex);
    atomic_store(&loader->cancelled, true);
    pthread_cond_broadcast(&loader->changed);
    pthread_mutex_unlock(&loader->mutex);
    pthread_join(loader->snapshot_thread, NULL);
    for (size_t i = 0; i < loader->worker_count; i++)
        pthread_join(loader->workers[i].thread, NULL);

    for (size_t i = 0; i < loader->options.connections; i++) {
        if (loader->views[i] != NULL)
            loader->options.driver->snapshot_close(loader->views[i]);
    }
    for (size_t i = 0; i < loader->slot_count; i++)
        side_file_free(loader->slots[i].rows);
    for (size_t i = 0; i < loader->job_count; i++)
        arena_free(&loader->jobs[i].plan.arena);
    pthread_mutex_destroy(&loader->mutex);
    pthread_cond_destroy(&loader->changed);
    arena_free(&loader->arena);
    free(loader);
}

bool loader_check(Loader *loader, Error *error)
{
    pthread_mutex_lock(&loader->mutex);
    bool failed = loader->failed;
    if (failed)
        *error = loader->error;
    pthread_mutex_unlock(&loader->mutex);
    return !failed;
}

Snapshot *loader_snapshot(Loader *loader)
{
    pthread_mutex_lock(&loader->mutex);
    Snapshot *view = loader->has_snapshot ? loader->views[0] : NULL;
    pthread_mutex_unlock(&loader->mutex);
    return view;
}

void loader_add(Loader *loader, const TableDef *table, Value from, const char *predicate)
{
    from.data = arena_copy(&loader->arena, from.data, from.size);
    *ARENA_PUSH(&loader->arena, loader->jobs, loader->job_count) = (Job){table, from, predicate};
}

static bool pace(Loader *loader, Error *error)
{
    double now = (double)clock_ms();
    pthread_mutex_lock(&loader->mutex);
    if (loader->next_row_due_ms < now - PACING_SLACK_MS)
        loader->next_row_due_ms = now - PACING_SLACK_MS;
    loader->next_row_due_ms += 1000.0 / (double)loader->options.rows_per_second;
    double early = loader->next_row_due_ms - now;
    pthread_mutex_unlock(&loader->mutex);
    return early < PACING_SLACK_MS || stop_sleep_ms((int)early, error);
}

static bool keep_row(void *context, const Value *row, Error *error)
{
    Slot *slot = context;
    Record record = {.kind = RECORD_LOAD_ROW, .table = slot->job->table, .change.after = row};
    uint64_t count = atomic_load_explicit(&slot->row_count, memory_order_relaxed);
    atomic_store_explicit(&slot->row_count, count + 1, memory_order_relaxed);
    return side_file_append(slot->rows, &record, error) &&
           (slot->loader->options.rows_per_second == 0 || pace(slot->loader, error));
}

static ChunkRange range_of(const Job *job, size_t index)
{
    return (ChunkRange){index > 0 ? job->plan.bounds[index - 1] : job->from,
                        index < job->plan.bound_count ? job->plan.bounds[index] : (Value){0},
                        job->predicate};
}

/* These two are called with the mutex held, and let go of it while they work. */
static void plan_job(Worker *worker, Job *job)
{
    Loader *loader = worker->loader;
    Error error;
    job->claimed = true;
    pthread_mutex_unlock(&loader->mutex);
    bool ok = loader->options.driver->plan_chunks(worker->view, job->table, job->from,
                                                  loader->options.chunk_bytes, &job->plan, &error);
    pthread_mutex_lock(&loader->mutex);
    job->chunk_count = job->plan.bound_count + 1;
    note_job_outcome(loader, job, ok, &error);
}

static void read_chunk(Worker *worker, Job *job, Slot *slot)
{
    Loader *loader = worker->loader;
    Error error;
    *slot =
        (Slot){job, job->next_to_read++, .loader = loader,
               .rows = side_file_new_spill(loader->options.spill_directory, loader->chunk_memory)};
    pthread_mutex_unlock(&loader->mutex);
    bool ok = loader->options.driver->read_chunk(
        worker->view, job->table, range_of(job, slot->index), keep_row, slot, &error);
    pthread_mutex_lock(&loader->mutex);
    note_job_outcome(loader, job, ok, &error);
    slot->ready = ok || job->abandoned;
}

static bool is_read(const Job *job)
{
    return job->abandoned || (job->chunk_count > 0 && job->next_to_read == job->chunk_count);
}

static bool do_some_work(Worker *worker)
{
    Loader *loader = worker->loader;
    Slot *slot = loader->slots;
    while (slot < loader->slots + loader->slot_count && slot->job != NULL)
        slot++;
    if (slot == loader->slots + loader->slot_count)
        return false;

    while (loader->first_unread_job < loader->job_count &&
           is_read(&loader->jobs[loader->first_unread_job]))
        loader->first_unread_job++;
    for (size_t i = loader->first_unread_job; i < loader->job_count; i++) {
        Job *job = &loader->jobs[i];
        if (!job->claimed)
            plan_job(worker, job);
        else if (job->chunk_count > 0 && !is_read(job))
            read_chunk(worker, job, slot);
        else
            continue;
        return true;
    }
    return false;
}

static void *work(void *argument)
{
    Worker *worker = argument;
    Loader *loader = worker->loader;
    stop_watch_flag(&loader->cancelled);

    pthread_mutex_lock(&loader->mutex);
    while (!loader->failed && !atomic_load(&loader->cancelled)) {
        if (!do_some_work(worker))
            pthread_cond_wait(&loader->changed, &loader->mutex);
    }
    pthread_mutex_unlock(&loader->mutex);
    return NULL;
}

void loader_read(Loader *loader)
{
    for (; loader->worker_count < loader->options.connections; loader->worker_count++) {
        Worker *worker = &loader->workers[loader->worker_count];
        *worker = (Worker){.loader = loader, .view = loader->views[loader->worker_count]};
        start_thread(&worker->thread, work, worker);
    }
}

static LoadedChunk hand_over(Loader *loader, const Slot *slot)
{
    Job *job = slot->job;
    bool last = ++job->next_to_take == job->chunk_count;
    loader->finished_jobs += last;
    return (LoadedChunk){job->table, slot->rows, slot->row_count,
                         job->table->key_count > 0 ? range_of(job, slot->index).until : (Value){0},
                         last};
}

bool loader_take(Loader *loader, LoadedChunk *chunk)
{
    bool found = false;
    pthread_mutex_lock(&loader->mutex);
    for (size_t i = 0; !found && i < loader->slot_count; i++) {
        Slot *slot = &loader->slots[i];
        Job *job = slot->job;
        if (job == NULL || !slot->ready || (!job->abandoned && slot->index != job->next_to_take))
            continue;
        found = !job->abandoned;
        if (found)
            *chunk = hand_over(loader, slot);
        else
            side_file_free(slot->rows);
        *slot = (Slot){0};
        pthread_cond_broadcast(&loader->changed);
    }
    pthread_mutex_unlock(&loader->mutex);
    return found;
}

uint64_t loader_rows_ahead(Loader *loader, const TableDef *table)
{
    uint64_t rows = 0;
    pthread_mutex_lock(&loader->mutex);
    for (const Slot *slot = loader->slots; slot < loader->slots + loader->slot_count; slot++) {
        if (slot->job != NULL && slot->job->table == table && !slot->job->abandoned)
            rows += slot->row_count;
    }
    pthread_mutex_unlock(&loader->mutex);
    return rows;
}

bool loader_is_done(Loader *loader)
{
    pthread_mutex_lock(&loader->mutex);
    bool done = loader->finished_jobs == loader->job_count;
    pthread_mutex_unlock(&loader->mutex);
    return done;
}
