#include "replicat/recall.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/table_def_json.h"

enum {
    MOST_VERSIONS = 32,
};

TableMemory recall_nothing(const Route *route)
{
    TablePattern target = route->destination.rule->target;
    return (TableMemory){
        .source_id = route->source->id,
        .destination = route->destination.key,
        .map =
            arena_format(&route->feed->arena, "%s.%s",
                         target.schema.text != NULL ? target.schema.text : "", target.table.text),
        .source_table = route->source->label,
        .staging = "",
        .definition = "",
        .notes = "",
    };
}

void recall_adopt(Route *route, const TableMemory *stored)
{
    Arena *arena = &route->feed->arena;
    route->memory.load = stored->load;
    route->memory.staging = arena_text(arena, stored->staging);
    route->memory.definition = arena_text(arena, stored->definition);
    route->memory.notes = arena_text(arena, stored->notes);
    route->is_remembered = true;
}

static const char *take_text(json_t *json, Arena *arena)
{
    Buffer text = {0};
    if (json != NULL)
        json_move_to_buffer(json, &text);
    const char *kept = arena_text(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

const char *recall_text_of(const TableDef *source, Arena *arena)
{
    return take_text(table_def_to_json(source), arena);
}

TableDef *recall_definition(const TableMemory *memory, Error *error)
{
    json_t *json = json_loads(memory->definition, 0, NULL);
    TableDef *def = json != NULL ? table_def_from_json(json) : NULL;
    json_decref(json);
    if (def == NULL)
        fail(error, MEMORY_DAMAGED, memory->target_table);
    return def;
}

json_t *recall_notes(const TableMemory *memory)
{
    static const char *const lists[] = {NOTE_COLUMNS, NOTE_KEPT, NOTE_VERSIONS};
    json_t *notes = json_loads(memory->notes, 0, NULL);
    if (!json_is_object(notes)) {
        json_decref(notes);
        notes = json_object();
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!json_is_array(json_object_get(notes, lists[i])))
            json_put_array(notes, lists[i]);
    }
    return notes;
}

TableMemory recall_with_notes(const Route *route, const json_t *notes, Arena *arena)
{
    TableMemory memory = route->memory;
    memory.notes = take_text(json_deep_copy(notes), arena);
    return memory;
}

void recall_set_notes(Route *route, const json_t *notes)
{
    route->memory = recall_with_notes(route, notes, &route->feed->arena);
}

void recall_note_load_begun(const Routes *routes, Route *route)
{
    if (!steps_commit(&routes->steps))
        return;
    json_t *notes = recall_notes(&route->memory);
    trail_position_put(notes, NOTE_LOAD_BEGUN, routes->steps.record);
    recall_set_notes(route, notes);
    json_decref(notes);
}

bool recall_load_has_begun(const Routes *routes, const Route *route)
{
    json_t *notes = recall_notes(&route->memory);
    TrailPosition begun = trail_position_get(notes, NOTE_LOAD_BEGUN);
    json_decref(notes);
    return steps_repeat_record(&routes->steps) && trail_position_equal(begun, routes->steps.record);
}

int32_t recall_find(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (text_equal(json_string_value(json_array_get(list, i)), text))
            return (int32_t)i;
    }
    return -1;
}

bool recall_other_source(Routes *routes, const Route *route, OtherSource *other, Error *error)
{
    Target *target = routes->target;
    TableMemoryList list = {0};
    bool ok = target->driver->recall_tables(target, route->destination.key, 0, &list, error);
    *other = (OtherSource){0};
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].source_id == route->source->id)
            continue;
        other->exists = true;
        snprintf(other->label, sizeof(other->label), "%s", list.items[i].source_table);
    }
    arena_free(&list.arena);
    return ok;
}

bool recall_other_feeder(Routes *routes, const Route *route, OtherSource *other, Error *error)
{
    Target *target = routes->target;
    NameList names = {0};
    bool ok = recall_other_source(routes, route, other, error) &&
              (other->exists ||
               target->driver->find_other_replicats(target, route->destination.key, &names, error));
    if (names.count > 0) {
        other->exists = true;
        snprintf(other->label, sizeof(other->label), "the replicat %s", names.items[0].name);
    }
    arena_free(&names.arena);
    return ok;
}

bool recall_load(Routes *routes, Route *route, Error *error)
{
    Target *target = routes->target;
    TableMemoryList list = {0};
    bool ok = route->memory.load == TARGET_LOAD_NONE ||
              target->driver->recall_tables(target, NULL, route->source->id, &list, error);
    for (size_t i = 0; i < list.count; i++) {
        if (text_equal(list.items[i].destination, route->memory.destination))
            route->memory.load = list.items[i].load;
    }
    arena_free(&list.arena);
    return ok;
}

bool recall_store(Routes *routes, Route *route, Error *error)
{
    route->is_remembered = true;
    if (routes->in_load_trail)
        route->memory.state = TABLE_LOADED;
    return routes->target->driver->remember_table(routes->target, &route->memory, error);
}

static void note_version(const Route *route, json_t *versions)
{
    json_t *applied = json_loads(route->memory.definition, 0, NULL);
    const char *version = json_get_text(applied, "version");
    if (version != NULL && !text_equal(version, route->source->version))
        json_array_append_new(versions, json_string(version));
    for (int32_t at; (at = recall_find(versions, route->source->version)) >= 0;)
        json_array_remove(versions, (size_t)at);
    if (json_array_size(versions) > MOST_VERSIONS)
        json_array_remove(versions, 0);
    json_decref(applied);
}

bool recall_note_applied(Routes *routes, Route *route, Error *error)
{
    Target *target = routes->target;
    TableDef *existing = target->driver->describe_table(target, route->memory.name, error);
    if (existing == NULL)
        return false;
    json_t *notes = recall_notes(&route->memory);
    json_object_del(notes, NOTE_PLACES);
    json_t *columns = json_put_array(notes, NOTE_COLUMNS);
    for (size_t i = 0; i < existing->column_count; i++)
        json_array_append_new(columns, json_string(existing->columns[i].name));
    table_def_free(existing);

    json_t *kept = json_object_get(notes, NOTE_KEPT);
    for (size_t i = json_array_size(kept); i-- > 0;) {
        if (recall_find(columns, json_string_value(json_array_get(kept, i))) < 0)
            json_array_remove(kept, i);
    }
    note_version(route, json_object_get(notes, NOTE_VERSIONS));
    recall_set_notes(route, notes);
    json_decref(notes);
    route->memory.definition = route->feed->definition;
    return recall_store(routes, route, error);
}
