/* Prometheus's text format. */
#pragma once

#include "base/json.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Of the answers of sampler.h and tables.h. `by_table` adds series for each table. */
void metrics_write(const json_t *pipeline, const json_t *tables, bool by_table, Buffer *out);
