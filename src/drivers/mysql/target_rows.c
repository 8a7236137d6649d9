#include "drivers/mysql/target_rows.h"

#include "drivers/mysql/target_queue.h"
#include "drivers/mysql/target_types.h"
#include "drivers/mysql/target_values.h"

enum {
    /* The server searches a list of constants, but tries a row on each condition in turn. */
    KEYS_OF_A_LIST = 2000,
    KEYS_OF_A_DISJUNCTION = 50,

    BYTES_OF_A_COLUMN = 16,
    FIRST_MYSQL_WITH_ROW_ALIAS = 80019,
};

/* At least as much as a statement needs for the row's values, but for a few bytes a column. */
static size_t estimate_row(const TargetTable *table, const Value *row)
{
    size_t size = 0;
    for (size_t i = 0; i < table->source->column_count; i++)
        size += BYTES_OF_A_COLUMN + (row[i].state == VALUE_PRESENT ? 2 * (size_t)row[i].size : 0);
    return size;
}

static bool add_tuple(Buffer *sql, const MyBoundTable *table, const Value *row, Error *error)
{
    char separator = '(';
    for (size_t i = 0; i < table->base.source->column_count; i++) {
        if (!table->base.stored[i])
            continue;
        buffer_add_char(sql, separator);
        separator = ',';
        if (!my_add_constant(sql, &table->columns[i], row[i], error))
            return false;
    }
    buffer_add_text(sql, separator == '(' ? "()" : ")");
    return true;
}

bool my_target_load(Target *base, TargetTable *bound, const Value *row, Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    Buffer *sql = &target->waiting_sql;
    size_t size = estimate_row(bound, row);
    if (target->inserting == bound && my_queue_has_room(target, size)) {
        buffer_add_char(sql, ',');
    } else {
        if (!my_queue_begin(target, size, error))
            return false;
        buffer_add_text(sql, table->insert_head);
        target->inserting = bound;
        target->inserted = 0;
    }
    target->inserted++;
    return add_tuple(sql, table, row, error) || my_queue_abandon(target);
}

bool my_target_insert(Target *target, TargetTable *table, RowSet rows, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = my_target_load(target, table, rows.rows[i], error);
    return ok;
}

bool my_add_row_match(Buffer *sql, const MyTarget *target, const MyBoundTable *table,
                      const Value *row, Error *error)
{
    const TargetTable *base = &table->base;
    size_t count = 0;
    for (size_t i = 0; i < base->source->column_count; i++) {
        if (!target_table_matches(base, i) ||
            (base->source->key_count == 0 && !value_is_known(row[i])))
            continue;
        buffer_add_text(sql, count++ > 0 ? " AND " : "");
        if (!my_add_match(sql, target, &table->columns[i], row[i], error))
            return false;
    }
    buffer_add_text(sql, count > 0 ? "" : "TRUE");
    return true;
}

/* Of rows that are alike, any will do. Where a value was not logged, they may only seem alike, and
 * then all count, so that too many are an error. */
static bool end_with_row(MyTarget *target, const MyBoundTable *table, ChangeKind kind,
                         const Value *row, size_t copies, Error *error)
{
    const TargetTable *base = &table->base;
    Buffer *sql = &target->waiting_sql;
    bool any_will_do = base->source->key_count == 0;
    for (size_t i = 0; any_will_do && i < base->source->column_count; i++)
        any_will_do = !base->stored[i] || value_is_known(row[i]);
    buffer_add_text(sql, " WHERE ");
    if (!my_add_row_match(sql, target, table, row, error))
        return my_queue_abandon(target);
    if (base->matches_many)
        return my_queue_end(target, (MyExpectation){MY_EXPECT_ANY}, error);
    if (any_will_do)
        buffer_format(sql, " LIMIT %zu", copies);
    return my_queue_end(target, (MyExpectation){MY_EXPECT_AFFECTED, kind, base->label, copies},
                        error);
}

