/* Tailrace's own two tables in the target. */
#pragma once

#include "drivers/oracle/target_state.h"

void ora_name_own_tables(OraTarget *target, TableName checkpoint_table);
bool ora_target_preflight(Target *base, Findings *findings, Error *error);
bool ora_make_own_tables(Target *base, Error *error);
bool ora_target_claim(Target *base, Error *error);
bool ora_target_reset(Target *base, Error *error);
bool ora_read_checkpoint(Target *base, TargetCheckpoint *checkpoint, Error *error);
bool ora_commit_checkpoint(Target *base, TrailPosition previous, const TargetCheckpoint *checkpoint,
                           Error *error);
bool ora_recall_tables(Target *base, const char *target_table, int64_t source_id,
                       TableMemoryList *list, Error *error);
bool ora_remember_table(Target *base, const TableMemory *memory, Error *error);
bool ora_forget_table(Target *base, const TableMemory *memory, Error *error);
bool ora_find_other_replicats(Target *base, const char *target_table, NameList *found,
                              Error *error);
