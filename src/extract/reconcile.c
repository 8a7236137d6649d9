#include "extract/reconcile.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/crash_point.h"
#include "base/memory.h"
#include "extract/spool.h"

enum {
    KEYS_PER_QUERY = 1000,
    BYTES_PER_QUERY = 4 * 1024 * 1024,
    SPOOL_BYTES_PER_BUCKET = 8 * 1024 * 1024,
    MOST_BUCKETS = 512,
    BUCKET_MEMORY = 32 * 1024,
};

/* The kinds of the frames in a bucket. A key's first mention says whether the old snapshot had it,
 * and after the key comes the row that it had, if the source logs that. */
enum {
    KEY_WAS_THERE,
    KEY_IS_NEW,
};

typedef struct {
    Extract *extract;
    CapturedTable *table;
    Snapshot *view;
    bool truncated;

    /* The keys are spread over buckets so that each bucket's fit in memory. */
    SideFile *buckets[MOST_BUCKETS];
    size_t bucket_count;
    SideFile *to_read;

    Value keys[KEYS_PER_QUERY];
    bool was_there[KEYS_PER_QUERY];
    Cursor old_rows[KEYS_PER_QUERY];
    size_t key_count;
    Arena key_bytes;
    Map awaited;

    Buffer identity;
    Buffer mention;
    Value *row;
} Reconciler;

/* `old_row` may be NULL. */
static bool mention(Reconciler *work, SideFile *list, unsigned kind, Value key,
                    const Value *old_row, Error *error)
{
    Buffer *payload = &work->mention;
    buffer_clear(payload);
    buffer_add_sized(payload, key.data, key.size);
    for (size_t i = 0; old_row != NULL && i < work->table->def->column_count; i++)
        value_encode(old_row[i], payload);
    return side_file_append_frame(list, &(Frame){kind, payload->data, payload->size}, error);
}

static bool note_key(Reconciler *work, const Value *row, unsigned kind, const Value *old_row,
                     Error *error)
{
    buffer_clear(&work->identity);
    row_encode_identity(work->table->def, row, &work->identity);
    Value key = value_of(work->identity.data, work->identity.size);

    /* The high half, since a Map uses the low one. */
    size_t bucket = (XXH3_64bits(key.data, key.size) >> 32) % work->bucket_count;
    return mention(work, work->buckets[bucket], kind, key, old_row, error);
}

static bool note_change(void *context, CapturedTable *table, const Record *record, Error *error)
{
    (void)table;
    Reconciler *work = context;
    const Change *change = &record->change;
    work->truncated |= change->kind == CHANGE_TRUNCATE;
    if (work->truncated)
        return true;
    if (change->kind != CHANGE_INSERT &&
        !note_key(work, change_subject(change), KEY_WAS_THERE, change->before, error))
        return false;
    bool new_key = change->kind == CHANGE_INSERT ||
                   (change->kind == CHANGE_UPDATE && change_moves_key(change));
    return !new_key || note_key(work, change->after, KEY_IS_NEW, NULL, error);
}

static bool write_change(Reconciler *work, Change change, Error *error)
{
    Record record = {.kind = RECORD_CHANGE, .table = work->table->def, .change = change};
    return trail_writer_append(work->table->outlet->writer, &record, error);
}

static bool delete_loaded_keys(Reconciler *work, Error *error)
{
    const TableDef *def = work->table->def;
    Value bound = value_of(work->table->next_key.data, work->table->next_key.size);
    bool loaded[KEYS_PER_QUERY] = {0};
    bool ok = work->extract->driver->keys_below(work->view, def, work->keys, work->key_count, bound,
                                                loaded, error);
    for (size_t i = 0; ok && i < work->key_count; i++) {
        Value key = work->keys[i];
        if (!loaded[i])
            continue;
        /* A MAP's filter or KEYCOLS may need more of the row than its key. */
        row_decode_key(def, key.data, key.size, work->row);
        for (size_t column = 0; work->old_rows[i].left > 0; column++)
            work->row[column] = value_decode(&work->old_rows[i]);
        Change retraction = {CHANGE_DELETE, def, .before = work->row, .retracts = true};
        ok = (!work->was_there[i] || write_change(work, retraction, error)) &&
             mention(work, work->to_read, KEY_IS_NEW, key, NULL, error);
    }
    return ok;
}

/* The source may deem two spellings of a key equal, such as 1.0 and 1.00, and answer both with
 * one row. The row belongs to the spelling that it has now. */
