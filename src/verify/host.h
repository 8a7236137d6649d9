/* The host's side of meetings, with all the replicats of a scope at once: see
 * deployment/meeting.h. */
#pragma once

#include "deployment/meeting.h"
#include "verify/escort.h"

typedef struct {
    const Scope *scope;
    bool starts_groups;
    json_t *repairable; /* owned; what a replicat that has to be started is to tolerate; or NULL */
    TrailPosition *halts; /* of each leg, at the last meeting */

    Invitation invitation;
    File *locks;
    Escort escort;
    Arena arena;
} Host;

/* Close it whether or not this succeeds. */
bool host_open(Host *host, const Scope *scope, bool starts_groups, Error *error);
void host_close(Host *host);

/* Returns when no load is under way and all replicats hang back by `delay_ms`. Each will halt for
 * `longest_ms`, or with 0 until it is released. */
bool host_invite(Host *host, int64_t delay_ms, int64_t longest_ms, Error *error);

/* Returns when all have halted. `*worst` is ANSWER_MET only if they stand at just that position. */
bool host_meet(Host *host, const char *position, MeetingAnswer *worst, Error *error);

bool host_is_still_met(Host *host);
bool host_release(Host *host, Error *error);

/* Returns when all have applied what the source has committed by now, which `mark` includes, and no
 * load is under way. They are halted, as above. */
bool host_drain(Host *host, Source *source, int64_t longest_ms, Buffer *mark, Error *error);
