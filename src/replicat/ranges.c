#include "replicat/ranges.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/registry.h"
#include "model/cascade.h"
#include "model/table_def_json.h"
#include "replicat/recall.h"

static bool has_ranges(const Params *params)
{
    RangeTest range;
    for (size_t i = 0; i < params->rule_count; i++) {
        if (rule_find_range(params->rules[i], &range))
            return true;
    }
    return false;
}

static const char *spell_target(const TableRule *rule, Arena *arena)
{
    TablePattern target = rule->target;
    return text_lower(arena_format(
        arena, "%s.%s", target.schema.text != NULL ? target.schema.text : "", target.table.text));
}

/* What must be alike in all the MAPs of a team, or NULL if this one takes no range. */
static const char *spell_way(const Destination *destination, RangeTest *range, Arena *arena)
{
    const TableRule *rule = destination->rule;
    if (!rule_find_range(rule, range))
        return NULL;
    unsigned kinds = (1U << CHANGE_KIND_COUNT) - 1;
    Buffer way = {0};
    buffer_format(&way, "%s, %u, %d, %" PRIu32, spell_target(rule, arena), rule->toggles & kinds,
                  rule_appends(rule), range->count);
    formula_add_range_columns(range, &way);
    const char *text = text_lower(arena_text(arena, buffer_text(&way)));
    buffer_free(&way);
    return text;
}

static json_t *find_share(const DestinationList *list, Arena *arena)
{
    json_t *share = json_object();
    json_t *ranges = json_put_array(share, "ranges");
    const char *label = "";
    RangeTest range = {0};
    for (size_t i = 0; i < list->count; i++) {
        const char *way = spell_way(&list->items[i], &range, arena);
        if (way == NULL || !text_equal(list->items[i].key, list->items[0].key) ||
            (i > 0 && !text_equal(way, json_get_text(share, "way")))) {
            json_decref(share);
            return NULL;
        }
        json_put_text(share, "way", way);
        json_array_append_new(ranges, json_integer(range.number));
        label = arena_format(arena, "%s%s%" PRIu32, label, i > 0 ? " and " : "", range.number);
    }
    json_put_text(share, "label", arena_format(arena, "%s of %" PRIu32, label, range.count));
    return share;
}

const ForeignKey *ranges_unlogged_cascade(const TableDef *source)
{
    const SourceDriver *origin = registry_source_of_identity(source->engine);
    return origin != NULL && origin->hides_cascades ? cascade_first_key(source) : NULL;
}

static bool describe_team(Routes *routes, Team *team, Error *error)
{
    DestinationList list;
    RangeTest range;
    if (!placement_list(routes->target, routes->params, team->source, &team->arena, &list, error))
        return false;
    for (size_t i = 0; i < list.count; i++)
        team->heeds_cascades |= !(list.items[i].rule->toggles & TOGGLE_IGNORE_CASCADES);
    if (list.count == 0 || (team->share = find_share(&list, &team->arena)) == NULL)
        return true;
    team->rule = list.items[0].rule;
    team->destination = list.items[0].key;
    team->name = arena_format(&team->arena, TEAM_PREFIX "%s of %s",
                              spell_target(team->rule, &team->arena), routes->splits.source);
    const ForeignKey *cascading = ranges_unlogged_cascade(team->source);
    if (cascading != NULL && team->heeds_cascades)
        routes_say(routes, SPLIT_CASCADE_AHEAD, team->source->label, cascading->name);
    rule_find_range(team->rule, &range);
    team->range = program_compile(range.call, team->source, error);
    return team->range != NULL;
}

bool ranges_find_team(Routes *routes, const TableDef *source, Team **found, Error *error)
{
    Team *earlier = map_get_id(&routes->splits.teams, (uint64_t)source->id);
    Team *team = earlier;
    if (team == NULL || team->source != source) {
        team = memory_new(1, sizeof(Team));
        team->source = source;
        if (earlier != NULL) {
            team->meeting = earlier->meeting;
            team->taken = json_incref(earlier->taken);
            team->is_passed = earlier->is_passed;
            team_free(earlier);
        }
        map_put_id(&routes->splits.teams, (uint64_t)source->id, team);
        if (routes->target->driver->lock != NULL && !routes->in_load_trail &&
            has_ranges(routes->params) && !describe_team(routes, team, error))
            return false;
    }
    *found = team->name != NULL ? team : NULL;
    return true;
}

bool ranges_check_cascade(Routes *routes, const TrailReader *reader, const Change *change,
                          bool *is_left_out, Error *error)
{
    Team *team = NULL;
    if (!ranges_find_team(routes, change->table, &team, error))
        return false;
    const TableDef *split = team != NULL ? change->table : NULL;
    const TableDef *heeding = NULL;
    for (Cursor in = cursor_over(change->cascades.data, change->cascades.size);
         in.left > 0 && !in.failed;) {
        const TableDef *child = trail_reader_table(reader, (int64_t)cursor_varint(&in));
        if (child == NULL)
            return true; /* which performing it reports */
        if (!ranges_find_team(routes, child, &team, error))
            return false;
        const Team *known = map_get_id(&routes->splits.teams, (uint64_t)child->id);
        split = team != NULL ? child : split;
        heeding = heeding == NULL && known->heeds_cascades ? child : heeding;
    }
    *is_left_out = split != NULL;
    if (split == NULL || heeding == NULL)
        return true;
    fail(error, SPLIT_CASCADE, heeding->label, split->label);
    change_name_in_error(change, error);
    return false;
}

