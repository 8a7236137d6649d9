#include "extract/anchor.h"

#include "base/log.h"
#include "base/text.h"
#include "mapping/placement.h"
#include "model/table_def_json.h"
#include "trail/lineage.h"

enum {
    MOST_INCARNATIONS = 32,
    NOTES_FORMAT = 1,
};

/* Not its full path: the directory may come back in another place. */
static const char *key_of(const Outlet *outlet)
{
    const char *name = outlet->name + (text_starts_with(outlet->name, "./") ? 2 : 0);
    return text_starts_with(name, "dirdat/") ? name + strlen("dirdat/") : name;
}

json_t *anchor_new_place(void)
{
    json_t *place = json_object();
    json_put_number(place, "format", NOTES_FORMAT);
    json_put_object(place, "trails");
    return place;
}

bool anchor_check_format(const Group *group, const json_t *place, Error *error)
{
    return place == NULL ||
           (json_get_number(place, "format") == NOTES_FORMAT &&
            json_is_object(json_object_get(place, "trails"))) ||
           fail(error, NOTES_DAMAGED, group->params.name, NOTE_PLACE);
}

json_t *anchor_trail(const json_t *place, const Outlet *outlet)
{
    return json_object_get(json_object_get(place, "trails"), key_of(outlet));
}

TrailPosition anchor_trail_end(const json_t *trail)
{
    const json_t *list = json_object_get(trail, LINEAGE_TRAILS);
    return trail_position_get(json_array_get(list, json_array_size(list) - 1), LINEAGE_FROM);
}

static json_t *extend(json_t *place, const Outlet *outlet, TrailPosition from)
{
    json_t *trail = anchor_trail(place, outlet);
    if (trail == NULL)
        trail = json_put_object(json_object_get(place, "trails"), key_of(outlet));
    if (!json_is_array(json_object_get(trail, LINEAGE_TRAILS)))
        json_put_array(trail, LINEAGE_TRAILS);
    json_t *list = json_object_get(trail, LINEAGE_TRAILS);
    if (anchor_trail_end(trail).incarnation != from.incarnation)
        trail_position_put(json_push_object(list), LINEAGE_FROM, from);

    /* Each attempt at a rebuild adds one, and the list must fit a file's header. A consumer that is
     * down is at an early one, and one that runs at a late one. */
    if (json_array_size(list) > MOST_INCARNATIONS)
        json_array_remove(list, MOST_INCARNATIONS / 2);
    return trail;
}

void anchor_add_incarnation(json_t *place, const Outlet *outlet)
{
    TrailPosition start = {.incarnation = trail_writer_position(outlet->writer).incarnation};
    json_t *trail = extend(place, outlet, start);
    if (json_get_flag(outlet->follows, LINEAGE_RELOADS))
        json_put_flag(trail, LINEAGE_RELOADS, true);
}

/* Of the driver's state, the lists are about tables. */
static void put_driver_state(json_t *note, json_t *state, bool lists)
{
    json_t *part = json_put_object(note, "source_state");
    for (void *at = json_object_iter(state); at != NULL; at = json_object_iter_next(state, at)) {
        if (json_is_array(json_object_iter_value(at)) == lists)
            json_object_set(part, json_object_iter_key(at), json_object_iter_value(at));
    }
}

json_t *anchor_take_place(Extract *extract)
{
    ExtractState *state = &extract->state;
    json_t *place = anchor_new_place();
    json_put_text(place, "source", buffer_text(&state->identity));
    json_put_text(place, "position", buffer_text(&state->position));
    json_put_text(place, "start_at", buffer_text(&state->start_at));
    json_put_text(place, "selection", buffer_text(&state->selection));
    put_driver_state(place, state->source_state, false);
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        json_t *trail = extend(place, outlet, outlet->checkpointed);
        json_put_flag(trail, LINEAGE_RESUMED, true);
        json_put_text(trail, "emitted", buffer_text(&outlet->emitted));
    }
    return place;
}

