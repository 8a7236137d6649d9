#include "trail/writer.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/memory.h"
#include "trail/reader.h"

enum {
    WRITE_SIZE = 256 * 1024,
};

struct TrailWriter {
    char *source;
    uint64_t file_size;
    bool is_load;

    const TrailStore *store;
    TrailOutput *output;
    bool owns_output;
    TrailPosition written; /* where `pending` will go */
    Buffer pending;
    TrailPosition boundary;
    TrailMark mark;

    Map defined; /* by table id: the definition that this file holds */
    const TableDef *last_defined;
};

static TrailWriter *new_writer(const TrailOptions *options, Error *error)
{
    const TrailStore *store = trail_store(options->trail);
    TrailOutput *output =
        options->output != NULL ? options->output : store->open_output(options->trail, error);
    if (output == NULL)
        return NULL;
    TrailWriter *writer = memory_new(1, sizeof(TrailWriter));
    writer->store = store;
    writer->output = output;
    writer->owns_output = options->output == NULL;
    writer->source = memory_text(options->source);
    writer->file_size = options->file_size;
    writer->is_load = options->is_load;
    return writer;
}

void trail_writer_close(TrailWriter *writer)
{
    if (writer == NULL)
        return;
    if (writer->owns_output)
        writer->store->close_output(writer->output);
    buffer_free(&writer->pending);
    map_free(&writer->defined);
    free(writer->source);
    free(writer);
}

TrailPosition trail_writer_position(const TrailWriter *writer)
{
    TrailPosition position = writer->written;
    position.offset += writer->pending.size;
    return position;
}

static bool has_unsynced(const TrailWriter *writer)
{
    return trail_position_compare(trail_writer_position(writer), writer->mark.durable) != 0;
}

static bool write_pending(TrailWriter *writer, Error *error)
{
    if (!writer->store->write(writer->output, writer->written, writer->pending.data,
                              writer->pending.size, error))
        return false;
    writer->written.offset += writer->pending.size;
    buffer_clear(&writer->pending);
    return true;
}

static bool sync_file(TrailWriter *writer, Error *error)
{
    return write_pending(writer, error) &&
           writer->store->sync(writer->output, &writer->mark, error);
}

bool trail_writer_sync(TrailWriter *writer, Error *error)
{
    if (!has_unsynced(writer))
        return true;
    if (!sync_file(writer, error))
        return false;
    crash_point("trail-synced");
    writer->mark = (TrailMark){writer->written, writer->boundary};
    return writer->store->publish(writer->output, &writer->mark, error);
}

bool trail_writer_sync_mark(TrailWriter *writer, Error *error)
{
    return trail_writer_sync(writer, error) && writer->store->sync_mark(writer->output, error);
}

bool trail_writer_purge(TrailWriter *writer, uint64_t sequence, Error *error)
{
    return trail_writer_sync(writer, error) &&
           writer->store->purge(writer->output, sequence, error);
}

static bool start_file(TrailWriter *writer, json_t *follows, Error *error)
{
    map_free(&writer->defined);
    writer->last_defined = NULL;
    return trail_header_encode(writer->written,
                               (TrailContents){writer->source, writer->is_load, follows},
                               &writer->pending, error) &&
           write_pending(writer, error);
}

static bool finish_frame(TrailWriter *writer, size_t start, Error *error)
{
    return frame_finish(&writer->pending, start,
                        trail_salt(writer->written) + writer->written.offset, error) &&
           (writer->pending.size < WRITE_SIZE || write_pending(writer, error));
}

static bool put_record(TrailWriter *writer, const Record *record, Error *error)
{
    size_t start = frame_begin(&writer->pending, record->kind);
    record_encode(record, &writer->pending);
    return finish_frame(writer, start, error);
}

