/* Reads tables from one snapshot on several threads. A table's chunks are handed over in key
 * order, so that one key says how far its load has come. Call all this from one thread. */
#pragma once

#include "drivers/source.h"
#include "trail/side_file.h"

typedef struct Loader Loader;

typedef struct {
    const SourceDriver *driver;
    const SourceOptions *source;
    const TableName *tables; /* that may be added, or none if any may. They are copied. */
    size_t table_count;
    const char *spill_directory;
    size_t connections;
    uint64_t chunk_bytes;
    uint64_t rows_per_second; /* 0 for no limit */
} LoaderOptions;

typedef struct {
    const TableDef *table;
    SideFile *rows; /* LOAD_ROW records; the taker frees it */
    uint64_t row_count;
    Value next_key; /* NULL after a table's last chunk, and for a keyless table */
    bool last;
} LoadedChunk;

/* Takes the snapshot in the background, since the source may first wait for open transactions. */
Loader *loader_start(const LoaderOptions *options);
void loader_free(Loader *loader);

/* Fails if one of its threads has. */
bool loader_check(Loader *loader, Error *error);

/* NULL until the snapshot is there. The caller may use it until `loader_read`. */
Snapshot *loader_snapshot(Loader *loader);

/* Adds a table, from the key `from` on, or whole if that is NULL. See ChunkRange for the predicate.
 */
void loader_add(Loader *loader, const TableDef *table, Value from, const char *predicate);
void loader_read(Loader *loader);

/* False if no chunk is ready. */
bool loader_take(Loader *loader, LoadedChunk *chunk);

/* The rows that have been read of the table, but not taken yet. */
uint64_t loader_rows_ahead(Loader *loader, const TableDef *table);

/* Whether every chunk has been taken, but for those of tables that need a new snapshot. */
bool loader_is_done(Loader *loader);