static bool add_assignments(Buffer *sql, const MyBoundTable *table, const Value *before,
                            const Value *after, Error *error)
{
    const TargetTable *base = &table->base;
    const char *any = "";
    size_t count = 0;
    for (size_t i = 0; i < base->source->column_count; i++) {
        const MyTargetColumn *column = &table->columns[i];
        bool sets = target_table_sets(base, after, i) &&
                    !(table_def_in_key(base->source, i) && value_equal(before[i], after[i]));
        any = base->stored[i] ? column->name : any;

        /* One that is set to itself does not follow ON UPDATE CURRENT_TIMESTAMP. */
        if (!sets && !(base->stored[i] && my_kind_follows_clock(column->type.kind)))
            continue;
        buffer_add_text(sql, count++ > 0 ? ", " : "");
        buffer_add_text(sql, column->name);
        buffer_add_text(sql, " = ");
        if (!sets)
            buffer_add_text(sql, column->name);
        else if (!my_add_constant(sql, column, after[i], error))
            return false;
    }

    /* The row must be found all the same. */
    if (count == 0)
        buffer_format(sql, "%s = %s", any, any);

    /* A cascade is given only some columns, and does not move the others on the source. */
    if (base->matches_many)
        buffer_add_text(sql, table->kept_clocks);
    return true;
}

bool my_target_update_one(Target *base, TargetTable *bound, const Value *before, const Value *after,
                          Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    Buffer *sql = &target->waiting_sql;
    if (!my_queue_begin(target, estimate_row(bound, before) + estimate_row(bound, after), error))
        return false;
    buffer_format(sql, "UPDATE %s SET ", bound->label);
    return add_assignments(sql, table, before, after, error)
               ? end_with_row(target, table, CHANGE_UPDATE, before, 1, error)
               : my_queue_abandon(target);
}

static size_t estimate_key(const TargetTable *table, const Value *row)
{
    size_t size = 0;
    for (size_t i = 0; i < table->source->key_count; i++)
        size += BYTES_OF_A_COLUMN + 4 * (size_t)row[table->source->key[i]].size;
    return size;
}

/* Appends a condition for as many of the rows as it should take, and says how many. */
static bool add_keys(MyTarget *target, const MyBoundTable *table, RowSet rows, size_t *count,
                     Error *error)
{
    const TableDef *source = table->base.source;
    const MyTargetColumn *first = &table->columns[source->key[0]];
    bool as_list = source->key_count == 1 && my_matches_plainly(first);
    size_t most = as_list ? KEYS_OF_A_LIST : KEYS_OF_A_DISJUNCTION;
    Buffer *sql = &target->waiting_sql;
    bool ok = true;
    if (as_list)
        buffer_format(sql, "%s IN (", first->name);
    for (*count = 0; ok && *count < rows.count && *count < most; ++*count) {
        const Value *row = rows.rows[*count];
        if (*count > 0 && !my_queue_has_room(target, estimate_key(&table->base, row)))
            break;
        buffer_add_text(sql, *count == 0 ? "" : as_list ? "," : " OR ");
        ok = as_list ? my_add_constant(sql, first, row[source->key[0]], error)
                     : my_add_row_match(sql, target, table, row, error);
    }
    buffer_add_text(sql, as_list ? ")" : "");
    return ok || my_queue_abandon(target);
}

/* `verb` goes before FROM. */
static bool run_on_keys(MyTarget *target, const MyBoundTable *table, const char *verb,
                        MyExpectation expectation, RowSet rows, Error *error)
{
    for (size_t count = 0; rows.count > 0; rows.rows += count, rows.count -= count) {
        if (!my_queue_begin(target, estimate_key(&table->base, rows.rows[0]), error))
            return false;
        buffer_format(&target->waiting_sql, "%s FROM %s WHERE ", verb, table->base.label);
        if (!add_keys(target, table, rows, &count, error))
            return false;
        expectation.rows = count;
        if (!my_queue_end(target, expectation, error))
            return false;
    }
    return true;
}

bool my_target_remove(Target *base, TargetTable *bound, RowSet rows, Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    if (bound->source->key_count > 0 && rows.count > 1)
        return run_on_keys(target, table, "DELETE",
                           (MyExpectation){MY_EXPECT_AFFECTED, CHANGE_DELETE, bound->label}, rows,
                           error);
    for (size_t at = 0, end = 0; at < rows.count; at = end) {
        while (end < rows.count && rows.rows[end] == rows.rows[at])
            end++;
        if (!my_queue_begin(target, 2 * estimate_row(bound, rows.rows[at]), error))
            return false;
        buffer_format(&target->waiting_sql, "DELETE FROM %s", bound->label);
        if (!end_with_row(target, table, CHANGE_DELETE, rows.rows[at], end - at, error))
            return false;
    }
    return true;
}

