#include "drivers/sqlite/rows.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "drivers/sqlite/types.h"

enum {
    MOST_STATEMENTS = 1000,

    /* From this many keyless rows on, an index that is made for the purpose beats a scan for each.
     */
    WORTH_AN_INDEX = 50,
};

/* A statement's parameter n + 1 is column n's new value, and column_count + n + 1 its old one. */
typedef struct {
    TargetTable base;
    const char *insert;
    const char *where;
    const char *matched; /* the columns of `where` */
    const char *row_id;  /* a name for the rowid that no column hides */
} LiteTable;

void lite_unbind_table(Target *target, TargetTable *table)
{
    (void)target;
    arena_free(&table->arena);
    free(table);
}

static int32_t find_ignoring_case(const TableDef *source, const char *name)
{
    for (size_t i = 0; i < source->column_count; i++) {
        if (strcasecmp(source->columns[i].name, name) == 0)
            return (int32_t)i;
    }
    return -1;
}

static void bind_column(TargetTable *table, size_t index, const char *declared, bool computed,
                        Findings *findings)
{
    const Column *column = &table->source->columns[index];
    if (target_table_pair(table, index, computed, findings) &&
        !lite_column_keeps(declared, column->type.logical)) {
        findings_add(findings, TARGET_TYPE_UNFIT, column->name, table->label, declared,
                     column->type.name);
        findings_add_mend(findings, "In SQLite, a column of type %s keeps them.",
                          lite_class_name(lite_class_of(column->type.logical)));
    }
}

static bool bind_columns(LiteTarget *target, LiteTable *table, const char *name, Findings *findings,
                         Error *error)
{
    const TableDef *source = table->base.source;
    const char *row_ids[] = {"rowid", "_rowid_", "oid"};
    bool *found = arena_new(&table->base.arena, source->column_count, sizeof(bool));
    sqlite3_stmt *columns =
        lite_statement(target, error, "SELECT name, type, hidden FROM pragma_table_xinfo(?)", name);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, columns, &has_row, error)) && has_row) {
        int32_t index = find_ignoring_case(source, lite_text(columns, 0));
        bool computed = sqlite3_column_int(columns, 2) != 0;
        for (size_t i = 0; i < COUNT_OF(row_ids); i++) {
            if (row_ids[i] != NULL && strcasecmp(row_ids[i], lite_text(columns, 0)) == 0)
                row_ids[i] = NULL;
        }
        table->base.has_own_columns |= index < 0 && !computed;
        if (index >= 0) {
            found[index] = true;
            bind_column(&table->base, (size_t)index, lite_text(columns, 1), computed, findings);
        }
    }
    for (size_t i = 0; ok && i < source->column_count; i++) {
        if (!found[i])
            target_table_lacks(&table->base, i, findings);
    }
    for (size_t i = 0; i < COUNT_OF(row_ids) && table->row_id == NULL; i++)
        table->row_id = row_ids[i];
    if (source->key_count == 0 && table->row_id == NULL)
        findings_add(findings, TARGET_CANNOT_HOLD, source->label,
                     "its columns hide SQLite's rowid");
    return ok;
}

static bool note_indexes(LiteTarget *target, TargetTable *table, const char *name, Error *error)
{
    sqlite3_stmt *leading = lite_statement(
        target, error,
        "SELECT c.name, i.\"unique\" AND i.origin <> 'pk' FROM pragma_index_list(?1) i,"
        " pragma_index_info(i.name) c WHERE c.seqno = 0"
        " UNION ALL SELECT name, 0 FROM pragma_table_info(?1) WHERE pk = 1",
        name);
    bool has_row = false;
    bool ok = true;
    while ((ok = lite_step(target, leading, &has_row, error)) && has_row) {
        int32_t column = find_ignoring_case(table->source, lite_text(leading, 0));
        table->key_is_indexed |= column >= 0 && table_def_in_key(table->source, (size_t)column);

        table->has_other_unique_keys |= sqlite3_column_int(leading, 1) != 0;
    }
    return ok;
}

