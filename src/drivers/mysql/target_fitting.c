#include "drivers/mysql/target_fitting.h"

#include "base/text.h"
#include "drivers/mysql/inventory.h"
#include "drivers/mysql/target_alter.h"
#include "drivers/mysql/target_declaration.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_types.h"

typedef struct {
    MyTarget *target;
    const Fitting *fitting;
    TablePlan *plan;
    const char *table; /* in quotes */
    Error *error;
} Fitter;

static void add_constant(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    bool has_zone = from == TYPE_TIMESTAMP_TZ && !type_is_text(stored->logical);
    buffer_add_text(sql, from == TYPE_BINARY ? "X" : stored->logical == TYPE_BITS ? "b" : "");
    if (has_zone)
        buffer_format(sql, "'%.*s'", (int)(strlen(text) - strlen("+00")), text);
    else
        buffer_add_quoted(sql, text, '\'');
}

/* The server's own UUIDs can be guessed. A moment with a zone is kept in UTC. */
static const char *call_for(Fresh fresh, LogicalType from, const Type *stored, Arena *arena)
{
    if (fresh == FRESH_UUID || type_is_text(stored->logical))
        return NULL;
    if (from == TYPE_DATE)
        return "CURDATE()";
    bool is_utc = from == TYPE_TIMESTAMP_TZ && stored->logical != TYPE_TIMESTAMP_TZ;
    return arena_format(arena, "%s_TIMESTAMP(%d)", is_utc ? "UTC" : "CURRENT",
                        stored->scale <= TYPE_MICROSECOND_DIGITS ? stored->scale : 0);
}

static const RuleDialect dialect = {
    .engine = MY_ENGINE,
    .quote = '`',
    .length = "char_length",
    .compares_truths = true,
    .knows_letters = true,
    .has_index_prefixes = true,
    .add_constant = add_constant,
    .fresh = call_for,
};

static const char *quote(Fitter *fitter, const char *name)
{
    return my_quoted(&fitter->plan->arena, name);
}

/* The query takes the database, a table and one more text. */
static bool ask(Fitter *fitter, const char *query, const char *table, const char *text, bool *is_so)
{
    uint64_t count = 0;
    bool ok = my_take_number(my_query(&fitter->target->my, fitter->error, query,
                                      fitter->target->base.own_schema, table, text),
                             &count);
    *is_so = count > 0;
    return ok;
}

/* With NULL for `addition`, it only tells whether the column gets values by itself. */
static bool extend_column(Fitter *fitter, const char *addition, bool *has_values)
{
    const TableDef *existing = fitter->fitting->existing;
    const Column *place = fitting_place(fitter->fitting);
    TablePlan *plan = fitter->plan;
    MyDeclaration *declarations =
        my_read_declarations(fitter->target, existing, &plan->arena, fitter->error);
    if (declarations == NULL)
        return false;
    MyDeclaration declaration = declarations[place - existing->columns];
    *has_values = declaration.generation[0] != '\0' ||
                  strstr(declaration.rest, " DEFAULT ") != NULL ||
                  strstr(declaration.rest, " AUTO_INCREMENT") != NULL;
    if (addition == NULL || *has_values)
        return true;
    declaration.rest = arena_format(&plan->arena, " %s%s", addition, declaration.rest);
    table_plan_run(plan, "ALTER TABLE %s %s", fitter->table,
                   my_write_modification(plan, place, NULL, place->not_null, &declaration));
    return true;
}

/* All but a constant and the time must be in brackets, and so must a large type's constant. */
static bool plan_default(Fitter *fitter)
{
    TablePlan *plan = fitter->plan;
    const Type *type = &fitting_place(fitter->fitting)->type;
    const char *text = fitting_default(fitter->fitting, &dialect, plan);
    const char *addition = NULL;
    if (text_equal(text, "CURRENT_TIMESTAMP"))
        text = call_for(FRESH_MOMENT, type->logical, type, &plan->arena);
    if (text != NULL) {
        bool is_constant = text[strlen(text) - 1] != ')' && text[0] != 'C';
        bool is_bare = text_starts_with(text, "CURRENT_TIMESTAMP(") ||
                       (is_constant && !my_kind_is_large((MyKind)type->source_id));
        addition = arena_format(&plan->arena, is_bare ? "DEFAULT %s" : "DEFAULT (%s)", text);
    }
    bool has_values = false;
    bool ok = extend_column(fitter, addition, &has_values);
    if (has_values)
        plan->omission_count = 0;
    return ok;
}

