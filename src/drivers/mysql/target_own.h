/* The checkpoint table and its companion. */
#pragma once

#include "drivers/mysql/target_state.h"

/* Fails if a table of that name is not ours. */
bool my_find_checkpoint_tables(MyTarget *target, bool *both_exist, Error *error);

bool my_make_checkpoint_tables(Target *target, Error *error);
bool my_target_claim(Target *target, Error *error);
bool my_target_reset(Target *target, Error *error);
bool my_read_checkpoint(Target *target, TargetCheckpoint *checkpoint, Error *error);
bool my_commit_checkpoint(Target *target, TrailPosition previous,
                          const TargetCheckpoint *checkpoint, Error *error);
bool my_recall_tables(Target *target, const char *target_table, int64_t source_id,
                      TableMemoryList *list, Error *error);
bool my_remember_table(Target *target, const TableMemory *memory, Error *error);
bool my_forget_table(Target *target, const TableMemory *memory, Error *error);
bool my_find_other_replicats(Target *target, const char *target_table, NameList *found,
                             Error *error);
