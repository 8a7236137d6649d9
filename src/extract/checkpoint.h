/* An extract's checkpoint file. It is lines of JSON: the positions, then two lines a table (its
 * progress and its definition). The last line is the XXH3-64 of all before it. */
#pragma once

#include "extract/state.h"

bool checkpoint_read(ExtractState *state, Error *error);

/* Each trail must be durable up to its outlet's `checkpointed` already. */
bool checkpoint_write(ExtractState *state, Error *error);

/* Only where it points into one trail, given by its full path; incarnation 0 if it does not. */
bool checkpoint_read_trail(const Group *group, const char *trail, TrailPosition *position,
                           Error *error);

/* False too if it is missing or damaged. */
bool checkpoint_is_of_other_source(const Group *group, const char *identity);