json_t *anchor_take_tables(const Extract *extract)
{
    const ExtractState *state = &extract->state;
    json_t *note = json_object();
    json_t *tables = json_put_array(note, "tables");
    for (size_t i = 0; i < state->table_count; i++) {
        const CapturedTable *table = state->tables[i];
        json_t *item = json_push_object(tables);
        json_put_text(item, "trail", key_of(table->outlet));
        json_put_flag(item, "live", table->stage == STAGE_LIVE || table->stage == STAGE_UNDEFINED);
        json_put_text(item, "definition", table->def_text);
    }
    put_driver_state(note, state->source_state, true);
    return note;
}

static TableDef *read_definition(const Extract *extract, const json_t *item, Error *error)
{
    const char *text = json_get_text(item, "definition");
    json_t *json = text != NULL ? json_loads(text, 0, NULL) : NULL;
    TableDef *def = json != NULL ? table_def_from_json(json) : NULL;
    json_decref(json);
    if (def == NULL)
        fail(error, NOTES_DAMAGED, extract->params->name, "a table's definition");
    return def;
}

static bool restore_table(Extract *extract, const json_t *item, Error *error)
{
    ExtractState *state = &extract->state;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        if (!text_equal(json_get_text(item, "trail"), key_of(outlet)))
            continue;
        TableDef *def = read_definition(extract, item, error);
        if (def == NULL)
            return false;
        state_add_table(state, outlet, def, json_get_flag(item, "live") ? STAGE_LIVE : STAGE_LOST);
    }
    return true;
}

/* It may have joined after the anchor. */
static bool restore_doubt(Extract *extract, const json_t *item, Error *error)
{
    ExtractState *state = &extract->state;
    TableDef *def = read_definition(extract, item, error);
    bool ok = def != NULL;
    for (size_t i = 0; ok && i < state->outlet_count; i++) {
        const TableRule *rule = NULL;
        CapturedTable *table = state_find_copy(state, def->id, &state->outlets[i]);
        if (table != NULL)
            state_set_stage(state, table, STAGE_LOST);
        else
            ok = placement_in_trail(extract->params, i, def, &rule, error);
        if (ok && rule != NULL)
            state_add_table(state, &state->outlets[i], table_def_copy(def), STAGE_LOST);
    }
    table_def_free(def);
    return ok;
}

/* The driver follows a table for all trails or for none. */
static bool order_reloads(Extract *extract, Error *error)
{
    static const char reason[] = "its load, or a change to it that the log does not show, was not "
                                 "known to be applied when the directory was lost";
    ExtractState *state = &extract->state;
    for (size_t i = 0; i < state->table_count; i++) {
        const CapturedTable *table = state->tables[i];
        if (table->stage != STAGE_LOST || table->replaces)
            continue;
        if (extract->params->autoload == AUTOLOAD_NONE)
            return fail(error, RELOAD_FORBIDDEN, table->def->label, reason);
        log_message(RELOAD_NEEDED, table->def->label, reason);
        for (CapturedTable *copy = state_find_table(state, table->def->id); copy != NULL;
             copy = copy->next_copy) {
            state_set_stage(state, copy, STAGE_LOST);
            copy->replaces = true;
        }
    }
    return true;
}

bool anchor_restore(Extract *extract, const json_t *notes, Error *error)
{
    ExtractState *state = &extract->state;
    const json_t *place = json_object_get(notes, NOTE_PLACE);
    const json_t *note = json_object_get(notes, NOTE_TABLES);
    const json_t *tables = json_object_get(note, "tables");
    json_copy_text(place, "source", &state->identity);
    json_copy_text(place, "position", &state->position);
    json_copy_text(place, "start_at", &state->start_at);
    json_copy_text(place, "selection", &state->selection);
    state->source_state = json_object();
    json_object_update(state->source_state, json_object_get(place, "source_state"));
    json_object_update(state->source_state, json_object_get(note, "source_state"));

    bool ok =
        json_is_array(tables) || fail(error, NOTES_DAMAGED, extract->params->name, NOTE_TABLES);
    for (size_t i = 0; ok && i < json_array_size(tables); i++)
        ok = restore_table(extract, json_array_get(tables, i), error);
    for (void *at = json_object_iter((json_t *)notes); ok && at != NULL;
         at = json_object_iter_next((json_t *)notes, at))
        ok = !text_starts_with(json_object_iter_key(at), NOTE_DOUBT) ||
             restore_doubt(extract, json_object_iter_value(at), error);
    return ok && order_reloads(extract, error);
}
