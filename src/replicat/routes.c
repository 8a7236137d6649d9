#include "replicat/routes.h"

#include "base/log.h"
#include "base/text.h"
#include "mapping/placement.h"

Route *routes_of(Routes *routes, const TableDef *source)
{
    if (source == routes->last_source)
        return routes->last_routes;
    uintptr_t identity = (uintptr_t)source;
    void **place = map_place(&routes->by_definition, &identity, sizeof(identity));
    bool known = *place != NULL;
    Placement placement;
    for (size_t rule = 0; !known && placement_next(routes->params, source->name, &rule,
                                                   &routes->arena, &placement);) {
        Route *route = arena_new(&routes->arena, 1, sizeof(Route));
        *route = (Route){
            .next = *place,
            .source = source,
            .placement = placement,
            .key = placement_key(routes->target->driver, placement.name, &routes->arena),
            .by_wildcard = strchr(routes->params->maps[rule - 1].target.table.text, '*') != NULL,
        };
        *place = route;
    }
    routes->last_source = source;
    return routes->last_routes = *place;
}

static void unbind(Routes *routes, Route *route)
{
    if (route->folded.table != NULL)
        routes->target->driver->unbind(routes->target, route->folded.table);
    route->folded.table = NULL;
}

void routes_forget(Routes *routes)
{
    size_t index = 0;
    for (Route *first; (first = map_next(&routes->by_definition, &index)) != NULL;) {
        for (Route *route = first; route != NULL; route = route->next)
            unbind(routes, route);
    }
    map_free(&routes->by_definition);
    arena_free(&routes->arena);
    routes->last_source = NULL;
}

void routes_free(Routes *routes)
{
    routes_forget(routes);
    map_free(&routes->warned);
}

/* Logs each warning once, and fails with the first problem. */
static bool heed(Routes *routes, Findings *findings, Error *error)
{
    for (size_t i = 0; findings->problem_count == 0 && i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        void **warned = map_place(&routes->warned, finding->text, strlen(finding->text));
        if (*warned == NULL)
            log_write(finding->id, finding->text, finding->hint);
        *warned = routes;
    }
    return findings_first_problem(findings, error);
}

typedef enum {
    MAKE_TABLE = 1,
    MAKE_INDEXES = 2,
} Making;

static bool make(Routes *routes, Route *route, unsigned what, Error *error)
{
    Target *target = routes->target;
    TablePlan plan = {0};
    bool ok = target->driver->plan_table(target, route->source, &route->placement, &plan, error) &&
              heed(routes, &plan.findings, error);
    for (size_t i = 0; ok && (what & MAKE_TABLE) && i < plan.creation_count; i++)
        ok = target->driver->execute(target, plan.creation[i], error);
    for (size_t i = 0; ok && (what & MAKE_INDEXES) && i < plan.completion_count; i++)
        ok = target->driver->execute(target, plan.completion[i], error);
    table_plan_free(&plan);
    unbind(routes, route);
    return ok;
}

static bool create(Routes *routes, Route *route, unsigned what, Error *error)
{
    if (!routes->params->create_tables)
        return fail(error, TARGET_TABLE_MISSING, route->key, route->source->label);
    if (!make(routes, route, what, error))
        return false;
    log_message(TABLE_CREATED, route->key);
    return true;
}

bool route_bind(Routes *routes, Route *route, Error *error)
{
    Target *target = routes->target;
    TargetPresence presence;
    if (!target->driver->find_table(target, route->placement.name, &presence, error))
        return false;

    /* A table that we fed and that is gone now would lack its rows if it were just made again. */
    Buffer fed_from = {0};
    TargetLoad load;
    bool ok = presence.exists ||
              (target->driver->recall_table(target, route->key, &fed_from, &load, error) &&
               (fed_from.size == 0 || fail(error, TARGET_TABLE_VANISHED, route->key)) &&
               create(routes, route, MAKE_TABLE | MAKE_INDEXES, error));
    buffer_free(&fed_from);
    if (!ok)
        return false;

    Findings findings = {0};
    route->folded.table =
        target->driver->bind(target, route->source, route->placement.name, &findings, error);
    ok = route->folded.table != NULL && heed(routes, &findings, error);
    findings_free(&findings);
    return ok;
}

static bool restart_load(Routes *routes, Route *route, TargetLoad load, Error *error)
{
    if (load == TARGET_LOAD_AMONG_OTHERS)
        return fail(error, LOAD_CANNOT_RESTART, route->key);
    return (route->folded.table != NULL || route_bind(routes, route, error)) &&
           routes->target->driver->clear(routes->target, route->folded.table, true, error);
}

static bool begin_load(Routes *routes, Route *route, TargetLoad *load, Error *error)
{
    Target *target = routes->target;
    TargetPresence presence;
    if (!target->driver->find_table(target, route->placement.name, &presence, error))
        return false;
    if (presence.exists && routes->params->recreate_tables) {
        unbind(routes, route);
        if (!target->driver->drop_table(target, route->placement.name, error))
            return false;
        log_message(TABLE_DROPPED, route->key);
        presence.exists = false;
    }
    if (!presence.exists) {
        *load = TARGET_LOAD_CREATED;
        return create(routes, route, MAKE_TABLE, error);
    }
    if (*load != TARGET_LOAD_NONE)
        return restart_load(routes, route, *load, error);
    *load = presence.has_rows ? TARGET_LOAD_AMONG_OTHERS : TARGET_LOAD_WAS_EMPTY;
    return !presence.has_rows || !routes->params->require_empty ||
           fail(error, TARGET_NOT_EMPTY, route->key);
}

static bool take_step(Routes *routes, Route *route, const Record *record, TargetLoad *load,
                      Error *error)
{
    switch (record->kind) {
    case RECORD_LOAD_BEGIN:
        return begin_load(routes, route, load, error);
    case RECORD_LOAD_CATCH_UP:
        return *load != TARGET_LOAD_CREATED || make(routes, route, MAKE_INDEXES, error);
    case RECORD_LOAD_END:
        *load = TARGET_LOAD_NONE;
        log_message(LOAD_APPLIED, route->key, record->load.rows);
        return true;
    default:
        return route->folded.table != NULL || route_bind(routes, route, error);
    }
}

bool route_follow_stage(Routes *routes, Route *route, const Record *record, Error *error)
{
    Target *target = routes->target;
    const char *source = route->source->label;
    Buffer fed_from = {0};
    TargetLoad load = TARGET_LOAD_NONE;
    bool ok = target->driver->recall_table(target, route->key, &fed_from, &load, error);
    if (ok && route->by_wildcard && fed_from.size > 0 &&
        !text_equal(buffer_text(&fed_from), source))
        ok = fail(error, NAMES_COLLIDE, buffer_text(&fed_from), source, route->key);
    buffer_free(&fed_from);
    return ok && take_step(routes, route, record, &load, error) &&
           target->driver->remember_table(target, route->key, source, load, error);
}
