#include "replicat/ties.h"

#include <stdlib.h>

#include "base/text.h"
#include "drivers/registry.h"
#include "model/cascade.h"
#include "replicat/loads.h"
#include "replicat/naming.h"
#include "replicat/recall.h"
#include "replicat/spellings.h"

#define UNEVEN "its columns are padded otherwise than the parent's"

static void close_tie(Tie *tie, Target *target)
{
    for (size_t i = 0; i < tie->reach_count; i++) {
        spellings_forget(&tie->reaches[i]);
        lens_close(&tie->reaches[i].lens, target);
    }
    lens_close(&tie->by_values, target);
    lens_close(&tie->by_identity, target);
}

void ties_forget(Ties *ties)
{
    size_t index = 0;
    for (Kin *kin; (kin = map_next(&ties->kin, &index)) != NULL;) {
        for (size_t i = 0; i < kin->child_count; i++)
            close_tie(kin->children[i], ties->routes->target);
    }
    map_free(&ties->kin);
    arena_free(&ties->arena);
}

Kin *ties_known(const Ties *ties, const Feed *feed)
{
    return ties->routes->ties_are_void ? NULL : map_get_id(&ties->kin, (uint64_t)feed->source->id);
}

static bool heeds_cascades(const Route *route)
{
    return !(route->destination.rule->toggles & TOGGLE_IGNORE_CASCADES);
}

static bool mirrors_rows(const TableRule *rule)
{
    return !rule_appends(rule) &&
           !(rule->toggles & (TOGGLE_UPDATE_DELETES | TOGGLE_UPDATE_INSERTS));
}

Route *ties_whole_route(const Feed *feed, Columns columns)
{
    for (Route *route = feed->first; route != NULL; route = route->next) {
        const TableRule *rule = route->destination.rule;
        if (rule->filter_count == 0 && (rule->toggles & TOGGLES_AT_FIRST) == TOGGLES_AT_FIRST &&
            mirrors_rows(rule) && heeds_cascades(route) && lens_fits(route, columns))
            return route;
    }
    return NULL;
}

/* The replicat may not have met the table since it started. */
static Feed *meet(Ties *ties, const TableDef *source, Error *error)
{
    Routes *routes = ties->routes;
    Feed *feed = routes_find_feed(routes, source);
    if (feed == NULL) {
        feed = fold_flush(ties->fold, error) ? routes_add_feed(routes, source, error) : NULL;
        if (feed == NULL || !naming_place(routes, feed, false, error) ||
            !loads_follow_version(routes, feed, error))
            return NULL;
    }
    if (!feed->is_superseded)
        return feed;
    fail(error, VERSION_SUPERSEDED, source->label, source->version);
    return NULL;
}

/* Meeting one table can unbind all, so they are bound only when all have been met. */
static bool meet_all(Ties *ties, const TableDef *first, Value ids, Feed ***feeds, size_t *count,
                     Arena *arena, Error *error)
{
    const TableDef *source = first;
    for (Cursor in = cursor_over(ids.data, ids.size);;) {
        Feed *feed = meet(ties, source, error);
        if (feed == NULL)
            return false;
        if (*count == 0 || source != first)
            *ARENA_PUSH(arena, *feeds, *count) = feed;
        if (in.left == 0)
            break;
        source = trail_reader_table(ties->reader, (int64_t)cursor_varint(&in));
        if (source == NULL || in.failed)
            return fail(error, CASCADE_IMPOSSIBLE, "that refers to it", first->label,
                        "the trail lacks the child's definition");
    }
    bool ok = true;
    for (size_t i = 0; ok && i < *count; i++) {
        for (Route *route = (*feeds)[i]->first; ok && route != NULL; route = route->next)
            ok = route_bind(ties->routes, route, error);
    }
    return ok;
}

static Kin *kin_of(Ties *ties, Feed *feed)
{
    uint64_t id = (uint64_t)feed->source->id;
    Kin *kin = map_get_id(&ties->kin, id);
    if (kin == NULL) {
        kin = arena_new(&ties->arena, 1, sizeof(Kin));
        kin->feed = feed;
        feed->is_tied = true;
        map_put_id(&ties->kin, id, kin);
    }
    return kin;
}

static void add_column(Arena *arena, Columns *columns, int32_t column)
{
    *ARENA_PUSH(arena, columns->items, columns->count) = column;
}

