#include "drivers/mysql/target_alter.h"

#include "base/text.h"
#include "drivers/mysql/table.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_ddl.h"
#include "drivers/mysql/target_declaration.h"
#include "drivers/mysql/target_reads.h"
#include "drivers/mysql/target_types.h"

typedef struct {
    MyPlanner planner;
    const Alteration *alteration;
    const TableDef *existing;
    MyDeclaration *declarations;
    Arena *arena;
    Buffer clauses; /* of ALTER TABLE */
} Alterer;

static const char *quote(Alterer *alterer, const char *name)
{
    return my_quoted(alterer->arena, name);
}

#define add_clause(alterer, format, ...)                                                           \
    buffer_format(&(alterer)->clauses, "%s" format, (alterer)->clauses.size > 0 ? ", " : "",       \
                  __VA_ARGS__)

static MyDeclaration *declaration_of(const Alterer *alterer, const Column *column)
{
    return &alterer->declarations[column - alterer->existing->columns];
}

const char *my_write_modification(TablePlan *plan, const Column *column,
                                  const MyColumnLayout *layout, bool not_null,
                                  const MyDeclaration *declaration)
{
    MyColumnLayout old = my_layout_of_existing(column, &plan->arena);
    const char *type =
        layout == NULL && old.type.kind == 0
            ? column->type.name
            : my_plan_type(&(MyPlanner){.plan = plan}, layout != NULL ? layout : &old);
    return arena_format(&plan->arena, "MODIFY %s %s%s%s%s", my_quoted(&plan->arena, column->name),
                        type, declaration->generation,
                        not_null                             ? " NOT NULL"
                        : declaration->generation[0] == '\0' ? " NULL"
                                                             : "",
                        declaration->rest);
}

static void modify(Alterer *alterer, const Column *column, const MyColumnLayout *layout,
                   bool not_null)
{
    add_clause(alterer, "%s",
               my_write_modification(alterer->planner.plan, column, layout, not_null,
                                     declaration_of(alterer, column)));
}

/* The new column's, or without a place in `wanted` that of one by itself. */
static bool lay_out_new(Alterer *alterer, MyColumnLayout *layout)
{
    MyPlanner *planner = &alterer->planner;
    const TableDef *wanted = alterer->alteration->wanted;
    Column new = *alterer->alteration->new_column;
    for (size_t i = 0; i < wanted->column_count; i++) {
        if (&wanted->columns[i] == alterer->alteration->new_column) {
            *layout = planner->layouts[i];
            return true;
        }
    }
    const MyColumnLayout *alone =
        my_lay_out(planner->target, &(TableDef){.columns = &new, .column_count = 1}, planner->plan,
                   planner->error);
    if (alone != NULL)
        *layout = *alone;
    return alone != NULL;
}

static bool is_part_of(const Alterer *alterer, const Column *column, const Index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (&alterer->existing->columns[index->parts[i].column] == column)
            return true;
    }
    return false;
}

static void drop_index(Alterer *alterer, const Index *index)
{
    if (index->primary)
        add_clause(alterer, "%s", "DROP PRIMARY KEY");
    else
        add_clause(alterer, "DROP INDEX %s", quote(alterer, index->name));
}

/* An index that the new type would make too wide takes only the start of its strings from now on.
 */
static void shorten_indexes(Alterer *alterer, const Column *column, const MyColumnLayout *layout)
{
    const TableDef *existing = alterer->existing;
    MyPlanner planner = alterer->planner;
    TablePlan scratch = {0};
    planner.source = existing;
    planner.plan = &scratch;
    planner.layouts = arena_new(&scratch.arena, existing->column_count, sizeof(MyColumnLayout));
    scratch.column_types = arena_new(&scratch.arena, existing->column_count, sizeof(char *));
    for (size_t i = 0; i < existing->column_count; i++) {
        const Column *each = &existing->columns[i];
        planner.layouts[i] = each == column ? *layout : my_layout_of_existing(each, &scratch.arena);
        scratch.column_types[i] = each->type.name;
    }
    for (const Index *index = existing->indexes; index < existing->indexes + existing->index_count;
         index++) {
        bool was_string = my_kind_is_text((MyKind)column->type.source_id) ||
                          my_kind_is_bytes((MyKind)column->type.source_id);
        if (!is_part_of(alterer, column, index) ||
            (my_index_share(index, planner.layouts) == 0 &&
             (index->unique || !was_string || my_layout_is_string(layout))))
            continue;
        MyIndexShape shape = my_shape_index(&planner, index);
        drop_index(alterer, index);
        if (shape.columns != NULL)
            add_clause(alterer, "ADD KEY %s %s", quote(alterer, my_name_index(&planner, index, 0)),
                       shape.columns);
    }
    for (size_t i = 0; i < scratch.omission_count; i++)
        table_plan_omit(alterer->planner.plan, "%s", scratch.omissions[i]);
    table_plan_free(&scratch);
}