static bool has_sequence(Fitter *fitter, bool *has)
{
    return ask(fitter,
               "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?"
               " AND TABLE_NAME = ? AND TABLE_TYPE = ?",
               fitter->fitting->sequence.name, "SEQUENCE", has);
}

static bool plan_sequence(Fitter *fitter)
{
    const Fitting *fitting = fitter->fitting;
    const Counter *counter = fitting->counter;
    TablePlan *plan = fitter->plan;
    const char *name = quote(fitter, fitting->sequence.name);
    bool exists = false;
    if (!has_sequence(fitter, &exists))
        return false;
    bool is_bounded = counter->cycles && counter->lowest != NULL && counter->highest != NULL;
    if (!exists)
        table_plan_run(plan, "CREATE SEQUENCE %s INCREMENT BY %s%s", name, counter->increment,
                       is_bounded ? arena_format(&plan->arena, " MINVALUE %s MAXVALUE %s CYCLE",
                                                 counter->lowest, counter->highest)
                                  : "");
    return fitting_place(fitting) == NULL ||
           extend_column(fitter, arena_format(&plan->arena, "DEFAULT NEXTVAL(%s)", name), &exists);
}

/* AUTO_INCREMENT is for one column of a table, with which an index begins. */
static bool can_auto_increment(const Fitting *fitting)
{
    const Column *place = fitting_place(fitting);
    if (place == NULL || fitting->is_shared || fitting->counter->cycles ||
        !text_equal(fitting->counter->increment, "1") || !place->not_null ||
        !my_kind_is_integer((MyKind)place->type.source_id))
        return false;
    const TableDef *existing = fitting->existing;
    bool leads = false;
    for (const Index *index = existing->indexes; index < existing->indexes + existing->index_count;
         index++)
        leads |= index->part_count > 0 && &existing->columns[index->parts[0].column] == place;
    return leads;
}

static bool plan_counter(Fitter *fitter)
{
    const Fitting *fitting = fitter->fitting;
    bool has_sequences = fitter->target->my.is_mariadb;
    bool is_own_sequence = has_sequences && fitting_is_from(fitting, MY_ENGINE) &&
                           fitting->counter->sequence.name != NULL;
    bool has_values = false;
    if (fitting_place(fitting) != NULL && !extend_column(fitter, NULL, &has_values))
        return false;
    if (has_values)
        return true;
    if (can_auto_increment(fitting) && !is_own_sequence)
        return extend_column(fitter, "AUTO_INCREMENT", &has_values);
    if (has_sequences)
        return plan_sequence(fitter);
    table_plan_omit(fitter->plan,
                    "MySQL counts only one indexed integer of a table, in steps of 1");
    return true;
}

static bool plan_next_value(Fitter *fitter)
{
    const Fitting *fitting = fitter->fitting;
    const Column *place = fitting_place(fitting);
    const char *next = fitting->counter->next;
    bool is_so = false;
    if (place != NULL &&
        !ask(
            fitter,
            "SELECT COUNT(*) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
            " AND COLUMN_NAME = ? AND EXTRA LIKE '%auto_increment%'",
            fitting->table.name, place->name, &is_so))
        return false;
    if (!is_so) {
        bool ok = has_sequence(fitter, &is_so);
        if (is_so) /* which the server never sets back */
            table_plan_run(fitter->plan, "DO SETVAL(%s, %s, 0)",
                           quote(fitter, fitting->sequence.name), next);
        else
            table_plan_omit(fitter->plan, "its default in the target takes no counter's values");
        return ok;
    }
    bool ok = ask(fitter,
                  "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?"
                  " AND TABLE_NAME = ? AND COALESCE(AUTO_INCREMENT, 1) < CAST(? AS DECIMAL(65))",
                  fitting->table.name, next, &is_so);
    if (ok && is_so)
        table_plan_run(fitter->plan, "ALTER TABLE %s AUTO_INCREMENT = %s", fitter->table, next);
    return ok;
}

