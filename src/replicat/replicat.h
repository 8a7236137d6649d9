/* The replicat: applies a trail to a target, in batches of whole transactions. Its position
 * commits with the data, and lives nowhere else. */
#pragma once

#include "deployment/runner.h"

/* A RunAttempt. */
bool replicat_attempt(Run *run, Error *error);
