#include "console/series.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    /* A group reports at its own pace, which would show in the rate of a single second. */
    RATE_POINTS = 3,
    MOST_SHOWN = 300,
    UNKNOWN = -1,
};

typedef struct {
    int64_t time_ms;
    int64_t rows; /* since the series began */
    int64_t rate;
    int64_t behind_ms;
} Point;

typedef struct Series {
    char *name;
    int64_t reported_rows;
    size_t count; /* of all points that there have been */
    Point points[SERIES_SECONDS];
} Series;

static const Point *point_at(const Series *series, size_t number)
{
    return &series->points[number % SERIES_SECONDS];
}

static int64_t rows_of(const json_t *counts)
{
    return json_get_number(counts, "inserts") + json_get_number(counts, "updates") +
           json_get_number(counts, "deletes") + json_get_number(counts, "loaded_rows");
}

static void add_point(Series *series, json_t *hop, int64_t time_ms)
{
    const json_t *counts = json_object_get(hop, "counts");
    int64_t reported = rows_of(counts);
    Point point = {time_ms, 0, UNKNOWN, UNKNOWN};
    if (json_object_get(hop, "behind_ms") != NULL)
        point.behind_ms = json_get_number(hop, "behind_ms");
    if (series->count > 0 && counts != NULL &&
        !text_equal(json_get_text(hop, "type"), "distpath")) {
        /* A group counts from zero at each start. */
        int64_t more = reported - (reported >= series->reported_rows ? series->reported_rows : 0);
        const Point *base =
            point_at(series, series->count > RATE_POINTS ? series->count - RATE_POINTS : 0);
        point.rows = point_at(series, series->count - 1)->rows + more;
        point.rate = time_ms > base->time_ms
                         ? (point.rows - base->rows) * 1000 / (time_ms - base->time_ms)
                         : 0;
        json_put_number(hop, "rows_per_second", point.rate);
    }
    series->reported_rows = reported;
    series->points[series->count++ % SERIES_SECONDS] = point;
}

static Series *take_series(SeriesList *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        Series *series = list->items[i];
        if (text_equal(series->name, name)) {
            list->items[i] = list->items[--list->count];
            return series;
        }
    }
    Series *series = memory_new(1, sizeof(Series));
    series->name = memory_text(name);
    return series;
}

void series_record(SeriesList *list, json_t *pipeline)
{
    if (json_object_get(pipeline, "error") != NULL)
        return;
    const json_t *groups = json_object_get(pipeline, "groups");
    int64_t time_ms = clock_wall_us() / 1000;
    SeriesList kept = {memory_new(json_array_size(groups) + 1, sizeof(Series *))};
    for (; kept.count < json_array_size(groups); kept.count++) {
        json_t *hop = json_array_get(groups, kept.count);
        kept.items[kept.count] = take_series(list, json_get_text(hop, "name"));
        add_point(kept.items[kept.count], hop, time_ms);
    }
    series_free(list);
    *list = kept;
}

static json_t *known(int64_t number)
{
    return number != UNKNOWN ? json_integer(number) : json_null();
}

/* Of the points in each step, the mean rate and the greatest lag. */
static void put_points(json_t *points, const Series *series, int64_t since_ms, int64_t step_ms)
{
    size_t number = series->count > SERIES_SECONDS ? series->count - SERIES_SECONDS : 0;
    while (number < series->count && point_at(series, number)->time_ms < since_ms)
        number++;
    while (number < series->count) {
        Point sum = {.behind_ms = UNKNOWN};
        int64_t rated = 0;
        int64_t step = point_at(series, number)->time_ms / step_ms;
        for (; number < series->count && point_at(series, number)->time_ms / step_ms == step;
             number++) {
            const Point *point = point_at(series, number);
            sum.time_ms = point->time_ms;
            sum.rate += point->rate != UNKNOWN ? point->rate : 0;
            rated += point->rate != UNKNOWN;
            sum.behind_ms = point->behind_ms > sum.behind_ms ? point->behind_ms : sum.behind_ms;
        }
        json_array_append_new(points, json_pack("[Ioo]", (json_int_t)sum.time_ms,
                                                known(rated > 0 ? sum.rate / rated : UNKNOWN),
                                                known(sum.behind_ms)));
    }
}

json_t *series_to_json(const SeriesList *list, int64_t seconds)
{
    int64_t now_ms = clock_wall_us() / 1000;
    int64_t step_ms = (seconds + MOST_SHOWN - 1) / MOST_SHOWN * 1000;
    json_t *json = json_object();
    json_put_number(json, "now_ms", now_ms);
    json_t *groups = json_put_array(json, "groups");
    for (size_t i = 0; i < list->count; i++) {
        json_t *group = json_push_object(groups);
        json_put_text(group, "name", list->items[i]->name);
        put_points(json_put_array(group, "points"), list->items[i], now_ms - seconds * 1000,
                   step_ms);
    }
    return json;
}

void series_free(SeriesList *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]->name);
        free(list->items[i]);
    }
    free((void *)list->items);
    *list = (SeriesList){0};
}