static bool is_own_collation(const Alterer *alterer, const char *collation)
{
    return text_equal(collation, "utf8mb4_bin") ||
           text_equal(collation, my_exact_collation(&alterer->planner.target->my));
}

static bool plan_retyping(Alterer *alterer)
{
    const Alteration *alteration = alterer->alteration;
    const Column *column = alteration->column;
    const Column *new = alteration->new_column;
    MyColumnLayout old = my_layout_of_existing(column, alterer->arena);
    MyColumnLayout layout;
    if (!lay_out_new(alterer, &layout))
        return false;

    /* Unless a like source says otherwise, a collation that the owner chose stays. */
    if (!layout.is_given && layout.collation != NULL && old.collation != NULL &&
        !is_own_collation(alterer, old.collation) && !layout.is_in_unique_index)
        layout.collation = old.collation;
    bool holds_all = old.type.kind != 0 && !layout.is_given && !alteration->discards_values &&
                     my_layout_is_string(&old) == my_layout_is_string(&layout) &&
                     my_judge_type(&new->type, &old.type) == TYPE_KEEPS_ALL;
    if (holds_all ||
        text_equal(my_plan_type(&alterer->planner, &old), my_plan_type(&alterer->planner, &layout)))
        return true;
    modify(alterer, column, &layout, column->not_null);
    shorten_indexes(alterer, column, &layout);
    return true;
}

/* The expression is the target's own text, whose names are in double quotes. */
static const char *rename_in(Alterer *alterer, const char *text, const char *old, const char *new)
{
    Buffer out = {0};
    while (*text != '\0') {
        const char *end = text;
        while (*end == *text && strchr("'`\"", *text) != NULL && strchr(end + 1, *text) != NULL)
            end = strchr(end + 1, *text) + 1;
        size_t size = end > text ? (size_t)(end - text) : 1;
        const char *spelled = table_plan_quote(alterer->planner.plan, old, *text);
        if (end > text && *text != '\'' && size == strlen(spelled) &&
            text_starts_with(text, spelled))
            buffer_add_text(&out, new);
        else
            buffer_add(&out, text, size);
        text += size;
    }
    const char *kept = arena_text(alterer->arena, buffer_text(&out));
    buffer_free(&out);
    return kept;
}

/* MySQL renames a column that a generated one reads only if that is declared anew. */
static void plan_column_renaming(Alterer *alterer)
{
    const TableDef *existing = alterer->existing;
    const Column *column = alterer->alteration->column;
    const char *name = my_plan_name(&alterer->planner, alterer->alteration->new_name);
    add_clause(alterer, "RENAME COLUMN %s TO %s", quote(alterer, column->name), name);
    for (size_t i = 0; !alterer->planner.target->my.is_mariadb && i < existing->column_count; i++) {
        MyDeclaration *declaration = &alterer->declarations[i];
        const char *renamed = rename_in(alterer, declaration->generation, column->name, name);
        if (text_equal(renamed, declaration->generation))
            continue;
        declaration->generation = renamed;
        modify(alterer, &existing->columns[i], NULL, existing->columns[i].not_null);
    }
}

/* The server would keep an index without the column, though that may not be unique. */
static void plan_column_dropping(Alterer *alterer)
{
    const Column *column = alterer->alteration->column;
    for (size_t i = 0; i < alterer->existing->index_count; i++) {
        if (is_part_of(alterer, column, &alterer->existing->indexes[i]))
            drop_index(alterer, &alterer->existing->indexes[i]);
    }
    add_clause(alterer, "DROP COLUMN %s", quote(alterer, column->name));
}

