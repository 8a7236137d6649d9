#include "drivers/target.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

void table_plan_add(TablePlan *plan, const char ***list, size_t *count, Buffer *text)
{
    *ARENA_PUSH(&plan->arena, *list, *count) = arena_text(&plan->arena, buffer_text(text));
    buffer_free(text);
}

void table_plan_run(TablePlan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_new(&plan->arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    *ARENA_PUSH(&plan->arena, plan->creation, plan->creation_count) = text;
}

const char *table_plan_quote(TablePlan *plan, const char *text, char quote)
{
    Buffer quoted = {0};
    buffer_add_quoted(&quoted, text, quote);
    const char *kept = arena_text(&plan->arena, buffer_text(&quoted));
    buffer_free(&quoted);
    return kept;
}

void table_plan_omit(TablePlan *plan, const char *format, ...)
{
    char text[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    *ARENA_PUSH(&plan->arena, plan->omissions, plan->omission_count) =
        arena_text(&plan->arena, text);
}

void table_plan_start(TablePlan *plan, const TableDef *source)
{
    plan->column_types = arena_new(&plan->arena, source->column_count, sizeof(char *));
    if (source->partitioned)
        table_plan_omit(plan, "partitioning: all rows go into one table");
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        if (column->default_expression != NULL)
            table_plan_omit(plan, "default of column %s", column->name);
        if (column->identity != NULL)
            table_plan_omit(plan, "identity of column %s: its values are copied", column->name);
    }
    for (size_t i = 0; i < source->index_count; i++) {
        if (source->indexes[i].special != NULL)
            table_plan_omit(plan, "index %s: %s", source->indexes[i].name,
                            source->indexes[i].special);
    }
    for (size_t i = 0; i < source->foreign_key_count; i++)
        table_plan_omit(plan, "foreign key %s", source->foreign_keys[i].name);
    for (size_t i = 0; i < source->check_count; i++)
        table_plan_omit(plan, "check %s", source->checks[i].name);
}

bool table_plan_omit_expression(TablePlan *plan, const TableDef *source, const Column *column)
{
    if (!column->unlogged) {
        table_plan_omit(plan, "expression of column %s: its values are copied", column->name);
        return true;
    }
    table_plan_omit(plan, "generated column %s", column->name);
    findings_add(&plan->findings, GENERATED_NOT_CARRIED, column->name, source->label);
    return false;
}

bool table_plan_keeps_index(TablePlan *plan, const Index *index, const char *methods)
{
    if (index->method != NULL && index->special == NULL &&
        !text_in_list(index->method, strlen(index->method), methods)) {
        table_plan_omit(plan, "index %s: the target has no method %s", index->name, index->method);
        return false;
    }
    for (size_t i = 0; i < index->part_count; i++) {
        if (plan->column_types[index->parts[i].column] == NULL) {
            table_plan_omit(plan, "index %s: a column of it is left out", index->name);
            return false;
        }
    }
    return index->part_count > 0;
}

bool table_plan_needs_key_index(TablePlan *plan, const TableDef *source, Index *index)
{
    for (size_t i = 0; i < source->index_count; i++) {
        if (table_def_index_is_key(source, &source->indexes[i]))
            return false;
    }
    *index = (Index){0};
    for (size_t i = 0; i < source->key_count; i++)
        ARENA_PUSH(&plan->arena, index->parts, index->part_count)->column = source->key[i];
    return source->key_count > 0;
}

void table_plan_free(TablePlan *plan)
{
    findings_free(&plan->findings);
    arena_free(&plan->arena);
    *plan = (TablePlan){0};
}

void target_table_init(TargetTable *table, const TableDef *source, const char *label)
{
    table->source = source;
    table->label = arena_text(&table->arena, label);
    table->stored = arena_new(&table->arena, source->column_count, sizeof(bool));
}

void target_table_set_limit(TargetTable *table, size_t column, TypeLimit limit)
{
    if (limit.characters == TYPE_UNBOUNDED && limit.scale == TYPE_UNBOUNDED)
        return;
    if (table->limits == NULL) {
        table->limits = arena_new(&table->arena, table->source->column_count, sizeof(TypeLimit));
        for (size_t i = 0; i < table->source->column_count; i++)
            table->limits[i] = TYPE_NO_LIMIT;
    }
    table->limits[column] = limit;
}

bool target_table_check_limits(const TargetTable *table, const Value *row, Error *error)
{
    for (size_t i = 0; table->limits != NULL && row != NULL && i < table->source->column_count;
         i++) {
        if (row[i].state != VALUE_PRESENT ||
            type_limit_admits(table->limits[i], row[i].data, row[i].size))
            continue;
        fail(error, VALUE_DOES_NOT_FIT, table->source->columns[i].name, table->label);
        return error_number(error, table->limits[i].characters != TYPE_UNBOUNDED
                                       ? NUMBER_TOO_LONG
                                       : NUMBER_TOO_MANY_DIGITS);
    }
    return true;
}

bool target_table_pair(TargetTable *table, size_t column, bool target_generates, Findings *findings)
{
    const Column *source = &table->source->columns[column];
    table->stored[column] = !target_generates && !source->unlogged;
    if (target_generates ? source->generated_expression != NULL : !source->unlogged)
        return true;
    findings_add(findings, TARGET_GENERATES_DIFFERENTLY, source->name, table->label,
                 target_generates ? "target" : "source", target_generates ? "source" : "target");
    return false;
}

void target_table_lacks(const TargetTable *table, size_t column, Findings *findings)
{
    const Column *lacking = &table->source->columns[column];
    if (table_def_in_key(table->source, column))
        findings_add(findings, TARGET_KEY_COLUMN_MISSING, table->label, lacking->name);
    else if (!lacking->unlogged)
        findings_add(findings, TARGET_COLUMN_MISSING, table->label, lacking->name);
}

bool target_table_matches(const TargetTable *table, size_t column)
{
    return table->source->key_count > 0 ? table_def_in_key(table->source, column)
                                        : table->stored[column];
}

bool target_check_row_count(const char *label, ChangeKind kind, uint64_t expected,
                            uint64_t affected, Error *error)
{
    if (affected == expected)
        return true;
    fail(error, ROW_COUNT_WRONG, change_kind_name(kind), affected, label, expected);
    return error_number(error, affected == 0 ? NUMBER_NO_ROW : "");
}

void target_add_relabeling(Buffer *sql, const Alteration *alteration)
{
    Buffer changed = {0};
    buffer_add_text(sql, " SET ");
    buffer_add_quoted(sql, alteration->column->name, '"');
    buffer_add_text(sql, " = CASE ");
    buffer_add_quoted(sql, alteration->column->name, '"');
    for (size_t i = 0; i < alteration->old_type->member_count; i++) {
        const char *old = alteration->old_type->members[i].name;
        const char *new = alteration->new_type->members[i].name;
        if (text_equal(old, new))
            continue;
        buffer_add_text(sql, " WHEN ");
        buffer_add_quoted(sql, old, '\'');
        buffer_add_text(sql, " THEN ");
        buffer_add_quoted(sql, new, '\'');
        buffer_add_text(&changed, changed.size > 0 ? ", " : "");
        buffer_add_quoted(&changed, old, '\'');
    }
    buffer_add_text(sql, " END WHERE ");
    buffer_add_quoted(sql, alteration->column->name, '"');
    buffer_format(sql, " IN (%s)", buffer_text(&changed));
    buffer_free(&changed);
}

Value target_boolean_of(Value stored)
{
    bool is_true = value_equal(stored, value_of("1", 1));
    return is_true || value_equal(stored, value_of("0", 1)) ? value_of(is_true ? "t" : "f", 1)
                                                            : stored;
}

bool target_statement_changes_rows(const char *statement)
{
    return text_in_list(statement, strcspn(statement, " "), "INSERT UPDATE DELETE");
}

Value target_missing_value(const Column *column, Buffer *bytes)
{
    const char *text = column->missing_value;
    if (text == NULL)
        return (Value){.state = VALUE_NULL};
    if (column->type.logical != TYPE_BINARY || !text_starts_with(text, "\\x"))
        return value_of(text, strlen(text));
    for (text += 2; text[0] != '\0' && text[1] != '\0'; text += 2)
        buffer_add_char(bytes, (char)strtol((char[]){text[0], text[1], '\0'}, NULL, 16));
    return value_of(buffer_text(bytes), bytes->size);
}

void target_spell_checkpoint(TrailPosition previous, const TargetCheckpoint *checkpoint,
                             CheckpointTexts texts)
{
    const uint64_t numbers[] = {checkpoint->trail.incarnation,
                                checkpoint->trail.sequence,
                                checkpoint->trail.offset,
                                (uint64_t)checkpoint->commit_time_us,
                                previous.incarnation,
                                previous.sequence,
                                previous.offset};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        snprintf(texts[i], sizeof(texts[i]), "%" PRIu64, numbers[i]);
}

void name_list_add(NameList *list, const char *schema, const char *table)
{
    *ARENA_PUSH(&list->arena, list->items, list->count) =
        (TableName){arena_text(&list->arena, schema), arena_text(&list->arena, table)};
}
