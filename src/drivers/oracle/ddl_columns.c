/* The clauses that add, modify, rename and remove columns. */
#include "base/text.h"
#include "drivers/oracle/ddl_draft.h"
#include "drivers/oracle/types.h"

enum {
    MOST_COLUMNS = 4096,
};

/* What a statement says of one column, apart from its constraints. */
typedef struct {
    SqlReader default_start;
    const SqlToken *default_end; /* NULL without a DEFAULT */
    bool is_on_null;
    bool has_unit; /* its length says BYTE or CHAR */
} Clauses;

static void forget_storage(OraTable *table)
{
    table->storage = NULL;
    table->storage_count = 0;
}

/* Leaves the reader where it was unless a type that we know is next. */
static bool take_type(Draft *draft, Type *type, Clauses *clauses)
{
    SqlReader ahead = *draft->sql;
    Buffer text = {0};
    if (ahead.at->kind != SQL_WORD)
        return false;
    ahead.at++;
    while (sql_takes_any(&ahead, "PRECISION VARYING CHAR CHARACTER WITH LOCAL TIME ZONE YEAR TO "
                                 "MONTH DAY SECOND") ||
           (sql_sees(&ahead, "(") && sql_pass(&ahead))) {
    }
    for (const SqlToken *token = draft->sql->at; token < ahead.at; token++)
        buffer_format(&text, "%s ", token->kind == SQL_STRING ? "'" : token->text);
    Type parsed;
    bool ok = ora_type_parse(buffer_text(&text), &parsed, &draft->table->def->arena);
    clauses->has_unit =
        strstr(buffer_text(&text), "BYTE )") != NULL || strstr(text.data, "CHAR )") != NULL;
    buffer_free(&text);
    if (ok) {
        *type = parsed;
        *draft->sql = ahead;
    }
    return ok;
}

static bool take_default(SqlReader *sql, Column *column, Clauses *clauses, Arena *arena)
{
    clauses->is_on_null = sql_takes(sql, "ON NULL");
    clauses->default_start = *sql;
    if (!ddl_pass_expression(sql))
        return false;
    clauses->default_end = sql->at;
    column->default_expression = sql_spell_default(clauses->default_start.at, sql->at, arena);
    return true;
}

static void take_identity_options(SqlReader *sql)
{
    while (sql_takes_any(sql, "START WITH LIMIT VALUE INCREMENT BY MAXVALUE NOMAXVALUE MINVALUE "
                              "NOMINVALUE CYCLE NOCYCLE CACHE NOCACHE ORDER NOORDER KEEP NOKEEP "
                              "SCALE NOSCALE EXTEND NOEXTEND - +") ||
           ((sql->at->kind == SQL_NUMBER || sql_sees(sql, "(")) && sql_pass(sql))) {
    }
}

/* An identity, or the expression of a virtual column. */
static bool take_generation(SqlReader *sql, Column *column)
{
    sql_takes(sql, "GENERATED");
    bool is_always = !sql_takes(sql, "BY DEFAULT ON NULL") && !sql_takes(sql, "BY DEFAULT");
    sql_takes(sql, "ALWAYS");
    if (sql_takes(sql, "AS IDENTITY")) {
        column->identity = is_always ? "always" : "by default";
        take_identity_options(sql);
        return true;
    }
    if (!sql_takes(sql, "AS") || !sql_sees(sql, "(") || !sql_pass(sql))
        return false;
    sql_takes(sql, "VIRTUAL");

    /* Oracle's expressions do not mean the same to any other engine. */
    column->generated_expression = "";
    column->unlogged = column->generated_on_read = true;
    return true;
}

static void require_value(Draft *draft, const Column *column, bool of_default)
{
    OraRule *rule = ddl_find_not_null(draft, column->name);
    if (rule == NULL) {
        rule = ddl_add_rule(draft, RULE_NOT_NULL, NULL);
        ddl_add_rule_column(draft, rule, column->name);
    }
    rule->is_of_default |= of_default;
}

static bool take_clauses(Draft *draft, Column *column, Clauses *clauses)
{
    SqlReader *sql = draft->sql;
    for (bool ok = true; ok;) {
        if (sql_takes(sql, "DEFAULT"))
            ok = take_default(sql, column, clauses, &draft->table->def->arena);
        else if (sql_sees_any(sql, "GENERATED AS"))
            ok = take_generation(sql, column);
        else if (ddl_sees_constraint(sql, true))
            ok = ddl_add_constraint(draft, column->name);
        else if (sql_takes_any(sql, "COLLATE ANNOTATIONS"))
            ok = sql_pass(sql);
        else if (!sql_takes_any(sql, "VISIBLE INVISIBLE SORT"))
            return true;
    }
    return false;
}

static bool fill_old_rows(Draft *draft, Column *column, const Clauses *clauses)
{
    OraTable *table = draft->table;
    if (column->identity != NULL)
        return draft_lose(draft, "the identity column %s was added", column->name);
    if (clauses->default_end == NULL)
        return true;
    if (!ddl_evaluate_default(clauses->default_start, clauses->default_end, &column->type,
                              &column->missing_value, &table->def->arena))
        return draft_lose(draft, "column %s was added with a default that is no plain constant",
                          column->name);

    /* Oracle may add a hidden column, to tell a NULL from the default. */
    const OraRule *not_null = ddl_find_not_null(draft, column->name);
    if (not_null == NULL || not_null->is_unvalidated || not_null->is_deferrable) {
        forget_storage(table);
        table->drops_in_place = false;
    }
    return true;
}

