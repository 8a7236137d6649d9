/* Finishes a migration. Preparing leaves a bookmark in each replicat's trail, up to which the
 * target is verified, so that the last step has only to compare what has changed since. */
#pragma once

#include "verify/verify.h"

/* Zero it, and set the first two. */
typedef struct {
    Host *host;
    Verifier *verifier;

    json_t *leftovers; /* see leftovers.h */
    Buffer position;   /* up to which the target has all of the source, once it is finished */
} Cutover;

/* Whether there are bookmarks, and the trails since. */
bool cutover_is_prepared(const Scope *scope);

/* Both fail with CUTOVER_DIFFERS if the verifier has found the target wrong. */
bool cutover_prepare(Cutover *cutover, Error *error);
bool cutover_finish(Cutover *cutover, Error *error);

void cutover_free(Cutover *cutover);
