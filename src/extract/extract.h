/* The extract: reads a source's log and tables, and writes whole transactions to a trail. */
#pragma once

#include "deployment/runner.h"

/* A RunAttempt. */
bool extract_attempt(Run *run, Error *error);

/* Goes as far as the reading of the log, and no further. */
bool extract_start_only(Run *run, Error *error);

/* For one that has stopped cleanly: lets the source free what has been applied since. */
bool extract_release_only(Run *run, Error *error);
