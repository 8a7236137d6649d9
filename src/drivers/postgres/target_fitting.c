#include "drivers/postgres/target_fitting.h"

#include "base/text.h"
#include "drivers/postgres/inventory.h"
#include "drivers/postgres/target_counters.h"

static void add_constant(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    (void)stored;
    if (from == TYPE_BINARY)
        buffer_format(sql, "'\\x%s'", text);
    else
        buffer_add_quoted(sql, text, '\'');
}

static const char *call_for(Fresh fresh, LogicalType from, const Type *stored, Arena *arena)
{
    (void)stored, (void)arena;
    if (fresh == FRESH_UUID)
        return "gen_random_uuid()";
    return from == TYPE_DATE ? "CURRENT_DATE" : "CURRENT_TIMESTAMP";
}

static const RuleDialect dialect = {
    .engine = PG_ENGINE,
    .quote = '"',
    .length = "char_length",
    .has_booleans = true,
    .compares_truths = true,
    .knows_letters = true,
    .add_constant = add_constant,
    .fresh = call_for,
};

/* The source names a collation or an operator class, and the target says how SQL reaches it. */
static bool add_looked_up(PgPlanner *planner, const char *query, const char *what, const char *name,
                          Buffer *sql)
{
    Buffer found = {0};
    bool ok =
        name == NULL || pg_take_text(pg_query(planner->pg, planner->error, query, name), &found);
    if (ok && name != NULL && found.size == 0)
        table_plan_omit(planner->plan, "the target lacks the %s %s", what, name);
    buffer_add(sql, found.data, found.size);
    buffer_free(&found);
    return ok;
}

