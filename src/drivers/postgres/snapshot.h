/* Reads tables as of one position in the log. The snapshot comes from a temporary slot: an
 * ordinary one is tied to no position, and would miss the rows of transactions that were open when
 * their table was published. */
#pragma once

#include "drivers/source.h"

bool pg_snapshot_open(const SourceOptions *options, Snapshot **views, size_t count, Error *error);
void pg_snapshot_close(Snapshot *view);
bool pg_plan_chunks(Snapshot *view, const TableDef *table, Value from, uint64_t chunk_bytes,
                    ChunkPlan *plan, Error *error);
bool pg_read_chunk(Snapshot *view, const TableDef *table, ChunkRange range, RowSink *sink,
                   void *context, Error *error);
bool pg_keys_below(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                   Value bound, bool *below, Error *error);
bool pg_read_keys(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                  RowSink *sink, void *context, Error *error);
