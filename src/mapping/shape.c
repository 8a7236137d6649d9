#include "mapping/shape.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "mapping/range.h"

void projection_free(Projection *projection)
{
    if (projection == NULL)
        return;
    for (size_t i = 0; i < projection->own->column_count; i++) {
        program_free(projection->origins[i].program);
        buffer_free(&projection->origins[i].old_value);
    }
    for (size_t i = 0; i < projection->rule->filter_count; i++)
        program_free(projection->filters[i]);
    for (size_t i = 0; i < projection->rule->tokens.count; i++)
        program_free(projection->tokens[i]);
    program_free(projection->range);
    table_def_free(projection->own);
    buffer_free(&projection->token_bytes);
    arena_free(&projection->arena);
    free(projection);
}

Projection *shape_start(const TableRule *rule, const TableDef *source)
{
    Projection *projection = memory_new(1, sizeof(Projection));
    Arena *arena = &projection->arena;
    size_t most = source->column_count + rule->mapped_columns.count;
    TableDef *own = memory_new(1, sizeof(TableDef));
    *own = (TableDef){source->id,
                      source->version,
                      source->engine,
                      source->name,
                      source->label,
                      source->partitioned,
                      .user_types = source->user_types,
                      .user_type_count = source->user_type_count};
    own->columns = arena_new(&own->arena, most, sizeof(Column));
    *projection = (Projection){rule, source, own, .own = own, .key_input = -1};
    projection->origins = arena_new(arena, most, sizeof(Origin));
    projection->before = arena_new(arena, most, sizeof(Value));
    projection->after = arena_new(arena, most, sizeof(Value));
    projection->filters = arena_new(arena, rule->filter_count, sizeof(Program *));
    projection->tokens = arena_new(arena, rule->tokens.count, sizeof(Program *));
    return projection;
}

Column *shape_add_column(Projection *projection, const Column *model, const char *name,
                         Origin origin)
{
    TableDef *own = projection->own;
    projection->origins[own->column_count] = origin;
    Column *column = &own->columns[own->column_count++];
    *column = *model;
    column->name = arena_text(&own->arena, name);
    return column;
}

void shape_copy_column(Projection *projection, size_t index, const char *name)
{
    shape_add_column(projection, &projection->source->columns[index], name,
                     (Origin){(int32_t)index});
}

/* The column that takes the source's values as they are, or -1. */
static int32_t find_copy(const Projection *projection, int32_t source_column)
{
    int32_t found = -1;
    for (size_t i = projection->own->column_count; i-- > 0;) {
        if (projection->origins[i].column != source_column)
            continue;
        found = (int32_t)i;
        if (strcasecmp(projection->own->columns[i].name,
                       projection->source->columns[source_column].name) == 0)
            break;
    }
    return found;
}

Program *shape_compile(const Projection *projection, const Formula *formula, Place place,
                       Error *error)
{
    const TableDef *source = projection->source;
    Program *program = program_compile(formula, source, error);
    for (size_t i = 0; program != NULL && i < source->column_count; i++) {
        if (program_facts(program)->reads[i] && source->columns[i].unlogged) {
            fail(error, COLUMN_NEVER_LOGGED, PLACE_ARGUMENTS(place), source->columns[i].name,
                 source->label);
            program_free(program);
            program = NULL;
        }
    }
    return program;
}

void shape_add_to_key(TableDef *own, int32_t column)
{
    if (!table_def_in_key(own, (size_t)column))
        *ARENA_PUSH(&own->arena, own->key, own->key_count) = column;
}

bool shape_key_by_names(Projection *projection, Error *error)
{
    const ColumnList *names = &projection->rule->key_columns;
    for (size_t i = 0; i < names->count; i++) {
        int32_t column = 0;
        if (!name_require_column(names->items[i].name, names->items[i].place, projection->own,
                                 &column, error)) {
            error_add_hint(error,
                           "KEYCOLS takes only columns that are kept, by the names that they get.");
            return false;
        }
        shape_add_to_key(projection->own, column);
    }
    return true;
}

const Column *shape_key_by_source(Projection *projection)
{
    const TableDef *source = projection->source;
    for (size_t i = 0; i < source->key_count; i++) {
        if (find_copy(projection, source->key[i]) < 0)
            return &source->columns[source->key[i]];
    }
    for (size_t i = 0; i < source->key_count; i++)
        shape_add_to_key(projection->own, find_copy(projection, source->key[i]));
    return NULL;
}

int32_t shape_input_beyond_key(const Projection *projection, int32_t column)
{
    const Origin *origin = &projection->origins[column];
    for (size_t i = 0; i < projection->source->column_count; i++) {
        bool read = origin->program != NULL ? program_facts(origin->program)->reads[i]
                                            : origin->column == (int32_t)i;
        if (read && !table_def_in_key(projection->source, i))
            return (int32_t)i;
    }
    return -1;
}

/* Ranges are applied at different times, so a value can be in two of them for a while. */
static bool loses_uniqueness(const Projection *projection, const Index *index)
{
    return projection->is_for_new_table && projection->range != NULL &&
           range_is_spanned(projection->range, projection->source, index);
}

static void carry_indexes(Projection *projection)
{
    const TableDef *source = projection->source;
    TableDef *own = projection->own;
    for (size_t i = 0; i < source->index_count; i++) {
        Index index = source->indexes[i];
        bool whole = true;
        index.parts = arena_copy(&own->arena, index.parts, index.part_count * sizeof(IndexPart));
        for (size_t part = 0; part < index.part_count; part++) {
            index.parts[part].column = find_copy(projection, index.parts[part].column);
            whole &= index.parts[part].column >= 0;
        }
        if (rule_appends(projection->rule) || loses_uniqueness(projection, &source->indexes[i]))
            index = (Index){index.name, index.method, .special = index.special,
                            .parts = index.parts, .part_count = index.part_count};
        if (whole)
            *ARENA_PUSH(&own->arena, own->indexes, own->index_count) = index;
    }
}

