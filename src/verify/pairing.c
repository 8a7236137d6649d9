#include "verify/pairing.h"

#include "base/text.h"
#include "mapping/range.h"

typedef struct {
    PairingList *list;
    const Scope *scope;
    Target *target;
    bool has_memories;
} Finder;

static bool table_exists(Target *target, TableName name, bool *exists, Error *error)
{
    NameList found = {0};
    bool ok = target->driver->find_names(target, name, &found, error);
    *exists = false;
    for (const TableName *item = found.items; item < found.items + found.count; item++)
        *exists |= item->name != NULL &&
                   (target->driver->ignores_case ||
                    (text_equal(item->name, name.name) && text_equal(item->schema, name.schema)));
    arena_free(&found.arena);
    return ok;
}

static bool find_memories(Target *target, bool *exists, Error *error)
{
    NameList found = {0};
    bool ok = target->driver->find_names(target, (TableName){target->own_schema, MEMORY_TABLE},
                                         &found, error);
    *exists = false;
    for (size_t i = 0; i < found.count; i++)
        *exists |= found.items[i].name != NULL;
    arena_free(&found.arena);
    return ok;
}

static bool recall(Finder *finder, const Leg *leg, const char *key, int64_t source_id,
                   TableMemoryList *memories, Error *error)
{
    Target *target = finder->target;
    const char *name = target->name;
    target->name = leg->replicat->params.name;
    bool ok = !finder->has_memories ||
              target->driver->recall_tables(target, key, source_id, memories, error);
    target->name = name;
    return ok;
}

/* The rows may go elsewhere than the MAP says, as after a renaming that was not admitted. */
static bool follow_memory(Finder *finder, Inflow *inflow, Error *error)
{
    Destination *destination = &inflow->destination;
    Arena *arena = &finder->list->arena;
    TableMemoryList memories = {0};
    bool ok = recall(finder, inflow->leg, NULL, inflow->source->id, &memories, error);
    for (const TableMemory *memory = memories.items; memory < memories.items + memories.count;
         memory++) {
        if (memory->state != TABLE_FED || !text_equal(memory->destination, destination->key))
            continue;
        destination->key = arena_text(arena, memory->target_table);
        destination->placement.name = (TableName){arena_text(arena, memory->name.schema),
                                                  arena_text(arena, memory->name.name)};
        break;
    }
    arena_free(&memories.arena);
    return ok;
}

static Pairing *pairing_for(Finder *finder, const Destination *destination)
{
    PairingList *list = finder->list;
    TableName name = destination->placement.name;
    void **place = map_place(&list->by_key, destination->key, strlen(destination->key));
    if (*place != NULL)
        return *place;
    Pairing *pairing = *place = arena_new(&list->arena, 1, sizeof(Pairing));
    *pairing = (Pairing){destination->key,
                         finder->target->driver->has_schemas
                             ? arena_format(&list->arena, "%s.%s", name.schema, name.name)
                             : name.name,
                         name};
    list->items = arena_grow(&list->arena, list->items, list->count, sizeof(Pairing *));
    return list->items[list->count++] = pairing;
}

static bool add_inflows(Finder *finder, const Leg *leg, const TableDef *source, Error *error)
{
    Arena *arena = &finder->list->arena;
    const TableRule *rule = NULL;
    DestinationList destinations;
    if (leg->extract != NULL &&
        !placement_in_trail(&leg->extract->params, leg->trail, source, &rule, error))
        return false;
    if (leg->extract != NULL && rule == NULL)
        return true;
    if (!placement_list(finder->target, &leg->replicat->params, source, arena, &destinations,
                        error))
        return false;
    for (size_t i = 0; i < destinations.count; i++) {
        Inflow inflow = {leg, source, NULL, source, destinations.items[i]};
        if (!follow_memory(finder, &inflow, error) ||
            (rule != NULL && (inflow.in_trail = projection_for_trail(rule, source, error)) == NULL))
            return false;
        if (rule != NULL)
            inflow.in_trail_shape = inflow.in_trail->shaped;
        Pairing *pairing = pairing_for(finder, &inflow.destination);
        *ARENA_PUSH(arena, pairing->inflows, pairing->inflow_count) = inflow;
    }
    return true;
}

