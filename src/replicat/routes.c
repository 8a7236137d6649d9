#include "replicat/routes.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/cascade.h"
#include "replicat/ddl.h"
#include "replicat/ranges.h"
#include "replicat/recall.h"
#include "replicat/split.h"
#include "replicat/staging.h"

void routes_say_once(Routes *routes, const char *topic, const Error *message)
{
    topic = topic != NULL ? topic : message->text;
    void **said = map_place(&routes->said, topic, strlen(topic));
    if (*said == NULL)
        log_error(message);
    *said = routes;
}

bool routes_heed(Routes *routes, Findings *findings, Error *error)
{
    for (size_t i = 0; findings->problem_count == 0 && i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        void **said = map_place(&routes->said, finding->text, strlen(finding->text));
        if (*said == NULL)
            log_write(finding->id, finding->text, finding->hint);
        *said = routes;
    }
    return findings_first_problem(findings, error);
}

static void stop_writing(Route *route)
{
    if (route->latest_writer != NULL && *route->latest_writer == route)
        *route->latest_writer = NULL;
}

void route_lead_to(Routes *routes, Route *route, TableName name, const char *key)
{
    Arena *arena = &route->feed->arena;
    route->destination.placement.name = route->memory.name =
        (TableName){arena_text(arena, name.schema), arena_text(arena, name.name)};
    route->destination.key = route->memory.target_table = arena_text(arena, key);

    void **writer = map_place(&routes->writers, key, strlen(key));
    if (*writer == NULL)
        *writer = arena_new(&routes->writers.keys, 1, sizeof(Route *));
    stop_writing(route);
    route->latest_writer = *writer;
}

static Route *new_route(Routes *routes, Feed *feed, const Destination *destination)
{
    const TableRule *rule = destination->rule;
    Route *route = arena_new(&feed->arena, 1, sizeof(Route));
    *route = (Route){.feed = feed, .source = feed->source, .destination = *destination};
    TableName name = destination->placement.name;
    const char *label = routes->target->driver->has_schemas
                            ? arena_format(&feed->arena, "%s.%s", name.schema, name.name)
                            : name.name;
    route->folded = (FoldedTable){
        .stats = stats_of_table(routes->stats, feed->source->label, label),
        .appends = rule_appends(rule),
        .overwrites = ((rule->toggles & TOGGLE_COLLISIONS) ||
                       json_object_get(routes->tolerated, destination->key) != NULL) &&
                      !rule_appends(rule),
        .inserts_missing = (rule->toggles & TOGGLE_INSERT_MISSING) && !rule_appends(rule),
        .shows_each = rule->errors != NULL,
    };
    route->memory = recall_nothing(route);
    route_lead_to(routes, route, name, destination->key);
    return route;
}

static bool make_routes(Routes *routes, Feed *feed, Error *error)
{
    const TableDef *source = feed->source;
    DestinationList list;
    if (!placement_list(routes->target, routes->params, source, &feed->arena, &list, error))
        return false;
    if (list.count == 0)
        routes_say(routes, TABLE_UNMAPPED, source->label);
    Route **end = &feed->first;
    for (size_t i = 0; i < list.count; i++) {
        const TableRule *rule = list.items[i].rule;
        Route *route = *end = new_route(routes, feed, &list.items[i]);
        end = &route->next;
        route->keeper = feed->first;
        while (route->keeper->next != NULL &&
               !text_equal(route->keeper->destination.key, route->destination.key))
            route->keeper = route->keeper->next;
        if (table_pattern_has_wildcard(rule->source) && !text_equal(rule->source.schema.text, "*"))
            routes_say(routes, WILDCARD_RESOLVED, rule->place.line, source->label,
                       list.items[i].key);

        Destination exceptions;
        if (rule->exceptions == NULL)
            continue;
        if (!placement_resolve(routes->target, routes->params, rule->exceptions, source->name,
                               &feed->arena, &exceptions, error))
            return false;
        route->exceptions = new_route(routes, feed, &exceptions);
    }
    return true;
}

Feed *routes_find_feed(Routes *routes, const TableDef *source)
{
    if (routes->last_feed == NULL || routes->last_feed->source != source)
        routes->last_feed = map_get_id(&routes->feeds, (uint64_t)source->id);
    Feed *feed = routes->last_feed;
    return feed != NULL && feed->source == source ? feed : NULL;
}

