#include "drivers/oracle/target_ddl.h"

#include "base/text.h"
#include "drivers/arithmetic.h"
#include "drivers/oracle/target_checks.h"
#include "drivers/oracle/type_table.h"

enum {
    MOST_COLUMNS = 1000,
    MOST_INDEX_PARTS = 32,

    /* With the usual block of 8 kB, a little less than Oracle's limit. */
    INDEX_BYTES = 6300,
    SHARED_INDEX_BYTES = 6000,
    LONGEST_STRING = 4000,
    BYTES_OF_OTHER_TYPES = 22,
};

OraPlanner ora_planner_start(OraTarget *target, const TableDef *source, TableName place,
                             TablePlan *plan, Error *error)
{
    size_t count = source != NULL ? source->column_count : 0;
    plan->column_types = arena_new(&plan->arena, count, sizeof(char *));
    return (OraPlanner){target,
                        plan,
                        error,
                        source,
                        place,
                        ora_qualified(&plan->arena, place),
                        arena_new(&plan->arena, count, sizeof(Type))};
}

bool ora_planner_finish(OraPlanner *planner, bool ok)
{
    map_free(&planner->index_names);
    return ok;
}

static void refuse(OraPlanner *planner, const char *reason)
{
    findings_add(&planner->plan->findings, TARGET_CANNOT_HOLD,
                 planner->source != NULL ? planner->source->label : planner->table, reason);
}

const char *ora_plan_name(OraPlanner *planner, const char *name)
{
    const char *fault = NULL;
    if (strchr(name, '"') != NULL)
        fault = "has a double quote";
    else if (strlen(name) > ORA_LONGEST_NAME)
        fault = "has more than 128 bytes";
    else if (text_equal(name, "ROWID"))
        fault = "is reserved";
    else if (!ora_repertoire_has(&planner->target->repertoire, value_of(name, strlen(name))))
        fault = "has a character that the database's character set lacks";
    if (fault != NULL)
        refuse(planner, arena_format(&planner->plan->arena, "the name %s %s", name, fault));
    return table_plan_quote(planner->plan, name, '"');
}

OraColumnUse ora_column_use(const TableDef *def, size_t column)
{
    OraColumnUse use = {0};
    size_t widest = table_def_in_key(def, column) ? def->key_count : 0;
    for (const Index *index = def->indexes; index < def->indexes + def->index_count; index++) {
        for (size_t i = 0; index->method == NULL && i < index_key_part_count(index); i++) {
            if (index->parts[i].column != (int32_t)column)
                continue;
            widest = index_key_part_count(index) > widest ? index_key_part_count(index) : widest;
            use.in_primary_key |= index->primary;
        }
    }
    if (widest > 0)
        use.index_bytes = widest * ORA_LONGEST_INDEXED_TEXT <= SHARED_INDEX_BYTES
                              ? ORA_LONGEST_INDEXED_TEXT
                              : (int32_t)(SHARED_INDEX_BYTES / widest);
    return use;
}

Type ora_plan_type(OraPlanner *planner, const Column *column, OraColumnUse use)
{
    Arena *arena = &planner->plan->arena;
    Type type;
    if (column->target_type == NULL)
        return ora_choose_type(&column->type, use, arena);
    if (!ora_type_parse(column->target_type, &type, arena))
        findings_add(&planner->plan->findings, ORACLE_TYPE_NOT_WRITTEN, column->name,
                     planner->source->label, column->target_type);
    return type;
}

/* Another engine's decimals may have more digits than a NUMBER. */
static bool is_exact(const Type *type)
{
    return type_is_integer(type->logical) ||
           (type->logical == TYPE_DECIMAL && ora_is_own_type(type));
}