static bool add_part(PgPlanner *planner, const Fitting *fitting, const SpecialPart *part,
                     Buffer *sql)
{
    const char *written = fitting_index_part(fitting, &dialect, part, planner->plan);
    buffer_add_text(sql, written != NULL ? written : "");
    bool ok = add_looked_up(planner, "SELECT ' COLLATE ' || to_regcollation(quote_ident($1))",
                            "collation", part->collation, sql) &&
              add_looked_up(planner,
                            "SELECT format(' %s.%I', opcnamespace::regnamespace, opcname)"
                            " FROM pg_opclass WHERE opcname = $1::name",
                            "operator class", part->operator_class, sql);
    buffer_add_text(sql, part->descending ? " DESC" : "");
    if (part->nulls_first != part->descending)
        buffer_add_text(sql, part->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    return ok &&
           add_looked_up(planner,
                         "SELECT ' WITH ' || oprname FROM pg_operator WHERE oprname = $1::name",
                         "operator", part->excluder, sql);
}

static bool add_parts(PgPlanner *planner, const Fitting *fitting, Buffer *sql)
{
    const SpecialIndex *index = &fitting->particulars.index;
    bool ok = true;
    if (index->method != NULL)
        buffer_format(sql, "USING %s ", table_plan_quote(planner->plan, index->method, '"'));
    for (size_t i = 0; ok && i < index->part_count; i++) {
        bool begins_included = i > 0 && index->parts[i].included && !index->parts[i - 1].included;
        buffer_add_text(sql, i == 0 ? "(" : begins_included ? ") INCLUDE (" : ", ");
        ok = add_part(planner, fitting, &index->parts[i], sql);
    }
    buffer_add_text(sql, fitting->index->nulls_equal ? ") NULLS NOT DISTINCT" : ")");
    const char *predicate =
        index->predicate != NULL
            ? fitting_condition(fitting, &dialect, index->predicate, planner->plan)
            : NULL;
    if (predicate != NULL)
        buffer_format(sql, " WHERE (%s)", predicate);
    return ok;
}

static bool plan_index(PgPlanner *planner, const Fitting *fitting, const char *table)
{
    TablePlan *plan = planner->plan;
    const Index *index = fitting->index;
    const SpecialIndex *special = &fitting->particulars.index;
    const char *name = table_plan_quote(plan, fitting->name, '"');
    Buffer sql = {0};
    bool ok = true;
    if (fitting_is_from(fitting, PG_ENGINE) && special->part_count > 0) {
        ok = add_parts(planner, fitting, &sql);
    } else {
        const char *body = fitting_index_body(fitting, &dialect, true, plan);
        buffer_add_text(&sql, body != NULL ? body : "");
    }
    if (plan->omission_count == 0 && special->parts[0].excluder != NULL)
        table_plan_run(plan, "ALTER TABLE %s ADD CONSTRAINT %s EXCLUDE %s%s%s", table, name,
                       buffer_text(&sql), index->deferrable ? " DEFERRABLE" : "",
                       index->initially_deferred ? " INITIALLY DEFERRED" : "");
    else if (plan->omission_count == 0)
        table_plan_run(plan, "CREATE %sINDEX %s ON %s %s", index->unique ? "UNIQUE " : "", name,
                       table, buffer_text(&sql));
    buffer_free(&sql);
    return ok;
}

/* A replicat that cannot turn foreign keys off would meet them twice, so they come last, when there
 * is no time to look at the rows. */
static void plan_foreign_key(PgPlanner *planner, const Fitting *fitting, const char *table)
{
    TablePlan *plan = planner->plan;
    const char *parent = pg_qualified(&plan->arena, fitting->parent.schema, fitting->parent.name);
    const char *name = table_plan_quote(plan, fitting->name, '"');
    bool is_late = !planner->target->as_replica;
    table_plan_run(
        plan, "ALTER TABLE %s ADD %s%s%s%s", table, fitting_reference(fitting, '"', parent, plan),
        fitting->particulars.matches_full ? " MATCH FULL" : "", fitting_actions(fitting, plan),
        is_late || fitting->particulars.is_unvalidated ? " NOT VALID" : "");
    if (is_late)
        plan->undoing =
            arena_format(&plan->arena, "ALTER TABLE %s DROP CONSTRAINT %s", table, name);
    if (is_late && !fitting->particulars.is_unvalidated)
        table_plan_omit(
            plan, "it is enforced, but not yet validated: ALTER TABLE %s VALIDATE CONSTRAINT %s;",
            table, name);
}

static bool plan_kind(PgPlanner *planner, const Fitting *fitting, const char *table)
{
    TablePlan *plan = planner->plan;
    const char *text = NULL;
    switch (fitting->kind) {
    case FIT_DEFAULT:
        if ((text = fitting_default(fitting, &dialect, plan)) != NULL)
            table_plan_run(plan, "ALTER TABLE %s ALTER COLUMN %s SET DEFAULT %s", table,
                           table_plan_quote(plan, fitting_place(fitting)->name, '"'), text);
        return true;
    case FIT_CHECK:
        if ((text = fitting_condition(fitting, &dialect, fitting->check->expression, plan)) != NULL)
            table_plan_run(plan, "ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)%s", table,
                           table_plan_quote(plan, fitting->name, '"'), text,
                           fitting->particulars.is_unvalidated ? " NOT VALID" : "");
        return true;
    case FIT_INDEX:
        return plan_index(planner, fitting, table);
    case FIT_FOREIGN_KEY:
        plan_foreign_key(planner, fitting, table);
        return true;
    case FIT_COUNTER:
        return pg_plan_counter(planner, fitting, table);
    case FIT_NEXT_VALUE:
        return pg_plan_next_value(planner, fitting, table);
    default:
        table_plan_run(plan, "ANALYZE %s", table);
        return true;
    }
}

bool pg_plan_fitting(Target *base, const Fitting *fitting, TablePlan *plan, Error *error)
{
    PgTarget *target = pg_target(base);
    PgPlanner planner = {target, pg_target_settled(target, error), .plan = plan, .error = error};
    const char *table = fitting->existing != NULL
                            ? pg_qualified(&plan->arena, fitting->table.schema, fitting->table.name)
                            : NULL;
    bool ok = planner.pg != NULL && plan_kind(&planner, fitting, table);
    map_free(&planner.schemas);
    return ok;
}

bool pg_target_list_objects(Target *target, Inventory *inventory, Error *error)
{
    Pg *pg = pg_target_settled(pg_target(target), error);
    return pg != NULL && pg_list_objects(pg, inventory, error);
}