static void add_part(Ties *ties, Tie *tie, size_t part)
{
    const TableDef *parent = tie->parent->feed->source;
    const TableDef *child = tie->child->feed->source;
    int32_t referenced = cascade_parent_column(&tie->key->parts[part], parent);
    if (referenced < 0 || parent->columns[referenced].unlogged) {
        tie->obstacle = "the trail lacks a column of the parent that it refers to";
        return;
    }
    add_column(&ties->arena, &tie->parent_columns, referenced);
    add_column(&ties->arena, &tie->child_columns, tie->key->parts[part].column);

    const Column *theirs = &parent->columns[referenced];
    const Column *own = &child->columns[tie->key->parts[part].column];
    const SourceDriver *driver = registry_source_of_identity(child->engine);
    if (!type_is_text(own->type.logical))
        return;
    bool is_known = driver != NULL && driver->text_match != NULL;
    TextMatch match = is_known ? driver->text_match(own) : (TextMatch){TEXT_BY_OWN_RULES};
    bool is_uneven = is_known && match.is_padded != driver->text_match(theirs).is_padded;
    if (match.is_numbered && !text_equal(own->type.name, theirs->type.name))
        tie->obstacle = "its columns have other labels than the parent's";
    if (is_uneven && !match.ignores_padding)
        tie->obstacle = UNEVEN;
    tie->matches[part] = match;
    tie->is_uneven |= is_uneven;
    tie->is_loose |= !text_match_is_exact(match);
}

static void add_tie(Ties *ties, Kin *parent, Kin *child, const ForeignKey *key)
{
    Arena *arena = &ties->arena;
    Tie *tie = arena_new(arena, 1, sizeof(Tie));
    *tie =
        (Tie){key, parent, child, .matches = arena_new(arena, key->part_count, sizeof(TextMatch))};
    for (size_t i = 0; i < key->part_count; i++)
        add_part(ties, tie, i);
    *ARENA_PUSH(arena, parent->children, parent->child_count) = tie;
    *ARENA_PUSH(arena, child->parents, child->parent_count) = tie;
}

static bool reads_any(const Program *program, Columns columns)
{
    for (size_t i = 0; program != NULL && i < columns.count; i++) {
        if (program_facts(program)->reads[columns.items[i]])
            return true;
    }
    return false;
}

/* Whether the target stores something that would be stale once the key's columns have changed. */
static bool derives_from_key(const Route *route, const Tie *tie)
{
    const Projection *projection = route->binding.projection;
    bool derives = false;
    for (size_t i = 0; i < projection->rule->filter_count; i++)
        derives |= reads_any(projection->filters[i], tie->child_columns);
    for (size_t i = 0; i < projection->shaped->column_count; i++) {
        const Origin *origin = &projection->origins[i];
        const char *expression = origin->program == NULL && origin->column >= 0
                                     ? route->source->columns[origin->column].generated_expression
                                     : NULL;
        derives |= reads_any(origin->program, tie->child_columns);
        for (size_t j = 0; j < tie->child_columns.count; j++)
            derives |= expression != NULL && route->binding.table->stored[i] &&
                       strcasestr(expression,
                                  route->source->columns[tie->child_columns.items[j]].name) != NULL;
    }
    return derives;
}

static bool judge_reach(Ties *ties, const Tie *tie, Route *route, Reach *reach, Error *error)
{
    const TableRule *rule = route->destination.rule;
    OtherSource other;
    if (!recall_other_feeder(ties->routes, route, &other, error))
        return false;
    const char *obstacle = !mirrors_rows(rule)
                               ? "its MAP turns changes into others, and the log has none to turn"
                           : !lens_fits(route, tie->child_columns)
                               ? "its MAP does not store the key's columns as they are"
                           : other.exists ? arena_format(&ties->arena, "%s has rows from %s too",
                                                         route->destination.key, other.label)
                                          : NULL;
    reach->takes[0] = rule->toggles & TOGGLE_GET_DELETES;
    reach->takes[1] = rule->toggles & TOGGLE_GET_UPDATES;
    reach->obstacles[0] = reach->obstacles[1] = obstacle;
    if (obstacle == NULL && derives_from_key(route, tie))
        reach->obstacles[1] = "its filter or another of its columns depends on the key's";
    return true;
}

