/* Each group's rate and lag over the last hour, in memory. A zeroed SeriesList is empty. */
#pragma once

#include "base/json.h"

enum {
    SERIES_SECONDS = 60 * 60,
};

typedef struct {
    struct Series **items;
    size_t count;
} SeriesList;

/* Takes a pipeline.h about once a second, and gives its groups their "rows_per_second". */
void series_record(SeriesList *list, json_t *pipeline);

/* The last `seconds`, in a few hundred points at most. The caller releases it. */
json_t *series_to_json(const SeriesList *list, int64_t seconds);
void series_free(SeriesList *list);
