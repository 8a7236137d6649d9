#include "drivers/postgres/target_counters.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"

/* A bound that the type does not reach is as good as none. */
static void add_bound(Buffer *sql, const char *word, const char *number, int64_t highest)
{
    errno = 0;
    int64_t bound = number != NULL ? strtoll(number, NULL, 10) : 0;
    if (number != NULL && errno == 0 && bound <= highest && bound >= -highest - 1)
        buffer_format(sql, " %s %s", word, number);
}

static const char *write_options(const Counter *counter, int64_t highest, Arena *arena)
{
    Buffer sql = {0};
    buffer_format(&sql, "INCREMENT %s", counter->increment);
    add_bound(&sql, "MINVALUE", counter->lowest, highest);
    add_bound(&sql, "MAXVALUE", counter->highest, highest);
    add_bound(&sql, "START", counter->start, highest);
    add_bound(&sql, "CACHE", counter->cache, INT64_MAX);
    const char *options =
        arena_format(arena, "%s%s", buffer_text(&sql), counter->cycles ? " CYCLE" : "");
    buffer_free(&sql);
    return options;
}

static bool plan_sequence(PgPlanner *planner, const Fitting *fitting, const char *sequence,
                          bool *is_new)
{
    const Counter *counter = fitting->counter;
    Buffer kind = {0};
    bool ok = pg_take_text(pg_query(planner->pg, planner->error, "SELECT relkind" PG_NAMED_RELATION,
                                    fitting->sequence.schema, fitting->sequence.name),
                           &kind);
    *is_new = !text_equal(buffer_text(&kind), "S");
    buffer_free(&kind);
    if (!ok || !*is_new)
        return ok;
    if (!pg_plan_schema(planner, fitting->sequence.schema))
        return false;
    const char *type = text_equal(counter->highest, "2147483647") ? "integer"
                       : text_equal(counter->highest, "32767")    ? "smallint"
                                                                  : "bigint";
    table_plan_run(planner->plan, "CREATE SEQUENCE %s AS %s %s", sequence, type,
                   write_options(counter, INT64_MAX, &planner->plan->arena));
    return true;
}

bool pg_plan_counter(PgPlanner *planner, const Fitting *fitting, const char *table)
{
    TablePlan *plan = planner->plan;
    const Column *place = fitting_place(fitting);
    const char *column = place != NULL ? table_plan_quote(plan, place->name, '"') : NULL;
    const char *identity =
        place != NULL ? fitting->source->columns[fitting->column].identity : NULL;
    if (identity != NULL && place->not_null && type_is_integer(place->type.logical) &&
        place->type.user_type == 0) {
        int64_t highest = place->type.logical == TYPE_INT16   ? INT16_MAX
                          : place->type.logical == TYPE_INT32 ? INT32_MAX
                                                              : INT64_MAX;
        table_plan_run(plan, "ALTER TABLE %s ALTER COLUMN %s ADD GENERATED %s AS IDENTITY (%s)",
                       table, column, text_equal(identity, "always") ? "ALWAYS" : "BY DEFAULT",
                       write_options(fitting->counter, highest, &plan->arena));
        return true;
    }
    const char *sequence =
        pg_qualified(&plan->arena, fitting->sequence.schema, fitting->sequence.name);
    bool is_new = false;
    if (!plan_sequence(planner, fitting, sequence, &is_new))
        return false;
    if (place == NULL)
        return true;
    table_plan_run(plan, "ALTER TABLE %s ALTER COLUMN %s SET DEFAULT nextval(%s)", table, column,
                   table_plan_quote(plan, sequence, '\''));

    /* The two must have one owner and one schema. */
    if (!fitting->counter->is_owned || !text_equal(fitting->sequence.schema, fitting->table.schema))
        return true;
    Buffer owner = {0};
    bool ok = pg_take_text(pg_query(planner->pg, planner->error,
                                    "SELECT relowner::regrole" PG_NAMED_RELATION,
                                    fitting->table.schema, fitting->table.name),
                           &owner);
    if (!text_equal(buffer_text(&owner), planner->target->user))
        table_plan_run(plan, "ALTER SEQUENCE %s OWNER TO %s", sequence, buffer_text(&owner));
    table_plan_run(plan, "ALTER SEQUENCE %s OWNED BY %s.%s", sequence, table, column);
    buffer_free(&owner);
    return ok;
}

/* The one that the column really takes its values from, whatever it is called. */
static bool find_sequence(PgPlanner *planner, const Fitting *fitting, const char *table,
                          Buffer *sequence)
{
    if (fitting_place(fitting) == NULL) {
        pg_add_qualified(sequence, fitting->sequence.schema, fitting->sequence.name);
        return true;
    }
    return pg_take_text(
        pg_query(
            planner->pg, planner->error,
            "SELECT CASE WHEN attidentity <> '' THEN pg_get_serial_sequence($1, $2) ELSE"
            " (SELECT min(seqrelid::regclass::text) FROM pg_attrdef d JOIN pg_depend"
            "  ON classid = 'pg_attrdef'::regclass AND objid = d.oid"
            "  JOIN pg_sequence ON seqrelid = refobjid WHERE adrelid = attrelid AND adnum = attnum)"
            " END FROM pg_attribute WHERE attrelid = $1::text::regclass AND attname = $2::text::name",
            table, fitting_place(fitting)->name),
        sequence);
}

/* Only one that was never used may go back. Where it can, it is left as if it had given out the
 * value before, as the source's has. */
bool pg_plan_next_value(PgPlanner *planner, const Fitting *fitting, const char *table)
{
    TablePlan *plan = planner->plan;
    Buffer sequence = {0};
    Buffer statement = {0};
    bool ok = find_sequence(planner, fitting, table, &sequence);
    if (ok && sequence.size == 0)
        table_plan_omit(plan, "its default in the target takes no sequence's values");
    else if (ok)
        ok = pg_take_text(
            pg_query(
                planner->pg, planner->error,
                arena_format(
                    &plan->arena,
                    "SELECT format('SELECT setval(%%L, %%s, %%s)', $1::text,"
                    " $2::numeric - was_called::int * seqincrement, was_called::text)"
                    " FROM %s, pg_sequence, LATERAL (SELECT $2::numeric - seqincrement"
                    " BETWEEN seqmin AND seqmax) w(was_called) WHERE seqrelid = $1::text::regclass"
                    " AND (($2::numeric - last_value - is_called::int * seqincrement) * seqincrement > 0"
                    " OR NOT is_called AND last_value = seqstart AND last_value <> $2::numeric)",
                    buffer_text(&sequence)),
                buffer_text(&sequence), fitting->counter->next),
            &statement);
    if (statement.size > 0)
        table_plan_run(plan, "%s", buffer_text(&statement));
    buffer_free(&sequence);
    buffer_free(&statement);
    return ok;
}
