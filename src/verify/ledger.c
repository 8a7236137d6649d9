#include "verify/ledger.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "trail/side_file.h"

enum {
    ROWS_OF_A_PAGE = 250 * 1000,
    ALL_PAGES_MEMORY = 8 * 1024 * 1024,
    RECORDS_MEMORY = 4 * 1024 * 1024,
};

/* Where a row's record is: its columns' digests, its values, and then the source's key. */
typedef struct {
    RowDigest digest;
    uint64_t offset;
    uint64_t size;
    uint64_t copies;
    uint64_t unmatched;
    uint64_t is_target;
} Entry;

typedef struct {
    Buffer bytes;
    Value *values;
    Value source_key;
} LoadedRow;

struct Ledger {
    const Matcher *matcher;
    const char *directory;
    bool keeps_whole;

    pthread_mutex_t mutex;
    SideFile **pages; /* of entries, spread by their keys so that each page's fit in memory */
    size_t page_count;
    File records;
    uint64_t written;
    Buffer unwritten;

    Entry *entries; /* of the page at hand */
    size_t entry_count;
    size_t entry_room;
    LoadedRow rows[2];
    bool *differs;
};

Ledger *ledger_new(const Matcher *matcher, const char *directory, uint64_t rows, bool keeps_whole)
{
    size_t columns = matcher->shape->column_count;
    Ledger *ledger = memory_new(1, sizeof(Ledger));
    *ledger = (Ledger){matcher, directory, keeps_whole, PTHREAD_MUTEX_INITIALIZER};
    ledger->page_count = (rows < LEDGER_MOST_ROWS ? rows : LEDGER_MOST_ROWS) / ROWS_OF_A_PAGE + 1;
    ledger->pages = memory_new(ledger->page_count, sizeof(SideFile *));
    for (size_t i = 0; i < ledger->page_count; i++)
        ledger->pages[i] = side_file_new_spill(directory, ALL_PAGES_MEMORY / ledger->page_count);
    ledger->rows[0].values = memory_new(columns, sizeof(Value));
    ledger->rows[1].values = memory_new(columns, sizeof(Value));
    ledger->differs = memory_new(columns, sizeof(bool));
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    for (size_t i = 0; i < ledger->page_count; i++)
        side_file_free(ledger->pages[i]);
    for (size_t i = 0; i < COUNT_OF(ledger->rows); i++) {
        buffer_free(&ledger->rows[i].bytes);
        free(ledger->rows[i].values);
    }
    file_close(&ledger->records);
    buffer_free(&ledger->unwritten);
    free(ledger->pages);
    free(ledger->entries);
    free(ledger->differs);
    free(ledger);
}

static void add_record(Ledger *ledger, Matcher *matcher, const Value *row, const Buffer *source_key)
{
    const TableDef *shape = matcher->shape;
    Buffer *out = &ledger->unwritten;
    for (size_t i = 0; i < shape->column_count; i++)
        buffer_add_big_endian(
            out, matcher->columns[i].is_compared ? matcher_digest_column(matcher, row, i) : 0, 8);
    for (size_t i = 0; i < shape->column_count; i++) {
        Value value = row[i];
        if (value.size > LEDGER_SHOWN_BYTES && !ledger->keeps_whole && !table_def_in_key(shape, i))
            value.size = LEDGER_SHOWN_BYTES + 1;
        value_encode(value, out);
    }
    value_encode(source_key != NULL ? value_of(source_key->data, source_key->size) : (Value){0},
                 out);
}

static bool write_records(Ledger *ledger, Error *error)
{
    Buffer *unwritten = &ledger->unwritten;
    if ((ledger->records.path == NULL &&
         !file_open_temporary(&ledger->records, ledger->directory, error)) ||
        !file_write(&ledger->records, ledger->written, unwritten->data, unwritten->size, error))
        return false;
    ledger->written += unwritten->size;
    buffer_clear(unwritten);
    return true;
}

