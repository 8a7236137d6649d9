#include "drivers/oracle/target_fitting.h"

#include "base/text.h"
#include "drivers/oracle/inventory.h"
#include "drivers/oracle/target_catalog.h"
#include "drivers/oracle/target_ddl.h"

static void add_constant(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    bool is_moment = !type_is_text(stored->logical) &&
                     (from == TYPE_DATE || from == TYPE_TIMESTAMP || from == TYPE_TIMESTAMP_TZ);
    if (from == TYPE_BINARY)
        buffer_format(sql, "HEXTORAW('%s')", text);
    else if (is_moment && from == TYPE_TIMESTAMP_TZ)
        buffer_format(sql, "TIMESTAMP '%.*s +00:00'", (int)(strlen(text) - strlen("+00")), text);
    else if (is_moment)
        buffer_format(sql, "%s '%s'", from == TYPE_DATE ? "DATE" : "TIMESTAMP", text);
    else
        buffer_add_quoted(sql, text, '\'');
}

static const char *call_for(Fresh fresh, LogicalType from, const Type *stored, Arena *arena)
{
    (void)arena;
    if (fresh == FRESH_UUID || type_is_text(stored->logical))
        return NULL;
    return from == TYPE_DATE        ? "TRUNC(CURRENT_DATE)"
           : from == TYPE_TIMESTAMP ? "LOCALTIMESTAMP"
                                    : "CURRENT_TIMESTAMP";
}

static const RuleDialect dialect = {
    .engine = ORA_ENGINE,
    .quote = '"',
    .length = "length",
    .knows_letters = true,
    .empty_is_null = true,
    .add_constant = add_constant,
    .fresh = call_for,
};

static void plan_default(OraPlanner *planner, const Fitting *fitting, const char *text)
{
    if (text != NULL)
        table_plan_run(planner->plan, "ALTER TABLE %s MODIFY (%s DEFAULT %s)", planner->table,
                       ora_plan_name(planner, fitting_place(fitting)->name), text);
}

static bool plan_counter(OraPlanner *planner, const Fitting *fitting)
{
    TablePlan *plan = planner->plan;
    const Counter *counter = fitting->counter;
    const char *sequence = ora_qualified(&plan->arena, fitting->sequence);
    bool exists = false;
    if (!ora_take_presence(ora_query(&planner->target->ora, planner->error,
                                     "SELECT 1 FROM ALL_SEQUENCES WHERE SEQUENCE_OWNER = :v1"
                                     " AND SEQUENCE_NAME = :v2",
                                     fitting->sequence.schema, fitting->sequence.name),
                           &exists))
        return false;
    if (!exists)
        table_plan_run(plan, "CREATE SEQUENCE %s INCREMENT BY %s%s%s", sequence, counter->increment,
                       counter->lowest != NULL && counter->highest != NULL
                           ? arena_format(&plan->arena, " MINVALUE %s MAXVALUE %s", counter->lowest,
                                          counter->highest)
                           : "",
                       counter->cycles ? " CYCLE NOCACHE" : "");
    if (fitting_place(fitting) != NULL)
        plan_default(planner, fitting, arena_format(&plan->arena, "%s.NEXTVAL", sequence));
    return true;
}

/* The one that the column really takes its values from, whatever it is called. */
static bool find_sequence(OraPlanner *planner, const Fitting *fitting, TableName *sequence)
{
    const Column *place = fitting_place(fitting);
    const char *usual = place != NULL ? place->default_expression : NULL;
    const char *end = usual != NULL ? strstr(usual, "\".NEXTVAL") : NULL;
    *sequence = fitting->sequence;
    if (end != NULL && usual[0] == '"' && end > usual)
        sequence->name = arena_slice(&planner->plan->arena, usual + 1, (size_t)(end - usual - 1));
    if (place == NULL || place->identity == NULL)
        return true;
    Buffer name = {0};
    bool ok = ora_take_text(ora_query(&planner->target->ora, planner->error,
                                      "SELECT SEQUENCE_NAME FROM ALL_TAB_IDENTITY_COLS"
                                      " WHERE OWNER = :v1 AND TABLE_NAME = :v2",
                                      fitting->table.schema, fitting->table.name),
                            &name);
    *sequence =
        (TableName){fitting->table.schema, arena_text(&planner->plan->arena, buffer_text(&name))};
    buffer_free(&name);
    return ok;
}

