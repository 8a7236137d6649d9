#include "drivers/sqlite/fitting.h"

#include <strings.h>

#include "base/text.h"
#include "drivers/sqlite/rebuild.h"

static void add_constant(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    (void)stored;
    buffer_add_text(sql, from == TYPE_BINARY ? "X" : "");
    buffer_add_quoted(sql, text, '\'');
}

static const char *call_for(Fresh fresh, LogicalType from, const Type *stored, Arena *arena)
{
    (void)stored, (void)arena;
    if (fresh == FRESH_UUID)
        return NULL;
    if (from == TYPE_DATE)
        return "date('now', 'localtime')";
    return from == TYPE_TIMESTAMP ? "strftime('%Y-%m-%d %H:%M:%f', 'now', 'localtime')"
                                  : "strftime('%Y-%m-%d %H:%M:%f+00', 'now')";
}

static const RuleDialect dialect = {
    .engine = "",
    .quote = '"',
    .length = "length",
    .compares_truths = true,
    .add_constant = add_constant,
    .fresh = call_for,
};

/* Each query takes the table's name and one more text. */
static bool find_presence(LiteTarget *target, const Fitting *fitting, TablePlan *plan,
                          bool *is_there, Error *error)
{
    static const char declares[] = "SELECT 1 FROM sqlite_schema WHERE name = ?1 COLLATE NOCASE"
                                   " AND instr(upper(sql), upper(?2))";
    const char *query = declares;
    const char *text = "AUTOINCREMENT";
    if (fitting->kind == FIT_DEFAULT) {
        query = "SELECT 1 FROM pragma_table_xinfo(?1) WHERE name = ?2 AND dflt_value IS NOT NULL";
        text = fitting_place(fitting)->name;
    } else if (fitting->kind == FIT_CHECK) {
        text = arena_format(&plan->arena, "%s CHECK", table_plan_quote(plan, fitting->name, '"'));
    } else if (fitting->kind == FIT_INDEX) {
        query = "SELECT 1 FROM pragma_index_list(?1) WHERE name = ?2 COLLATE NOCASE";
        text = fitting->name;
    } else if (fitting->kind == FIT_FOREIGN_KEY) {
        query = "SELECT 1 FROM pragma_foreign_key_list(?1) GROUP BY id"
                " HAVING \"table\" || ' ' || group_concat(\"from\", ' ') = ?2 COLLATE NOCASE";
        text = fitting->parent.name;
        for (size_t i = 0; i < fitting->key->part_count; i++)
            text = arena_format(&plan->arena, "%s %s", text,
                                fitting->places[fitting->key->parts[i].column]->name);
    }
    return lite_run(target, lite_statement(target, error, query, fitting->table.name, text),
                    is_there, error);
}

/* Only the rowid counts by itself. */
static const Index *find_rowid_key(const Fitting *fitting)
{
    const TableDef *existing = fitting->existing;
    const Column *place = fitting_place(fitting);
    if (place == NULL || fitting->is_shared || fitting->counter->cycles ||
        !text_equal(fitting->counter->increment, "1") ||
        strcasecmp(place->type.name, "INTEGER") != 0)
        return NULL;
    for (const Index *index = existing->indexes; index < existing->indexes + existing->index_count;
         index++) {
        if (index->primary && index->part_count == 1 &&
            &existing->columns[index->parts[0].column] == place)
            return index;
    }
    return NULL;
}

/* What is added to the table's declaration, or NULL. */
static const char *write_clause(const Fitting *fitting, TablePlan *plan)
{
    Arena *arena = &plan->arena;
    const char *text = NULL;
    switch (fitting->kind) {
    case FIT_DEFAULT:
        text = fitting_default(fitting, &dialect, plan);
        return text != NULL ? arena_format(arena, "DEFAULT (%s)", text) : NULL;
    case FIT_CHECK:
        text = fitting_condition(fitting, &dialect, fitting->check->expression, plan);
        return text != NULL ? arena_format(arena, "CONSTRAINT %s CHECK (%s)",
                                           table_plan_quote(plan, fitting->name, '"'), text)
                            : NULL;
    case FIT_COUNTER:
        return arena_format(arena, "PRIMARY KEY (%s AUTOINCREMENT)",
                            table_plan_quote(plan, fitting_place(fitting)->name, '"'));
    default:
        text = fitting_reference(fitting, '"', table_plan_quote(plan, fitting->parent.name, '"'),
                                 plan);
        return arena_format(arena, "%s%s", text, fitting_actions(fitting, plan));
    }
}