static void carry_foreign_keys(Projection *projection)
{
    const TableDef *source = projection->source;
    TableDef *own = projection->own;
    for (size_t i = 0; i < source->foreign_key_count; i++) {
        ForeignKey key = source->foreign_keys[i];
        bool whole = true;
        key.parts = arena_copy(&own->arena, key.parts, key.part_count * sizeof(ForeignKeyPart));
        for (size_t part = 0; part < key.part_count; part++) {
            key.parts[part].column = find_copy(projection, key.parts[part].column);
            whole &= key.parts[part].column >= 0;
        }
        if (whole)
            *ARENA_PUSH(&own->arena, own->foreign_keys, own->foreign_key_count) = key;
    }
}

static void compare_with_source(Projection *projection)
{
    const TableDef *source = projection->source;
    TableDef *own = projection->own;
    bool same_rows =
        own->column_count == source->column_count && own->key_count == source->key_count;
    bool same_columns = same_rows;
    for (size_t i = 0; same_rows && i < own->column_count; i++) {
        same_rows = projection->origins[i].column == (int32_t)i &&
                    table_def_in_key(own, i) == table_def_in_key(source, i);
        same_columns &= text_equal(own->columns[i].name, source->columns[i].name) &&
                        own->columns[i].target_type == NULL &&
                        own->columns[i].not_null == source->columns[i].not_null;
    }
    for (size_t i = 0; i < source->index_count; i++)
        same_columns &= !loses_uniqueness(projection, &source->indexes[i]);
    projection->same_rows = same_rows;
    if (same_rows && same_columns && !rule_appends(projection->rule))
        projection->shaped = source;

    for (size_t i = 0; i < own->key_count && projection->key_input < 0; i++)
        projection->key_input = shape_input_beyond_key(projection, own->key[i]);
    for (size_t i = 0; own->key_count == 0 && i < own->column_count; i++)
        projection->cannot_match |= projection->origins[i].program != NULL &&
                                    program_facts(projection->origins[i].program)->varies;
}

Projection *shape_finish(Projection *projection, bool ok, Error *error)
{
    const TableRule *rule = projection->rule;
    for (size_t i = 0; ok && i < rule->filter_count; i++) {
        projection->filters[i] =
            shape_compile(projection, rule->filters[i].formula, rule->filters[i].place, error);
        ok = projection->filters[i] != NULL;
    }
    if (ok && rule_find_range(rule, &projection->range_test))
        ok = (projection->range = shape_compile(projection, projection->range_test.call,
                                                rule->place, error)) != NULL;
    for (size_t i = 0; ok && i < rule->tokens.count; i++) {
        const ColumnEntry *token = &rule->tokens.items[i];
        projection->tokens[i] = shape_compile(projection, token->formula, token->place, error);
        ok = projection->tokens[i] != NULL;
    }
    if (!ok) {
        projection_free(projection);
        return NULL;
    }
    compare_with_source(projection);
    if (projection->shaped != projection->source) {
        carry_indexes(projection);
        carry_foreign_keys(projection);
    }
    return projection;
}

Projection *projection_as_it_is(const TableRule *rule, const TableDef *source, Error *error)
{
    Projection *projection = shape_start(rule, source);
    for (size_t i = 0; i < source->column_count; i++)
        shape_copy_column(projection, i, source->columns[i].name);
    shape_key_by_source(projection);
    return shape_finish(projection, true, error);
}

/* Most tables come out as they are, and an extract may have very many. */
static Projection *borrow_if_unchanged(Projection *projection)
{
    if (projection == NULL || projection->shaped != projection->source)
        return projection;
    TableDef *own = projection->own;
    arena_free(&own->arena);
    own->columns = projection->source->columns;
    own->key = projection->source->key;
    return projection;
}

Projection *projection_for_trail(const TableRule *rule, const TableDef *source, Error *error)
{
    Projection *projection = shape_start(rule, source);
    bool keeping = rule->kept_columns.count > 0;
    const ColumnList *list = keeping ? &rule->kept_columns : &rule->dropped_columns;
    bool *listed = arena_new(&projection->arena, source->column_count, sizeof(bool));
    bool ok = true;
    for (size_t i = 0; ok && i < list->count; i++) {
        /* Of the tables that a wildcard takes, only some need have a column that is to be left out.
         */
        int32_t column = name_find_column(list->items[i].name, source);
        if (column == NO_SUCH_COLUMN && !keeping && table_pattern_has_wildcard(rule->source))
            continue;
        ok = name_require_column(list->items[i].name, list->items[i].place, source, &column, error);
        if (ok)
            listed[column] = true;
    }
    for (size_t i = 0; i < source->column_count; i++) {
        if (listed[i] == keeping)
            shape_copy_column(projection, i, source->columns[i].name);
    }
    const Column *lost = rule->key_columns.count == 0 ? shape_key_by_source(projection) : NULL;
    ok = ok && shape_key_by_names(projection, error) &&
         (lost == NULL || fail(error, KEY_COLUMN_LEFT_OUT, PLACE_ARGUMENTS(rule->place), lost->name,
                               source->label));
    return borrow_if_unchanged(shape_finish(projection, ok, error));
}