static void plan_relabeling(Alterer *alterer)
{
    TablePlan *plan = alterer->planner.plan;
    Buffer clocks = {0};
    Buffer rest = {0};
    my_add_stopped_clocks(&clocks, alterer->existing, NULL);
    target_add_relabeling(&rest, alterer->alteration);
    table_plan_run(plan, "UPDATE %s SET %s%s", alterer->planner.table, buffer_text(&clocks),
                   buffer_text(&rest) + strlen(" SET "));
    buffer_free(&clocks);
    buffer_free(&rest);
}

static bool plan_for_column(Alterer *alterer)
{
    const Alteration *alteration = alterer->alteration;
    const Column *column = alteration->column;
    switch (alteration->kind) {
    case ALTER_DROP_COLUMN:
        plan_column_dropping(alterer);
        break;
    case ALTER_RENAME_COLUMN:
        plan_column_renaming(alterer);
        break;
    case ALTER_TYPE:
        return plan_retyping(alterer);
    case ALTER_SET_NOT_NULL:
    case ALTER_DROP_NOT_NULL:
        /* In MariaDB, a generated column cannot be NOT NULL. */
        if (column->generated_expression == NULL || alteration->kind == ALTER_DROP_NOT_NULL)
            modify(alterer, column, NULL, alteration->kind == ALTER_SET_NOT_NULL);
        break;
    case ALTER_DROP_EXPRESSION:
        declaration_of(alterer, column)->generation = "";
        modify(alterer, column, NULL, column->not_null);
        break;
    default:
        plan_relabeling(alterer);
    }
    return true;
}

static bool all_values_fit(Alterer *alterer, const Column *column, int32_t length, bool *fit)
{
    MyTarget *target = alterer->planner.target;
    uint64_t found = 0;
    bool ok = my_take_number(
        my_query(&target->my, alterer->planner.error,
                 my_target_sql(target, "SELECT 1 FROM %s WHERE CHAR_LENGTH(%s) > %d LIMIT 1",
                               alterer->planner.table, quote(alterer, column->name), length)),
        &found);
    *fit = found == 0;
    return ok;
}

/* Takes the types of the index's columns from the table. One that is too long for a unique index
 * gets the type that it would have had with it, unless a value would not fit. */
static bool prepare_columns(Alterer *alterer, const Index *index)
{
    MyPlanner *planner = &alterer->planner;
    bool is_whole = true;
    for (size_t i = 0; i < index->part_count; i++) {
        size_t at = (size_t)index->parts[i].column;
        const Column *column =
            my_target_column_named(alterer->existing, planner->source->columns[at].name);
        if (column == NULL)
            continue;
        MyColumnLayout old = my_layout_of_existing(column, alterer->arena);
        MyColumnLayout *layout = &planner->layouts[at];
        bool narrows = is_whole && index->unique && !index->parts[i].included &&
                       !layout->is_given && layout->is_in_unique_index &&
                       my_layout_is_string(layout) && my_layout_is_string(&old) &&
                       my_layout_bytes(layout) < my_layout_bytes(&old) &&
                       my_layout_bytes(&old) > MY_INDEX_BYTES / (int64_t)index->part_count;
        if (narrows && !all_values_fit(alterer, column, layout->type.length, &is_whole))
            return false;
        if (narrows && is_whole) {
            if (layout->type.kind == MY_CHAR && old.type.kind != MY_CHAR)
                layout->type.kind = MY_VARCHAR; /* which keeps the padding that it holds */
            layout->collation = old.collation;

            /* Its NOT NULL may be a step that has yet to run. */
            modify(alterer, column, layout,
                   column->not_null || planner->source->columns[at].not_null);
        } else {
            *layout = old;
        }
        planner->plan->column_types[at] = column->type.name;
    }
    return true;
}

static const Index *find_index(const TableDef *existing, const char *name)
{
    for (size_t i = 0; i < existing->index_count; i++) {
        if (my_names_alike(existing->indexes[i].name, name))
            return &existing->indexes[i];
    }
    return NULL;
}

static bool has_same_columns(const Alterer *alterer, const Index *made, const Index *index)
{
    bool same = made->part_count == my_count_key_parts(index);
    for (size_t i = 0; same && i < made->part_count; i++)
        same = my_names_alike(alterer->existing->columns[made->parts[i].column].name,
                              alterer->planner.source->columns[index->parts[i].column].name);
    return same;
}

/* `*holder` is the index that has the name, if that is the one at hand or, with `shape`, as good.
 */