/* A file is whole on disk before its successor exists. */
bool trail_writer_roll_over(TrailWriter *writer, Error *error)
{
    if (!put_record(writer, &(Record){.kind = RECORD_NEXT_FILE}, error) ||
        !sync_file(writer, error))
        return false;
    crash_point("trail-file-ended");
    writer->written.sequence++;
    writer->written.offset = 0;
    return start_file(writer, NULL, error);
}

static bool make_way(TrailWriter *writer, const TableDef *table, Error *error)
{
    if (writer->written.offset + writer->pending.size >= writer->file_size &&
        !trail_writer_roll_over(writer, error))
        return false;
    if (table == NULL || table == writer->last_defined)
        return true;
    writer->last_defined = table;
    if (map_get_id(&writer->defined, (uint64_t)table->id) == table)
        return true;
    map_put_id(&writer->defined, (uint64_t)table->id, (void *)table);
    return put_record(writer, &(Record){.kind = RECORD_TABLE, .table = table}, error);
}

void trail_writer_forget(TrailWriter *writer, int64_t table_id)
{
    map_put_id(&writer->defined, (uint64_t)table_id, NULL);
    writer->last_defined = NULL;
}

bool trail_writer_append(TrailWriter *writer, const Record *record, Error *error)
{
    if (!make_way(writer, record->table, error) || !put_record(writer, record, error))
        return false;
    if (record->kind == RECORD_COMMIT || record->kind == RECORD_ABORT)
        writer->boundary = trail_writer_position(writer);
    return true;
}

bool trail_writer_introduce(TrailWriter *writer, const TableDef *table, Error *error)
{
    return make_way(writer, table, error);
}

bool trail_writer_append_frame(TrailWriter *writer, const TableDef *table, const Frame *frame,
                               Error *error)
{
    if (!make_way(writer, table, error))
        return false;
    size_t start = frame_begin(&writer->pending, frame->kind);
    buffer_add(&writer->pending, frame->payload, frame->size);
    return finish_frame(writer, start, error);
}

/* Publishes the writer's position, which is between transactions. Frees the writer if it fails. */
static TrailWriter *publish(TrailWriter *writer, bool ok, Error *error)
{
    writer->boundary = trail_writer_position(writer);
    if (ok && trail_writer_sync_mark(writer, error))
        return writer;
    trail_writer_close(writer);
    return NULL;
}

TrailWriter *trail_writer_create(const TrailOptions *options, Error *error)
{
    TrailWriter *writer = new_writer(options, error);
    if (writer == NULL)
        return NULL;
    uint64_t random = 0;
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        random = (uint64_t)clock_wall_us() << 11;

    /* 53 bits, so that every reader of JSON keeps it exactly. */
    writer->written.incarnation = random >> 11 | 1;
    return publish(writer,
                   writer->store->clear(writer->output, error) &&
                       start_file(writer, options->follows, error),
                   error);
}

TrailWriter *trail_writer_recover(const TrailOptions *options, TrailPosition durable,
                                  TrailVisitor *visitor, void *context, Error *error)
{
    TrailReader *reader = trail_reader_new(options->trail, TRAIL_RECOVER, durable);
    Record record;
    bool unfinished = false;
    TrailResult result;
    while ((result = trail_reader_next(reader, &record, error)) == TRAIL_RECORD) {
        unfinished = record.kind != RECORD_COMMIT && record.kind != RECORD_ABORT;
        visitor(context, &record);
    }
    TrailPosition end = trail_reader_position(reader);
    bool torn = trail_reader_met_torn_tail(reader);
    trail_reader_free(reader);
    TrailWriter *writer = result == TRAIL_END ? new_writer(options, error) : NULL;
    if (writer == NULL)
        return NULL;

    writer->written = end;
    bool ok = writer->store->resume(writer->output, end, error);
    if (ok && torn)
        log_message(TRAIL_TAIL_REPAIRED, writer->output->file_name, end.offset);
    if (ok && unfinished)
        ok = trail_writer_append(writer, &(Record){.kind = RECORD_ABORT}, error);
    return publish(writer, ok, error);
}
