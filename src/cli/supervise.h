#pragma once

#include "cli/job.h"

/* Runs the job's groups as child processes, which die with this one, and returns the exit status.
 * When the extract ends, the replicat applies what is in the trail and then ends too. */
int supervise(const Job *job, bool once);
