#include "drivers/mysql/target_ddl.h"

#include <strings.h>

#include "base/text.h"
#include "drivers/arithmetic.h"
#include "drivers/mysql/table.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_types.h"

enum {
    LONGEST_NAME = 64,
    MOST_COLUMNS = 1017,
    MOST_INDEXES = 64,
    MOST_INDEX_PARTS = 16,
    LONGEST_PREFIX = 255,
};

bool my_planner_start(MyPlanner *planner, MyTarget *target, const TableDef *source, TableName place,
                      TablePlan *plan, Error *error)
{
    *planner = (MyPlanner){target, plan, source, my_quoted(&plan->arena, place.name), NULL, error};
    if (!my_target_settle(&target->base, error))
        return false;
    if (source == NULL)
        return true;
    plan->column_types = arena_new(&plan->arena, source->column_count, sizeof(char *));
    planner->layouts = my_lay_out(target, source, plan, error);
    return planner->layouts != NULL;
}

static void refuse(MyPlanner *planner, const char *reason)
{
    findings_add(&planner->plan->findings, TARGET_CANNOT_HOLD,
                 planner->source != NULL ? planner->source->label : planner->table, reason);
}

const char *my_plan_name(MyPlanner *planner, const char *name)
{
    Arena *arena = &planner->plan->arena;
    if (text_character_count(name, strlen(name)) > LONGEST_NAME)
        refuse(planner, arena_format(arena, "the name %s has more than 64 characters", name));
    else if (!my_name_is_possible(name))
        refuse(planner,
               arena_format(arena, "the name %s ends in a blank, or has a character beyond U+FFFF",
                            name));
    return my_quoted(arena, name);
}

const char *my_plan_type(MyPlanner *planner, const MyColumnLayout *layout)
{
    Arena *arena = &planner->plan->arena;
    if (layout->type.kind == 0)
        return "";
    const char *name = my_type_describe(&layout->type, arena).name;
    return layout->collation != NULL ? arena_format(arena, "%s COLLATE %s", name, layout->collation)
                                     : name;
}

static bool is_integer(const Type *type)
{
    return type_is_integer(type->logical);
}

static void warn_of_narrowing(MyPlanner *planner, const Column *column, const MyType *type,
                              const char *type_name)
{
    bool is_bounded_text = type_is_text(column->type.logical) &&
                           column->type.length != TYPE_UNBOUNDED && type->length >= 0;
    if (column->target_type == NULL && (type->kind == MY_DECIMAL || is_bounded_text) &&
        my_judge_type(&column->type, type) == TYPE_KEEPS_SOME)
        findings_add(&planner->plan->findings, TYPE_NARROWER, column->name, planner->source->label,
                     column->type.name, type_name);
}

const char *my_plan_column(MyPlanner *planner, size_t index, bool not_null)
{
    TablePlan *plan = planner->plan;
    const TableDef *source = planner->source;
    const Column *column = &source->columns[index];
    const MyColumnLayout *layout = &planner->layouts[index];
    const char *expression =
        column->generated_expression != NULL && column->unlogged
            ? arithmetic_write(&(Arithmetic){source, '`', is_integer}, column, &plan->arena)
            : NULL;
    if (column->generated_expression != NULL && expression == NULL &&
        !table_plan_omit_expression(plan, source, column))
        return NULL;
    if (layout->type.kind == 0) {
        findings_add(&plan->findings, MYSQL_TYPE_NOT_WRITTEN, column->name, source->label,
                     column->target_type);
        return NULL;
    }
    if (column->collation != NULL && !text_equal(column->collation, layout->collation))
        table_plan_omit(plan, "collation of column %s", column->name);
    plan->column_types[index] = my_type_describe(&layout->type, &plan->arena).name;
    warn_of_narrowing(planner, column, &layout->type, plan->column_types[index]);

    const char *name = my_plan_name(planner, column->name);
    const char *type = my_plan_type(planner, layout);
    if (expression != NULL)
        return arena_format(&plan->arena, "%s %s GENERATED ALWAYS AS (%s) STORED", name, type,
                            expression);
    return arena_format(&plan->arena, "%s %s%s", name, type,
                        not_null                            ? " NOT NULL"
                        : layout->type.kind == MY_TIMESTAMP ? " NULL"
                                                            : "");
}