bool ledger_add(Ledger *ledger, Matcher *matcher, const Value *row, RowDigest digest,
                const Buffer *source_key, Error *error)
{
    pthread_mutex_lock(&ledger->mutex);
    Entry entry = {digest, ledger->written + ledger->unwritten.size, .copies = 1,
                   .is_target = source_key == NULL};
    add_record(ledger, matcher, row, source_key);
    entry.size = ledger->written + ledger->unwritten.size - entry.offset;
    bool ok = side_file_append_frame(ledger->pages[digest.key.high64 % ledger->page_count],
                                     &(Frame){0, (const char *)&entry, sizeof(entry)}, error) &&
              (ledger->unwritten.size < RECORDS_MEMORY || write_records(ledger, error));
    pthread_mutex_unlock(&ledger->mutex);
    return ok;
}

/* Equal rows come together, the source's first. */
static int compare_entries(const void *first, const void *second)
{
    const Entry *a = first;
    const Entry *b = second;
    int order = memcmp(&a->digest, &b->digest, sizeof(RowDigest));
    return order != 0 ? order : (int)a->is_target - (int)b->is_target;
}

static void sort_entries(Ledger *ledger)
{
    size_t count = 0;
    if (ledger->entry_count > 1)
        qsort(ledger->entries, ledger->entry_count, sizeof(Entry), compare_entries);
    for (size_t i = 0; i < ledger->entry_count; i++) {
        if (count > 0 && compare_entries(&ledger->entries[count - 1], &ledger->entries[i]) == 0)
            ledger->entries[count - 1].copies += ledger->entries[i].copies;
        else
            ledger->entries[count++] = ledger->entries[i];
    }
    ledger->entry_count = count;
}

/* A table without a key may have one row ever so often, so copies are merged before room is added.
 */
static bool read_page(Ledger *ledger, SideFile *page, Error *error)
{
    Frame frame;
    FrameResult result;
    ledger->entry_count = 0;
    while ((result = side_file_next(page, &frame, error)) == FRAME_READ) {
        bool is_full = ledger->entry_count == ledger->entry_room;
        if (is_full && ledger->entry_room > 2 * (size_t)ROWS_OF_A_PAGE) {
            sort_entries(ledger);
            is_full = ledger->entry_count > ledger->entry_room / 2;
        }
        if (is_full) {
            ledger->entry_room = ledger->entry_room * 2 + 1024;
            ledger->entries = memory_resize(ledger->entries, ledger->entry_room * sizeof(Entry));
        }
        memcpy(&ledger->entries[ledger->entry_count++], frame.payload, sizeof(Entry));
    }
    sort_entries(ledger);
    return result == FRAME_AT_LIMIT;
}

static bool load_row(Ledger *ledger, const Entry *entry, Error *error)
{
    size_t columns = ledger->matcher->shape->column_count;
    LoadedRow *row = &ledger->rows[entry->is_target];
    size_t size = entry->size;
    buffer_clear(&row->bytes);
    char *bytes = buffer_reserve(&row->bytes, size);
    if (entry->offset >= ledger->written)
        memcpy(bytes, ledger->unwritten.data + (entry->offset - ledger->written), size);
    else if (!file_read(&ledger->records, entry->offset, bytes, entry->size, &size, error))
        return false;
    Cursor in = cursor_over(bytes, size);
    cursor_bytes(&in, columns * 8);
    for (size_t i = 0; i < columns; i++)
        row->values[i] = value_decode(&in);
    row->source_key = value_decode(&in);
    return !in.failed || fail(error, STATE_DAMAGED, ledger->directory, entry->offset);
}