const char *ora_plan_column(OraPlanner *planner, size_t index)
{
    TablePlan *plan = planner->plan;
    const TableDef *source = planner->source;
    const Column *column = &source->columns[index];
    Type type = planner->types[index] =
        ora_plan_type(planner, column, ora_column_use(source, index));
    Arithmetic rules = {source, '"', is_exact, text_equal(source->engine, ORA_ENGINE)};
    const char *expression = column->generated_expression != NULL && column->unlogged
                                 ? arithmetic_write(&rules, column, &plan->arena)
                                 : NULL;
    if (column->generated_expression != NULL && expression == NULL &&
        !table_plan_omit_expression(plan, source, column))
        return NULL;
    if (column->collation != NULL)
        table_plan_omit(plan, "collation of column %s", column->name);
    plan->column_types[index] = type.name;
    const char *name = ora_plan_name(planner, column->name);
    return expression != NULL ? arena_format(&plan->arena, "%s %s GENERATED ALWAYS AS (%s) VIRTUAL",
                                             name, type.name, expression)
                              : arena_format(&plan->arena, "%s %s", name, type.name);
}

/* Yields the table that has an index or a constraint of this name, or "". */
static bool find_holder(OraPlanner *planner, const char *name, Buffer *holder)
{
    return ora_take_text(
        ora_query(&planner->target->ora, planner->error,
                  "SELECT TABLE_NAME FROM ALL_INDEXES WHERE OWNER = :v1 AND INDEX_NAME = :v2"
                  " UNION ALL SELECT TABLE_NAME FROM ALL_CONSTRAINTS WHERE OWNER = :v1"
                  " AND CONSTRAINT_NAME = :v2",
                  planner->place.schema, name),
        holder);
}

/* `*is_made` says that the table has an index of the name already; with NULL that is avoided too.
 */
static bool choose_index_name(OraPlanner *planner, const Index *index, const char **name,
                              bool *is_made)
{
    Arena *arena = &planner->plan->arena;
    char *stem = index->name != NULL ? arena_text(arena, index->name)
                                     : arena_format(arena, "%s_KEY", planner->place.name);
    for (char *quote = stem; (quote = strchr(quote, '"')) != NULL;)
        *quote = '_';
    Buffer holder = {0};
    bool ok = true;
    for (size_t tail = 0, taken = true; ok && taken; tail++) {
        size_t size = strlen(stem);
        while (size > 0 && (size + tail > ORA_LONGEST_NAME || (stem[size] & 0xc0) == 0x80))
            size--;
        char *candidate = arena_format(arena, "%.*s%*s", (int)size, stem, (int)tail, "");
        memset(candidate + size, '_', tail);
        *name = candidate;
        ok = find_holder(planner, candidate, &holder);
        bool is_own = is_made != NULL && text_equal(buffer_text(&holder), planner->place.name);
        taken = (holder.size > 0 && !is_own) ||
                map_get(&planner->index_names, candidate, size + tail) != NULL;
        if (is_made != NULL)
            *is_made = is_own && !planner->target->read_only;
    }
    *map_place(&planner->index_names, *name, strlen(*name)) = planner;
    *name = ora_plan_name(planner, *name);
    buffer_free(&holder);
    return ok;
}

bool ora_name_index(OraPlanner *planner, const Index *index, const char **name)
{
    return choose_index_name(planner, index, name, NULL);
}

static int64_t count_index_bytes(const Type *type)
{
    if (ora_type_is_lob(type))
        return INDEX_BYTES + 1;
    if (!type_is_text(type->logical) && type->logical != TYPE_BINARY)
        return BYTES_OF_OTHER_TYPES;
    OraType kind = ora_type_of(type);
    int64_t bytes =
        type->source_modifier * (ora_type_counts_bytes(type)                          ? 1
                                 : kind == ORA_TYPE_CHAR || kind == ORA_TYPE_VARCHAR2 ? 4
                                                                                      : 2);
    return bytes < LONGEST_STRING || type->source_modifier > LONGEST_STRING ? bytes
                                                                            : LONGEST_STRING;
}

