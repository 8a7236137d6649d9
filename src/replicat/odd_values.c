#include "replicat/odd_values.h"

#define NUMBER_ZERO_DATE "2110"
#define NUMBER_NUL "2111"

typedef struct {
    Routes *routes;
    Route *route;
    const TableDef *table;
    unsigned at_stake;
    Arena *arena;
    Error *error;
} Replacer;

/* Few tables have such values, so the target's is looked at only when the first one comes. */
static bool look_at_table(Replacer *replacer)
{
    Route *route = replacer->route;
    TargetTable *bound = route->folded.table;
    Target *target = replacer->routes->target;
    if (bound->odd_fates != NULL)
        return true;
    TableDef *existing =
        target->driver->describe_table(target, route->destination.placement.name, replacer->error);
    if (existing == NULL)
        return false;
    bound->odd_fates = arena_new(&bound->arena, replacer->table->column_count, sizeof(OddFate));
    for (size_t i = 0; i < replacer->table->column_count; i++) {
        const Column *column = &replacer->table->columns[i];
        int32_t found = name_find_column((NamePattern){column->name}, existing);
        if (found < 0)
            continue;
        bound->odd_fates[i].is_held = replacement_is_spared(
            target->driver, &existing->columns[found], existing, column->type.logical);
        bound->odd_fates[i].refuses_null = existing->columns[found].not_null;
    }
    table_def_free(existing);
    return true;
}

static bool check_choice(const Replacer *replacer, size_t index, Value value, const char *choice)
{
    const Route *route = replacer->route;
    const Column *column = &replacer->table->columns[index];
    const char *key = route->destination.key;
    bool is_date = type_has_date(column->type.logical);
    bool in_key = table_def_in_key(replacer->table, index);
    Error *error = replacer->error;
    if (choice == NULL && is_date)
        fail(error, ZERO_DATE_NOT_HELD, column->name, key, (int)value.size, value.data);
    else if (choice == NULL)
        fail(error, NUL_NOT_HELD, column->name, key);
    else if (is_date && choice[0] == '\0' &&
             (in_key || route->folded.table->odd_fates[index].refuses_null))
        fail(error, ZERO_DATE_NOT_NULL, column->name, key, (int)value.size, value.data);
    else if (in_key && (route->folded.overwrites || route->folded.inserts_missing))
        fail(error, REPLACED_KEY_MAY_COLLIDE, column->name, key);
    else
        return true;
    return error_number(error, is_date ? NUMBER_ZERO_DATE : NUMBER_NUL);
}

static void tell(Routes *routes, const char *table, const Column *column, const char *choice)
{
    bool is_date = type_has_date(column->type.logical);
    const char *fate = choice[0] != '\0' ? choice : is_date ? "NULL" : "nothing";
    routes_say(routes, VALUES_REPLACED, is_date ? "zero dates" : "NUL characters", column->name,
               table, fate);
}

static bool replace_value(Replacer *replacer, size_t index, Value *value, bool counts)
{
    Route *route = replacer->route;
    const Replacements *choices = &route->destination.rule->replacements;
    const Column *column = &replacer->table->columns[index];
    LogicalType type = column->type.logical;
    const char *choice = replacement_choice(choices, type);
    if (!look_at_table(replacer))
        return false;
    OddFate *fate = &route->folded.table->odd_fates[index];
    if (fate->is_held)
        return true;
    if (!check_choice(replacer, index, *value, choice))
        return false;
    *value = replacement_for(type, *value, choice, replacer->arena);
    if (!fate->is_told)
        tell(replacer->routes, route->destination.key, column, choice);
    fate->is_told = true;
    stats_count(replacer->routes->stats, route->folded.stats, TALLY_REPLACED, counts);
    return true;
}

/* Of the row before, only what finds it matters. */
static bool replace_row(Replacer *replacer, const Value **row, bool is_after)
{
    const TargetTable *bound = replacer->route->folded.table;
    const TableDef *table = replacer->table;
    Value *copy = NULL;
    for (size_t i = 0; *row != NULL && i < table->column_count; i++) {
        if (!replacement_is_needed(replacer->at_stake, table->columns[i].type.logical, (*row)[i]) ||
            !(is_after ? bound->stored[i] : target_table_matches(bound, i)))
            continue;
        if (copy == NULL)
            *row = copy = arena_copy(replacer->arena, *row, table->column_count * sizeof(Value));
        if (!replace_value(replacer, i, &copy[i], is_after))
            return false;
    }
    return true;
}

bool odd_values_replace(Routes *routes, Route *route, Change *change, OddRows *rows, Error *error)
{
    unsigned at_stake = odd_values_at_stake(routes->target->driver, change->table);
    if (at_stake == 0)
        return true;
    arena_free(&rows->arena);
    Replacer replacer = {routes, route, change->table, at_stake, &rows->arena, error};
    return replace_row(&replacer, &change->before, false) &&
           replace_row(&replacer, &change->after, true);
}

/* No stream would notice that two keys have become one. */
static bool check_event_choice(const OddEvent *event, size_t index, Value value, Error *error)
{
    const TableDef *table = event->table->source;
    const char *name = table->columns[index].name;
    if (table_def_in_key(table, index))
        fail(error, ZERO_DATE_IN_EVENT_KEY, name, event->table->label, (int)value.size, value.data);
    else if (event->destination->rule->replacements.zero_date == NULL)
        fail(error, ZERO_DATE_NOT_HELD, name, event->table->label, (int)value.size, value.data);
    else
        return true;
    return error_number(error, NUMBER_ZERO_DATE);
}

static bool replace_in_image(Routes *routes, const OddEvent *event, const Value **row, bool counts,
                             Arena *arena, Error *error)
{
    const TableDef *table = event->table->source;
    const char *choice = event->destination->rule->replacements.zero_date;
    Value *copy = NULL;
    for (size_t i = 0; *row != NULL && i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        if (!replacement_is_needed(ODD_DATES, column->type.logical, (*row)[i]) ||
            event->table->is_verbatim[i])
            continue;
        if (!check_event_choice(event, i, (*row)[i], error))
            return false;
        if (copy == NULL)
            *row = copy = arena_copy(arena, *row, table->column_count * sizeof(Value));
        copy[i] = replacement_for_date(column->type.logical, choice, arena);
        tell(routes, event->table->label, column, choice);
        stats_count(routes->stats, event->stats, TALLY_REPLACED, counts);
    }
    return true;
}

bool odd_values_replace_in_event(Routes *routes, const OddEvent *event, Change *change,
                                 OddRows *rows, Error *error)
{
    arena_free(&rows->arena);
    return replace_in_image(routes, event, &change->before, false, &rows->arena, error) &&
           replace_in_image(routes, event, &change->after, true, &rows->arena, error);
}

bool odd_values_replace_missing(Routes *routes, const Route *route, Column *column, Arena *arena,
                                Error *error)
{
    const char *text = column->missing_value;
    const char *choice = route->destination.rule->replacements.zero_date;
    if (text == NULL || column->target_type != NULL || !type_has_date(column->type.logical) ||
        !replacement_is_needed(odd_values_at_stake(routes->target->driver, route->source),
                               column->type.logical, value_of(text, strlen(text))))
        return true;
    if (choice == NULL)
        return fail(error, ZERO_DATE_NOT_HELD, column->name, route->destination.key,
                    (int)strlen(text), text);
    column->missing_value = replacement_for_date(column->type.logical, choice, arena).data;
    tell(routes, route->destination.key, column, choice);
    return true;
}
