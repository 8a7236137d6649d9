#include "drivers/oracle/target_rows.h"

#include "drivers/oracle/target_values.h"
#include "drivers/oracle/values.h"

enum {
    KEYS_OF_A_QUERY = 32,
};

/* A change's shape is its kind, then for each column the form in which it is stored, and then the
 * one in which it is matched. */
typedef struct {
    const OraBoundTable *table;
    ChangeKind kind;
    const char *stored;
    const char *matched;
} Shape;

static bool is_set(const OraBoundTable *table, Change change, size_t column)
{
    const TargetTable *base = &table->base;
    if (change.after == NULL || !base->stored[column])
        return false;
    if (change.kind == CHANGE_INSERT)
        return true;

    /* Setting a key, even to itself, locks the tables that refer to it. */
    return value_is_known(change.after[column]) &&
           !(table_def_in_key(base->source, column) &&
             value_equal(change.before[column], change.after[column]));
}

static bool is_matched(const OraBoundTable *table, Change change, size_t column)
{
    return change.before != NULL && target_table_matches(&table->base, column) &&
           (table->base.source->key_count > 0 || value_is_known(change.before[column]));
}

static Shape find_shape(const OraBoundTable *table, Change change, Buffer *out)
{
    size_t count = table->base.source->column_count;
    buffer_clear(out);
    char *forms = buffer_reserve(out, 1 + 2 * count);
    out->size = 1 + 2 * count;
    *forms++ = (char)change.kind;
    for (size_t i = 0; i < count; i++) {
        const OraColumn *column = &table->columns[i];
        forms[i] = (char)(is_set(table, change, i) ? ora_form_to_store(column, change.after[i])
                                                   : ORA_FORM_NONE);
        forms[count + i] =
            (char)(is_matched(table, change, i) ? ora_form_to_match(column, change.before[i])
                                                : ORA_FORM_NONE);
    }
    return (Shape){table, change.kind, forms, forms + count};
}

/* Of rows that are alike, any one will do. Where a value was not logged, they may only seem alike,
 * and then all count, so that more than one is an error. */
static void write_where(OraArray *array, Shape shape)
{
    const TargetTable *base = &shape.table->base;
    const char *word = " WHERE ";
    bool is_whole = true;
    for (size_t at = 0; at < base->source->column_count; at++) {
        size_t i = shape.table->order[at];
        is_whole &= shape.matched[i] != ORA_FORM_NONE || !base->stored[i];
        if (shape.matched[i] == ORA_FORM_NONE)
            continue;
        buffer_add_text(&array->sql, word);
        ora_write_match(array, &shape.table->columns[i], (OraForm)shape.matched[i]);
        word = " AND ";
    }
    if (base->source->key_count == 0 && is_whole)
        buffer_format(&array->sql, "%sROWNUM = 1", word);
}

static void write_insert(OraArray *array, Shape shape)
{
    const OraBoundTable *table = shape.table;
    buffer_format(&array->sql, "INSERT INTO %s ", table->base.label);
    for (int values = 0; values <= 1; values++) {
        const char *separator = values ? ") VALUES (" : "(";
        for (size_t at = 0; at < table->base.source->column_count; at++) {
            size_t i = table->order[at];
            if (shape.stored[i] == ORA_FORM_NONE)
                continue;
            buffer_add_text(&array->sql, separator);
            if (values)
                ora_write_value(array, &table->columns[i], (OraForm)shape.stored[i]);
            else
                buffer_add_text(&array->sql, table->columns[i].name);
            separator = ", ";
        }
    }
    buffer_add_char(&array->sql, ')');
}

static void write_update(OraArray *array, Shape shape)
{
    const OraBoundTable *table = shape.table;
    const char *any = "";
    size_t count = 0;
    buffer_format(&array->sql, "UPDATE %s SET ", table->base.label);
    for (size_t at = 0; at < table->base.source->column_count; at++) {
        size_t i = table->order[at];
        any = table->base.stored[i] && any[0] == '\0' ? table->columns[i].name : any;
        if (shape.stored[i] == ORA_FORM_NONE)
            continue;
        buffer_format(&array->sql, "%s%s = ", count++ > 0 ? ", " : "", table->columns[i].name);
        ora_write_value(array, &table->columns[i], (OraForm)shape.stored[i]);
    }

    /* The row must be found all the same. */
    if (count == 0)
        buffer_format(&array->sql, "%s = %s", any, any);
}

static void write_statement(OraArray *array, Shape shape)
{
    ora_array_reset(array);
    if (shape.kind == CHANGE_INSERT) {
        write_insert(array, shape);
        return;
    }
    if (shape.kind == CHANGE_UPDATE)
        write_update(array, shape);
    else
        buffer_format(&array->sql, "DELETE FROM %s", shape.table->base.label);
    write_where(array, shape);
}

