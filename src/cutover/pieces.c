#include "cutover/pieces.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "mapping/range.h"
#include "verify/matcher.h"

static bool filters(const TableRule *rule)
{
    RangeTest range;
    return rule->predicate != NULL || rule->filter_count > rule_find_range(rule, &range);
}

static void look_at_inflows(Piece *piece)
{
    const Pairing *pairing = piece->pairing;
    for (const Inflow *inflow = pairing->inflows; inflow < pairing->inflows + pairing->inflow_count;
         inflow++) {
        if (inflow->source != piece->source || pairing->other_feeder != NULL)
            piece->obstacle = "it has several sources";
        piece->is_filtered |= filters(inflow->destination.rule) ||
                              (inflow->in_trail != NULL && filters(inflow->in_trail->rule));
    }
}

static void take_places(Piece *piece, const Matcher *matcher)
{
    const TableDef *shape = matcher->shape;
    for (size_t i = 0; i < shape->column_count; i++) {
        int32_t origin = matcher_origin(matcher, i);
        if (origin >= 0 && matcher->columns[i].place >= 0 && piece->places[origin] == NULL)
            piece->places[origin] = &piece->existing->columns[matcher->columns[i].place];
    }
    for (size_t i = 0; i < piece->source->index_count; i++) {
        const Index *index = &piece->source->indexes[i];
        for (const Index *shaped = shape->indexes; shaped < shape->indexes + shape->index_count;
             shaped++)
            piece->is_loosened[i] |=
                index->unique && !shaped->unique && text_equal(shaped->name, index->name);
    }
}

static bool open_piece(Piece *piece, Target *target, Arena *arena, Error *error)
{
    const Pairing *pairing = piece->pairing;
    piece->places = arena_new(arena, piece->source->column_count, sizeof(Column *));
    piece->is_loosened = arena_new(arena, piece->source->index_count, sizeof(bool));
    piece->existing = target->driver->describe_table(target, pairing->name, error);
    if (piece->existing == NULL)
        return false;
    look_at_inflows(piece);
    Matcher matcher;
    bool ok = matcher_open(&matcher, pairing, piece->existing, target, error);
    if (matcher.obstacle != NULL)
        piece->obstacle = matcher.obstacle;
    else if (ok)
        take_places(piece, &matcher);
    matcher_close(&matcher);
    return ok;
}

static void put_first(Map *map, const char *key, void *value)
{
    void **place = map_place(map, key, strlen(key));
    if (*place == NULL)
        *place = value;
}

bool pieces_find(PieceList *list, const PairingList *pairings, Target *target, Error *error)
{
    list->items = arena_new(&list->arena, pairings->count, sizeof(Piece *));
    for (size_t i = 0; i < pairings->count; i++) {
        const Pairing *pairing = pairings->items[i];
        if (!pairing->exists)
            continue;
        Piece *piece = list->items[list->count++] = arena_new(&list->arena, 1, sizeof(Piece));
        *piece = (Piece){pairing, .source = pairing->inflows[0].source};
        if (!open_piece(piece, target, &list->arena, error))
            return false;
        put_first(&list->by_source, piece->source->label, piece);
        put_first(&list->schemas, piece->source->name.schema,
                  arena_text(&list->arena, pairing->name.schema));
    }
    return true;
}

void pieces_free(PieceList *list)
{
    for (size_t i = 0; i < list->count; i++)
        table_def_free(list->items[i]->existing);
    map_free(&list->by_source);
    map_free(&list->schemas);
    arena_free(&list->arena);
    *list = (PieceList){0};
}

const Piece *pieces_filled_by(const PieceList *list, TableName source)
{
    char *label = memory_format("%s.%s", source.schema, source.name);
    const Piece *piece = map_get(&list->by_source, label, strlen(label));
    free(label);
    return piece;
}