/* What an index of the source's can be here. */
typedef struct {
    const char *columns; /* NULL if it is left out */
    bool unique;
    bool constraint;
} IndexShape;

static IndexShape shape_index(OraPlanner *planner, const Index *index)
{
    TablePlan *plan = planner->plan;
    const TableDef *source = planner->source;
    const char *name = index->name != NULL ? index->name : "on the key";
    bool is_alike = text_equal(source->engine, ORA_ENGINE);
    IndexShape shape = {"", index->unique && !index->deferrable, index->constraint};
    int64_t bytes = 0;
    bool has_nulls = false;
    bool descends = false;
    if (!table_plan_keeps_index(plan, index, ""))
        return (IndexShape){0};
    for (size_t i = 0; i < index_key_part_count(index); i++) {
        const Column *column = &source->columns[index->parts[i].column];
        const Type *type = &planner->types[index->parts[i].column];
        shape.columns = arena_format(&plan->arena, "%s%s%s", shape.columns, i > 0 ? ", " : "",
                                     table_plan_quote(plan, column->name, '"'));
        shape.constraint &= ora_type_of(type) != ORA_TYPE_TIMESTAMP_TZ;
        bytes += count_index_bytes(type);
        has_nulls |= !column->not_null;
        descends |= index->parts[i].descending;
    }

    /* The source's own index shows that a database like it has room. */
    if (index_key_part_count(index) > MOST_INDEX_PARTS ||
        (bytes > INDEX_BYTES && !(is_alike && index->name != NULL &&
                                  source->columns[index->parts[0].column].target_type == NULL))) {
        table_plan_omit(plan, "index %s: its columns are too wide for one", name);
        return (IndexShape){0};
    }
    if (descends)
        table_plan_omit(plan, "descending order of index %s", name);
    if (index->deferrable) {
        table_plan_omit(plan, "uniqueness of index %s, which is deferrable", name);
    } else if (shape.unique && has_nulls && index_key_part_count(index) > 1 && !is_alike &&
               !index->nulls_equal) {
        table_plan_omit(plan, "uniqueness of index %s: Oracle would count its NULLs as equal",
                        name);
        shape.unique = false;
    }
    shape.constraint &= shape.unique;
    return shape;
}

static const char *write_constraint(OraPlanner *planner, const Index *index, IndexShape shape,
                                    const char *name)
{
    return arena_format(&planner->plan->arena, "CONSTRAINT %s %s (%s)", name,
                        index->primary ? "PRIMARY KEY" : "UNIQUE", shape.columns);
}

static const char *write_index(OraPlanner *planner, const Index *index, IndexShape shape,
                               const char *name)
{
    TablePlan *plan = planner->plan;
    if (shape.constraint)
        return arena_format(&plan->arena, "ALTER TABLE %s ADD %s", planner->table,
                            write_constraint(planner, index, shape, name));
    return arena_format(
        &plan->arena, "CREATE %sINDEX %s.%s ON %s (%s)", shape.unique ? "UNIQUE " : "",
        table_plan_quote(plan, planner->place.schema, '"'), name, planner->table, shape.columns);
}

bool ora_plan_index(OraPlanner *planner, const Index *index, const char **statement)
{
    IndexShape shape = shape_index(planner, index);
    const char *name = NULL;
    bool ok = shape.columns == NULL || ora_name_index(planner, index, &name);
    *statement = ok && name != NULL ? write_index(planner, index, shape, name) : NULL;
    return ok;
}

