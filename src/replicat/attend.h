/* The replicat's side of a meeting: see deployment/meeting.h. */
#pragma once

#include "replicat/batch.h"

/* Called between transactions: before `next`, or with NULL at the trail's end. It may commit the
 * batch, and wait. */
bool attend(Replicat *replicat, const Transaction *next, Error *error);

void attend_free(Attendance *attendance);
