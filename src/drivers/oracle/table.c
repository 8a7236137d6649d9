#include "drivers/oracle/table.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/table_def_json.h"

static const char *const kind_names[] = {"primary", "unique",   "foreign",
                                         "check",   "not null", "index"};
static const char *const logging_names[] = {"none", "key", "all"};

/* The members that are stored as they are. */
typedef struct {
    const char *name;
    size_t offset;
} Member;

static const Member table_flags[] = {
    {"unlogged", offsetof(OraTable, is_unlogged)},
    {"key_group", offsetof(OraTable, has_key_group)},
    {"all_group", offsetof(OraTable, has_all_group)},
    {"logging_forced", offsetof(OraTable, is_logging_forced)},
    {"drops_in_place", offsetof(OraTable, drops_in_place)},
    {"default_marks", offsetof(OraTable, has_default_marks)},
    {"lost_default", offsetof(OraTable, has_lost_default)},
    {"reads_older", offsetof(OraTable, reads_older)},
    {NULL},
};

static const Member rule_flags[] = {
    {"system_named", offsetof(OraRule, is_system_named)},
    {"disabled", offsetof(OraRule, is_disabled)},
    {"unvalidated", offsetof(OraRule, is_unvalidated)},
    {"deferrable", offsetof(OraRule, is_deferrable)},
    {"deferred", offsetof(OraRule, is_deferred)},
    {"unique", offsetof(OraRule, is_unique)},
    {"special", offsetof(OraRule, is_special)},
    {"of_default", offsetof(OraRule, is_of_default)},
    {"has_own_index", offsetof(OraRule, has_own_index)},
    {NULL},
};

static const Member rule_texts[] = {
    {"name", offsetof(OraRule, name)},
    {"owner", offsetof(OraRule, owner)},
    {"own_index", offsetof(OraRule, own_index)},
    {"referenced_schema", offsetof(OraRule, referenced.schema)},
    {"referenced_table", offsetof(OraRule, referenced.name)},
    {"on_delete", offsetof(OraRule, on_delete)},
    {NULL},
};

void ora_table_free(OraTable *table)
{
    if (table == NULL)
        return;
    table_def_free(table->def);
    arena_free(&table->arena);
    free(table);
}

OraTable *ora_table_copy(const OraTable *table)
{
    TableDef *def = table_def_copy(table->def);
    if (def == NULL)
        return NULL;
    json_t *json = ora_table_to_json(table);
    OraTable *copy = ora_table_from_json(json, def);
    json_decref(json);
    return copy;
}

static void put_flags(json_t *json, const void *item, const Member *flags)
{
    for (; flags->name != NULL; flags++) {
        if (*(const bool *)((const char *)item + flags->offset))
            json_put_flag(json, flags->name, true);
    }
}

static void get_flags(const json_t *json, void *item, const Member *flags)
{
    for (; flags->name != NULL; flags++)
        *(bool *)((char *)item + flags->offset) = json_get_flag(json, flags->name);
}

static void put_numbers(json_t *json, const char *name, const int64_t *numbers, size_t count)
{
    json_t *array = numbers != NULL ? json_put_array(json, name) : NULL;
    for (size_t i = 0; numbers != NULL && i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
}

static bool get_numbers(const json_t *json, const char *name, int64_t **numbers, size_t *count,
                        Arena *arena)
{
    const json_t *array = json_object_get(json, name);
    bool ok = array == NULL || json_is_array(array);
    for (size_t i = 0; ok && i < json_array_size(array); i++) {
        ok = json_is_integer(json_array_get(array, i));
        *ARENA_PUSH(arena, *numbers, *count) = json_integer_value(json_array_get(array, i));
    }
    return ok;
}

static void put_names(json_t *json, const char *name, const char *const *names, size_t count)
{
    json_t *array = count > 0 ? json_put_array(json, name) : NULL;
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(names[i]));
}

static bool get_names(const json_t *json, const char *name, const char ***names, size_t *count,
                      Arena *arena)
{
    const json_t *array = json_object_get(json, name);
    bool ok = array == NULL || json_is_array(array);
    for (size_t i = 0; ok && i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        ok = text != NULL;
        *ARENA_PUSH(arena, *names, *count) = arena_text(arena, text);
    }
    return ok;
}

/* The member's place among `names`, or -1. */
static int get_choice(const json_t *json, const char *name, const char *const *names, int count)
{
    while (count-- > 0 && !text_equal(json_get_text(json, name), names[count])) {
    }
    return count;
}

static void put_rule(json_t *json, const OraRule *rule)
{
    json_put_text(json, "kind", kind_names[rule->kind]);
    for (const Member *member = rule_texts; member->name != NULL; member++) {
        const char *text = *(const char *const *)((const char *)rule + member->offset);
        if (text != NULL)
            json_put_text(json, member->name, text);
    }
    put_flags(json, rule, rule_flags);
    put_names(json, "columns", rule->columns, rule->column_count);
    put_names(json, "referenced", rule->referenced_columns, rule->referenced_count);
}