static bool add_values(const OraTarget *target, OraArray *array, const OraBoundTable *table,
                       const char *forms, const Value *row, Error *error)
{
    bool ok = true;
    for (size_t at = 0; ok && row != NULL && at < table->base.source->column_count; at++) {
        size_t i = table->order[at];
        ok = ora_add_value(target, array, table->base.label, &table->columns[i], (OraForm)forms[i],
                           row[i], error);
    }
    return ok;
}

/* Oracle would not refuse them all: DEFAULT ON NULL puts another value in their place. */
static bool check_nulls(Shape shape, const Value *row, Error *error)
{
    const OraBoundTable *table = shape.table;
    for (size_t i = 0; row != NULL && i < table->base.source->column_count; i++) {
        const OraColumn *column = &table->columns[i];
        if (!column->not_null || shape.stored[i] != ORA_FORM_BOUND ||
            (row[i].state == VALUE_PRESENT && row[i].size > 0))
            continue;
        fail(error, ORACLE_VALUE_UNFIT, column->name, table->base.label, "NOT NULL",
             row[i].state == VALUE_PRESENT ? "it is empty, which is NULL in Oracle" : "it is NULL");
        return error_number(error, NUMBER_NULL);
    }
    return true;
}

/* The rows whose foreign key is NULL would be taken for those of the empty text. */
static bool check_many(Shape shape, Error *error)
{
    const OraBoundTable *table = shape.table;
    for (size_t i = 0; table->base.matches_many && i < table->base.source->column_count; i++) {
        if (shape.matched[i] == ORA_FORM_NULL)
            return fail(error, ORACLE_VALUE_UNFIT, table->columns[i].name, table->base.label,
                        "a foreign key", "it is empty, which is NULL in Oracle");
    }
    return true;
}

bool ora_target_settle(Target *target, Error *error)
{
    OraTarget *own = ora_target(target);
    if (own->waiting_table == NULL || own->waiting.rows == 0)
        return true;
    own->has_changes = true;
    return ora_array_send(&own->waiting, &own->ora,
                          own->waiting_table->matches_many ? NULL : own->waiting_table->label,
                          (ChangeKind)own->waiting_shape.data[0], error);
}

void ora_discard_waiting(OraTarget *target)
{
    ora_array_reset(&target->waiting);
    target->waiting_table = NULL;
}

static bool take(Target *base, const TargetTable *bound, Change change, Error *error)
{
    OraTarget *target = ora_target(base);
    const OraBoundTable *table = (const OraBoundTable *)bound;
    OraArray *array = &target->waiting;
    Shape shape = find_shape(table, change, &target->shape);
    if (target->waiting_table != bound ||
        memcmp(target->waiting_shape.data, target->shape.data, target->shape.size) != 0) {
        if (!ora_target_settle(base, error))
            return false;
        write_statement(array, shape);
        target->waiting_table = bound;
        buffer_clear(&target->waiting_shape);
        buffer_add(&target->waiting_shape, target->shape.data, target->shape.size);
    }
    if (check_many(shape, error) && check_nulls(shape, change.after, error) &&
        add_values(target, array, table, shape.stored, change.after, error) &&
        add_values(target, array, table, shape.matched, change.before, error))
        return !ora_array_end_row(array) || ora_target_settle(base, error);
    ora_array_drop_row(array);
    return false;
}

static bool take_all(Target *target, const TargetTable *table, ChangeKind kind, RowSet rows,
                     Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = take(target, table,
                  (Change){kind, .before = kind != CHANGE_INSERT ? rows.rows[i] : NULL,
                           .after = kind != CHANGE_DELETE ? rows.rows[i] : NULL},
                  error);
    return ok;
}

bool ora_load(Target *target, TargetTable *table, const Value *row, Error *error)
{
    return take(target, table, (Change){CHANGE_INSERT, .after = row}, error);
}

bool ora_insert(Target *target, TargetTable *table, RowSet rows, Error *error)
{
    return take_all(target, table, CHANGE_INSERT, rows, error);
}

bool ora_update(Target *target, TargetTable *table, RowSet rows, Error *error)
{
    return take_all(target, table, CHANGE_UPDATE, rows, error);
}

bool ora_remove(Target *target, TargetTable *table, RowSet rows, Error *error)
{
    return take_all(target, table, CHANGE_DELETE, rows, error);
}

bool ora_update_one(Target *target, TargetTable *table, const Value *before, const Value *after,
                    Error *error)
{
    return take(target, table, (Change){CHANGE_UPDATE, .before = before, .after = after}, error);
}