/* Oracle takes one index on a list of columns. `lists` has those that are planned. */
static bool plan_first_index(OraPlanner *planner, const Index *index, Map *lists, Buffer *table)
{
    TablePlan *plan = planner->plan;
    IndexShape shape = shape_index(planner, index);
    const char *name = NULL;
    bool is_made = false;
    if (shape.columns == NULL)
        return true;
    void **planned = map_place(lists, shape.columns, strlen(shape.columns));
    if (*planned != NULL) {
        if (index->name != NULL)
            table_plan_omit(plan, "index %s: another has the same columns", index->name);
        return true;
    }
    *planned = planner;
    if (!choose_index_name(planner, index, &name, &is_made))
        return false;

    /* Resuming a load deletes by key, so that index cannot wait for the rows. */
    const char *statement = write_index(planner, index, shape, name);
    bool is_key = index->name == NULL || table_def_index_is_key(planner->source, index);
    if (shape.constraint && (is_key || index->primary))
        buffer_format(table, ", %s", write_constraint(planner, index, shape, name));
    else if (is_key)
        table_plan_run(plan, "%s", statement);
    else if (!is_made)
        *ARENA_PUSH(&plan->arena, plan->completion, plan->completion_count) = statement;
    return true;
}

static bool plan_indexes(OraPlanner *planner, Buffer *table)
{
    const TableDef *source = planner->source;
    Map lists = {0};
    Index key;
    bool ok = true;

    /* Of two on the same columns, the stricter one is made. */
    for (int rank = 2; rank >= 0; rank--) {
        for (size_t i = 0; ok && i < source->index_count; i++) {
            const Index *index = &source->indexes[i];
            ok = (index->primary ? 2 : index->unique) != rank ||
                 plan_first_index(planner, index, &lists, table);
        }
    }
    ok = ok && (!table_plan_needs_key_index(planner->plan, source, &key) ||
                plan_first_index(planner, &key, &lists, table));
    map_free(&lists);
    return ok;
}

static void plan_columns(OraPlanner *planner, const TableDef *source, Buffer *sql)
{
    TablePlan *plan = planner->plan;
    Buffer emptied = {0};
    size_t count = 0;
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        const char *declaration = ora_plan_column(planner, i);
        if (declaration == NULL)
            continue;
        bool loses_empty = ora_loses_empty(&column->type, &planner->types[i]);
        buffer_format(sql, "%s%s%s", count++ > 0 ? ", " : "", declaration,
                      column->not_null && !loses_empty ? " NOT NULL" : "");
        if (loses_empty)
            buffer_format(&emptied, "%s%s", emptied.size > 0 ? ", " : "", column->name);
        if (loses_empty && column->not_null && !ora_column_use(source, i).in_primary_key)
            table_plan_omit(plan, "NOT NULL of column %s: an empty string is NULL here",
                            column->name);
    }
    if (emptied.size > 0)
        findings_add(&plan->findings, ORACLE_EMPTY_IS_NULL, buffer_text(&emptied), planner->table);
    if (count == 0 || count > MOST_COLUMNS)
        refuse(planner, count == 0 ? "it has no columns" : "it has more than 1000 columns");
    buffer_free(&emptied);
}

bool ora_plan_table(Target *base, const TableDef *source, const Placement *placement,
                    TablePlan *plan, Error *error)
{
    OraTarget *target = ora_target(base);
    OraPlanner planner = ora_planner_start(target, source, placement->name, plan, error);
    table_plan_start(plan, source);
    ora_plan_name(&planner, placement->name.name);
    if (text_equal(planner.table, target->checkpoints) ||
        text_equal(planner.table, target->memories))
        refuse(&planner, "its name is reserved");

    Buffer sql = {0};
    buffer_format(&sql, "CREATE TABLE %s (", planner.table);
    plan_columns(&planner, source, &sql);

    /* Its text comes once its constraints are known. */
    table_plan_run(plan, "%s", "");
    bool ok = ora_target_settle(base, error) &&
              ora_check_schema(target, placement->name.schema, &plan->findings, error) &&
              plan_indexes(&planner, &sql);
    plan->creation[0] = arena_format(&plan->arena, "%s)", buffer_text(&sql));
    buffer_free(&sql);
    return ora_planner_finish(&planner, ok);
}