static bool get_rule(const json_t *json, OraRule *rule, Arena *arena)
{
    int kind = get_choice(json, "kind", kind_names, COUNT_OF(kind_names));
    rule->kind = (OraRuleKind)kind;
    for (const Member *member = rule_texts; member->name != NULL; member++)
        *(const char **)((char *)rule + member->offset) =
            arena_text(arena, json_get_text(json, member->name));
    get_flags(json, rule, rule_flags);
    return kind >= 0 && (rule->name != NULL || rule->is_system_named) &&
           (kind != RULE_FOREIGN || (rule->referenced.schema != NULL &&
                                     rule->referenced.name != NULL && rule->on_delete != NULL)) &&
           get_names(json, "columns", &rule->columns, &rule->column_count, arena) &&
           get_names(json, "referenced", &rule->referenced_columns, &rule->referenced_count, arena);
}

json_t *ora_table_to_json(const OraTable *table)
{
    json_t *json = json_object();
    put_numbers(json, "storage", table->storage, table->storage_count);
    put_numbers(json, "objects", table->objects, table->object_count);
    json_put_text(json, "logging", logging_names[table->logging]);
    json_put_text(json, "database_logging", logging_names[table->database_logging]);
    if (table->unsupported != NULL)
        json_put_text(json, "unsupported", table->unsupported);
    json_put_number(json, "described_scn", (int64_t)table->described_scn);
    put_flags(json, table, table_flags);
    json_t *rules = json_put_array(json, "rules");
    for (size_t i = 0; i < table->rule_count; i++)
        put_rule(json_push_object(rules), &table->rules[i]);
    return json;
}

OraTable *ora_table_from_json(const json_t *json, TableDef *def)
{
    OraTable *table = memory_new(1, sizeof(OraTable));
    Arena *arena = &table->arena;
    const json_t *rules = json_object_get(json, "rules");
    int logging = get_choice(json, "logging", logging_names, COUNT_OF(logging_names));
    int inherited = get_choice(json, "database_logging", logging_names, COUNT_OF(logging_names));
    table->def = def;
    table->logging = (RowLogging)logging;
    table->database_logging = (RowLogging)inherited;
    table->unsupported = arena_text(arena, json_get_text(json, "unsupported"));
    table->described_scn = (uint64_t)json_get_number(json, "described_scn");
    get_flags(json, table, table_flags);
    bool ok = def != NULL && logging >= 0 && inherited >= 0 && json_is_array(rules) &&
              get_numbers(json, "storage", &table->storage, &table->storage_count, arena) &&
              get_numbers(json, "objects", &table->objects, &table->object_count, arena);
    for (size_t i = 0; ok && i < json_array_size(rules); i++)
        ok = get_rule(json_array_get(rules, i), ARENA_PUSH(arena, table->rules, table->rule_count),
                      arena);
    if (ok)
        return table;
    ora_table_free(table);
    return NULL;
}

/* Below 2^53, so that any reader of JSON gets it right. */
int64_t ora_column_id(const char *name, uint64_t scn)
{
    return (int64_t)(XXH3_64bits_withSeed(name, strlen(name), scn) >> 12) + 1;
}

static int64_t inherited_id(const Column *column, const TableDef *known)
{
    int32_t namesake = table_def_find_column(known, column->name);
    if (namesake >= 0)
        return known->columns[namesake].id;

    /* A column that once had this name may have taken the id along. */
    int64_t id = column->id;
    for (uint64_t attempt = 1; table_def_column_with_id(known, id) != NULL; attempt++)
        id = ora_column_id(column->name, attempt);
    return id;
}

void ora_table_inherit(OraTable *described, const TableDef *known)
{
    TableDef *def = described->def;
    for (size_t i = 0; i < described->storage_count; i++) {
        const Column *column = table_def_column_with_id(def, described->storage[i]);
        described->storage[i] = column != NULL ? inherited_id(column, known) : 0;
    }
    for (Column *column = def->columns; column < def->columns + def->column_count; column++) {
        column->id = inherited_id(column, known);
        const Column *earlier = table_def_column_with_id(known, column->id);
        if (earlier != NULL && text_equal(earlier->type.name, column->type.name))
            column->missing_value = arena_text(&def->arena, earlier->missing_value);
    }
}

bool ora_table_name_is_internal(const char *name)
{
    static const char *const prefixes[] = {
        "TAILRACE", "BIN$", "MLOG$_", "RUPD$_", "SYS_JOURNAL_", "SYS_IOT_OVER_", "CMP3$", "CMP4$",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}