static bool note_unique_keys(LiteTarget *target, TargetTable *table, const char *name, Error *error)
{
    sqlite3_stmt *parts = lite_statement(
        target, error,
        "SELECT c.name, c.seqno = 0 FROM pragma_index_list(?1) i, pragma_index_info(i.name) c"
        " WHERE i.\"unique\" AND NOT i.partial AND i.origin <> 'pk'"
        " UNION ALL SELECT * FROM (SELECT name, pk = 1 FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk)",
        name);
    bool has_row = false;
    bool filled = false;
    bool ok = true;
    while ((ok = lite_step(target, parts, &has_row, error)) && has_row) {
        bool starts_index = sqlite3_column_int(parts, 1) != 0;
        table->has_unique_key |= starts_index && filled;
        filled =
            (filled || starts_index) && find_ignoring_case(table->source, lite_text(parts, 0)) >= 0;
    }
    table->has_unique_key |= filled;
    return ok;
}

/* OR ABORT overrides a table's own ON CONFLICT, which could replace or ignore a row in silence. */
static void write_statements(LiteTable *table)
{
    const TargetTable *base = &table->base;
    const TableDef *source = base->source;
    Arena *arena = &table->base.arena;
    Buffer names = {0};
    Buffer values = {0};
    Buffer matched = {0};
    Buffer conditions = {0};
    for (size_t i = 0; i < source->column_count; i++) {
        if (base->stored[i]) {
            buffer_format(&values, "%s?%zu", names.size > 0 ? ", " : "", i + 1);
            buffer_add_text(&names, names.size > 0 ? ", " : "");
            lite_add_name(&names, source->columns[i].name);
        }
        if (target_table_matches(base, i)) {
            buffer_add_text(&matched, matched.size > 0 ? ", " : "");
            lite_add_name(&matched, source->columns[i].name);
            buffer_add_text(&conditions, conditions.size > 0 ? " AND " : "");
            lite_add_name(&conditions, source->columns[i].name);
            buffer_format(&conditions, " IS ?%zu%s", source->column_count + i + 1,
                          source->key_count > 0 ? "" : " COLLATE BINARY");
        }
    }
    table->insert = arena_format(arena, "INSERT OR ABORT INTO %s (%s) VALUES (%s)", base->label,
                                 buffer_text(&names), buffer_text(&values));
    table->matched = arena_text(arena, buffer_text(&matched));
    table->where =
        source->key_count > 0 || table->row_id == NULL
            ? arena_text(arena, buffer_text(&conditions))
            : arena_format(arena, "%s = (SELECT %s FROM %s WHERE %s LIMIT 1)", table->row_id,
                           table->row_id, base->label, buffer_text(&conditions));
    buffer_free(&names);
    buffer_free(&values);
    buffer_free(&matched);
    buffer_free(&conditions);
}

TargetTable *lite_bind_table(Target *base, const TableDef *source, TableName name,
                             Findings *findings, Error *error)
{
    LiteTarget *target = lite_target(base);
    LiteTable *table = memory_new(1, sizeof(LiteTable));
    buffer_clear(&target->sql);
    lite_add_name(&target->sql, name.name);
    target_table_init(&table->base, source, buffer_text(&target->sql));

    bool is_table = false;
    sqlite3_stmt *lookup = lite_statement(
        target, error,
        "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ? COLLATE NOCASE", name.name);
    bool ok = lite_run(target, lookup, &is_table, error);
    if (ok && !is_table)
        findings_add(findings, TARGET_NOT_A_TABLE, table->base.label);
    else if (ok)
        ok = bind_columns(target, table, name.name, findings, error) &&
             note_indexes(target, &table->base, name.name, error) &&
             note_unique_keys(target, &table->base, name.name, error);
    if (!ok) {
        lite_unbind_table(base, &table->base);
        return NULL;
    }
    write_statements(table);
    return &table->base;
}

static bool bind_value(const TargetTable *table, sqlite3_stmt *statement, size_t parameter,
                       const Value *row, size_t column, Error *error)
{
    const Column *source = &table->source->columns[column];
    int outcome = lite_bind(statement, (int)parameter, source->type.logical, row[column]);
    if (outcome == SQLITE_OK)
        return true;
    fail(error, TARGET_REFUSED, sqlite3_errstr(outcome));
    error_wrap(error, "column %s", source->name);
    return false;
}