static const char *choose_index_name(Alterer *alterer, const MyIndexShape *shape,
                                     const Index **holder)
{
    const Index *index = alterer->alteration->new_index;
    for (unsigned attempt = 0;; attempt++) {
        const char *name = my_name_index(&alterer->planner, index, attempt);
        *holder = find_index(alterer->existing, name);
        if (*holder == NULL || *holder == alterer->alteration->index ||
            (shape != NULL && (*holder)->unique == shape->is_unique &&
             has_same_columns(alterer, *holder, index)))
            return name;
    }
}

static bool plan_new_index(Alterer *alterer)
{
    MyPlanner *planner = &alterer->planner;
    const Index *index = alterer->alteration->new_index;
    const Index *holder = NULL;
    if (!prepare_columns(alterer, index))
        return false;
    MyIndexShape shape = my_shape_index(planner, index);
    const char *name = choose_index_name(alterer, &shape, &holder);
    if (!shape.is_unique)
        buffer_clear(&alterer->clauses);
    if (shape.columns == NULL || (holder != NULL && !shape.is_primary)) {
        buffer_clear(&alterer->clauses);
        return true;
    }
    if (alterer->clauses.size == 0)
        table_plan_run(planner->plan, "%s", my_write_index(planner, index, shape, name));
    else if (shape.is_primary)
        add_clause(alterer, "ADD PRIMARY KEY %s", shape.columns);
    else
        add_clause(alterer, "ADD UNIQUE KEY %s %s", quote(alterer, name), shape.columns);
    return true;
}

static void plan_index_renaming(Alterer *alterer)
{
    const Index *index = alterer->alteration->index;
    const Index *holder = NULL;
    const char *name = choose_index_name(alterer, NULL, &holder);
    if (!index->primary && holder == NULL)
        add_clause(alterer, "RENAME INDEX %s TO %s", quote(alterer, index->name),
                   quote(alterer, name));
}

static void plan_addition(Alterer *alterer)
{
    const Column *column = alterer->alteration->new_column;
    const char *declaration = my_plan_column(
        &alterer->planner, (size_t)(column - alterer->alteration->wanted->columns), false);
    if (declaration != NULL)
        add_clause(alterer, "ADD COLUMN %s", declaration);
    alterer->planner.plan->needs_filling = !column->unlogged;
}

static bool plan_kind(Alterer *alterer)
{
    const Alteration *alteration = alterer->alteration;
    MyPlanner *planner = &alterer->planner;
    switch (alteration->kind) {
    case ALTER_RENAME_TABLE:
        if (!text_equal(alteration->new_table.name, alteration->placement->name.name))
            add_clause(alterer, "RENAME TO %s", my_plan_name(planner, alteration->new_table.name));
        return true;
    case ALTER_ADD_COLUMN:
        plan_addition(alterer);
        return true;
    case ALTER_DROP_INDEX:
        drop_index(alterer, alteration->index);
        return true;
    case ALTER_RENAME_INDEX:
        plan_index_renaming(alterer);
        return true;
    case ALTER_RENAME_TYPE:
    case ALTER_RENAME_LABELS:
    case ALTER_ADD_LABELS:
        return true; /* it is given no user types */
    default:
        alterer->declarations = my_read_declarations(planner->target, alterer->existing,
                                                     alterer->arena, planner->error);
        return alterer->declarations != NULL &&
               (alteration->kind == ALTER_ADD_INDEX ? plan_new_index : plan_for_column)(alterer);
    }
}

bool my_plan_alteration(Target *base, const Alteration *alteration, TablePlan *plan, Error *error)
{
    Alterer alterer = {
        .alteration = alteration, .existing = alteration->existing, .arena = &plan->arena};
    bool ok = my_planner_start(&alterer.planner, my_target(base), alteration->wanted,
                               alteration->placement->name, plan, error) &&
              plan_kind(&alterer);
    if (ok && alterer.clauses.size > 0)
        table_plan_run(plan, "ALTER TABLE %s %s", alterer.planner.table,
                       buffer_text(&alterer.clauses));
    for (size_t i = 0; alteration->kind != ALTER_ADD_COLUMN && i < plan->omission_count; i++)
        findings_add(&plan->findings, MYSQL_NOT_CARRIED, alterer.planner.table, plan->omissions[i]);
    buffer_free(&alterer.clauses);
    return ok;
}
