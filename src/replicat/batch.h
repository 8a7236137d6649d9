/* A running replicat, and the target's transaction that it has open. */
#pragma once

#include "deployment/meeting.h"
#include "replicat/apply.h"
#include "replicat/publish.h"
#include "replicat/pulse.h"
#include "trail/reader.h"

/* What to do on meeting again a transaction that could not be applied. All before it is committed
 * first. */
typedef enum {
    BARRIER_NONE,
    BARRIER_SKIP,  /* it was aborted */
    BARRIER_ALONE, /* it is to have a target transaction to itself */
    BARRIER_FAIL,
    BARRIER_RULE, /* a REPERROR says */
} Barrier;

typedef struct {
    Invitation invitation;
    json_t *holder; /* of its parts */
    int64_t next_look_ms;
    int64_t answered_id;
    int64_t ended_id;
    TrailPosition cleared; /* all before it has waited for the invitation's delay */
    bool amid_loads;
} Attendance;

typedef struct {
    Run *run;
    Target *target;
    TrailReader *reader;
    Applier applier;
    Publisher *publisher; /* NULL unless the target is a stream */
    ReplicatPulse pulse;
    Attendance attendance;

    TrailPosition committed;
    TargetCheckpoint applied; /* the end of the batch's last whole transaction */
    bool in_batch;
    int64_t batch_started_ms;

    bool in_transaction;
    bool skipping;
    bool has_records; /* some of its records have been taken */
    TrailPosition transaction_start;
    Buffer transaction_id;
    Buffer transaction_position;
    Buffer transaction_place;
    bool ends_batch; /* it is to be committed at once */
    bool has_begun;  /* the batch has reached the entry's beginning */
    bool skip_is_spent;
    bool has_caught_up; /* the trail has passed the target's source position */

    Barrier barrier;
    TrailPosition barrier_position;
    Error barrier_error;
    const ErrorRule *barrier_rule;
    uint64_t barrier_retries;

    TrailPosition first_steps_position; /* of the transaction that the first steps are for */
    bool surveying; /* it is read to its end first, since its DDL could not be rolled back */
    TrailPosition row_by_row_until;
    int64_t keep_order_until_ms;
} Replicat;

void batch_report_position(Replicat *replicat);
bool batch_commit(Replicat *replicat, Error *error);

/* For the journal, when no whole transaction is in the batch. The context is the replicat. */
bool batch_commit_part(void *context, Error *error);

/* For the publisher, in the midst of a transaction of the trail. */
bool batch_commit_and_go_on(void *context, Error *error);

/* Undoes the batch, and goes back to read it again. */
bool batch_rewind(Replicat *replicat, Error *error);
