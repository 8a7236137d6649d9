#include "drivers/mysql/target_bind.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_checks.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_types.h"
#include "drivers/mysql/target_values.h"

/* A CHAR has no blanks at its end to overlook. */
static bool compares_loosely(const char *collation, MyKind kind)
{
    if (collation == NULL || my_kind_is_bytes(kind))
        return false;
    if (kind == MY_ENUM || kind == MY_SET)
        return true;
    return !text_in_list(collation, strlen(collation), "utf8mb4_0900_bin utf8mb4_nopad_bin") &&
           !(kind == MY_CHAR && text_equal(collation, "utf8mb4_bin"));
}

MyTargetColumn my_target_column_of(const Column *existing, const Type *from, const char *table,
                                   Arena *arena)
{
    MyTargetColumn column = {
        .name = my_quoted(arena, existing->name),
        .table = table,
        .type_name = arena_text(arena, existing->type.name),
        .from = from->logical,
        .not_null = existing->not_null,
    };
    if (!my_is_own_type(&existing->type, &column.type, arena))
        column.type = (MyType){0};
    column.is_as_source =
        from->source_id == existing->type.source_id && text_equal(from->name, existing->type.name);
    column.compares_loosely = compares_loosely(existing->collation, column.type.kind);
    return column;
}

static bool is_unfit(const Column *source, const MyTargetColumn *column)
{
    /* JSON that has a collation is text, which a JSON column would rewrite. */
    return column->type.kind == 0 || (column->type.kind == MY_JSON && source->collation != NULL) ||
           my_judge_type(&source->type, &column->type) == TYPE_WOULD_ALTER;
}

static void bind_column(MyBoundTable *table, size_t index, const Column *existing,
                        Findings *findings)
{
    TargetTable *base = &table->base;
    const Column *source = &base->source->columns[index];
    MyTargetColumn *column = &table->columns[index];
    *column = my_target_column_of(existing, &source->type, base->label, &base->arena);
    if (!target_table_pair(base, index, existing->generated_expression != NULL, findings) ||
        !base->stored[index])
        return;
    if (is_unfit(source, column))
        findings_add(findings, TARGET_TYPE_UNFIT, existing->name, base->label, existing->type.name,
                     source->type.name);
    if (column->compares_loosely && my_kind_is_text(column->type.kind) &&
        table_def_in_key(base->source, index) &&
        !text_equal(source->collation, existing->collation))
        findings_add(findings, MYSQL_KEY_COLLATION_MERGES, existing->name, base->label,
                     existing->collation);

    TypeLimit limit = TYPE_NO_LIMIT;
    if (!column->is_as_source && column->type.kind == MY_VARCHAR &&
        !(type_is_text(source->type.logical) && source->type.length <= column->type.length))
        limit.characters = column->type.length;
    if (!column->is_as_source && !type_is_integer(source->type.logical))
        limit.scale = my_kept_scale(&column->type);
    target_table_set_limit(base, index, limit);
}

/* An index on a string may have only its start, which the definition does not show. */
static bool is_exact_in_index(const MyTargetColumn *column)
{
    MyKind kind = column->type.kind;
    return my_matches_plainly(column) && !my_kind_is_text(kind) && !my_kind_is_bytes(kind);
}

/* `origins` has, for each existing column, the source's that fills it, or -1. */
static void note_indexes(MyBoundTable *table, const TableDef *existing, const int32_t *origins)
{
    TargetTable *base = &table->base;
    const TableDef *source = base->source;
    size_t unique_count = 0;
    bool is_loose = false;
    base->sums_counts = source->key_count > 0;
    for (size_t i = 0; i < existing->index_count; i++) {
        const Index *index = &existing->indexes[i];
        size_t key_parts = 0;
        bool is_filled = index->part_count > 0;
        bool has_nulls = false;
        for (size_t part = 0; part < index->part_count; part++) {
            int32_t origin = origins[index->parts[part].column];
            bool in_key = origin >= 0 && table_def_in_key(source, (size_t)origin);
            key_parts += in_key;
            base->key_is_indexed |= in_key && part == 0;
            is_filled &= origin >= 0;
            is_loose |= in_key && !is_exact_in_index(&table->columns[origin]);
            has_nulls |= !in_key && !existing->columns[index->parts[part].column].not_null;
        }
        bool is_within_key = index->part_count > 0 && key_parts == index->part_count;
        unique_count += index->unique;
        base->sums_counts &= !(index->unique && is_within_key);
        base->has_unique_key |= index->unique && is_filled && !has_nulls;
        base->has_other_unique_keys |=
            index->unique && (source->key_count == 0 || key_parts < source->key_count);
        table->key_is_primary |= index->primary && is_within_key && key_parts == source->key_count;
    }
    table->key_is_only_unique = table->key_is_primary && unique_count == 1 && !is_loose;
}