static bool plan_rebuild(LiteTarget *target, const Fitting *fitting, const char *table,
                         TablePlan *plan, Error *error)
{
    const char *clause = write_clause(fitting, plan);
    LiteRebuild rebuild = {0};
    if (clause != NULL && !lite_rebuild_start(target, fitting->existing, plan, &rebuild, error))
        return false;
    if (rebuild.clause_count == 0)
        return true;
    if (fitting->kind == FIT_COUNTER)
        lite_rebuild_drop_key(&rebuild, find_rowid_key(fitting));
    if (fitting->kind == FIT_DEFAULT) {
        lite_rebuild_extend_column(&rebuild, fitting_place(fitting), clause);
        plan->gist =
            arena_format(&plan->arena, "ALTER TABLE %s ALTER COLUMN %s SET %s", table,
                         table_plan_quote(plan, fitting_place(fitting)->name, '"'), clause);
    } else {
        lite_rebuild_add_constraint(&rebuild, clause);
        plan->gist = arena_format(&plan->arena, "ALTER TABLE %s ADD %s", table, clause);
    }
    return lite_rebuild_finish(target, &rebuild, error);
}

static bool plan_next_value(LiteTarget *target, const Fitting *fitting, TablePlan *plan,
                            Error *error)
{
    const char *next = fitting->counter->next;
    const char *name = table_plan_quote(plan, fitting->table.name, '\'');
    bool is_ahead = false;
    if (!lite_run(target,
                  lite_statement(target, error,
                                 "SELECT 1 FROM sqlite_sequence WHERE name = ? AND seq >= ? - 1",
                                 fitting->table.name, next),
                  &is_ahead, error))
        return false;
    if (!is_ahead) {
        table_plan_run(plan, "DELETE FROM sqlite_sequence WHERE name = %s", name);
        table_plan_run(plan, "INSERT INTO sqlite_sequence VALUES (%s, %s - 1)", name, next);
        plan->gist = plan->creation[1];
    }
    return true;
}

bool lite_plan_fitting(Target *base, const Fitting *fitting, TablePlan *plan, Error *error)
{
    LiteTarget *target = lite_target(base);
    if (fitting->kind == FIT_COUNTER && find_rowid_key(fitting) == NULL) {
        table_plan_omit(plan,
                        "SQLite counts only a table's own integer primary key, in steps of 1");
        return true;
    }
    const char *table = table_plan_quote(plan, fitting->table.name, '"');
    if (fitting->kind == FIT_NEXT_VALUE)
        return plan_next_value(target, fitting, plan, error);
    if (fitting->kind == FIT_STATISTICS) {
        table_plan_run(plan, "ANALYZE %s", table);
        return true;
    }
    bool is_there = false;
    if (!find_presence(target, fitting, plan, &is_there, error) || is_there)
        return is_there;
    if (fitting->kind != FIT_INDEX)
        return plan_rebuild(target, fitting, table, plan, error);
    const char *body = fitting_index_body(fitting, &dialect, true, plan);
    if (body != NULL)
        table_plan_run(plan, "CREATE %sINDEX %s ON %s %s", fitting->index->unique ? "UNIQUE " : "",
                       table_plan_quote(plan, fitting->name, '"'), table, body);
    return true;
}

bool lite_list_objects(Target *base, Inventory *inventory, Error *error)
{
    LiteTarget *target = lite_target(base);
    sqlite3_stmt *objects = lite_statement(
        target, error,
        "SELECT type, tbl_name, nullif(name, tbl_name) FROM sqlite_schema WHERE type IN ('view', 'trigger')");
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, objects, &has_row, error)) && has_row)
        inventory_add_object(inventory, (SchemaObject){lite_text(objects, 0),
                                                       {"", lite_text(objects, 1)},
                                                       lite_text(objects, 2)});
    return ok;
}