static bool bind_change(const TargetTable *table, sqlite3_stmt *statement, Change change,
                        Error *error)
{
    size_t count = table->source->column_count;
    bool ok = statement != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        if (change.after != NULL && target_table_sets(table, change.after, i))
            ok = bind_value(table, statement, i + 1, change.after, i, error);
        if (ok && change.before != NULL && target_table_matches(table, i))
            ok = bind_value(table, statement, count + i + 1, change.before, i, error);
    }
    return ok;
}

static bool change_row(LiteTarget *target, const TargetTable *table, sqlite3_stmt *statement,
                       Change change, Error *error)
{
    bool has_row = false;
    return bind_change(table, statement, change, error) &&
           lite_run(target, statement, &has_row, error) &&
           (table->matches_many ||
            target_check_row_count(table->label, change.kind, 1,
                                   (uint64_t)sqlite3_changes(target->db), error));
}

static sqlite3_stmt *prepare(LiteTarget *target, const char *sql, Error *error)
{
    lite_trim_statements(target, MOST_STATEMENTS);
    return lite_statement(target, error, sql);
}

bool lite_insert(Target *base, TargetTable *table, RowSet rows, Error *error)
{
    LiteTarget *target = lite_target(base);
    sqlite3_stmt *statement = prepare(target, ((LiteTable *)table)->insert, error);
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = change_row(target, table, statement, (Change){CHANGE_INSERT, .after = rows.rows[i]},
                        error);
    return ok;
}

bool lite_load(Target *target, TargetTable *table, const Value *row, Error *error)
{
    return lite_insert(target, table, (RowSet){&row, 1}, error);
}

static sqlite3_stmt *prepare_update(LiteTarget *target, const TargetTable *table,
                                    const Value *before, const Value *after, Error *error)
{
    const TableDef *source = table->source;
    Buffer *sql = &target->sql;
    buffer_clear(sql);
    buffer_format(sql, "UPDATE OR ABORT %s SET", table->label);

    /* Setting a key, even to itself, costs its index an update; but something must be set. */
    size_t count = 0;
    for (int with_key = 0; with_key <= 1 && count == 0; with_key++) {
        for (size_t i = 0; i < source->column_count; i++) {
            if (!target_table_sets(table, after, i) ||
                (!with_key && table_def_in_key(source, i) && value_equal(before[i], after[i])))
                continue;
            buffer_add_text(sql, count++ > 0 ? ", " : " ");
            lite_add_name(sql, source->columns[i].name);
            buffer_format(sql, " = ?%zu", i + 1);
        }
    }
    buffer_format(sql, " WHERE %s", ((const LiteTable *)table)->where);
    return prepare(target, buffer_text(sql), error);
}

bool lite_update_one(Target *base, TargetTable *table, const Value *before, const Value *after,
                     Error *error)
{
    LiteTarget *target = lite_target(base);
    return change_row(target, table, prepare_update(target, table, before, after, error),
                      (Change){CHANGE_UPDATE, .before = before, .after = after}, error);
}

bool lite_update(Target *base, TargetTable *table, RowSet rows, Error *error)
{
    LiteTarget *target = lite_target(base);
    sqlite3_stmt *statement = prepare_update(target, table, rows.rows[0], rows.rows[0], error);
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = change_row(target, table, statement,
                        (Change){CHANGE_UPDATE, .before = rows.rows[i], .after = rows.rows[i]},
                        error);
    return ok;
}