static void plan_index(Fitter *fitter)
{
    Fitting fitting = *fitter->fitting;
    const char *method = fitting.particulars.index.method;
    const char *kind = fitting.index->unique ? "UNIQUE " : "";
    if (method != NULL && text_is_one_of(method, "fulltext spatial")) {
        kind = text_upper(arena_format(&fitter->plan->arena, "%s ", method));
        fitting.particulars.index.method = NULL;
    }
    const char *body = fitting_index_body(&fitting, &dialect, false, fitter->plan);
    if (body != NULL)
        table_plan_run(fitter->plan, "CREATE %sINDEX %s ON %s %s", kind,
                       quote(fitter, fitting.name), fitter->table, body);
}

static bool plan_check(Fitter *fitter)
{
    const Fitting *fitting = fitter->fitting;
    bool is_there = false;
    if (!ask(fitter,
             "SELECT COUNT(*) FROM information_schema.TABLE_CONSTRAINTS WHERE TABLE_SCHEMA = ?"
             " AND TABLE_NAME = ? AND CONSTRAINT_NAME = ? AND CONSTRAINT_TYPE = 'CHECK'",
             fitting->table.name, fitting->name, &is_there) ||
        is_there)
        return is_there;
    const char *text =
        fitting_condition(fitting, &dialect, fitting->check->expression, fitter->plan);
    if (text != NULL)
        table_plan_run(fitter->plan, "ALTER TABLE %s ADD CONSTRAINT %s CHECK (%s)", fitter->table,
                       quote(fitter, fitting->name), text);
    return true;
}

/* With foreign key checks off, the server does not look at the rows. */
static bool plan_foreign_key(Fitter *fitter)
{
    Fitting fitting = *fitter->fitting;
    ForeignKey key = *fitting.key;
    TablePlan *plan = fitter->plan;
    const char *names = fitting.parent.name;
    for (size_t i = 0; i < key.part_count; i++)
        names =
            arena_format(&plan->arena, "%s,%s", names, fitting.places[key.parts[i].column]->name);
    bool is_there = false;
    if (!ask(
            fitter,
            "SELECT 1 FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
            " GROUP BY CONSTRAINT_NAME HAVING CONCAT(MAX(REFERENCED_TABLE_NAME), ',',"
            " GROUP_CONCAT(COLUMN_NAME ORDER BY ORDINAL_POSITION)) = ?",
            fitting.table.name, names, &is_there) ||
        is_there)
        return is_there;
    if (fitting.particulars.initially_deferred || text_equal(key.on_update, "set default") ||
        text_equal(key.on_delete, "set default")) {
        table_plan_omit(plan,
                        "the server can neither defer a foreign key nor have it set a default");
        return true;
    }
    if (key.deferrable)
        table_plan_omit(plan, "it is enforced, but cannot be deferred");
    key.deferrable = false;
    fitting.key = &key;
    table_plan_run(plan, "ALTER TABLE %s ADD %s%s", fitter->table,
                   fitting_reference(&fitting, '`', quote(fitter, fitting.parent.name), plan),
                   fitting_actions(&fitting, plan));
    return true;
}

bool my_plan_fitting(Target *base, const Fitting *fitting, TablePlan *plan, Error *error)
{
    Fitter fitter = {
        my_target(base), fitting, plan,
        fitting->existing != NULL ? my_quoted(&plan->arena, fitting->table.name) : NULL, error};
    if (!my_target_settle(base, error))
        return false;
    switch (fitting->kind) {
    case FIT_DEFAULT:
        return plan_default(&fitter);
    case FIT_COUNTER:
        return plan_counter(&fitter);
    case FIT_NEXT_VALUE:
        return plan_next_value(&fitter);
    case FIT_CHECK:
        return plan_check(&fitter);
    case FIT_FOREIGN_KEY:
        return plan_foreign_key(&fitter);
    case FIT_INDEX:
        plan_index(&fitter);
        return true;
    default:
        table_plan_run(plan, "ANALYZE TABLE %s", fitter.table);
        return true;
    }
}

bool my_target_list_objects(Target *target, Inventory *inventory, Error *error)
{
    return my_target_settle(target, error) &&
           my_list_objects(&my_target(target)->my, inventory, error);
}