static bool tell(Ledger *ledger, const LedgerVisit *visit, const Entry *source, const Entry *target,
                 uint64_t copies, Error *error)
{
    Mismatch mismatch = {source == NULL   ? ROW_EXTRA
                         : target == NULL ? ROW_MISSING
                                          : ROW_DIFFERENT,
                         .copies = copies};
    if (mismatch.fault != visit->fault || copies == 0)
        return true;
    if ((source != NULL && !load_row(ledger, source, error)) ||
        (target != NULL && !load_row(ledger, target, error)))
        return false;
    if (source != NULL) {
        mismatch.source = ledger->rows[0].values;
        mismatch.source_key = ledger->rows[0].source_key;
    }
    if (target != NULL)
        mismatch.target = ledger->rows[1].values;
    for (size_t i = 0; mismatch.fault == ROW_DIFFERENT && i < ledger->matcher->shape->column_count;
         i++)
        ledger->differs[i] =
            memcmp(ledger->rows[0].bytes.data + i * 8, ledger->rows[1].bytes.data + i * 8, 8) != 0;
    mismatch.differs = ledger->differs;
    return visit->take(visit->context, &mismatch, error) && stop_check(error);
}

/* The entries of one key. */
typedef struct {
    Entry *first;
    Entry *end;
    uint64_t copies[2]; /* of the source, and of the target */
    uint64_t unmatched[2];
} KeyRun;

static uint64_t match(Entry *source, Entry *target)
{
    uint64_t count = source->unmatched < target->unmatched ? source->unmatched : target->unmatched;
    source->unmatched -= count;
    target->unmatched -= count;
    return count;
}

static KeyRun take_run(Entry *first, const Entry *limit)
{
    KeyRun run = {first, first};
    for (; run.end < limit && XXH128_isEqual(run.end->digest.key, first->digest.key); run.end++) {
        Entry *entry = run.end;
        entry->unmatched = entry->copies;
        if (entry > first && XXH128_isEqual(entry->digest.row, entry[-1].digest.row))
            match(entry - 1, entry);
    }
    for (const Entry *entry = first; entry < run.end; entry++) {
        run.copies[entry->is_target] += entry->copies;
        run.unmatched[entry->is_target] += entry->unmatched;
    }
    return run;
}

static bool tell_replacement(Ledger *ledger, const LedgerVisit *visit, KeyRun run, Error *error)
{
    bool ok = true;
    for (const Entry *entry = run.first; ok && entry < run.end; entry++) {
        ok = entry->is_target ? tell(ledger, visit, NULL, entry, run.copies[1], error)
                              : tell(ledger, visit, entry, NULL, entry->copies, error);
        run.copies[1] *= !entry->is_target;
    }
    return ok;
}

static bool tell_run(Ledger *ledger, const LedgerVisit *visit, KeyRun run, Error *error)
{
    bool judges_extras = ledger->matcher->pairing->other_feeder == NULL;
    bool is_repeated = run.copies[0] > 1 || run.copies[1] > 1;
    if (run.unmatched[0] == 0 && (run.unmatched[1] == 0 || !judges_extras))
        return true;
    if (ledger->matcher->shape->key_count > 0 &&
        visit->replacing >= (is_repeated ? REPLACE_REPEATED : REPLACE_ALL))
        return tell_replacement(ledger, visit, run, error);
    bool ok = true;
    Entry *target = run.first;
    for (Entry *source = run.first; ok && source < run.end; source++) {
        for (; ok && !source->is_target && source->unmatched > 0 && target < run.end;
             target += !target->is_target || target->unmatched == 0)
            ok = !target->is_target ||
                 tell(ledger, visit, source, target, match(source, target), error);
        ok = ok &&
             (source->is_target || tell(ledger, visit, source, NULL, source->unmatched, error));
    }
    for (; ok && judges_extras && target < run.end; target++)
        ok = !target->is_target || tell(ledger, visit, NULL, target, target->unmatched, error);
    return ok;
}

bool ledger_visit(Ledger *ledger, const LedgerVisit *visit, Error *error)
{
    for (size_t page = 0; page < ledger->page_count; page++) {
        if (!read_page(ledger, ledger->pages[page], error))
            return false;
        for (size_t at = 0; at < ledger->entry_count;) {
            KeyRun run = take_run(&ledger->entries[at], ledger->entries + ledger->entry_count);
            if (!tell_run(ledger, visit, run, error))
                return false;
            at = (size_t)(run.end - ledger->entries);
        }
    }
    return true;
}
