/* Looks at the pipeline once a second, in a thread of its own. Requests get the last look, so they
 * never wait for a disk or a server, however many they are. Any thread may ask. */
#pragma once

#include "console/errands.h"
#include "params/params.h"

typedef struct Sampler Sampler;

/* The arguments must outlive it. */
Sampler *sampler_start(const char *directory, const ManagerSettings *settings, Errands *errands);

/* Once the errands are interrupted. Takes NULL too. */
void sampler_stop(Sampler *sampler);

/* The last pipeline.h, with "healthy" and "problems": those of `group`, or with NULL of all. It
 * is a copy, which the caller releases. */
json_t *sampler_pipeline(Sampler *sampler, const char *group);

/* As series.h gives it. */
json_t *sampler_history(Sampler *sampler, int64_t seconds);