static void add_index_part(MyPlanner *planner, IndexPart part, int64_t share, Buffer *columns)
{
    const MyColumnLayout *layout = &planner->layouts[part.column];
    my_add_name(columns, planner->source->columns[part.column].name);
    if (share > 0 && my_layout_is_string(layout) && my_layout_bytes(layout) > share) {
        bool is_tiny = layout->type.kind == MY_TINYTEXT || layout->type.kind == MY_TINYBLOB;
        int64_t length =
            (is_tiny && share > UINT8_MAX ? UINT8_MAX : share) / my_layout_character_bytes(layout);
        buffer_format(columns, "(%d)", length < LONGEST_PREFIX ? (int)length : LONGEST_PREFIX);
    }
    buffer_add_text(columns, part.descending ? " DESC" : "");
}

static bool can_be_indexed(MyPlanner *planner, const Index *index)
{
    size_t count = my_count_key_parts(index);
    bool can = count <= MOST_INDEX_PARTS;
    for (size_t i = 0; can && i < count; i++) {
        const MyColumnLayout *layout = &planner->layouts[index->parts[i].column];
        can = my_layout_is_string(layout) ||
              (!my_kind_is_large(layout->type.kind) && layout->type.kind != MY_VECTOR);
        for (size_t other = 0; other < i; other++)
            can &= index->parts[other].column != index->parts[i].column;
    }
    return can;
}

MyIndexShape my_shape_index(MyPlanner *planner, const Index *index)
{
    TablePlan *plan = planner->plan;
    const char *name = index->name != NULL ? index->name : "on the key";
    if (!table_plan_keeps_index(plan, index, ""))
        return (MyIndexShape){0};
    if (!can_be_indexed(planner, index)) {
        table_plan_omit(plan, "index %s: the server has none on such columns", name);
        return (MyIndexShape){0};
    }
    int64_t share = my_index_share(index, planner->layouts);
    Buffer columns = {0};
    bool is_generated = false;
    for (size_t i = 0; i < my_count_key_parts(index); i++) {
        buffer_add_text(&columns, i > 0 ? ", " : "");
        add_index_part(planner, index->parts[i], share, &columns);
        is_generated |= planner->source->columns[index->parts[i].column].unlogged;
    }
    MyIndexShape shape = {arena_format(&plan->arena, "(%s)", buffer_text(&columns)),
                          .is_unique = index->unique && !index->deferrable && share == 0};
    shape.is_primary = shape.is_unique && index->primary && !is_generated;
    buffer_free(&columns);
    if (index->unique && !shape.is_unique)
        table_plan_omit(plan, "uniqueness of index %s, which is %s", name,
                        index->deferrable ? "deferrable" : "too wide");
    return shape;
}

const char *my_name_index(MyPlanner *planner, const Index *index, unsigned attempt)
{
    const char *stem =
        index->name != NULL && my_name_is_possible(index->name) ? index->name : "tailrace_key";
    size_t tail = attempt + (strcasecmp(stem, "PRIMARY") == 0);
    size_t size = strlen(stem);
    while (size > 0 &&
           (text_character_count(stem, size) + tail > LONGEST_NAME || (stem[size] & 0xc0) == 0x80))
        size--;
    char *name = arena_format(&planner->plan->arena, "%.*s%*s", (int)size, stem, (int)tail, "");
    memset(name + size, '_', tail);
    return name;
}

static const char *write_clause(MyPlanner *planner, MyIndexShape shape, const char *name)
{
    Arena *arena = &planner->plan->arena;
    if (shape.is_primary)
        return arena_format(arena, "PRIMARY KEY %s", shape.columns);
    return arena_format(arena, "%sKEY %s %s", shape.is_unique ? "UNIQUE " : "",
                        my_quoted(arena, name), shape.columns);
}

const char *my_write_index(MyPlanner *planner, const Index *index, MyIndexShape shape,
                           const char *name)
{
    Arena *arena = &planner->plan->arena;
    if (shape.is_primary || (shape.is_unique && index->constraint))
        return arena_format(arena, "ALTER TABLE %s ADD %s", planner->table,
                            write_clause(planner, shape, name));
    return arena_format(arena, "CREATE %sINDEX %s ON %s %s", shape.is_unique ? "UNIQUE " : "",
                        my_quoted(arena, name), planner->table, shape.columns);
}

