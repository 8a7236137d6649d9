#pragma once

#include "cli/job.h"
#include "manager/service.h"

/* Runs the job's groups as child processes, which die with this one, and returns the exit status.
 * When the extract ends, the replicat applies what is in the trail and then ends too.
 *
 * It opens the service. If that listens, and unless `once`, it stays until it is stopped itself,
 * whatever becomes of the groups, and starts them again when it is asked. */
int supervise(const Job *job, bool once, Service *service);