bool ddl_add_column(Draft *draft)
{
    OraTable *table = draft->table;
    TableDef *def = table->def;
    Clauses clauses = {0};
    Column column = {.name = arena_text(&def->arena, sql_take_name(draft->sql))};
    if (column.name == NULL || def->column_count >= MOST_COLUMNS ||
        table_def_find_column(def, column.name) >= 0)
        return false;
    if (!take_type(draft, &column.type, &clauses))
        return draft_lose(draft, "column %s was added with a type that is not known", column.name);
    if (!take_clauses(draft, &column, &clauses))
        return false;
    if (clauses.is_on_null || column.identity != NULL)
        require_value(draft, &column, clauses.is_on_null);
    if (!draft->is_new && !fill_old_rows(draft, &column, &clauses))
        return false;

    column.id = ora_column_id(column.name, draft->is_new ? 0 : draft->statement->scn);
    *ARENA_PUSH(&def->arena, def->columns, def->column_count) = column;
    if (!column.unlogged && (table->storage != NULL || draft->is_new))
        *ARENA_PUSH(&table->arena, table->storage, table->storage_count) = column.id;
    return true;
}

static Column *take_existing(Draft *draft)
{
    TableDef *def = draft->table->def;
    const char *name = sql_take_name(draft->sql);
    int32_t index = name != NULL ? table_def_find_column(def, name) : -1;
    if (name != NULL && index < 0)
        draft_lose(draft, "a DDL statement names the unknown column %s", name);
    return index >= 0 ? &def->columns[index] : NULL;
}

/* Without a unit, the session decides whether a CHAR is now padded to bytes or to characters. */
static bool keeps_values(const Type *old, const Type *new, const Clauses *clauses)
{
    return ora_type_keeps_values(old, new) &&
           (ora_type_of(new) != ORA_TYPE_CHAR || new->source_modifier == 1 || clauses->has_unit);
}

bool ddl_modify_column(Draft *draft)
{
    Column *column = take_existing(draft);
    if (column == NULL)
        return false;
    Column old = *column;
    Clauses clauses = {0};
    if (take_type(draft, &column->type, &clauses) &&
        !keeps_values(&old.type, &column->type, &clauses))
        return draft_lose(draft, "column %s was altered from %s to %s", column->name, old.type.name,
                          column->type.name);
    bool loses_identity = sql_takes(draft->sql, "DROP IDENTITY");
    if (!take_clauses(draft, column, &clauses) || column->unlogged != old.unlogged)
        return false;

    OraRule *not_null = ddl_find_not_null(draft, column->name);
    bool leaves_on_null = not_null != NULL && not_null->is_of_default &&
                          clauses.default_end != NULL && !clauses.is_on_null;
    if (loses_identity)
        column->identity = NULL;
    if (clauses.is_on_null)
        require_value(draft, column, true);
    else if (not_null != NULL && (loses_identity || leaves_on_null))
        ddl_remove_rule(draft, not_null);

    /* Then nothing shows any more that it may have been added with a default. */
    bool loses_default = old.default_expression != NULL && column->default_expression == NULL;
    draft->table->drops_in_place &= !loses_default;
    draft->table->has_lost_default |= loses_default;
    return true;
}

bool ddl_rename_column(Draft *draft)
{
    TableDef *def = draft->table->def;
    Column *column = take_existing(draft);
    const char *name = sql_takes(draft->sql, "TO") ? sql_take_name(draft->sql) : NULL;
    if (column == NULL || name == NULL || table_def_find_column(def, name) >= 0)
        return false;
    ddl_rename_in_rules(draft, column->name, name);
    column->name = arena_text(&def->arena, name);
    return true;
}

void ddl_drop_unused_columns(Draft *draft)
{
    OraTable *table = draft->table;
    size_t kept = 0;
    for (size_t i = 0; i < table->storage_count; i++) {
        if (table->storage[i] != 0)
            table->storage[kept++] = table->storage[i];
    }
    table->storage_count = kept;
    if (!table->drops_in_place || kept == 0)
        forget_storage(table);
}

static bool remove_column(Draft *draft, bool *was_stored)
{
    OraTable *table = draft->table;
    TableDef *def = table->def;
    Column *column = take_existing(draft);
    if (column == NULL)
        return false;
    for (size_t i = 0; i < table->storage_count; i++)
        table->storage[i] = table->storage[i] == column->id ? 0 : table->storage[i];

    /* Of a column that was added with a default, Oracle may keep the place. */
    table->drops_in_place &= column->default_expression == NULL;
    *was_stored |= !column->unlogged;
    ddl_remove_rules_of_column(draft, column->name);
    def->column_count--;
    memmove(column, column + 1,
            (size_t)(def->columns + def->column_count - column) * sizeof(Column));
    return true;
}

bool ddl_remove_columns(Draft *draft, bool keeps_place)
{
    SqlReader *sql = draft->sql;
    OraTable *table = draft->table;
    bool was_stored = false;
    bool is_list = sql_takes(sql, "(");
    if (!is_list && !sql_takes(sql, "COLUMN"))
        return false;
    do {
        if (!remove_column(draft, &was_stored))
            return false;
    } while (is_list && sql_takes(sql, ","));
    if (is_list && !sql_takes(sql, ")"))
        return false;
    while (sql_takes(sql, "CASCADE CONSTRAINTS") || sql_takes(sql, "CASCADE CONSTRAINT") ||
           sql_takes(sql, "INVALIDATE")) {
    }

    /* Dropping a stored column drops the unused ones too. Of a virtual one, that is not known. */
    bool has_gap = false;
    for (size_t i = 0; i < table->storage_count; i++)
        has_gap |= table->storage[i] == 0;
    if (!keeps_place && was_stored)
        ddl_drop_unused_columns(draft);
    else if (!keeps_place && has_gap)
        forget_storage(table);
    return true;
}
