/* Whether data arrives. Heartbeats pass an idle pipeline too, so their absence is the test. */
#pragma once

#include "params/params.h"

/* Gives each group of a pipeline.h that is in trouble a "problem". */
void health_judge(json_t *pipeline, const ManagerSettings *settings);

/* The array of problems in a judged pipeline that is `age_ms` old: those of `group`, or with NULL
 * of all. The caller releases it. */
json_t *health_problems(const json_t *pipeline, int64_t age_ms, const char *group,
                        const ManagerSettings *settings);
