#include "cutover/workbench.h"

#include "base/crash_point.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "cutover/leftovers.h"

/* A task's memory has its "kind", "name" and "text"; its "remarks" for a person; and whether it was
 * "made" by us, or "refused" by the target. */
static json_t *new_memory(const Task *task)
{
    json_t *memory = json_object();
    json_put_text(memory, "kind", task->kind);
    json_put_text(memory, "name", task->name);
    json_put_text(memory, "text", task->text);
    json_put_array(memory, "remarks");
    return memory;
}

static void add_remark(json_t *memory, const char *remark)
{
    json_put_text(json_push_object(json_object_get(memory, "remarks")), "text", remark);
}

static void keep(Workbench *bench, const char *key, json_t *memory)
{
    const json_t *remarks = json_object_get(memory, "remarks");
    for (size_t i = 0; i < json_array_size(remarks); i++)
        leftovers_add(bench->leftovers, json_get_text(memory, "kind"),
                      json_get_text(memory, "name"),
                      json_get_text(json_array_get(remarks, i), "text"));
    if (bench->memory == NULL)
        bench->memory = json_object();
    json_object_set_new(bench->memory, key, memory);
}

static bool run_statements(Target *target, const TablePlan *plan, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < plan->creation_count; i++)
        ok = target->driver->execute(target, plan->creation[i], error);
    crash_point("cutover-fitted");
    if (!ok || !target->driver->commit(target, (TrailPosition){0}, NULL, error))
        return false;
    for (size_t i = 0; plan->gist == NULL && i < plan->creation_count; i++)
        log_message(TARGET_FITTED, plan->creation[i]);
    if (plan->gist != NULL)
        log_message(TARGET_FITTED, plan->gist);
    return true;
}

static bool make_plan(Target *target, const Task *task, TablePlan *plan, Error *error)
{
    const TargetDriver *driver = target->driver;
    return driver->begin(target, error) &&
           (task->fitting != NULL
                ? driver->plan_fitting(target, task->fitting, plan, error)
                : driver->plan_alteration(target, task->alteration, plan, error)) &&
           findings_check(&plan->findings, error);
}

/* Fills `memory`. `*is_there` says that the target had it already. */
static bool attempt(Workbench *bench, const Task *task, json_t *memory, bool *is_there,
                    Error *error)
{
    Target *target = bench->target;
    TablePlan plan = {0};
    bool ok = make_plan(target, task, &plan, error);
    bool waits = plan.undoing != NULL && !bench->is_last;
    bool runs = ok && !waits && plan.creation_count > 0;
    ok = ok && (!runs || run_statements(target, &plan, error));
    *is_there = ok && plan.creation_count + plan.omission_count == 0;
    json_put_flag(memory, "made", ok && runs);
    for (size_t i = 0; ok && !waits && i < plan.omission_count; i++)
        add_remark(memory, plan.omissions[i]);
    if (ok && runs && plan.undoing != NULL)
        *ARENA_PUSH(&bench->arena, bench->undoings, bench->undoing_count) =
            arena_text(&bench->arena, plan.undoing);
    bool is_refused =
        !ok && (error->id == MESSAGE_TARGET_DDL_FAILED || plan.findings.problem_count > 0);
    table_plan_free(&plan);
    if (is_refused) {
        json_put_flag(memory, "refused", true);
        add_remark(memory, error->text);
    }
    return (ok && runs) || ((ok || is_refused) && target->driver->rollback(target, error));
}

static const char *key_of(Workbench *bench, const Task *task)
{
    const char *key = arena_format(&bench->arena, "%s %s", task->kind, task->name);
    return text_is_utf8(key, strlen(key)) ? key : task->kind;
}

/* A counter's value is no part of the schema, and must not be left to a person unawares. */
static bool set_counter(Workbench *bench, const Task *task, Error *error)
{
    json_t *memory = new_memory(task);
    bool is_there = false;
    bool ok = attempt(bench, task, memory, &is_there, error);
    const char *remark =
        json_get_text(json_array_get(json_object_get(memory, "remarks"), 0), "text");
    if (ok && json_get_flag(memory, "refused"))
        ok = fail(error, COUNTER_NOT_SET, task->name, remark);
    else if (ok && remark != NULL)
        leftovers_add(bench->leftovers, task->kind, task->name, remark);
    json_decref(memory);
    return ok;
}

bool workbench_do(Workbench *bench, const Task *task, bool *is_fitted, Error *error)
{
    if (!stop_check(error))
        return false;
    if (task->fitting != NULL && task->fitting->kind == FIT_NEXT_VALUE)
        return set_counter(bench, task, error);
    const char *key = key_of(bench, task);
    json_t *earlier = json_object_get(bench->earlier, key);
    json_t *memory = new_memory(task);
    bool is_same = text_equal(json_get_text(earlier, "text"), json_get_text(memory, "text"));
    bool is_there = task->is_there;

    /* The last step has no time to scan a table again for what has been tried. */
    bool was_tried = bench->is_last && is_same && !is_there &&
                     (json_get_flag(earlier, "refused") ||
                      (task->fitting != NULL && task->fitting->kind == FIT_STATISTICS));
    if (task->obstacle != NULL) {
        add_remark(memory, task->obstacle);
    } else if (!is_there && !was_tried && !attempt(bench, task, memory, &is_there, error)) {
        json_decref(memory);
        return false;
    }
    if (was_tried || (is_there && json_get_flag(earlier, "made"))) {
        json_decref(memory);
        memory = json_deep_copy(earlier);
        if (!is_same)
            leftovers_add(bench->leftovers, task->kind, task->name,
                          "the source has changed it since it was carried");
    }
    if (is_fitted != NULL)
        *is_fitted = is_there || json_get_flag(memory, "made");
    keep(bench, key, memory);
    return true;
}

void workbench_finish(Workbench *bench)
{
    const char *key = NULL;
    json_t *earlier = NULL;
    json_object_foreach((json_t *)bench->earlier, key, earlier)
    {
        if (json_object_get(bench->memory, key) != NULL || !json_get_flag(earlier, "made") ||
            text_equal(json_get_text(earlier, "text"), ""))
            continue;
        json_t *memory = json_deep_copy(earlier);
        json_put_array(memory, "remarks");
        add_remark(memory, "it was carried, and the source has it no more under that name");
        keep(bench, key, memory);
    }
}

void workbench_undo(Workbench *bench)
{
    Target *target = bench->target;
    while (bench->undoing_count > 0) {
        TablePlan plan = {.creation = &bench->undoings[--bench->undoing_count],
                          .creation_count = 1};
        Error error;
        if (!target->driver->rollback(target, &error) || !target->driver->begin(target, &error) ||
            !run_statements(target, &plan, &error))
            log_error(&error);
    }
}

void workbench_free(Workbench *bench)
{
    json_decref(bench->memory);
    arena_free(&bench->arena);
    *bench = (Workbench){0};
}