static bool is_routes_range(const Routes *routes, const Route *route, uint32_t range)
{
    const Team *team = routes->splits.acting;
    return range == route->binding.projection->range_test.number ||
           (team != NULL && route == route->feed->first &&
            team_has_taken(team, &routes->splits, range));
}

bool ranges_judge(const Routes *routes, const Route *route, const Change *change, ChangePart *part,
                  Error *error)
{
    const TableRule *rule = route->destination.rule;
    Program *range = route->binding.projection->range;
    RangeMove move = {1, 1}; /* a history gets one row for a truncate */
    *part = PART_WHOLE;
    if (range == NULL || (change->kind == CHANGE_TRUNCATE &&
                          (routes->splits.acting == NULL || !(rule->toggles & TOGGLE_INSERT_ALL))))
        return true;
    int32_t lacking = change->kind == CHANGE_TRUNCATE
                          ? -1
                          : range_follow(range, change, rule_appends(rule), &move);
    if (lacking >= 0) {
        fail(error, RANGE_NOT_LOGGED, change->table->columns[lacking].name);
        return error_number(error, NUMBER_NOT_LOGGED);
    }

    const Team *team = routes->splits.acting;
    bool stays = change->kind != CHANGE_UPDATE || move.from == move.to ||
                 (team != NULL && team_holds(team, &routes->splits, move.from) &&
                  team_holds(team, &routes->splits, move.to));
    if (is_routes_range(routes, route, move.to != 0 ? move.to : move.from))
        *part = stays ? PART_WHOLE : PART_COMING;
    else
        *part = !stays && is_routes_range(routes, route, move.from) ? PART_LEAVING : PART_NONE;
    return true;
}

static int32_t find_unknown(const Change *change, const Projection *projection)
{
    for (size_t i = 0; i < change->table->column_count; i++) {
        if (!value_is_known(change->after[i]) && !change->table->columns[i].unlogged &&
            (projection == NULL || projection_reads(projection, i)))
            return (int32_t)i;
    }
    return -1;
}

bool ranges_can_part(const Change *change)
{
    return find_unknown(change, NULL) < 0 &&
           (change->table->key_count == 0 || change_moves_key(change));
}

bool ranges_map_part(const Route *route, const Circumstances *circumstances, const Change *change,
                     ChangePart part, Change *mapped, Error *error)
{
    Projection *projection = route->binding.projection;
    bool comes = part == PART_COMING;
    int32_t unknown = comes ? find_unknown(change, projection) : -1;
    if (unknown >= 0) {
        fail(error, VALUE_NOT_LOGGED, change->table->columns[unknown].name);
        return error_number(error, NUMBER_NOT_LOGGED);
    }
    ProgramInput input = {circumstances, change, comes ? change->after : change->before};
    return projection_map(projection, &input, comes ? CHANGE_INSERT : CHANGE_DELETE, mapped, error);
}

/* Leaves only what bears on the rows that a target takes. */
static void reduce(json_t *definition)
{
    json_t *indexes = json_object_get(definition, "indexes");
    json_object_del(definition, "version");
    json_object_del(definition, "foreign_keys");
    json_object_del(definition, "checks");
    for (size_t i = json_array_size(indexes); i-- > 0;) {
        if (!json_get_flag(json_array_get(indexes, i), "unique"))
            json_array_remove(indexes, i);
    }
    if (json_array_size(indexes) == 0)
        json_object_del(definition, "indexes");

    json_t *columns = json_object_get(definition, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        json_object_del(json_array_get(columns, i), "default");
        json_object_del(json_array_get(columns, i), "identity");
        json_object_del(json_array_get(columns, i), "missing_value");
    }
}

/* Releases both. */
static bool only_gains_nulls(json_t *earlier, json_t *later)
{
    json_t *columns = json_object_get(later, "columns");
    size_t count = json_array_size(json_object_get(earlier, "columns"));
    bool ok = true;
    while (ok && json_array_size(columns) > count) {
        const json_t *added = json_array_get(columns, count);
        ok = !json_get_flag(added, "not_null") && json_get_text(added, "missing_value") == NULL &&
             json_get_text(added, "generated") == NULL;
        json_array_remove(columns, count);
    }
    reduce(earlier);
    reduce(later);
    ok = ok && json_equal(earlier, later);
    json_decref(earlier);
    json_decref(later);
    return ok;
}

bool ranges_table_takes(const char *later, const TableDef *earlier)
{
    return only_gains_nulls(table_def_to_json(earlier), json_loads(later, 0, NULL));
}

bool ranges_table_grows(const char *earlier, const TableDef *later)
{
    return only_gains_nulls(json_loads(earlier, 0, NULL), table_def_to_json(later));
}

bool ranges_check_alone(Routes *routes, const Route *route, Error *error)
{
    RangeTest range;
    OtherSource other;
    DdlAction action = {DDL_ALTER, "TABLE", route->memory.name};
    if (routes->splits.acting != NULL || !rule_find_range(route->destination.rule, &range) ||
        !schema_rules_admit(&routes->params->schema, &action) ||
        ranges_table_grows(route->memory.definition, route->source))
        return true;
    return recall_other_feeder(routes, route, &other, error) &&
           (!other.exists || fail(error, SPLIT_NOT_ALTERED, route->destination.key, other.label));
}

void ranges_warn_of_keys(Routes *routes, const Route *route)
{
    const TableDef *source = route->source;
    const Program *range = route->binding.projection->range;
    for (size_t i = 0; range != NULL && !route->folded.appends && i < source->index_count; i++) {
        if (range_is_spanned(range, source, &source->indexes[i]))
            routes_say(routes, SPLIT_UNIQUE_KEY, source->indexes[i].name, source->label);
    }
}