static bool insert_if_awaited(void *context, const Value *row, Error *error)
{
    Reconciler *work = context;
    buffer_clear(&work->identity);
    row_encode_identity(work->table->def, row, &work->identity);
    void **awaited = map_place(&work->awaited, work->identity.data, work->identity.size);
    if (*awaited == NULL)
        return true;
    *awaited = NULL;
    return write_change(work, (Change){CHANGE_INSERT, work->table->def, .after = row}, error);
}

static bool insert_current_rows(Reconciler *work, Error *error)
{
    for (size_t i = 0; i < work->key_count; i++)
        *map_place(&work->awaited, work->keys[i].data, work->keys[i].size) = work;
    bool ok = work->extract->driver->read_keys(work->view, work->table->def, work->keys,
                                               work->key_count, insert_if_awaited, work, error);
    map_free(&work->awaited);
    return ok;
}

typedef bool KeyAction(Reconciler *work, Error *error);

static bool act_on_keys(Reconciler *work, KeyAction *action, Error *error)
{
    bool ok =
        work->key_count == 0 || (action(work, error) && extract_keep_flowing(work->extract, error));
    work->key_count = 0;
    arena_free(&work->key_bytes);
    return ok;
}

/* `seen` is NULL where no key comes twice. */
static bool for_keys_in(Reconciler *work, SideFile *keys, Map *seen, KeyAction *action,
                        Error *error)
{
    Frame frame;
    FrameResult result;
    while ((result = side_file_next(keys, &frame, error)) == FRAME_READ) {
        Cursor rest = cursor_over(frame.payload, frame.size);
        Cursor key = cursor_sized(&rest);
        if (seen != NULL) {
            void **earlier = map_place(seen, key.next, key.left);
            if (*earlier != NULL)
                continue;
            *earlier = work;
        }
        size_t at = work->key_count++;
        work->was_there[at] = frame.kind == KEY_WAS_THERE;
        work->keys[at] = value_of(arena_copy(&work->key_bytes, key.next, key.left), key.left);
        work->old_rows[at] =
            cursor_over(arena_copy(&work->key_bytes, rest.next, rest.left), rest.left);
        if ((work->key_count == KEYS_PER_QUERY || work->key_bytes.size >= BYTES_PER_QUERY) &&
            !act_on_keys(work, action, error))
            return false;
    }
    return result == FRAME_AT_LIMIT && act_on_keys(work, action, error);
}

/* All deletes come before all inserts, so that no unique value is ever there twice. */
static bool write_transaction(Reconciler *work, Error *error)
{
    CapturedTable *table = work->table;
    bool ok = extract_begin_own(work->extract, table->outlet, error);
    for (size_t i = 0; ok && i < work->bucket_count; i++) {
        Map seen = {0};
        ok = for_keys_in(work, work->buckets[i], &seen, delete_loaded_keys, error);
        map_free(&seen);
    }
    if (!ok || !for_keys_in(work, work->to_read, NULL, insert_current_rows, error))
        return false;
    crash_point("load-reconciling");

    const char *next_key = arena_copy(&work->key_bytes, table->next_key.data, table->next_key.size);
    LoadProgress progress = {table->load_id, table->rows, work->view->position,
                             .next_key = value_of(next_key, table->next_key.size)};
    return extract_write_stage(work->extract, RECORD_LOAD_CHUNK, table, &progress, error) &&
           extract_commit_own(work->extract, table->outlet, error);
}

bool reconcile_load(Extract *extract, CapturedTable *table, Snapshot *view, bool *resumable,
                    Error *error)
{
    const char *directory = extract->run->group->spill_directory;
    uint64_t buckets = side_file_size(table->spool) / SPOOL_BYTES_PER_BUCKET + 1;
    Reconciler *work = memory_new(1, sizeof(Reconciler));
    work->extract = extract;
    work->table = table;
    work->view = view;
    work->row = memory_new(table->def->column_count, sizeof(Value));
    work->to_read = side_file_new_spill(directory, BUCKET_MEMORY);
    work->bucket_count = buckets < MOST_BUCKETS ? buckets : MOST_BUCKETS;
    for (size_t i = 0; i < work->bucket_count; i++)
        work->buckets[i] = side_file_new_spill(directory, BUCKET_MEMORY);

    bool ok = spool_visit(extract, &table, 1, view->position, note_change, work, error) &&
              (work->truncated || write_transaction(work, error));
    *resumable = !work->truncated;

    for (size_t i = 0; i < work->bucket_count; i++)
        side_file_free(work->buckets[i]);
    side_file_free(work->to_read);
    arena_free(&work->key_bytes);
    buffer_free(&work->identity);
    buffer_free(&work->mention);
    free(work->row);
    free(work);
    return ok;
}
