/* Tailrace's own tables in the target: the checkpoint, and what is known of each table. */
#pragma once

#include "drivers/postgres/target_state.h"

void pg_name_own_tables(PgTarget *target, TableName checkpoint_table);

bool pg_target_preflight(Target *target, Findings *findings, Error *error);
bool pg_make_own_tables(Target *target, Error *error);
bool pg_target_claim(Target *target, Error *error);
bool pg_target_reset(Target *target, Error *error);
bool pg_read_checkpoint(Target *target, TargetCheckpoint *checkpoint, Error *error);
bool pg_commit(Target *target, TrailPosition previous, const TargetCheckpoint *checkpoint,
               Error *error);
bool pg_recall_tables(Target *target, const char *target_table, int64_t source_id,
                      TableMemoryList *list, Error *error);
bool pg_remember_table(Target *target, const TableMemory *memory, Error *error);
bool pg_forget_table(Target *target, const TableMemory *memory, Error *error);
bool pg_find_other_replicats(Target *target, const char *target_table, NameList *found,
                             Error *error);