static void note_clocks(MyBoundTable *table, const TableDef *existing, const int32_t *origins)
{
    Arena *arena = &table->base.arena;
    table->kept_clocks = "";
    for (size_t i = 0; i < existing->column_count; i++) {
        const Column *column = &existing->columns[i];
        if (origins[i] >= 0 || column->generated_expression != NULL ||
            !my_kind_follows_clock((MyKind)column->type.source_id))
            continue;
        const char *name = my_quoted(arena, column->name);
        table->kept_clocks = arena_format(arena, "%s, %s = %s", table->kept_clocks, name, name);
    }
}

static void bind_columns(MyBoundTable *table, const TableDef *existing, Findings *findings)
{
    TargetTable *base = &table->base;
    const TableDef *source = base->source;
    int32_t *origins = arena_new(&base->arena, existing->column_count, sizeof(int32_t));
    for (size_t i = 0; i < existing->column_count; i++)
        origins[i] = -1;
    for (size_t i = 0; i < source->column_count; i++) {
        const char *name = source->columns[i].name;
        const Column *found = my_target_column_named(existing, name);

        /* Of two whose names differ only in case, the one that is spelled alike has the column. */
        if (found == NULL || origins[found - existing->columns] >= 0 ||
            (!text_equal(found->name, name) && table_def_find_column(source, found->name) >= 0)) {
            target_table_lacks(base, i, findings);
            continue;
        }
        origins[found - existing->columns] = (int32_t)i;
        bind_column(table, i, found, findings);
    }
    for (size_t i = 0; i < existing->column_count; i++)
        base->has_own_columns |= origins[i] < 0 &&
                                 existing->columns[i].generated_expression == NULL &&
                                 !text_equal(existing->columns[i].name, MY_STAGING_ORDER);
    note_indexes(table, existing, origins);
    note_clocks(table, existing, origins);
}

static void write_insert_head(MyBoundTable *table)
{
    TargetTable *base = &table->base;
    Buffer names = {0};
    for (size_t i = 0; i < base->source->column_count; i++) {
        if (base->stored[i])
            buffer_format(&names, "%s%s", names.size > 0 ? ", " : "", table->columns[i].name);
    }
    table->insert_head =
        arena_format(&base->arena, "INSERT INTO %s (%s) VALUES ", base->label, buffer_text(&names));
    buffer_free(&names);
}

TargetTable *my_bind_table(Target *base, const TableDef *source, TableName name, Findings *findings,
                           Error *error)
{
    TableDef *existing = my_target_describe(base, name, error);
    if (existing == NULL && error->id != MESSAGE_TARGET_NOT_A_TABLE)
        return NULL;
    MyBoundTable *table = memory_new(1, sizeof(MyBoundTable));
    Arena *arena = &table->base.arena;
    target_table_init(&table->base, source, my_quoted(arena, name.name));
    table->name = arena_text(arena, name.name);
    table->columns = arena_new(arena, source->column_count, sizeof(MyTargetColumn));
    if (existing == NULL) {
        findings_add(findings, TARGET_NOT_A_TABLE, table->base.label);
        return &table->base;
    }
    bind_columns(table, existing, findings);
    write_insert_head(table);
    table_def_free(existing);
    if (my_check_target_table(my_target(base), name.name, &table->base, findings, error))
        return &table->base;
    my_unbind_table(base, &table->base);
    return NULL;
}

void my_unbind_table(Target *base, TargetTable *table)
{
    if (my_target(base)->inserting == table)
        my_queue_abandon(my_target(base));
    arena_free(&table->arena);
    free(table);
}