static void add_overwriting(MyTarget *target, const MyBoundTable *table)
{
    Buffer *sql = &target->waiting_sql;
    bool has_alias = !target->my.is_mariadb && target->my.version >= FIRST_MYSQL_WITH_ROW_ALIAS;
    const char *separator = " ON DUPLICATE KEY UPDATE ";
    buffer_add_text(sql, has_alias ? " AS tailrace_new" : "");
    for (size_t i = 0; i < table->base.source->column_count; i++) {
        const char *name = table->columns[i].name;
        if (!table->base.stored[i])
            continue;
        buffer_format(sql, has_alias ? "%s%s = tailrace_new.%s" : "%s%s = VALUES(%s)", separator,
                      name, name);
        separator = ", ";
    }
}

/* Says how many of the rows it took. The server counts those that met their keys only in an INSERT
 * of several. */
static bool overwrite_some(MyTarget *target, const MyBoundTable *table, RowSet rows, size_t *count,
                           Error *error)
{
    const TargetTable *base = &table->base;
    Buffer *sql = &target->waiting_sql;
    if (!my_queue_begin(target, estimate_row(base, rows.rows[0]) + estimate_row(base, rows.rows[1]),
                        error))
        return false;
    buffer_add_text(sql, table->insert_head);
    for (*count = 0; *count < rows.count; ++*count) {
        if (*count > 1 && !my_queue_has_room(target, estimate_row(base, rows.rows[*count])))
            break;
        buffer_add_text(sql, *count > 0 ? "," : "");
        if (!add_tuple(sql, table, rows.rows[*count], error))
            return my_queue_abandon(target);
    }
    add_overwriting(target, table);
    return my_queue_end(
        target, (MyExpectation){MY_EXPECT_DUPLICATES, CHANGE_UPDATE, base->label, *count}, error);
}

static bool can_overwrite(const MyBoundTable *table, const Value *row)
{
    const TargetTable *base = &table->base;
    bool can = table->key_is_primary && !base->has_own_columns && !base->has_triggers;
    for (size_t i = 0; can && i < base->source->column_count; i++)
        can = !base->stored[i] || value_is_known(row[i]);
    return can;
}

/* The server's fastest way to update many rows is an INSERT that meets their keys. It is no upsert:
 * a row that meets none fails the count. Where one could meet another row's key instead, the exact
 * keys are counted first. */
bool my_target_update(Target *base, TargetTable *bound, RowSet rows, Error *error)
{
    MyTarget *target = my_target(base);
    const MyBoundTable *table = (const MyBoundTable *)bound;
    bool overwrites = rows.count > 1 && can_overwrite(table, rows.rows[0]);
    bool ok =
        !overwrites || table->key_is_only_unique ||
        run_on_keys(target, table, "SELECT COUNT(*)",
                    (MyExpectation){MY_EXPECT_COUNTED, CHANGE_UPDATE, bound->label}, rows, error);
    for (size_t count = 1; ok && rows.count > 0; rows.rows += count, rows.count -= count) {
        count = 1;
        if (overwrites && rows.count > 1 &&
            estimate_row(bound, rows.rows[0]) + estimate_row(bound, rows.rows[1]) <
                target->my.largest_packet / 2)
            ok = overwrite_some(target, table, rows, &count, error);
        else
            ok = my_target_update_one(base, bound, rows.rows[0], rows.rows[0], error);
    }
    return ok;
}

/* TRUNCATE is DDL, and needs the privilege to drop the table. */
bool my_target_clear(Target *base, TargetTable *table, bool abrupt, Error *error)
{
    MyTarget *target = my_target(base);
    if (!my_target_settle(base, error))
        return false;
    if (abrupt && !target->in_transaction) {
        if (my_do(&target->my, error, my_target_sql(target, "TRUNCATE TABLE %s", table->label)))
            return true;
        if (error_kind(error) != KIND_FATAL)
            return false;
    }
    return my_target_change(target, error, my_target_sql(target, "DELETE FROM %s", table->label));
}
