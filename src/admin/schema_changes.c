#include "admin/schema_changes.h"

#include "base/text.h"

__attribute__((format(printf, 2, 3))) static void note(json_t *changes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(changes, json_vsprintf(format, arguments));
    va_end(arguments);
}

static void note_column_change(json_t *changes, const Column *was, const Column *is)
{
    if (was == NULL) {
        note(changes, "column %s added: %s%s", is->name, is->type.name,
             is->not_null ? " NOT NULL" : "");
        return;
    }
    if (!text_equal(was->name, is->name))
        note(changes, "column %s renamed to %s", was->name, is->name);
    if (!text_equal(was->type.name, is->type.name))
        note(changes, "column %s changed from %s to %s", is->name, was->type.name, is->type.name);
    if (was->not_null != is->not_null)
        note(changes, "column %s made %s", is->name, is->not_null ? "NOT NULL" : "nullable");
    if (!text_equal(was->default_expression, is->default_expression))
        note(changes, "default of column %s changed", is->name);
}

static void note_key_change(json_t *changes, const TableDef *older, const TableDef *newer)
{
    bool same = older->key_count == newer->key_count;
    Buffer names = {0};
    for (size_t i = 0; i < newer->key_count; i++) {
        const Column *column = &newer->columns[newer->key[i]];
        same = same && older->columns[older->key[i]].id == column->id;
        buffer_format(&names, "%s%s", i > 0 ? ", " : "", column->name);
    }
    if (!same && newer->key_count == 0)
        note(changes, "key dropped");
    else if (!same)
        note(changes, "key changed to (%s)", buffer_text(&names));
    buffer_free(&names);
}

static void note_indexes_beyond(json_t *changes, const TableDef *def, const TableDef *other,
                                const char *fate)
{
    for (size_t i = 0; i < def->index_count; i++) {
        bool shared = false;
        for (size_t j = 0; j < other->index_count; j++)
            shared |= text_equal(def->indexes[i].name, other->indexes[j].name);
        if (!shared)
            note(changes, "index %s %s", def->indexes[i].name, fate);
    }
}

static void note_members_beyond(json_t *changes, const UserType *type, const UserType *other,
                                const char *verb)
{
    for (size_t i = 0; i < type->member_count; i++) {
        bool shared = false;
        for (size_t j = 0; j < other->member_count; j++)
            shared |= text_equal(type->members[i].name, other->members[j].name);
        if (!shared)
            note(changes, "%s %s.%s %s %s", type_user_kind_name(type->kind), type->schema,
                 type->name, verb, type->members[i].name);
    }
}

static void note_type_changes(json_t *changes, const TableDef *older, const TableDef *newer)
{
    for (size_t i = 0; i < newer->user_type_count; i++) {
        for (size_t j = 0; j < older->user_type_count; j++) {
            const UserType *is = &newer->user_types[i];
            const UserType *was = &older->user_types[j];
            if (!text_equal(was->schema, is->schema) || !text_equal(was->name, is->name))
                continue;
            note_members_beyond(changes, was, is, "lost");
            note_members_beyond(changes, is, was, "gained");
        }
    }
}

json_t *schema_changes(const TableDef *older, const TableDef *newer)
{
    json_t *changes = json_array();
    if (!text_equal(older->label, newer->label))
        note(changes, "renamed from %s to %s", older->label, newer->label);
    for (size_t i = 0; i < older->column_count; i++) {
        if (table_def_column_with_id(newer, older->columns[i].id) == NULL)
            note(changes, "column %s dropped", older->columns[i].name);
    }
    for (size_t i = 0; i < newer->column_count; i++)
        note_column_change(changes, table_def_column_with_id(older, newer->columns[i].id),
                           &newer->columns[i]);
    note_key_change(changes, older, newer);
    note_indexes_beyond(changes, older, newer, "dropped");
    note_indexes_beyond(changes, newer, older, "added");
    note_type_changes(changes, older, newer);
    return changes;
}
