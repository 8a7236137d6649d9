#include "drivers/mysql/target_catalog.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "drivers/mysql/faults.h"
#include "drivers/mysql/table.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_types.h"

static bool find_kind(MyTarget *target, const char *name, bool *exists, bool *is_table,
                      Error *error)
{
    if (!my_target_settle(&target->base, error))
        return false;
    MyRows rows = my_query(&target->my, error,
                           "SELECT TABLE_TYPE FROM information_schema.TABLES"
                           " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?",
                           target->base.own_schema, name);
    *exists = my_next(&rows);
    *is_table = *exists && my_is(&rows, 0, "BASE TABLE");
    return my_finish(&rows);
}

bool my_target_find_table(Target *base, TableName name, TargetPresence *presence, Error *error)
{
    MyTarget *target = my_target(base);
    bool is_table = false;
    uint64_t found = 0;
    *presence = (TargetPresence){0};
    if (!my_name_is_possible(name.name))
        return true;
    if (!find_kind(target, name.name, &presence->exists, &is_table, error))
        return false;
    if (!is_table)
        return true;

    /* What may not be read counts as empty here: binding it names the privilege. */
    buffer_set_text(&target->sql, "SELECT 1 FROM ");
    my_add_name(&target->sql, name.name);
    buffer_add_text(&target->sql, " LIMIT 1");
    bool ok = my_take_number(my_query(&target->my, error, buffer_text(&target->sql)), &found);
    presence->has_rows = found == 1;
    return ok || my_code_in(target->my.code, MY_CODES_NOT_ALLOWED);
}

/* Where the server tells names apart by their case, the exact one is meant if it is there. */
bool my_target_find_names(Target *base, TableName wanted, NameList *found, Error *error)
{
    MyTarget *target = my_target(base);
    TargetPresence exact = {0};
    bool is_table = false;
    if (!my_name_is_possible(wanted.name))
        return true;
    if (!find_kind(target, wanted.name, &exact.exists, &is_table, error))
        return false;
    if (exact.exists) {
        name_list_add(found, wanted.schema, wanted.name);
        return true;
    }
    MyRows rows = my_query(&target->my, error,
                           "SELECT TABLE_NAME FROM information_schema.TABLES"
                           " WHERE TABLE_SCHEMA = ? AND LOWER(TABLE_NAME) = LOWER(?)",
                           base->own_schema, wanted.name);
    while (my_next(&rows)) {
        if (strcasecmp(my_field(&rows, 0), wanted.name) == 0)
            name_list_add(found, wanted.schema, my_field(&rows, 0));
    }
    return my_finish(&rows);
}

static Type read_type(const char *printed, Arena *arena)
{
    Buffer name = {0};
    MyType type;
    my_add_without_escapes(&name, printed);
    Type described = my_target_type_parse(buffer_text(&name), &type, arena)
                         ? my_type_describe(&type, arena)
                         : (Type){TYPE_OTHER, TYPE_UNBOUNDED, TYPE_UNBOUNDED,
                                  arena_text(arena, printed), .source_id = MY_KIND_END};
    buffer_free(&name);
    return described;
}

static bool read_columns(MyTarget *target, TableDef *def, Error *error)
{
    Arena *arena = &def->arena;
    MyRows rows = my_query(&target->my, error,
                           "SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLLATION_NAME,"
                           " GENERATION_EXPRESSION, EXTRA FROM information_schema.COLUMNS"
                           " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION",
                           target->base.own_schema, def->name.name);
    while (my_next(&rows)) {
        *ARENA_PUSH(arena, def->columns, def->column_count) = (Column){
            .name = my_text(&rows, 0, arena),
            .type = read_type(my_field(&rows, 1), arena),
            .not_null = my_is(&rows, 2, "NO"),
            .collation = my_is(&rows, 3, "") ? NULL : my_text(&rows, 3, arena),
            .generated_expression = my_is(&rows, 4, "") ? NULL : my_text(&rows, 4, arena),
            .generated_on_read = strstr(my_field(&rows, 5), "VIRTUAL") != NULL,
        };
    }
    return my_finish(&rows);
}

static void add_index_part(TableDef *def, const MyRows *row)
{
    Arena *arena = &def->arena;
    if (def->index_count == 0 || !my_is(row, 0, def->indexes[def->index_count - 1].name)) {
        bool is_primary = my_is(row, 0, "PRIMARY");
        *ARENA_PUSH(arena, def->indexes, def->index_count) =
            (Index){my_text(row, 0, arena), .primary = is_primary, .unique = my_is(row, 1, "0"),
                    .constraint = is_primary};
    }
    Index *index = &def->indexes[def->index_count - 1];
    int32_t column = table_def_find_column(def, my_field(row, 2));
    if (column < 0 || my_is(row, 4, "FULLTEXT") || my_is(row, 4, "SPATIAL")) {
        index->special = "it is no plain index of columns";
        index->part_count = 0;
    }
    if (index->special == NULL)
        *ARENA_PUSH(arena, index->parts, index->part_count) =
            (IndexPart){column, .descending = my_is(row, 3, "D")};
    if (index->primary && column >= 0)
        *ARENA_PUSH(arena, def->key, def->key_count) = column;
}

static bool read_indexes(MyTarget *target, TableDef *def, Error *error)
{
    MyRows rows = my_query(&target->my, error,
                           "SELECT INDEX_NAME, NON_UNIQUE, COLUMN_NAME, COLLATION, INDEX_TYPE"
                           " FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ?"
                           " AND TABLE_NAME = ? ORDER BY HEX(INDEX_NAME), SEQ_IN_INDEX",
                           target->base.own_schema, def->name.name);
    while (my_next(&rows))
        add_index_part(def, &rows);
    return my_finish(&rows);
}

TableDef *my_target_describe(Target *base, TableName name, Error *error)
{
    MyTarget *target = my_target(base);
    bool exists = false;
    bool is_table = false;
    if (!find_kind(target, name.name, &exists, &is_table, error))
        return NULL;
    if (!is_table) {
        fail(error, TARGET_NOT_A_TABLE, name.name);
        return NULL;
    }
    TableDef *def = table_def_new(MY_ENGINE, 0, (TableName){base->own_schema, name.name});
    if (read_columns(target, def, error) && read_indexes(target, def, error))
        return def;
    table_def_free(def);
    return NULL;
}

const Column *my_target_column_named(const TableDef *existing, const char *name)
{
    for (size_t i = 0; i < existing->column_count; i++) {
        if (my_names_alike(existing->columns[i].name, name))
            return &existing->columns[i];
    }
    return NULL;
}

/* The two makes list their collations in different ways, but each refuses one that it lacks. */
bool my_target_has_collation(MyTarget *target, const char *collation, bool *has, Error *error)
{
    static char yes[] = "yes";
    static char no[] = "no";
    size_t size = strlen(collation);
    *has = false;
    if (strspn(collation, "abcdefghijklmnopqrstuvwxyz0123456789_") < size)
        return true;
    if (map_get(&target->collations, collation, size) == NULL) {
        *has = my_do(&target->my, error,
                     my_target_sql(target, "SELECT CONVERT('' USING `%.*s`) COLLATE `%s`",
                                   (int)strcspn(collation, "_"), collation, collation));
        if (!*has && error->id != MESSAGE_DATABASE_FAILED)
            return false;
        *map_place(&target->collations, collation, size) = *has ? yes : no;
    }
    *has = map_get(&target->collations, collation, size) == yes;
    return true;
}
