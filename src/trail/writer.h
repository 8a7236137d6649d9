/* Appends to a trail. After any error the writer is of no further use: close it and recover. */
#pragma once

#include "trail/record.h"
#include "trail/store.h"

typedef struct TrailWriter TrailWriter;

typedef struct {
    const char *trail;
    const char *source; /* the source's identity, for the headers */
    uint64_t file_size; /* a file is ended at the first record boundary past this */
    bool is_load;
    json_t *follows;     /* for the first header of a new trail, or NULL */
    TrailOutput *output; /* one that is open already, and outlives the writer; or NULL */
} TrailOptions;

/* Sees each intact record after the position from which a trail is recovered. */
typedef void TrailVisitor(void *context, const Record *record);

/* Starts a new incarnation, in place of whatever the trail held. */
TrailWriter *trail_writer_create(const TrailOptions *options, Error *error);

/* Carries on after the last intact record: cuts off a torn tail, and ends an unfinished
 * transaction with ABORT. `durable` is a transaction boundary that is known to be on disk. */
TrailWriter *trail_writer_recover(const TrailOptions *options, TrailPosition durable,
                                  TrailVisitor *visitor, void *context, Error *error);

/* Drops what was not synced. */
void trail_writer_close(TrailWriter *writer);

/* Both write the table's definition first, if this file lacks it. */
bool trail_writer_append(TrailWriter *writer, const Record *record, Error *error);
bool trail_writer_append_frame(TrailWriter *writer, const TableDef *table, const Frame *frame,
                               Error *error);

/* Does only that. */
bool trail_writer_introduce(TrailWriter *writer, const TableDef *table, Error *error);

/* Before a definition that it has been given is freed. */
void trail_writer_forget(TrailWriter *writer, int64_t table_id);

/* Makes all that was appended durable, and only then shows it to readers. */
bool trail_writer_sync(TrailWriter *writer, Error *error);

/* Makes the mark durable too, so that damage before it is told from a torn tail after a power
 * cut. */
bool trail_writer_sync_mark(TrailWriter *writer, Error *error);

/* Ends the file, whatever its size. */
bool trail_writer_roll_over(TrailWriter *writer, Error *error);

/* Removes the files before this one. */
bool trail_writer_purge(TrailWriter *writer, uint64_t sequence, Error *error);

TrailPosition trail_writer_position(const TrailWriter *writer);
