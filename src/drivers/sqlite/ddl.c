#include "drivers/sqlite/ddl.h"

#include <strings.h>

#include "base/text.h"
#include "drivers/sqlite/types.h"
#include "model/expression.h"

/* What an expression yields. Only over integers, text and truth values does SQLite compute exactly
 * as a source does. */
typedef enum {
    YIELDS_UNSURE,
    YIELDS_INTEGER,
    YIELDS_TEXT,
    YIELDS_TRUTH,
} Yield;

static Yield yield_of_type(const Type *type)
{
    if (type_is_integer(type->logical))
        return YIELDS_INTEGER;
    if (type->logical == TYPE_BOOLEAN)
        return YIELDS_TRUTH;
    return type->logical == TYPE_TEXT ? YIELDS_TEXT : YIELDS_UNSURE;
}

static Yield add_expression(Buffer *sql, const TableDef *table, const Expression *node);

/* What all operands yield, if they agree. */
static Yield add_operands(Buffer *sql, const TableDef *table, const Expression *node,
                          const char *separator)
{
    Yield common = YIELDS_UNSURE;
    for (size_t i = 0; i < node->operand_count; i++) {
        if (i > 0)
            buffer_format(sql, " %s ", separator);
        Yield yield = add_expression(sql, table, node->operands[i]);
        common = i == 0 || yield == common ? yield : YIELDS_UNSURE;
    }
    return common;
}

static Yield add_operation(Buffer *sql, const TableDef *table, const Expression *node)
{
    const char *name = node->text;
    buffer_format(sql, "(%s ", node->kind == EXPRESSION_PREFIX ? name : "");
    Yield operands = add_operands(sql, table, node, name);
    buffer_format(sql, " %s)", node->kind == EXPRESSION_POSTFIX ? name : "");
    if (operands == YIELDS_UNSURE)
        return YIELDS_UNSURE;
    if (node->kind == EXPRESSION_POSTFIX || text_is_one_of(name, "AND OR NOT") ||
        (operands == YIELDS_INTEGER && text_is_one_of(name, "= <> < <= > >=")))
        return YIELDS_TRUTH;
    return text_is_one_of(name, operands == YIELDS_INTEGER ? "+ - * / %" : "||") ? operands
                                                                                 : YIELDS_UNSURE;
}

static Yield add_function(Buffer *sql, const TableDef *table, const Expression *node)
{
    bool length = text_is_one_of(node->text, "length char_length character_length");
    buffer_format(sql, "%s(", length ? "length" : node->text);
    Yield operands = add_operands(sql, table, node, ",");
    buffer_add_char(sql, ')');
    if (length)
        return operands == YIELDS_TEXT ? YIELDS_INTEGER : YIELDS_UNSURE;
    bool same = text_is_one_of(node->text, operands == YIELDS_INTEGER ? "abs nullif" : "") ||
                (text_equal(node->text, "coalesce") && node->operand_count > 1);
    return same ? operands : YIELDS_UNSURE;
}

static Yield add_case(Buffer *sql, const TableDef *table, const Expression *node)
{
    Yield result = YIELDS_UNSURE;
    bool sure = true;
    buffer_add_text(sql, "CASE");
    for (size_t i = 0; i < node->operand_count; i++) {
        buffer_add_text(sql, expression_case_word(node, i));
        Yield yield = add_expression(sql, table, node->operands[i]);
        result = i == 1 ? yield : result;
        sure &= yield == (i % 2 == 0 && i + 1 < node->operand_count ? YIELDS_TRUTH : result);
    }
    buffer_add_text(sql, " END");
    return sure ? result : YIELDS_UNSURE;
}

static Yield add_cast(Buffer *sql, const TableDef *table, const Expression *node)
{
    bool to_text = text_equal(node->text, "text") || text_equal(node->text, "character varying");
    bool to_integer = text_is_one_of(node->text, "smallint integer bigint");
    buffer_add_text(sql, "CAST(");
    Yield operand = add_expression(sql, table, node->operands[0]);
    buffer_add_text(sql, to_text ? " AS TEXT)" : " AS INTEGER)");

    /* A negative constant is written as a string and a cast. */
    if (to_integer && (operand == YIELDS_INTEGER || node->operands[0]->kind == EXPRESSION_STRING))
        return YIELDS_INTEGER;
    return to_text && (operand == YIELDS_TEXT || operand == YIELDS_INTEGER) ? YIELDS_TEXT
                                                                            : YIELDS_UNSURE;
}

static Yield add_expression(Buffer *sql, const TableDef *table, const Expression *node)
{
    switch (node->kind) {
    case EXPRESSION_COLUMN:
        lite_add_name(sql, node->text);
        return yield_of_type(&table->columns[table_def_find_column(table, node->text)].type);
    case EXPRESSION_NUMBER:
        buffer_add_text(sql, node->text);
        return strchr(node->text, '.') == NULL ? YIELDS_INTEGER : YIELDS_UNSURE;
    case EXPRESSION_STRING:
        buffer_add_quoted(sql, node->text, '\'');
        return YIELDS_TEXT;
    case EXPRESSION_CAST:
        return add_cast(sql, table, node);
    case EXPRESSION_FUNCTION:
        return add_function(sql, table, node);
    case EXPRESSION_CASE:
        return add_case(sql, table, node);
    case EXPRESSION_PREFIX:
    case EXPRESSION_INFIX:
    case EXPRESSION_POSTFIX:
        return add_operation(sql, table, node);
    default:
        return YIELDS_UNSURE;
    }
}

