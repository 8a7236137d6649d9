/* What an extract must not forget. It is the checkpoint file, brought up to date by the records
 * that the trail holds beyond it: the same function applies a record when it is written and when
 * it is found after a crash, so the two cannot disagree. */
#pragma once

#include "deployment/group.h"
#include "trail/side_file.h"
#include "trail/trail.h"

typedef enum {
    STAGE_UNDEFINED, /* needs no load; its definition has yet to go to the trail */
    STAGE_PENDING,   /* its load has yet to begin */
    STAGE_LOADING,
    STAGE_LIVE,
} TableStage;

typedef struct {
    TableDef *def;
    char *def_text; /* its stored form */
    TableStage stage;

    uint64_t load_id;
    uint64_t rows;
    uint64_t expected_rows;
    Buffer snapshot;
    Buffer next_key; /* empty if the load cannot resume */
    bool all_read;

    /* The changes that arrive until LOAD_END, each transaction's after its BEGIN. */
    SideFile *spool;
    uint64_t spooled_transaction;

    bool in_round;          /* the running loader reads it */
    bool warned_of_details; /* a change to it that leaves its rows alone has been reported */
} CapturedTable;

typedef struct {
    const Group *group;
    Buffer identity; /* the source's */

    /* Reading resumes after `position`, up to which the spools are complete. The trail may hold
     * more, up to `emitted`: those transactions are read again for the spools alone. */
    Buffer position; /* empty until the source holds its log for us */
    Buffer emitted;
    Buffer start_at;
    TrailPosition trail;
    json_t *source_state;

    CapturedTable **tables;
    size_t table_count;
    Map by_id;
    size_t unfinished_count; /* tables that are not live */

    SideFile *uncommitted; /* during recovery: an open transaction's records */
    RecordDecoder decoder;
} ExtractState;

void state_init(ExtractState *state, const Group *group);
void state_free(ExtractState *state);

/* Takes over the definition. */
CapturedTable *state_add_table(ExtractState *state, TableDef *def, TableStage stage);
bool state_remove_table(ExtractState *state, size_t index, Error *error);
CapturedTable *state_find_table(const ExtractState *state, int64_t id);
void state_open_spool(ExtractState *state, CapturedTable *table, uint64_t durable_size);

/* Follows a DEFINE or LOAD record. Only once its transaction has committed may the state be
 * saved. */
void state_apply(ExtractState *state, const Record *record);

/* A TrailVisitor, whose context is the state. */
void state_replay(void *context, const Record *record);

static inline bool table_is_spooled(const CapturedTable *table)
{
    return table->stage == STAGE_PENDING || table->stage == STAGE_LOADING;
}
