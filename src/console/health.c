#include "console/health.h"

#include "base/text.h"
#include "deployment/activity.h"
#include "deployment/status.h"

enum {
    DEFAULT_HEALTH_SECONDS = 15,
};

static int64_t patience_ms(const ManagerSettings *settings)
{
    uint64_t seconds = settings->listener.health_seconds;
    return (seconds != 0 ? (int64_t)seconds : DEFAULT_HEALTH_SECONDS) * 1000;
}

/* The groups of `sync` are named after their types. */
static const char *type_of(const json_t *hop)
{
    const char *type = json_get_text(hop, "type");
    return text_equal(type, json_get_text(hop, "name")) ? "the" : type;
}

static bool fail_as_down(const json_t *hop, const char *activity, Error *problem)
{
    const json_t *cause = json_object_get(hop, "error");
    const char *text = json_get_text(cause, "message");
    const char *hint = json_get_text(cause, "hint");
    fail(problem, HOP_DOWN, type_of(hop), json_get_text(hop, "name"), activity,
         text != NULL ? ": " : "", text != NULL ? text : activity_explain(activity));
    if (hint != NULL && hint[0] != '\0') {
        problem->hint[0] = '\0';
        error_add_hint(problem, "%s", hint);
    }
    return false;
}

static bool check_hop(const json_t *hop, const ManagerSettings *settings, Error *problem)
{
    const char *type = type_of(hop);
    const char *name = json_get_text(hop, "name");
    const char *activity = json_get_text(hop, "activity");
    bool is_task = json_get_flag(hop, "runs_once");
    if (text_is_one_of(activity, "loading indexing standby") ||
        (is_task && text_is_one_of(activity, "stopped running idle busy")))
        return true;
    if (!text_is_one_of(activity, "idle busy waiting stuck unheard"))
        return fail_as_down(hop, activity, problem);

    char age[TEXT_QUANTITY_SIZE];
    const json_t *beat = json_object_get(hop, "heartbeat");
    int64_t age_ms = json_get_number(beat, "age_ms");
    text_of_duration((uint64_t)age_ms / 1000, age);
    if (text_equal(activity, "busy"))
        return json_get_number(hop, "behind_ms") < manager_critical_lag_seconds(settings) * 1000 ||
               fail(problem, HOP_LAGGING, type, name, age);
    if (json_is_object(beat) && age_ms < patience_ms(settings))
        return true;
    return fail(problem, HOP_SILENT, type, name, json_is_object(beat) ? "for " : "yet",
                json_is_object(beat) ? age : "", activity,
                text_equal(activity, "idle") ? "" : activity_explain(activity));
}

void health_judge(json_t *pipeline, const ManagerSettings *settings)
{
    const json_t *groups = json_object_get(pipeline, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        Error problem;
        json_t *hop = json_array_get(groups, i);
        if (check_hop(hop, settings, &problem))
            continue;
        json_t *json = json_put_object(hop, "problem");
        json_put_text(json, "group", json_get_text(hop, "name"));
        status_put_error(json, &problem);
    }
}

json_t *health_problems(const json_t *pipeline, int64_t age_ms, const char *group,
                        const ManagerSettings *settings)
{
    char age[TEXT_QUANTITY_SIZE];
    json_t *problems = json_array();
    const json_t *groups = json_object_get(pipeline, "groups");
    Error problem;
    if (age_ms >= patience_ms(settings)) {
        fail(&problem, PIPELINE_UNSEEN, text_of_duration((uint64_t)age_ms / 1000, age));
        status_put_error(json_push_object(problems), &problem);
    } else if (json_object_get(pipeline, "error") != NULL) {
        json_array_append(problems, json_object_get(pipeline, "error"));
    } else if (json_array_size(groups) == 0) {
        fail(&problem, PIPELINE_EMPTY);
        status_put_error(json_push_object(problems), &problem);
    }
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *own = json_object_get(json_array_get(groups, i), "problem");
        if (own != NULL && (group == NULL || text_equal(group, json_get_text(own, "group"))))
            json_array_append(problems, own);
    }
    return problems;
}