Feed *routes_add_feed(Routes *routes, const TableDef *source, Error *error)
{
    if (!routes->target->driver->settle(routes->target, error))
        return NULL;
    routes_retire(routes, source->id);
    Feed *feed = memory_new(1, sizeof(Feed));
    feed->source = source;
    routes->ties_are_void |= cascade_first_key(source) != NULL;
    feed->definition = recall_text_of(source, &feed->arena);
    map_put_id(&routes->feeds, (uint64_t)source->id, feed);
    return make_routes(routes, feed, error) ? feed : NULL;
}

void route_unbind(Routes *routes, Route *route)
{
    routes->ties_are_void |= route->feed->is_tied;
    binding_close(&route->binding, routes->target);
    route->folded.table = NULL;
    stop_writing(route);
}

static void unbind_feed(Routes *routes, Feed *feed)
{
    for (Route *route = feed->first; route != NULL; route = route->next) {
        route_unbind(routes, route);
        if (route->exceptions != NULL)
            route_unbind(routes, route->exceptions);
    }
}

bool routes_unbind_all(Routes *routes, Error *error)
{
    if (!routes->target->driver->settle(routes->target, error))
        return false;
    size_t index = 0;
    for (Feed *feed; (feed = map_next(&routes->feeds, &index)) != NULL;)
        unbind_feed(routes, feed);
    return true;
}

static void free_feed(Routes *routes, Feed *feed)
{
    routes->ties_are_void |= feed->is_tied;
    unbind_feed(routes, feed);
    staging_close(routes, feed);
    arena_free(&feed->arena);
    free(feed);
    routes->last_feed = NULL;
}

void routes_retire(Routes *routes, int64_t source_id)
{
    Feed *feed = map_get_id(&routes->feeds, (uint64_t)source_id);
    if (feed == NULL)
        return;
    free_feed(routes, feed);
    map_put_id(&routes->feeds, (uint64_t)source_id, NULL);
}

void routes_forget(Routes *routes)
{
    size_t index = 0;
    for (Feed *feed; (feed = map_next(&routes->feeds, &index)) != NULL;)
        free_feed(routes, feed);
    map_free(&routes->feeds);
    map_free(&routes->writers);
    split_forget(&routes->splits);
}

void routes_free(Routes *routes)
{
    routes_forget(routes);
    json_decref(routes->tolerated);
    map_free(&routes->said);
    arena_free(&routes->first_steps.arena);
    arena_free(&routes->splits.appointment_arena);
    steps_free(&routes->steps);
}

bool route_check_unshared(Routes *routes, const Route *route, Error *error)
{
    OtherSource other;
    return recall_other_feeder(routes, route, &other, error) &&
           (!other.exists || fail(error, TRUNCATE_OF_SHARED, route->source->label,
                                  route->destination.key, other.label));
}

static bool find_or_create(Routes *routes, Route *route, Error *error)
{
    Target *target = routes->target;
    const char *key = route->destination.key;
    TargetPresence presence;
    OtherSource other;
    if (!target->driver->find_table(target, route->destination.placement.name, &presence, error))
        return false;
    if (presence.exists)
        return true;
    if (route->keeper == NULL)
        return fail(error, EXCEPTION_TABLE_MISSING, key);

    /* A table that we fed and that is gone now would lack its rows if it were just made again. */
    return recall_other_source(routes, route, &other, error) &&
           (!(route->keeper->is_remembered || other.exists) ||
            fail(error, TARGET_TABLE_VANISHED, key)) &&
           ddl_create(routes, route->keeper, true, error);
}

bool route_bind(Routes *routes, Route *route, Error *error)
{
    Route *keeper = route->keeper;
    if (route->folded.table != NULL)
        return true;
    if (!find_or_create(routes, route, error) ||
        (keeper != NULL && !keeper->is_remembered && !recall_note_applied(routes, keeper, error)))
        return false;

    Findings findings = {0};
    bool ok = binding_open(&route->binding, routes->target, route->source, &route->destination,
                           &findings, error) &&
              routes_heed(routes, &findings, error);
    findings_free(&findings);
    route->folded.table = ok ? route->binding.table : NULL;
    if (ok)
        ranges_warn_of_keys(routes, route);
    else
        route_unbind(routes, route);
    return ok;
}
