#include "cutover/leftovers.h"

#include "base/text.h"

void leftovers_add(json_t *leftovers, const char *kind, const char *name, const char *detail)
{
    json_t *item = json_push_object(leftovers);
    json_put_text(item, "kind", kind);
    json_put_text(item, "name", name);
    json_put_text(item, "detail", detail);
}

static bool has_lost_collation(const Column *column, const Column *place,
                               const SourceDriver *source)
{
    if (column->collation == NULL || text_equal(column->collation, place->collation))
        return false;
    return source->text_match == NULL || source->text_match(column).rules != TEXT_BY_BYTES;
}

static void add_name(Buffer *names, const Column *column, bool is_meant)
{
    if (is_meant)
        buffer_format(names, "%s%s", names->size > 0 ? ", " : "", column->name);
}

void leftovers_add_columns(json_t *leftovers, const Piece *piece, const SourceDriver *source)
{
    static const char *const kinds[] = {"generated column", "NOT NULL", "collation"};
    enum {
        KIND_COUNT = sizeof(kinds) / sizeof(kinds[0])
    };
    Buffer names[KIND_COUNT] = {0};
    for (size_t i = 0; i < piece->source->column_count; i++) {
        const Column *column = &piece->source->columns[i];
        const Column *place = piece->places[i];
        add_name(&names[0], column,
                 column->generated_expression != NULL &&
                     (place != NULL ? place->generated_expression == NULL : column->unlogged));
        if (place == NULL)
            continue;
        add_name(&names[1], column,
                 column->not_null && !place->not_null && place->generated_expression == NULL);
        add_name(&names[2], column, has_lost_collation(column, place, source));
    }
    for (size_t i = 0; i < KIND_COUNT; i++) {
        if (names[i].size > 0)
            leftovers_add(leftovers, kinds[i], piece->pairing->label, buffer_text(&names[i]));
        buffer_free(&names[i]);
    }
}

/* Namesakes may differ in case. */
static const char *key_of(const SchemaObject *object, TableName name, const Target *target,
                          Arena *arena)
{
    return text_lower(arena_format(arena, "%s\n%s\n%s\n%s", object->kind,
                                   target->driver->has_schemas ? name.schema : "", name.name,
                                   object->which));
}

/* False if it has nothing to do with the tables that are carried. */
static bool find_place(const SchemaObject *object, const Round *round, const PieceList *pieces,
                       TableName *place)
{
    SourceOptions options = scope_source_options(round->options.scope);
    const char *schema =
        map_get(&pieces->schemas, object->name.schema, strlen(object->name.schema));
    const Piece *piece = object->is_of_table ? pieces_filled_by(pieces, object->name) : NULL;
    *place = piece != NULL
                 ? piece->pairing->name
                 : (TableName){schema != NULL ? schema : object->name.schema, object->name.name};
    return object->is_of_table ? piece != NULL
                               : schema != NULL || object->name.schema[0] == '\0' ||
                                     options.selects(options.selection, object->name);
}

bool leftovers_add_objects(json_t *leftovers, const Round *round, const Inventory *inventory,
                           const PieceList *pieces, Target *target, Error *error)
{
    Inventory existing = {0};
    Arena *arena = &existing.arena;
    Map keys = {0};
    bool is_alike = text_equal(round->source->driver->engine, target->driver->engine);
    bool ok = target->driver->list_objects(target, &existing, error);
    for (size_t i = 0; i < existing.object_count; i++) {
        const char *key = key_of(&existing.objects[i], existing.objects[i].name, target, arena);
        *map_place(&keys, key, strlen(key)) = target;
    }
    for (size_t i = 0; ok && i < inventory->object_count; i++) {
        const SchemaObject *object = &inventory->objects[i];
        TableName name = object->name;
        TableName place;
        if ((object->is_of_engine && !is_alike) || !find_place(object, round, pieces, &place))
            continue;
        const char *key = key_of(object, place, target, arena);
        if (map_get(&keys, key, strlen(key)) == NULL)
            leftovers_add(leftovers, object->kind,
                          arena_format(arena, "%s%s%s", name.schema,
                                       name.schema[0] != '\0' && name.name[0] != '\0' ? "." : "",
                                       name.name),
                          object->which);
    }
    map_free(&keys);
    arena_free(arena);
    return ok;
}
