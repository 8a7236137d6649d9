/* Tailrace's own tables: the checkpoints, and what is remembered of each table. */
#pragma once

#include "drivers/sqlite/database.h"

bool lite_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error);
bool lite_make_own_tables(Target *base, Error *error);
bool lite_claim(Target *base, Error *error);
bool lite_reset(Target *base, Error *error);
bool lite_commit(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                 Error *error);
bool lite_recall_tables(Target *base, const char *target_table, int64_t source_id,
                        TableMemoryList *list, Error *error);
bool lite_remember_table(Target *base, const TableMemory *memory, Error *error);
bool lite_forget_table(Target *target, const TableMemory *memory, Error *error);
bool lite_find_other_replicats(Target *base, const char *target_table, NameList *found,
                               Error *error);