static bool find_stranger(const Pairing *pairing, const Scope *scope, Target *target, Arena *arena,
                          const char **name, Error *error)
{
    NameList others = {0};
    bool ok = target->driver->find_other_replicats(target, pairing->key, &others, error);
    for (size_t i = 0; i < others.count; i++) {
        const char *other = others.items[i].name;
        bool is_ours = scope->is_deployed && text_starts_with(other, TEAM_PREFIX);
        for (size_t leg = 0; scope->is_deployed && leg < scope->leg_count; leg++)
            is_ours |= text_equal(other, scope->legs[leg].replicat->params.name);
        if (!is_ours)
            *name = arena_text(arena, other);
    }
    arena_free(&others.arena);
    return ok;
}

bool pairing_find_stranger(const Pairing *pairing, const Scope *scope, Target *target, Arena *arena,
                           const char **name, Error *error)
{
    bool has_memories = false;
    const char *own_name = target->name;
    *name = NULL;
    target->name = ""; /* a name that was made up may be that of a real replicat */
    bool ok = find_memories(target, &has_memories, error) &&
              (!has_memories || find_stranger(pairing, scope, target, arena, name, error));
    target->name = own_name;
    return ok;
}

static bool has_range(const Pairing *pairing, const char *source, uint32_t number)
{
    for (size_t i = 0; i < pairing->inflow_count; i++) {
        RangeTest range;
        if (text_equal(pairing->inflows[i].source->label, source) &&
            rule_find_range(pairing->inflows[i].destination.rule, &range) && range.number == number)
            return true;
    }
    return false;
}

static bool lacks_range(const Pairing *pairing)
{
    for (size_t i = 0; i < pairing->inflow_count; i++) {
        RangeTest range;
        if (rule_find_range(pairing->inflows[i].destination.rule, &range) &&
            !has_range(pairing, pairing->inflows[i].source->label, range.number % range.count + 1))
            return true;
    }
    return false;
}

/* Such as one that the source has dropped, or that is selected no more. */
static bool find_former_source(Finder *finder, Pairing *pairing, Error *error)
{
    TableMemoryList memories = {0};
    bool ok = recall(finder, pairing->inflows[0].leg, pairing->key, 0, &memories, error);
    for (size_t i = 0; memories.count > 1 && i < memories.count; i++) {
        bool is_known = false;
        for (size_t j = 0; j < pairing->inflow_count; j++)
            is_known |=
                text_equal(pairing->inflows[j].source->label, memories.items[i].source_table);
        if (!is_known)
            pairing->other_feeder =
                arena_text(&finder->list->arena, memories.items[i].source_table);
    }
    arena_free(&memories.arena);
    return ok;
}

static bool look_at_table(Finder *finder, Pairing *pairing, Error *error)
{
    Arena *arena = &finder->list->arena;
    const char *stranger = NULL;
    if (!table_exists(finder->target, pairing->name, &pairing->exists, error) ||
        !find_former_source(finder, pairing, error) ||
        (finder->has_memories &&
         !find_stranger(pairing, finder->scope, finder->target, arena, &stranger, error)))
        return false;
    if (stranger != NULL)
        pairing->other_feeder = arena_format(arena, "the replicat %s", stranger);
    if (lacks_range(pairing))
        pairing->other_feeder = "replicats of other ranges";
    return true;
}

bool pairings_find(PairingList *list, const Scope *scope, const TableDefList *tables,
                   const Map *only, Target *target, Error *error)
{
    Finder finder = {list, scope, target};
    bool ok = !scope->is_deployed || find_memories(target, &finder.has_memories, error);
    for (size_t i = 0; ok && i < tables->count; i++) {
        const TableDef *table = tables->items[i];
        if (only != NULL && map_get(only, table->label, strlen(table->label)) == NULL)
            continue;
        for (size_t leg = 0; ok && leg < scope->leg_count; leg++)
            ok = add_inflows(&finder, &scope->legs[leg], table, error);
    }
    for (size_t i = 0; ok && i < list->count; i++)
        ok = look_at_table(&finder, list->items[i], error);
    return ok;
}

void pairings_free(PairingList *list)
{
    for (size_t i = 0; i < list->count; i++) {
        for (size_t j = 0; j < list->items[i]->inflow_count; j++)
            projection_free(list->items[i]->inflows[j].in_trail);
    }
    map_free(&list->by_key);
    arena_free(&list->arena);
    *list = (PairingList){0};
}