/* The key's own, and those that the child's children refer to. */
static Columns columns_to_read(Ties *ties, const Tie *tie)
{
    Columns columns = {0};
    for (size_t i = 0; i < tie->child_columns.count; i++)
        add_column(&ties->arena, &columns, tie->child_columns.items[i]);
    for (size_t i = 0; i < tie->child->child_count; i++) {
        Columns wanted = tie->child->children[i]->parent_columns;
        for (size_t j = 0; j < wanted.count; j++) {
            if (!columns_have(columns, wanted.items[j]))
                add_column(&ties->arena, &columns, wanted.items[j]);
        }
    }
    return columns;
}

static bool refers_to_unique_key(const Tie *tie)
{
    const TableDef *parent = tie->parent->feed->source;
    for (const Index *index = parent->indexes; index < parent->indexes + parent->index_count;
         index++) {
        size_t inside = 0;
        for (size_t i = 0; i < index->part_count; i++)
            inside += columns_have(tie->parent_columns, index->parts[i].column);
        if (index->unique && inside > 0 && inside == index->part_count)
            return true;
    }
    return false;
}

static bool open_tie(Ties *ties, Tie *tie, Error *error)
{
    Target *target = ties->routes->target;
    Feed *feed = tie->child->feed;
    size_t parts = tie->key->part_count;
    size_t count = 0;
    if (tie->obstacle != NULL)
        return true;
    for (const Route *route = feed->first; route != NULL; route = route->next)
        count++;
    tie->reaches = arena_new(&ties->arena, count + 1, sizeof(Reach));
    Columns read = columns_to_read(ties, tie);
    const Route *whole = ties_whole_route(feed, read);
    for (Route *route = feed->first; route != NULL; route = route->next) {
        if (!heeds_cascades(route))
            continue;
        Reach *reach = &tie->reaches[tie->reach_count++];
        if (!judge_reach(ties, tie, route, reach, error))
            return false;
        if (reach->obstacles[0] != NULL)
            continue;
        if (!lens_open(&reach->lens, target, route, route == whole ? read : tie->child_columns,
                       parts, error))
            return false;
        tie->whole = route == whole ? reach : tie->whole;
        if (tie->is_uneven && cascade_action(tie->key, CHANGE_UPDATE) == CASCADE_FOLLOWS)
            reach->obstacles[1] = UNEVEN;
    }
    Route *parent = ties_whole_route(tie->parent->feed, tie->parent_columns);
    return !tie->is_loose || parent == NULL || !refers_to_unique_key(tie) || tie->is_uneven ||
           lens_open(&tie->by_values, target, parent, tie->parent_columns, parts, error);
}

static void note_routes(Kin *kin)
{
    if (kin->leads_to_routes)
        return;
    kin->leads_to_routes = true;
    for (size_t i = 0; i < kin->parent_count; i++)
        note_routes(kin->parents[i]->parent);
}

static bool tie_all(Ties *ties, Feed **feeds, size_t count, Error *error)
{
    for (size_t i = 0; i < count * count; i++) {
        Kin *parent = kin_of(ties, feeds[i / count]);
        const TableDef *child = feeds[i % count]->source;
        for (size_t j = 0; !parent->is_tied && j < child->foreign_key_count; j++) {
            const ForeignKey *key = &child->foreign_keys[j];
            if (cascade_ever_acts(key) && cascade_refers_to(key, parent->feed->source))
                add_tie(ties, parent, kin_of(ties, feeds[i % count]), key);
        }
    }
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        Kin *kin = kin_of(ties, feeds[i]);
        for (size_t j = 0; ok && !kin->is_tied && j < kin->child_count; j++)
            ok = open_tie(ties, kin->children[j], error);
        kin->is_tied = true;
        for (const Route *route = kin->feed->first; route != NULL; route = route->next) {
            for (size_t j = 0; heeds_cascades(route) && j < kin->parent_count; j++)
                note_routes(kin->parents[j]->parent);
        }
    }
    return ok;
}

Kin *ties_from(Ties *ties, Feed *feed, Value cascades, Error *error)
{
    Routes *routes = ties->routes;
    Kin *known = ties_known(ties, feed);
    if (known != NULL)
        return known;
    Arena arena = {0};
    Feed **feeds = NULL;
    size_t count = 0;
    bool ok = meet_all(ties, feed->source, cascades, &feeds, &count, &arena, error) &&
              routes->target->driver->settle(routes->target, error);
    if (ok && routes->ties_are_void) {
        ties_forget(ties);
        routes->ties_are_void = false;
    }
    ok = ok && tie_all(ties, feeds, count, error);
    routes->ties_are_void |= !ok;
    arena_free(&arena);
    return ok ? ties_known(ties, feed) : NULL;
}
