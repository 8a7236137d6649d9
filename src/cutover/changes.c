#include "cutover/changes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "trail/reader.h"

enum {
    RECENT_KEYS = 256 * 1024, /* so that a row that changes often is suspected about once */
};

typedef bool RecordTaker(void *context, TrailReader *reader, const Record *record, Error *error);

/* One of the source's tables. */
typedef struct {
    const TableDef *source;
    Subject **subjects;
    size_t subject_count;
    const TableDef *shape; /* its latest definition in the trail */
    int32_t *key;          /* where that has the source's key; NULL if it has none */
} Origins;

typedef struct {
    Verifier *verifier;
    Map by_label;
    Map *keyless;
    XXH128_hash_t *recent;
    Buffer key;
    Arena arena;
} Search;

static bool read_stretch(Stretch stretch, RecordTaker *take, void *context, Error *error)
{
    TrailReader *reader =
        trail_reader_new(stretch.leg->replicat->trails[0].path, TRAIL_FOLLOW, stretch.from);
    TrailResult result = TRAIL_RECORD;
    bool ok = true;
    while (ok && result == TRAIL_RECORD &&
           trail_position_compare(trail_reader_position(reader), stretch.until) < 0) {
        Record record;
        result = trail_reader_next(reader, &record, error);
        ok = result != TRAIL_FAILED && stop_check(error) &&
             (result != TRAIL_RECORD ||
              trail_position_compare(trail_reader_record_start(reader), stretch.until) >= 0 ||
              take(context, reader, &record, error));
    }
    trail_reader_free(reader);
    return ok;
}

static Origins *find_origins(const Search *search, const TableDef *table)
{
    return table != NULL ? map_get(&search->by_label, table->label, strlen(table->label)) : NULL;
}

static void suspect_whole(Search *search, const Origins *origins, bool is_due)
{
    for (size_t i = 0; origins != NULL && i < origins->subject_count; i++) {
        Subject *subject = origins->subjects[i];
        subject->is_due |= is_due;
        *map_place(search->keyless, subject->key, strlen(subject->key)) = subject;
    }
}

static void find_key(Search *search, Origins *origins, const TableDef *shape)
{
    const TableDef *source = origins->source;
    origins->shape = shape;
    origins->key = source->key_count > 0
                       ? arena_new(&search->arena, source->key_count, sizeof(int32_t))
                       : NULL;
    for (size_t i = 0; origins->key != NULL && i < source->key_count; i++) {
        const Column *column = &source->columns[source->key[i]];
        origins->key[i] = table_def_find_column(shape, column->name);
        if (origins->key[i] < 0 ||
            shape->columns[origins->key[i]].type.logical != column->type.logical)
            origins->key = NULL;
    }
}

static bool suspect_row(Search *search, const Origins *origins, const Value *row, Error *error)
{
    Buffer *key = &search->key;
    key->size = 0;
    for (size_t i = 0; i < origins->source->key_count; i++) {
        if (row[origins->key[i]].state != VALUE_PRESENT) {
            suspect_whole(search, origins, false);
            return true;
        }
        value_encode(row[origins->key[i]], key);
    }
    XXH128_hash_t digest =
        XXH3_128bits_withSeed(key->data, key->size, (uint64_t)origins->source->id);
    XXH128_hash_t *recent = &search->recent[digest.low64 % RECENT_KEYS];
    bool is_new = !XXH128_isEqual(*recent, digest);
    bool ok = true;
    *recent = digest;
    for (size_t i = 0; ok && is_new && i < origins->subject_count; i++)
        ok = suspects_add(&origins->subjects[i]->suspects, value_of(key->data, key->size),
                          search->verifier->scope->spill_directory, error);
    return ok;
}

static bool suspect_record(void *context, TrailReader *reader, const Record *record, Error *error)
{
    Search *search = context;
    const Change *change = &record->change;
    if (record->kind < RECORD_DEFINE || record->kind > RECORD_LOAD_END)
        return true;
    bool is_change = record->kind == RECORD_CHANGE;
    for (Cursor ids = cursor_over(change->cascades.data, is_change ? change->cascades.size : 0);
         ids.left > 0;)
        suspect_whole(
            search, find_origins(search, trail_reader_table(reader, (int64_t)cursor_varint(&ids))),
            false);
    Origins *origins = find_origins(search, record->table);
    if (origins == NULL)
        return true;
    if (origins->shape != record->table)
        find_key(search, origins, record->table);
    bool is_row = is_change && change->kind != CHANGE_TRUNCATE;
    if (!is_row || origins->key == NULL) {
        suspect_whole(search, origins, !is_row && record->kind != RECORD_DEFINE);
        return true;
    }
    return (change->before == NULL || suspect_row(search, origins, change->before, error)) &&
           (change->after == NULL || suspect_row(search, origins, change->after, error));
}

static void list_origins(Search *search, const TableDefList *tables)
{
    Arena *arena = &search->arena;
    for (size_t i = 0; i < tables->count; i++) {
        const TableDef *table = tables->items[i];
        *map_place(&search->by_label, table->label, strlen(table->label)) =
            arena_copy(arena, &(Origins){table}, sizeof(Origins));
    }
    for (size_t i = 0; i < search->verifier->subject_count; i++) {
        Subject *subject = search->verifier->subjects[i];
        for (size_t j = 0; subject->not_compared == NULL && j < subject->source_count; j++) {
            Origins *origins =
                map_get(&search->by_label, subject->sources[j], strlen(subject->sources[j]));
            if (origins == NULL)
                continue;
            origins->subjects =
                arena_grow(arena, origins->subjects, origins->subject_count, sizeof(Subject *));
            origins->subjects[origins->subject_count++] = subject;
        }
    }
}

bool changes_suspect(Stretch stretch, Verifier *verifier, const TableDefList *tables, Map *keyless,
                     Error *error)
{
    Search search = {verifier, .keyless = keyless, memory_new(RECENT_KEYS, sizeof(XXH128_hash_t))};
    list_origins(&search, tables);
    bool ok = read_stretch(stretch, suspect_record, &search, error);
    free(search.recent);
    map_free(&search.by_label);
    buffer_free(&search.key);
    arena_free(&search.arena);
    return ok;
}

typedef struct {
    const SourceDriver *source;
    const char *position;
    bool is_later; /* the transaction at hand */
    Buffer *table;
} Watch;

static bool watch_record(void *context, TrailReader *reader, const Record *record, Error *error)
{
    (void)reader, (void)error;
    Watch *watch = context;
    const char *position = record->transaction.position;
    if (record->kind == RECORD_BEGIN || record->kind == RECORD_PART)
        watch->is_later = watch->source->is_position(position) &&
                          record->transaction.commit_time_us != 0 &&
                          !watch->source->reached(watch->position, position);
    else if (watch->is_later && record->kind >= RECORD_DEFINE && record->kind <= RECORD_DROP)
        buffer_set_text(watch->table, record->table->label);
    return true;
}

bool changes_find_later(Stretch stretch, const SourceDriver *source, const char *position,
                        Buffer *table, Error *error)
{
    return read_stretch(stretch, watch_record, &(Watch){source, position, .table = table}, error);
}
