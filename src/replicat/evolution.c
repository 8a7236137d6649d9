#include "replicat/evolution.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

bool evolution_stop(Evolution *evolution, const char *format, ...)
{
    char reason[ERROR_TEXT_SIZE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    return fail(evolution->error, CHANGE_NOT_FOLLOWED, evolution->route->destination.key, reason);
}

static bool describe(Evolution *evolution)
{
    Target *target = evolution->routes->target;
    table_def_free(evolution->existing);
    evolution->existing =
        target->driver->describe_table(target, evolution->route->memory.name, evolution->error);
    return evolution->existing != NULL;
}

/* `new` is NULL for a column that goes. */
static void follow_name(json_t *notes, const char *old, const char *new)
{
    const char *column;
    json_t *place;
    json_object_foreach(json_object_get(notes, NOTE_PLACES), column, place)
    {
        if (text_equal(json_string_value(place), old))
            json_put_text(json_object_get(notes, NOTE_PLACES), column, new);
    }
    json_t *kept = json_object_get(notes, NOTE_KEPT);
    int32_t at = recall_find(kept, old);
    if (at >= 0 && new != NULL)
        json_array_set_new(kept, (size_t)at, json_string(new));
}

/* Once a name has been given up, the table alone no longer shows which column is which. */
static bool alter_and_note(Evolution *evolution, const Alteration *alteration, Altering *outcome)
{
    if (alteration->kind != ALTER_RENAME_COLUMN && alteration->kind != ALTER_DROP_COLUMN)
        return ddl_alter(evolution->routes, alteration, (Aftermath){0}, outcome, evolution->error);
    json_t *notes = json_deep_copy(evolution->notes);
    json_object_set_new(notes, NOTE_PLACES, json_deep_copy(evolution->first_places));
    follow_name(notes, alteration->column->name, alteration->new_name);
    TableMemory memory = recall_with_notes(evolution->route, notes, &evolution->arena);
    bool ok =
        ddl_alter(evolution->routes, alteration, (Aftermath){&memory}, outcome, evolution->error);
    if (ok && *outcome == ALTERING_DONE)
        json_object_update(evolution->first_places, json_object_get(notes, NOTE_PLACES));
    json_decref(notes);
    return ok;
}

bool evolution_alter(Evolution *evolution, Alteration alteration, Altering *outcome)
{
    Altering ignored;
    outcome = outcome != NULL ? outcome : &ignored;
    alteration.placement = &evolution->route->destination.placement;
    alteration.existing = evolution->existing;
    alteration.wanted = &evolution->after;
    if (!alter_and_note(evolution, &alteration, outcome))
        return false;
    evolution->has_altered |= *outcome == ALTERING_DONE;
    return *outcome != ALTERING_DONE || describe(evolution);
}

const Column *evolution_find(const Evolution *evolution, const char *name)
{
    const TableDef *existing = evolution->existing;
    int32_t exact = name != NULL ? table_def_find_column(existing, name) : -1;
    if (exact >= 0 || name == NULL)
        return exact >= 0 ? &existing->columns[exact] : NULL;

    /* A column that is spelled exactly like another of the source's is that one's. */
    for (size_t i = 0; i < existing->column_count; i++) {
        const char *spelled = existing->columns[i].name;
        if (strcasecmp(spelled, name) == 0 &&
            (evolution->routes->target->driver->ignores_case ||
             (table_def_find_column(&evolution->before, spelled) < 0 &&
              table_def_find_column(&evolution->after, spelled) < 0)))
            return &existing->columns[i];
    }
    return NULL;
}

static const Column *find_by_id(const TableDef *def, int64_t id)
{
    return id != 0 ? table_def_column_with_id(def, id) : NULL;
}

bool evolution_is_dropped(const Evolution *evolution, size_t column)
{
    int64_t id = evolution->before.columns[column].id;
    return evolution->diff.old_column_now[column] < 0 && id != 0 &&
           find_by_id(evolution->route->source, id) == NULL;
}

bool evolution_is_kept(const Evolution *evolution, const char *name)
{
    return recall_find(json_object_get(evolution->notes, NOTE_KEPT), name) >= 0;
}

/* A copy whose columns may be changed. */
static TableDef borrow(const TableDef *def, Arena *arena)
{
    TableDef copy = *def;
    copy.arena = (Arena){0};
    copy.columns = arena_new(arena, def->column_count, sizeof(Column));
    for (size_t i = 0; i < def->column_count; i++)
        copy.columns[i] = def->columns[i];
    return copy;
}

/* COLMATCH gives columns names that only the existing table can tell. */
static void take_matched_names(Evolution *evolution, const TableDef *source, TableDef *def)
{
    const TableRule *rule = evolution->route->destination.rule;
    Findings findings = {0};
    Projection *matched =
        rule->matches != NULL
            ? projection_for_target(rule, source, evolution->existing, &findings, &(Error){0})
            : NULL;
    for (size_t i = 0; matched != NULL && i < def->column_count; i++) {
        const Column *partner = find_by_id(matched->shaped, def->columns[i].id);
        if (partner != NULL && table_def_find_column(matched->shaped, def->columns[i].name) < 0)
            def->columns[i].name = arena_text(&evolution->arena, partner->name);
    }
    projection_free(matched);
    findings_free(&findings);
}

/* Once the MAP has been mended for the new version, it may no longer fit the old one. The columns
 * that it names have then been in those places all along. */
static void guess_before(Evolution *evolution)
{
    evolution->before = borrow(evolution->old_source, &evolution->arena);
    for (size_t i = 0; i < evolution->before.column_count; i++) {
        Column *column = &evolution->before.columns[i];
        const Column *mapped = find_by_id(&evolution->after, column->id);
        if (mapped != NULL &&
            strcasecmp(mapped->name, find_by_id(evolution->route->source, column->id)->name) != 0)
            column->name = mapped->name;
    }
}

static bool project(Evolution *evolution)
{
    const Route *route = evolution->route;
    const TableRule *rule = route->destination.rule;
    const TargetDriver *driver = evolution->routes->target->driver;
    Projection *old = evolution->projections[0] =
        projection_for_new_table(rule, evolution->old_source, driver, &(Error){0});
    Projection *new = evolution->projections[1] =
        projection_for_new_table(rule, route->source, driver, evolution->error);
    if (new == NULL)
        return false;
    evolution->after = borrow(new->shaped, &evolution->arena);
    if (old != NULL)
        evolution->before = borrow(old->shaped, &evolution->arena);
    else
        guess_before(evolution);
    take_matched_names(evolution, evolution->old_source, &evolution->before);
    take_matched_names(evolution, route->source, &evolution->after);
    evolution->diff = table_diff(&evolution->before, &evolution->after, &evolution->arena);
    return true;
}

/* What a column of `before` is called now, if that is another name; or NULL. */
static const char *new_name(const Evolution *evolution, size_t column)
{
    int32_t now = evolution->diff.old_column_now[column];
    const char *name = now >= 0 ? evolution->after.columns[now].name : NULL;
    return text_equal(name, evolution->before.columns[column].name) ? NULL : name;
}

static bool is_renamed(const Evolution *evolution, const char *name)
{
    for (size_t i = 0; i < evolution->before.column_count; i++) {
        if (new_name(evolution, i) != NULL &&
            strcasecmp(evolution->before.columns[i].name, name) == 0)
            return true;
    }
    return false;
}

/* Where names are traded, only its place in the table shows whether a DBA has renamed a column.
 * Yields the column that stands where `name` stood, or NULL if the others have moved. */
static const Column *find_by_position(const Evolution *evolution, const char *name)
{
    const json_t *noted = json_object_get(evolution->notes, NOTE_COLUMNS);
    const TableDef *existing = evolution->existing;
    const Column *found = NULL;
    size_t at = 0;
    for (size_t i = 0; i < json_array_size(noted); i++) {
        const char *was = json_string_value(json_array_get(noted, i));
        bool may_differ = was != NULL && is_renamed(evolution, was);
        if (was == NULL || (!may_differ && table_def_find_column(existing, was) < 0))
            continue;
        if (at == existing->column_count ||
            (!may_differ && !text_equal(existing->columns[at].name, was)))
            return NULL;
        if (text_equal(was, name) || (found == NULL && strcasecmp(was, name) == 0))
            found = &existing->columns[at];
        at++;
    }
    return found;
}

static bool was_noted(const Evolution *evolution, const char *name)
{
    return recall_find(json_object_get(evolution->notes, NOTE_COLUMNS), name) >= 0;
}

static bool locate_renamed(Evolution *evolution, size_t column, const Column **found)
{
    const char *old = evolution->before.columns[column].name;
    const char *new = new_name(evolution, column);
    const Column *as_old = evolution_find(evolution, old);
    const Column *as_new = evolution_find(evolution, new);
    const Column *in_place = find_by_position(evolution, old);
    bool is_traded = table_def_find_column(&evolution->before, new) >= 0 ||
                     table_def_find_column(&evolution->after, old) >= 0;
    *found = as_old;
    if (in_place != NULL && (in_place == as_old || in_place == as_new))
        *found = in_place;
    else if (as_old == NULL && as_new != NULL &&
             (was_noted(evolution, old) ||
              (!is_traded && !evolution_is_kept(evolution, as_new->name))))
        *found = as_new;
    else if (as_old != NULL && as_new != NULL && is_traded && was_noted(evolution, old))
        return evolution_stop(evolution,
                              "column %s was renamed to %s, and it cannot be told whether that has "
                              "been done in the target",
                              old, new);
    return true;
}

static bool is_claimed(const Evolution *evolution, const char *name)
{
    for (size_t i = 0; i < evolution->before.column_count; i++) {
        if (text_equal(evolution->places[i], name))
            return true;
    }
    return false;
}

/* Whether a DBA has dropped the column and added another of its name, which then comes later. */
static bool was_replaced(const Evolution *evolution, const Column *column)
{
    const json_t *noted = json_object_get(evolution->notes, NOTE_COLUMNS);
    int32_t stood = recall_find(noted, column->name);
    for (const Column *earlier = evolution->existing->columns; earlier < column; earlier++) {
        if (recall_find(noted, earlier->name) > stood && !is_renamed(evolution, earlier->name) &&
            !is_claimed(evolution, earlier->name))
            return true;
    }
    return false;
}

/* Takes up an evolution that was cut short. */
static bool recall_places(Evolution *evolution)
{
    const json_t *noted = json_object_get(evolution->notes, NOTE_PLACES);
    for (size_t i = 0; noted != NULL && i < evolution->before.column_count; i++) {
        const Column *column = &evolution->before.columns[i];
        const json_t *place = json_object_get(noted, column->name);
        const Column *found =
            evolution_find(evolution, place != NULL ? json_string_value(place) : column->name);
        if (found == NULL && json_is_string(place))
            return evolution_stop(evolution,
                                  "its column %s has gone while the table was being altered",
                                  json_string_value(place));
        evolution->places[i] = found != NULL ? arena_text(&evolution->arena, found->name) : NULL;
    }
    return true;
}

static bool locate(Evolution *evolution)
{
    size_t count = evolution->before.column_count;
    const char **places = arena_new(&evolution->arena, count, sizeof(char *));
    for (int renamed = 1; renamed >= 0; renamed--) {
        for (size_t i = 0; i < count; i++) {
            if ((new_name(evolution, i) != NULL) != renamed)
                continue;
            const Column *found = evolution_find(evolution, evolution->before.columns[i].name);
            if (renamed && !locate_renamed(evolution, i, &found))
                return false;
            if (found == NULL || is_claimed(evolution, found->name) ||
                (evolution_is_dropped(evolution, i) && was_replaced(evolution, found)))
                continue;
            places[i] = arena_text(&evolution->arena, found->name);
        }
        memcpy(evolution->places, places, count * sizeof(char *));
    }
    return true;
}

static bool only_adds(const Evolution *evolution)
{
    const TableDef *before = &evolution->before;
    const TableDef *after = &evolution->after;
    bool adds = true;
    for (size_t i = 0; adds && i < before->index_count; i++) {
        int32_t now = evolution->diff.old_index_now[i];
        adds = now >= 0 && text_equal(before->indexes[i].name, after->indexes[now].name);
    }
    for (size_t i = 0; adds && i < before->column_count; i++) {
        const Column *old = &before->columns[i];
        int32_t now = evolution->diff.old_column_now[i];
        const Column *new = now >= 0 ? &after->columns[now] : NULL;
        adds = new != NULL &&text_equal(old->name, new->name) &&
               old->not_null <= new->not_null &&text_equal(old->type.name, new->type.name) &&
               text_equal(old->generated_expression, new->generated_expression);
    }
    return adds;
}

/* What an earlier version has left to be done after the transaction must be there to be changed. */
static bool catch_up(Evolution *evolution)
{
    Steps *steps = &evolution->routes->steps;
    TableName table = evolution->route->memory.name;
    return !journal_has_table(&steps->journal, table) || only_adds(evolution) ||
           (steps_catch_up(steps, table, evolution->error) && describe(evolution));
}

bool evolution_open(Evolution *evolution, Routes *routes, Route *route, Error *error)
{
    *evolution = (Evolution){routes, route, error};
    evolution->notes = recall_notes(&route->memory);
    evolution->old_source = recall_definition(&route->memory, error);
    if (evolution->old_source == NULL || !describe(evolution) || !project(evolution) ||
        !catch_up(evolution) || !recall_other_source(routes, route, &evolution->other, error))
        return false;
    evolution->only_grows = route->folded.appends || evolution->other.exists;
    evolution->is_present =
        arena_new(&evolution->arena, evolution->after.column_count, sizeof(bool));
    evolution->places =
        arena_new(&evolution->arena, evolution->before.column_count, sizeof(char *));
    if (!(json_object_get(evolution->notes, NOTE_PLACES) != NULL ? recall_places
                                                                 : locate)(evolution))
        return false;
    evolution->first_places = json_object();
    for (size_t i = 0; i < evolution->before.column_count; i++)
        json_put_text(evolution->first_places, evolution->before.columns[i].name,
                      evolution->places[i]);
    return true;
}

void evolution_close(Evolution *evolution)
{
    projection_free(evolution->projections[0]);
    projection_free(evolution->projections[1]);
    table_def_free(evolution->old_source);
    table_def_free(evolution->existing);
    json_decref(evolution->notes);
    json_decref(evolution->first_places);
    arena_free(&evolution->arena);
}
