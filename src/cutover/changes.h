/* Reads a stretch of a trail again, for what has changed in it. */
#pragma once

#include "verify/verify.h"

typedef struct {
    const Leg *leg;
    TrailPosition from;
    TrailPosition until;
} Stretch;

/* Gives the verifier's subjects the keys that were changed as suspects. A table that was loaded or
 * emptied becomes due. One whose changes have no keys is put into `keyless`, by its subject's key.
 */
bool changes_suspect(Stretch stretch, Verifier *verifier, const TableDefList *tables, Map *keyless,
                     Error *error);

/* Names a table that was changed by a transaction which `position` does not include; or leaves
 * `table` empty. */
bool changes_find_later(Stretch stretch, const SourceDriver *source, const char *position,
                        Buffer *table, Error *error);
