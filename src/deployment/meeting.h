/* A meeting brings a replicat to a halt between two transactions, with exactly those applied that a
 * source position includes, for as long as its host needs to look at the target or to write to it.
 * The host's invitation is dirpcs/GROUP.meeting, and counts only while the host holds the lock
 * beside it, so a host that dies holds nothing up. The replicat answers in dirpcs/GROUP.met. */
#pragma once

#include "deployment/group.h"
#include "trail/trail.h"

typedef struct {
    int64_t id; /* 0 for no meeting */

    /* NULL while the host is taking its snapshot. Lest it pass that, the replicat meanwhile takes
     * only transactions that it has seen for `delay_ms`. */
    const char *position;
    int64_t delay_ms;

    int64_t longest_ms; /* after which the replicat goes on; 0 for no limit */

    /* By a destination's key: tables that the host will repair, whose wrong rows therefore do not
     * stop the replicat. NULL for none. */
    const json_t *tolerated;
} Invitation;

typedef enum {
    ANSWER_NONE,
    ANSWER_COMING,
    ANSWER_MET,
    ANSWER_BEYOND,  /* it has halted, but after later transactions */
    ANSWER_LOADING, /* it has halted in the midst of a load */
    ANSWER_LEFT,
} MeetingAnswer;

/* For the host. */
bool meeting_lock(const Group *replicat, File *lock, Error *error);
bool meeting_invite(const Group *replicat, const Invitation *invitation, Error *error);
void meeting_withdraw(const Group *replicat);

/* `trail` gets the place at which it has halted. */
MeetingAnswer meeting_read_answer(const Group *replicat, int64_t id, TrailPosition *trail);

/* For the replicat. The invitation lies in what is returned, which the caller releases. */
json_t *meeting_read_invitation(const Group *replicat, Invitation *invitation);
bool meeting_answer(const Group *replicat, int64_t id, MeetingAnswer answer, TrailPosition trail,
                    Error *error);