static bool find_some(OraTarget *target, const OraBoundTable *table, RowSet rows, bool *found,
                      Error *error)
{
    OraArray *array = &target->waiting;
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++) {
        Shape shape =
            find_shape(table, (Change){CHANGE_DELETE, .before = rows.rows[i]}, &target->shape);
        buffer_format(&array->sql, "%sSELECT '%02zu' FROM %s", i > 0 ? " UNION ALL " : "", i,
                      table->base.label);
        write_where(array, shape);
        ok = add_values(target, array, table, shape.matched, rows.rows[i], error);
    }
    if (ok)
        ora_array_end_row(array);
    ok = ok && ora_array_ask(array, &target->ora, found, rows.count, error);
    ora_discard_waiting(target);
    return ok;
}

bool ora_find_rows(Target *base, TargetTable *table, RowSet rows, bool *found, Error *error)
{
    OraTarget *target = ora_target(base);
    bool ok = ora_target_settle(base, error);
    ora_discard_waiting(target);
    for (size_t at = 0; ok && at < rows.count; at += KEYS_OF_A_QUERY) {
        size_t left = rows.count - at;
        ok = find_some(target, (const OraBoundTable *)table,
                       (RowSet){rows.rows + at, left < KEYS_OF_A_QUERY ? left : KEYS_OF_A_QUERY},
                       found + at, error);
    }
    return ok;
}

typedef struct {
    const OraBoundTable *table;
    RowTaker *take;
    void *context;
    Buffer bytes;
} Selection;

static bool take_selected(void *context, Value *fields, Error *error)
{
    Selection *selection = context;
    const OraBoundTable *table = selection->table;
    size_t count = table->base.source->column_count;
    Buffer *bytes = &selection->bytes;
    buffer_clear(bytes);
    for (size_t i = 0; i < count; i++) {
        const OraColumn *column = &table->columns[i];
        size_t start = bytes->size;
        if (column->from == TYPE_UUID && column->type.logical == TYPE_BINARY)
            buffer_add_hex(bytes, fields[i].data, fields[i].size);
        else if (fields[i].size > 0 &&
                 !ora_value_from_text(&column->type, fields[i].data, fields[i].size, bytes))
            return fail(error, ORACLE_VALUE_UNREADABLE, column->name, table->base.label,
                        column->type.name);
        fields[i].size = (uint32_t)(bytes->size - start);
    }
    const char *at = buffer_text(bytes);
    for (size_t i = 0; i < count; at += fields[i++].size) {
        fields[i].data = at;
        if (table->columns[i].from == TYPE_BOOLEAN)
            fields[i] = target_boolean_of(fields[i]);
    }
    return selection->take(selection->context, fields, error);
}

/* With NULL, all rows. */
static bool select_by_key(Target *base, TargetTable *bound, const Value *row, RowTaker *take_row,
                          void *context, Error *error)
{
    OraTarget *target = ora_target(base);
    const OraBoundTable *table = (const OraBoundTable *)bound;
    OraArray *array = &target->waiting;
    if (!ora_target_settle(base, error))
        return false;
    ora_discard_waiting(target);
    Shape shape = find_shape(table, (Change){CHANGE_DELETE, .before = row}, &target->shape);
    for (size_t i = 0; i < bound->source->column_count; i++) {
        const OraColumn *column = &table->columns[i];
        bool is_there = column->name != NULL;
        buffer_format(&array->sql, "%s%s(%s)", i > 0 ? ", " : "SELECT ",
                      !is_there || ora_type_needs_to_char(&column->type) ? "TO_CHAR" : "",
                      is_there ? column->name : "NULL");
    }
    buffer_format(&array->sql, " FROM %s", bound->label);
    write_where(array, shape);
    Selection selection = {table, take_row, context};
    bool ok =
        check_many(shape, error) && add_values(target, array, table, shape.matched, row, error);
    if (ok)
        ora_array_end_row(array);
    ok = ok && ora_array_select(array, &target->ora, take_selected, &selection, error);
    buffer_free(&selection.bytes);
    ora_discard_waiting(target);
    return ok;
}

bool ora_select_rows(Target *base, TargetTable *bound, RowChoice choice, RowTaker *take_row,
                     void *context, Error *error)
{
    RowSet keys = choice.keys;
    bool ok = true;
    for (size_t i = 0; ok && (i == 0 || i < keys.count); i++)
        ok = select_by_key(base, bound, keys.count > 0 ? keys.rows[i] : NULL, take_row, context,
                           error);
    return ok;
}

/* TRUNCATE is DDL, and is refused to all but the owner and for a table that others refer to. */
bool ora_clear(Target *base, TargetTable *table, bool abrupt, Error *error)
{
    OraTarget *target = ora_target(base);
    if (!ora_target_settle(base, error))
        return false;
    if (abrupt && !target->has_changes) {
        if (ora_do(&target->ora, error, ora_target_sql(target, "TRUNCATE TABLE %s", table->label)))
            return true;
        if (error_kind(error) != KIND_FATAL)
            return false;
    }
    return ora_target_change(target, error, NULL,
                             ora_target_sql(target, "DELETE FROM %s", table->label));
}