/* It starts again even if it is ahead, since its cache may hold lower values than it shows. */
static bool plan_next_value(OraPlanner *planner, const Fitting *fitting)
{
    TablePlan *plan = planner->plan;
    const Column *place = fitting_place(fitting);
    TableName sequence;
    Buffer next = {0};
    bool ok =
        find_sequence(planner, fitting, &sequence) &&
        ora_take_text(
            ora_query(&planner->target->ora, planner->error,
                      "SELECT CASE WHEN INCREMENT_BY > 0 THEN GREATEST(LAST_NUMBER,"
                      " TO_NUMBER(:v1)) ELSE LEAST(LAST_NUMBER, TO_NUMBER(:v1)) END"
                      " FROM ALL_SEQUENCES WHERE SEQUENCE_OWNER = :v2 AND SEQUENCE_NAME = :v3",
                      fitting->counter->next, sequence.schema, sequence.name),
            &next);
    if (next.size == 0)
        table_plan_omit(plan, "its default in the target takes no sequence's values");
    else if (place != NULL && place->identity != NULL)
        table_plan_run(plan, "ALTER TABLE %s MODIFY (%s GENERATED %s AS IDENTITY (START WITH %s))",
                       planner->table, ora_plan_name(planner, place->name),
                       text_equal(place->identity, "always") ? "ALWAYS" : "BY DEFAULT",
                       buffer_text(&next));
    else
        table_plan_run(plan, "ALTER SEQUENCE %s RESTART START WITH %s",
                       ora_qualified(&plan->arena, sequence), buffer_text(&next));
    buffer_free(&next);
    return ok;
}

/* A replicat cannot turn foreign keys off, so they come last, when there is no time to look at the
 * rows. */
static void plan_foreign_key(OraPlanner *planner, Fitting fitting)
{
    TablePlan *plan = planner->plan;
    ForeignKey key = *fitting.key;
    const char *name = ora_plan_name(planner, fitting.name);
    bool acts_on_update =
        text_equal(key.on_update, "cascade") || text_starts_with(key.on_update, "set");
    if (acts_on_update || text_equal(key.on_delete, "set default"))
        table_plan_omit(plan, "it is enforced, but without its action on %s",
                        acts_on_update ? "update" : "delete");
    key.on_update = "";
    if (text_equal(key.on_delete, "restrict") || text_equal(key.on_delete, "set default"))
        key.on_delete = "";
    fitting.key = &key;
    table_plan_run(
        plan, "ALTER TABLE %s ADD %s%s ENABLE NOVALIDATE", planner->table,
        fitting_reference(&fitting, '"', ora_qualified(&plan->arena, fitting.parent), plan),
        fitting_actions(&fitting, plan));
    plan->undoing =
        arena_format(&plan->arena, "ALTER TABLE %s DROP CONSTRAINT %s", planner->table, name);
    if (!fitting.particulars.is_unvalidated)
        table_plan_omit(
            plan,
            "it is enforced, but not yet validated: ALTER TABLE %s ENABLE VALIDATE CONSTRAINT %s;",
            planner->table, name);
}

static bool plan_kind(OraPlanner *planner, const Fitting *fitting)
{
    TablePlan *plan = planner->plan;
    const char *text = NULL;
    switch (fitting->kind) {
    case FIT_DEFAULT:
        plan_default(planner, fitting, fitting_default(fitting, &dialect, plan));
        return true;
    case FIT_CHECK:
        if ((text = fitting_condition(fitting, &dialect, fitting->check->expression, plan)) != NULL)
            table_plan_run(plan, "ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)%s", planner->table,
                           ora_plan_name(planner, fitting->name), text,
                           fitting->particulars.is_unvalidated ? " ENABLE NOVALIDATE" : "");
        return true;
    case FIT_INDEX:
        if ((text = fitting_index_body(fitting, &dialect, false, plan)) != NULL)
            table_plan_run(
                plan, "CREATE %sINDEX %s ON %s %s", fitting->index->unique ? "UNIQUE " : "",
                ora_qualified(&plan->arena, (TableName){fitting->table.schema, fitting->name}),
                planner->table, text);
        return true;
    case FIT_FOREIGN_KEY:
        plan_foreign_key(planner, *fitting);
        return true;
    case FIT_COUNTER:
        return plan_counter(planner, fitting);
    case FIT_NEXT_VALUE:
        return plan_next_value(planner, fitting);
    default:
        table_plan_run(plan, "BEGIN DBMS_STATS.GATHER_TABLE_STATS(%s, %s); END;",
                       table_plan_quote(plan, ora_plan_name(planner, fitting->table.schema), '\''),
                       table_plan_quote(plan, ora_plan_name(planner, fitting->table.name), '\''));
        return true;
    }
}

bool ora_plan_fitting(Target *base, const Fitting *fitting, TablePlan *plan, Error *error)
{
    OraPlanner planner = ora_planner_start(
        ora_target(base), NULL, fitting->existing != NULL ? fitting->table : fitting->sequence,
        plan, error);
    return ora_planner_finish(&planner,
                              ora_target_settle(base, error) && plan_kind(&planner, fitting));
}

bool ora_target_list_objects(Target *target, Inventory *inventory, Error *error)
{
    return ora_target_settle(target, error) &&
           ora_list_objects(&ora_target(target)->ora, "ALL", inventory, error);
}