typedef struct {
    Buffer sql;               /* of CREATE TABLE */
    Map names;                /* of the indexes so far, in lower case */
    const TableDef *existing; /* the table, if it is made already */
} Creation;

static bool has_index(const TableDef *existing, const char *name)
{
    for (size_t i = 0; existing != NULL && i < existing->index_count; i++) {
        if (my_names_alike(existing->indexes[i].name, name))
            return true;
    }
    return false;
}

static void plan_first_index(MyPlanner *planner, const Index *index, Creation *creation)
{
    TablePlan *plan = planner->plan;
    MyIndexShape shape = my_shape_index(planner, index);
    if (shape.columns == NULL)
        return;
    bool is_key = index->name == NULL || table_def_index_is_key(planner->source, index);
    if (!is_key && creation->names.count >= MOST_INDEXES - 2) {
        table_plan_omit(plan, "index %s: a table cannot have more", index->name);
        return;
    }
    const char *name = NULL;
    void **taken = NULL;
    for (unsigned attempt = 0; !shape.is_primary && (taken == NULL || *taken != NULL); attempt++) {
        name = my_name_index(planner, index, attempt);
        const char *lower = my_name_in_lower_case(name, &plan->arena);
        taken = map_place(&creation->names, lower, strlen(lower));
    }
    if (taken != NULL)
        *taken = planner;

    /* Resuming a load deletes by key, so that index cannot wait for the rows. */
    if (is_key || shape.is_primary)
        buffer_format(&creation->sql, ", %s", write_clause(planner, shape, name));
    else if (!has_index(creation->existing, name))
        *ARENA_PUSH(&plan->arena, plan->completion, plan->completion_count) =
            my_write_index(planner, index, shape, name);
}

static void plan_columns(MyPlanner *planner, Buffer *sql)
{
    const TableDef *source = planner->source;
    size_t count = 0;
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        const char *declaration = my_plan_column(planner, i, column->not_null);
        if (declaration != NULL)
            buffer_format(sql, "%s%s", count++ > 0 ? ", " : "", declaration);
        if (my_target_column_named(source, column->name) != column)
            refuse(planner, arena_format(&planner->plan->arena,
                                         "the name of column %s differs from another only in case",
                                         column->name));
    }
    if (count == 0 || count > MOST_COLUMNS)
        refuse(planner, count == 0 ? "it has no columns" : "it has more than 1017 columns");
}

static void plan_creation(MyPlanner *planner, TableName name, Creation *creation)
{
    const TableDef *source = planner->source;
    Index key;
    buffer_format(&creation->sql, "CREATE TABLE %s (", my_plan_name(planner, name.name));
    plan_columns(planner, &creation->sql);
    if (text_starts_with(name.name, STAGING_TABLE_PREFIX))
        buffer_add_text(&creation->sql,
                        ", " MY_STAGING_ORDER " bigint unsigned AUTO_INCREMENT PRIMARY KEY");
    for (size_t i = 0; i < source->index_count; i++)
        plan_first_index(planner, &source->indexes[i], creation);
    if (table_plan_needs_key_index(planner->plan, source, &key))
        plan_first_index(planner, &key, creation);
    table_plan_run(planner->plan, "%s) " MY_TABLE_OPTIONS " COLLATE=%s",
                   buffer_text(&creation->sql), my_exact_collation(&planner->target->my));
}

bool my_plan_table(Target *base, const TableDef *source, const Placement *placement,
                   TablePlan *plan, Error *error)
{
    MyTarget *target = my_target(base);
    MyPlanner planner;
    TableName name = placement->name;
    table_plan_start(plan, source);
    if (!my_planner_start(&planner, target, source, name, plan, error))
        return false;
    if (strcasecmp(name.name, target->own_name) == 0 || strcasecmp(name.name, MEMORY_TABLE) == 0)
        refuse(&planner, "its name is reserved");

    TableDef *existing = NULL;
    if (!target->read_only && my_name_is_possible(name.name)) {
        existing = my_target_describe(base, name, error);
        if (existing == NULL && error->id != MESSAGE_TARGET_NOT_A_TABLE)
            return false;
    }
    Creation creation = {.existing = existing};
    plan_creation(&planner, name, &creation);
    buffer_free(&creation.sql);
    map_free(&creation.names);
    table_def_free(existing);
    return true;
}
