#include "drivers/mysql/target_reads.h"

#include <stdlib.h>

#include "drivers/mysql/target_bind.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_rows.h"
#include "drivers/mysql/target_types.h"
#include "drivers/mysql/target_values.h"

enum {
    KEYS_OF_A_QUERY = 100,
    ROWS_OF_A_PAGE = 5000,
    BYTES_OF_A_PAGE = 4 * 1024 * 1024,
};

/* Says how many of the rows it has looked for. */
static bool find_some(MyTarget *target, const MyBoundTable *table, RowSet rows, bool *found,
                      size_t *count, Error *error)
{
    Buffer *sql = &target->sql;
    buffer_set_text(sql, "SELECT ");
    for (*count = 0; *count < rows.count && *count < KEYS_OF_A_QUERY &&
                     (*count == 0 || sql->size < target->my.largest_packet / 4);
         ++*count) {
        buffer_format(sql, "%sEXISTS (SELECT 1 FROM %s WHERE ", *count > 0 ? ", " : "",
                      table->base.label);
        if (!my_add_row_match(sql, target, table, rows.rows[*count], error))
            return false;
        buffer_add_char(sql, ')');
    }
    MyRows answer = my_query_buffer(&target->my, error, false, sql);
    bool has_row = my_next(&answer);
    for (size_t i = 0; i < *count; i++)
        found[i] = has_row && my_is(&answer, i, "1");
    return my_finish(&answer);
}

bool my_target_find_rows(Target *base, TargetTable *table, RowSet rows, bool *found, Error *error)
{
    bool ok = my_target_settle(base, error);
    for (size_t at = 0, count = 0; ok && at < rows.count; at += count)
        ok = find_some(my_target(base), (const MyBoundTable *)table,
                       (RowSet){rows.rows + at, rows.count - at}, found + at, &count, error);
    return ok;
}

/* As a text that `my_add_constant` takes for the same value. */
static void add_selected(Buffer *sql, const MyTargetColumn *column)
{
    const char *name = column->name;
    MyKind kind = column->type.kind;
    if (column->from == TYPE_BOOLEAN && kind <= MY_BIT)
        buffer_format(sql, "ELT(%s + 1, 'f', 't')", name);
    else if (kind == MY_BIT)
        buffer_format(sql, "LPAD(BIN(%s), %d, '0')", name, column->type.length);
    else if (kind == MY_FLOAT || kind == MY_DOUBLE)
        buffer_format(sql, "CAST(%s AS DOUBLE)", name);
    else
        buffer_format(sql, column->type.is_zerofill || kind == MY_YEAR ? "%s + 0" : "%s", name);
}