bool lite_remove(Target *base, TargetTable *table, RowSet rows, Error *error)
{
    LiteTarget *target = lite_target(base);
    const LiteTable *bound = (const LiteTable *)table;
    Buffer *sql = &target->sql;
    bool with_index = !table->key_is_indexed && rows.count >= WORTH_AN_INDEX;
    buffer_clear(sql);
    buffer_format(sql, "CREATE INDEX tailrace_finder ON %s (%s)", table->label, bound->matched);
    bool ok = !with_index || lite_execute(target, buffer_text(sql), error);

    buffer_clear(sql);
    buffer_format(sql, "DELETE FROM %s WHERE %s", table->label, bound->where);
    sqlite3_stmt *statement = ok ? prepare(target, buffer_text(sql), error) : NULL;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = change_row(target, table, statement, (Change){CHANGE_DELETE, .before = rows.rows[i]},
                        error);
    return ok && (!with_index || lite_execute(target, "DROP INDEX tailrace_finder", error));
}

bool lite_find_rows(Target *base, TargetTable *table, RowSet rows, bool *found, Error *error)
{
    LiteTarget *target = lite_target(base);
    buffer_clear(&target->sql);
    buffer_format(&target->sql, "SELECT 1 FROM %s WHERE %s", table->label,
                  ((const LiteTable *)table)->where);
    sqlite3_stmt *statement = prepare(target, buffer_text(&target->sql), error);
    bool ok = true;
    for (size_t i = 0; ok && i < rows.count; i++)
        ok = bind_change(table, statement, (Change){.before = rows.rows[i]}, error) &&
             lite_run(target, statement, &found[i], error);
    return ok;
}

/* SQLite's own text for a real has too few digits. */
static Value read_value(sqlite3_stmt *statement, int column, Arena *arena)
{
    int class = sqlite3_column_type(statement, column);
    if (class == SQLITE_NULL)
        return (Value){.state = VALUE_NULL};
    if (class == SQLITE_FLOAT) {
        const char *text = arena_format(arena, "%.17g", sqlite3_column_double(statement, column));
        return value_of(text, strlen(text));
    }
    const char *data = sqlite3_column_blob(statement, column);
    return value_of(data != NULL ? data : "", (size_t)sqlite3_column_bytes(statement, column));
}

static bool hand_over(LiteTarget *target, const TargetTable *table, sqlite3_stmt *statement,
                      RowTaker *take, void *context, Error *error)
{
    size_t count = table->source->column_count;
    Value *values = memory_new(count, sizeof(Value));
    bool has_row = false;
    bool ok = true;
    while (ok && (ok = lite_step(target, statement, &has_row, error)) && has_row) {
        Arena arena = {0};
        for (size_t i = 0; i < count; i++) {
            values[i] = read_value(statement, (int)i, &arena);
            if (table->source->columns[i].type.logical == TYPE_BOOLEAN)
                values[i] = target_boolean_of(values[i]);
        }
        ok = take(context, values, error);
        arena_free(&arena);
    }
    sqlite3_reset(statement);
    free(values);
    return ok;
}

bool lite_select(Target *base, TargetTable *table, RowChoice choice, RowTaker *take, void *context,
                 Error *error)
{
    LiteTarget *target = lite_target(base);
    RowSet keys = choice.keys;
    buffer_clear(&target->sql);
    for (size_t i = 0; i < table->source->column_count; i++) {
        buffer_add_text(&target->sql, i > 0 ? ", " : "SELECT ");
        if (table->source->columns[i].unlogged)
            buffer_add_text(&target->sql, "NULL");
        else
            lite_add_name(&target->sql, table->source->columns[i].name);
    }
    buffer_format(&target->sql, " FROM %s WHERE %s", table->label,
                  keys.count > 0 ? ((const LiteTable *)table)->where : "1");
    sqlite3_stmt *statement = prepare(target, buffer_text(&target->sql), error);
    bool ok = true;
    for (size_t i = 0; ok && (i == 0 || i < keys.count); i++)
        ok = bind_change(table, statement, (Change){.before = keys.count > 0 ? keys.rows[i] : NULL},
                         error) &&
             hand_over(target, table, statement, take, context, error);
    return ok;
}

bool lite_clear(Target *base, TargetTable *table, bool abrupt, Error *error)
{
    LiteTarget *target = lite_target(base);
    (void)abrupt;
    buffer_clear(&target->sql);
    buffer_format(&target->sql, "DELETE FROM %s", table->label);
    return lite_execute(target, buffer_text(&target->sql), error);
}