/* Where the source logs a generated column's values, they are simply stored. */
static bool plan_generated(TablePlan *plan, const TableDef *source, const Column *column,
                           Buffer *clause)
{
    const Expression *root = expression_parse(column->generated_expression, source, &plan->arena);
    Yield wanted = yield_of_type(&column->type);
    buffer_add_text(clause, " GENERATED ALWAYS AS (");
    bool exact = column->unlogged && root != NULL && wanted != YIELDS_UNSURE &&
                 add_expression(clause, source, root) == wanted;
    buffer_add_text(clause, ") STORED");
    if (!exact)
        buffer_clear(clause);
    return exact || table_plan_omit_expression(plan, source, column);
}

void lite_plan_column(TablePlan *plan, const TableDef *source, size_t index, Buffer *sql)
{
    const Column *column = &source->columns[index];
    Buffer generated = {0};
    if (column->generated_expression == NULL || plan_generated(plan, source, column, &generated)) {
        plan->column_types[index] = column->target_type != NULL
                                        ? column->target_type
                                        : lite_class_name(lite_class_of(column->type.logical));
        buffer_add_text(sql, sql->size == 0 || sql->data[sql->size - 1] == '(' ? "" : ", ");
        lite_add_name(sql, column->name);
        buffer_format(sql, " %s%s%s", plan->column_types[index], buffer_text(&generated),
                      column->not_null ? " NOT NULL" : "");
    }
    buffer_free(&generated);

    if (column->collation != NULL)
        table_plan_omit(plan, "collation of column %s", column->name);
    for (size_t other = 0; other < index; other++) {
        if (strcasecmp(source->columns[other].name, column->name) == 0)
            findings_add(&plan->findings, TARGET_CANNOT_HOLD, source->label,
                         "two of its columns' names differ only in case");
    }
}

void lite_add_index_parts(const TableDef *source, const Index *index, Buffer *sql)
{
    for (size_t i = 0; i < index->part_count && !index->parts[i].included; i++) {
        buffer_add_text(sql, i > 0 ? ", " : " (");
        lite_add_name(sql, source->columns[index->parts[i].column].name);
        buffer_add_text(sql, index->parts[i].descending ? " DESC" : "");
    }
    buffer_add_char(sql, ')');
}

bool lite_is_primary_key(const TableDef *source, const Index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (source->columns[index->parts[i].column].unlogged)
            return false;
    }
    return index->primary && !index->deferrable && index->part_count > 0;
}

bool lite_plan_index(LiteTarget *target, TablePlan *plan, const TableDef *source, const char *table,
                     const Index *index, const char *replaced, Error *error)
{
    if (!table_plan_keeps_index(plan, index, ""))
        return true;
    if (index->deferrable)
        table_plan_omit(plan, "uniqueness of index %s: SQLite cannot defer it", index->name);

    /* Indexes and tables of all the source's schemas share one set of names here. */
    const char *name = index->name;
    if (name == NULL || !text_starts_with(name, table))
        name = arena_format(&plan->arena, "%s_%s", table, name != NULL ? name : "key");
    for (bool taken = true; taken;) {
        sqlite3_stmt *lookup = lite_statement(target, error,
                                              "SELECT 1 FROM sqlite_schema WHERE name = ?1 COLLATE"
                                              " NOCASE AND tbl_name <> ?2 COLLATE NOCASE",
                                              name, replaced);
        if (!lite_run(target, lookup, &taken, error))
            return false;
        name = taken ? arena_format(&plan->arena, "%s_", name) : name;
    }

    Buffer sql = {0};
    buffer_format(&sql, "CREATE %sINDEX ", index->unique && !index->deferrable ? "UNIQUE " : "");
    lite_add_name(&sql, name);
    buffer_add_text(&sql, " ON ");
    lite_add_name(&sql, table);
    lite_add_index_parts(source, index, &sql);

    /* Resuming a load deletes by key, so that index cannot wait for the rows. */
    if (index->name == NULL || table_def_index_is_key(source, index))
        table_plan_add(plan, &plan->creation, &plan->creation_count, &sql);
    else
        table_plan_add(plan, &plan->completion, &plan->completion_count, &sql);
    return true;
}

bool lite_plan_table(Target *base, const TableDef *source, const Placement *placement,
                     TablePlan *plan, Error *error)
{
    LiteTarget *target = lite_target(base);
    const char *table = placement->name.name;
    table_plan_start(plan, source);
    if (strncasecmp(table, "sqlite_", 7) == 0 || strcasecmp(table, target->checkpoints) == 0 ||
        strcasecmp(table, MEMORY_TABLE) == 0)
        findings_add(&plan->findings, TARGET_CANNOT_HOLD, source->label, "its name is reserved");

    Buffer sql = {0};
    buffer_add_text(&sql, "CREATE TABLE ");
    lite_add_name(&sql, table);
    buffer_add_text(&sql, " (");
    for (size_t i = 0; i < source->column_count; i++)
        lite_plan_column(plan, source, i, &sql);
    if (sql.data[sql.size - 1] == '(')
        findings_add(&plan->findings, TARGET_CANNOT_HOLD, source->label, "it has no columns");
    for (size_t i = 0; i < source->index_count; i++) {
        if (lite_is_primary_key(source, &source->indexes[i])) {
            buffer_add_text(&sql, ", PRIMARY KEY");
            lite_add_index_parts(source, &source->indexes[i], &sql);
        }
    }
    buffer_add_char(&sql, ')');
    table_plan_add(plan, &plan->creation, &plan->creation_count, &sql);

    bool ok = true;
    for (size_t i = 0; ok && i < source->index_count; i++)
        ok = lite_is_primary_key(source, &source->indexes[i]) ||
             lite_plan_index(target, plan, source, table, &source->indexes[i], table, error);
    Index key_index;
    return ok && (!table_plan_needs_key_index(plan, source, &key_index) ||
                  lite_plan_index(target, plan, source, table, &key_index, table, error));
}
