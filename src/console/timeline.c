#include "console/timeline.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    const char *time;
    size_t index;
} Moment;

static int compare_newest_first(const void *left, const void *right)
{
    const Moment *a = left;
    const Moment *b = right;
    int order = strcmp(b->time, a->time);
    return order != 0 ? order : (b->index > a->index) - (b->index < a->index);
}

json_t *timeline_newest(json_t *events, size_t most)
{
    size_t count = json_array_size(events);
    Moment *moments = memory_new(count + 1, sizeof(Moment));
    for (size_t i = 0; i < count; i++) {
        const char *time = json_get_text(json_array_get(events, i), "time");
        moments[i] = (Moment){time != NULL ? time : "", i};
    }
    qsort(moments, count, sizeof(Moment), compare_newest_first);
    json_t *newest = json_array();
    for (size_t i = 0; i < count && i < most; i++)
        json_array_append(newest, json_array_get(events, moments[i].index));
    free(moments);
    json_decref(events);
    return newest;
}