bool my_target_freeze(Target *base, Error *error)
{
    MyTarget *target = my_target(base);
    target->is_frozen = target->in_transaction = true;
    return my_do(&target->my, error, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") &&
           my_do(&target->my, error, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY") &&
           my_do(&target->my, error, "SAVEPOINT unlocked");
}

/* Parts are equal ranges of a primary key that begins with an integer. */
bool my_target_plan_parts(Target *base, TargetTable *bound, uint64_t bytes, PartList *parts,
                          Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    const MyTargetColumn *first =
        table->key_is_primary ? &table->columns[bound->source->key[0]] : NULL;
    if (first == NULL || !my_kind_is_integer(first->type.kind))
        return true;
    MyRows row = my_query(&target->my, error,
                          my_target_sql(target,
                                        "SELECT MIN(%s), MAX(%s), (SELECT data_length FROM"
                                        " information_schema.TABLES WHERE table_schema = ? AND"
                                        " table_name = ?) FROM %s",
                                        first->name, first->name, bound->label),
                          base->own_schema, table->name);
    bool has_row = my_next(&row);
    double lowest = has_row ? strtod(my_field(&row, 0), NULL) : 0;
    double span = has_row ? strtod(my_field(&row, 1), NULL) - lowest : 0;
    uint64_t count = has_row ? my_number(&row, 2) / bytes + 1 : 1;
    const char *from = "TRUE";
    for (uint64_t i = 1; i <= count; i++) {
        const char *bound_text =
            arena_format(&parts->arena, "%.0f", lowest + span / (double)count * (double)i);
        *ARENA_PUSH(&parts->arena, parts->items, parts->count) =
            i < count ? arena_format(&parts->arena, "%s AND %s < %s", from, first->name, bound_text)
                      : from;
        from = arena_format(&parts->arena, "%s >= %s", first->name, bound_text);
    }
    return my_finish(&row);
}

/* Takes as many keys off the choice as the query has room for. */
static bool select_some(MyTarget *target, const MyBoundTable *table, RowChoice *choice,
                        RowTaker *take, void *context, Error *error)
{
    const TargetTable *bound = &table->base;
    size_t count = bound->source->column_count;
    Buffer *sql = &target->sql;
    buffer_clear(sql);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(sql, i > 0 ? ", " : "SELECT ");
        if (bound->stored[i])
            add_selected(sql, &table->columns[i]);
        else
            buffer_add_text(sql, "NULL");
    }
    RowSet *keys = &choice->keys;
    buffer_format(sql, " FROM %s WHERE %s", bound->label,
                  keys->count > 0        ? ""
                  : choice->part != NULL ? choice->part
                                         : "TRUE");
    for (size_t i = 0; keys->count > 0 && i < KEYS_OF_A_QUERY &&
                       (i == 0 || sql->size < target->my.largest_packet / 4);
         i++, keys->count--) {
        buffer_add_text(sql, i > 0 ? " OR " : "");
        if (!my_add_row_match(sql, target, table, *keys->rows++, error))
            return false;
    }
    MyRows rows = my_query_buffer(&target->my, error, false, sql);
    bool ok = true;
    while (ok && my_next(&rows)) {
        for (size_t i = 0; i < count; i++)
            rows.values[i].state = bound->stored[i] ? rows.values[i].state : VALUE_ABSENT;
        ok = take(context, rows.values, error);
    }
    if (ok || !target->is_frozen)
        return my_finish(&rows) && ok;
    my_abandon(&rows);
    return false;
}

bool my_target_select(Target *base, TargetTable *bound, RowChoice choice, RowTaker *take,
                      void *context, Error *error)
{
    MyTarget *target = my_target(base);
    bool ok = my_target_settle(base, error);
    do {
        ok = ok && select_some(target, (const MyBoundTable *)bound, &choice, take, context, error);
    } while (ok && choice.keys.count > 0);
    return ok &&
           (!target->is_frozen || my_do(&target->my, error, "ROLLBACK TO SAVEPOINT unlocked"));
}

/* Sets `*last` to the end of the page after it, or leaves it if there is none. */
static bool find_page(MyTarget *target, const MyBoundTable *table, uint64_t *last, Error *error)
{
    Buffer *sql = &target->sql;
    buffer_set_text(sql, "SELECT " MY_STAGING_ORDER ", 0");
    for (size_t i = 0; i < table->base.source->column_count; i++)
        buffer_format(sql, ", LENGTH(%s)", table->columns[i].name);
    buffer_format(sql, " FROM %s WHERE " MY_STAGING_ORDER " > %" PRIu64 " ORDER BY 1 LIMIT %d",
                  table->base.label, *last, ROWS_OF_A_PAGE);
    MyRows rows = my_query_buffer(&target->my, error, false, sql);
    for (uint64_t bytes = 0; bytes < BYTES_OF_A_PAGE && my_next(&rows);) {
        *last = my_number(&rows, 0);
        for (size_t i = 1; i < rows.column_count; i++)
            bytes += my_number(&rows, i) + sizeof(char *);
    }
    return my_finish(&rows);
}

/* Only this session sees the rows, and it must be free for what `take` does: so, page by page. */
bool my_target_scan(Target *base, TargetTable *bound, RowTaker *take, void *context, Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    Buffer *sql = &target->sql;
    for (uint64_t last = 0;;) {
        uint64_t previous = last;
        if (!my_target_settle(base, error) || !find_page(target, table, &last, error))
            return false;
        if (last == previous)
            return true;
        buffer_set_text(sql, "SELECT ");
        for (size_t i = 0; i < bound->source->column_count; i++)
            buffer_format(sql, "%s%s", i > 0 ? ", " : "", table->columns[i].name);
        buffer_format(sql,
                      " FROM %s WHERE " MY_STAGING_ORDER " BETWEEN %" PRIu64 " AND %" PRIu64
                      " ORDER BY " MY_STAGING_ORDER,
                      bound->label, previous + 1, last);
        MyRows rows = my_query_buffer(&target->my, error, true, sql);
        bool ok = true;
        while (ok && my_next(&rows))
            ok = take(context, rows.values, error);
        if (!my_finish(&rows) || !ok)
            return false;
    }
}

/* One of the source's columns, with the value that old rows have in it. */
typedef struct {
    TableDef *existing;
    const Column *found;
    MyTargetColumn column;
    Value value;
    Buffer bytes;
} Filling;

static bool start_filling(Target *target, TableName name, const Column *column, Filling *filling,
                          Error *error)
{
    *filling = (Filling){my_target_describe(target, name, error)};
    if (filling->existing == NULL)
        return false;
    Arena *arena = &filling->existing->arena;
    filling->found = my_target_column_named(filling->existing, column->name);
    if (filling->found == NULL)
        return fail(error, OBJECT_MISSING, "target", column->name);
    filling->column =
        my_target_column_of(filling->found, &column->type, my_quoted(arena, name.name), arena);
    filling->value = target_missing_value(column, &filling->bytes);
    return true;
}

static bool end_filling(Filling *filling, bool ok)
{
    table_def_free(filling->existing);
    buffer_free(&filling->bytes);
    return ok;
}

bool my_has_other_values(Target *base, TableName name, const Column *column, bool *found,
                         Error *error)
{
    MyTarget *target = my_target(base);
    Buffer *sql = &target->sql;
    Filling filling;
    uint64_t any = 0;
    if (!start_filling(base, name, column, &filling, error))
        return end_filling(&filling, false);
    my_target_sql(target, "SELECT 1 FROM %s WHERE NOT (%s <=> NULL) AND NOT (",
                  filling.column.table, filling.column.name);
    bool ok = my_add_match(sql, target, &filling.column, filling.value, error);
    buffer_add_text(sql, ") LIMIT 1");
    ok = ok && my_take_number(my_query_buffer(&target->my, error, false, sql), &any);
    *found = any == 1;
    return end_filling(&filling, ok);
}

void my_add_stopped_clocks(Buffer *sql, const TableDef *existing, const Column *except)
{
    for (const Column *column = existing->columns;
         column < existing->columns + existing->column_count; column++) {
        if (column == except || column->generated_expression != NULL ||
            !my_kind_follows_clock((MyKind)column->type.source_id))
            continue;
        my_add_name(sql, column->name);
        buffer_add_text(sql, " = ");
        my_add_name(sql, column->name);
        buffer_add_text(sql, ", ");
    }
}

bool my_fill_column(Target *base, TableName name, const Column *column, Error *error)
{
    MyTarget *target = my_target(base);
    Buffer *sql = &target->waiting_sql;
    Filling filling;
    if (!start_filling(base, name, column, &filling, error) || !my_queue_begin(target, 0, error))
        return end_filling(&filling, false);
    buffer_format(sql, "UPDATE %s SET ", filling.column.table);
    my_add_stopped_clocks(sql, filling.existing, filling.found);
    buffer_format(sql, "%s = ", filling.column.name);
    if (!my_add_constant(sql, &filling.column, filling.value, error))
        return end_filling(&filling, my_queue_abandon(target));
    buffer_format(sql, " WHERE %s <=> NULL", filling.column.name);
    return end_filling(&filling, my_queue_end(target, (MyExpectation){MY_EXPECT_ANY}, error) &&
                                     my_target_settle(base, error));
}
