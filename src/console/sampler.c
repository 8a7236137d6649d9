#include "console/sampler.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "console/health.h"
#include "console/pipeline.h"
#include "console/series.h"

enum {
    LOOK_INTERVAL_MS = 1000,
    QUESTION_INTERVAL_MS = 30 * 1000,
};

struct Sampler {
    const char *directory;
    const ManagerSettings *settings;
    Errands *errands;
    atomic_bool stopping;
    pthread_t looker;
    pthread_t asker;

    pthread_mutex_t mutex; /* of what follows */
    json_t *pipeline;      /* never changed, only replaced */
    int64_t looked_ms;
    SeriesList series;
    bool wants_status;
    json_t *status; /* of `status --json`, while that is wanted; else NULL */
};

/* The source's log grows fastest while no extract is there to report it. */
static void put_source_logs(Sampler *sampler, json_t *pipeline)
{
    const json_t *groups = json_object_get(pipeline, "groups");
    sampler->wants_status = false;
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *hop = json_array_get(groups, i);
        if (json_object_get(hop, "source_log") == NULL ||
            !text_is_one_of(json_get_text(hop, "activity"), "stopped abended retrying stuck"))
            continue;
        sampler->wants_status = true;
        const json_t *asked = pipeline_find(sampler->status, json_get_text(hop, "name"));
        if (json_object_get(asked, "source_log") != NULL)
            json_object_set(hop, "source_log", json_object_get(asked, "source_log"));
    }
    if (!sampler->wants_status) {
        json_decref(sampler->status);
        sampler->status = NULL;
    }
}

static void *look(void *argument)
{
    Sampler *sampler = argument;
    stop_watch_flag(&sampler->stopping);
    do {
        json_t *pipeline = pipeline_observe(sampler->directory);
        health_judge(pipeline, sampler->settings);
        pthread_mutex_lock(&sampler->mutex);
        put_source_logs(sampler, pipeline);
        series_record(&sampler->series, pipeline);
        json_decref(sampler->pipeline);
        sampler->pipeline = pipeline;
        sampler->looked_ms = clock_ms();
        pthread_mutex_unlock(&sampler->mutex);
    } while (stop_sleep_ms(LOOK_INTERVAL_MS, &(Error){0}));
    return NULL;
}

static void ask_sources(Sampler *sampler)
{
    Outcome outcome;
    json_t *status = errands_run_status(sampler->errands, &outcome, &(Error){0})
                         ? json_loads(buffer_text(&outcome.output), 0, NULL)
                         : NULL;
    outcome_free(&outcome);
    pthread_mutex_lock(&sampler->mutex);
    json_decref(sampler->status);
    sampler->status = status;
    pthread_mutex_unlock(&sampler->mutex);
}

static void *ask(void *argument)
{
    Sampler *sampler = argument;
    int64_t next_ms = 0;
    stop_watch_flag(&sampler->stopping);
    while (stop_sleep_ms(LOOK_INTERVAL_MS, &(Error){0})) {
        pthread_mutex_lock(&sampler->mutex);
        bool is_due = sampler->wants_status && clock_ms() >= next_ms;
        pthread_mutex_unlock(&sampler->mutex);
        if (is_due) {
            ask_sources(sampler);
            next_ms = clock_ms() + QUESTION_INTERVAL_MS;
        }
    }
    return NULL;
}

Sampler *sampler_start(const char *directory, const ManagerSettings *settings, Errands *errands)
{
    Sampler *sampler = memory_new(1, sizeof(Sampler));
    *sampler = (Sampler){directory, settings, errands, .looked_ms = clock_ms(),
                         .pipeline = json_pack("{s[]s[]}", "groups", "trails")};
    pthread_mutex_init(&sampler->mutex, NULL);
    bool started = pthread_create(&sampler->looker, NULL, look, sampler) == 0 &&
                   pthread_create(&sampler->asker, NULL, ask, sampler) == 0;
    return memory_check(started ? sampler : NULL);
}

void sampler_stop(Sampler *sampler)
{
    if (sampler == NULL)
        return;
    atomic_store(&sampler->stopping, true);
    pthread_join(sampler->looker, NULL);
    pthread_join(sampler->asker, NULL);
    pthread_mutex_destroy(&sampler->mutex);
    json_decref(sampler->pipeline);
    json_decref(sampler->status);
    series_free(&sampler->series);
    free(sampler);
}

json_t *sampler_pipeline(Sampler *sampler, const char *group)
{
    pthread_mutex_lock(&sampler->mutex);
    json_t *pipeline = json_deep_copy(sampler->pipeline);
    int64_t age_ms = clock_ms() - sampler->looked_ms;
    pthread_mutex_unlock(&sampler->mutex);

    json_t *problems = health_problems(pipeline, age_ms, group, sampler->settings);
    json_object_del(pipeline, "error");
    json_put_flag(pipeline, "healthy", json_array_size(problems) == 0);
    json_object_set_new(pipeline, "problems", problems);
    return pipeline;
}

json_t *sampler_history(Sampler *sampler, int64_t seconds)
{
    pthread_mutex_lock(&sampler->mutex);
    json_t *history = series_to_json(&sampler->series, seconds);
    pthread_mutex_unlock(&sampler->mutex);
    return history;
}
