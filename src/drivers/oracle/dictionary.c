#include "drivers/oracle/dictionary.h"

#include "base/memory.h"
#include "base/text.h"
#include "drivers/oracle/ddl_lexer.h"
#include "drivers/oracle/types.h"

enum {
    FEW_TABLES = 3, /* are asked for by name, since their schema may be huge */
    LONGEST_MINED_STRING = 4000,
};

/* A foreign key names the constraint that it refers to, which may be any table's. */
typedef struct {
    const char *table;
    const char **columns;
    size_t column_count;
} Referent;

typedef struct {
    Ora *ora;
    const char *views;
    const char *owner;
    Map tables;    /* by name */
    Map referents; /* by owner and name */
    Arena arena;
    Error *error;
} Reading;

typedef void RowReader(Reading *reading, const OraRows *rows, OraTable *table);

/* Each query's first field is TABLE_NAME. */
typedef struct {
    const char *fields;
    const char *view;
    const char *condition;
    const char *order;
    RowReader *read;
} Question;

static const char *keep(const OraRows *rows, size_t field, Arena *arena)
{
    return rows->values[field].size > 0 ? ora_text(rows, field, arena) : NULL;
}

static bool starts_with(const OraRows *rows, size_t field, const char *prefix)
{
    Value value = rows->values[field];
    return value.size >= strlen(prefix) && memcmp(value.data, prefix, strlen(prefix)) == 0;
}

static Column *find_column(Reading *reading, const OraRows *rows, size_t field, OraTable *table)
{
    int32_t index = table_def_find_column(table->def, ora_text(rows, field, &reading->arena));
    return index >= 0 ? &table->def->columns[index] : NULL;
}

static OraRule *add_rule(OraTable *table, OraRuleKind kind)
{
    OraRule *rule = ARENA_PUSH(&table->arena, table->rules, table->rule_count);
    *rule = (OraRule){.kind = kind};
    return rule;
}

static void add_rule_column(OraTable *table, OraRule *rule, const char *name)
{
    *ARENA_PUSH(&table->arena, rule->columns, rule->column_count) = arena_text(&table->arena, name);
}

static OraRule *find_constraint(OraTable *table, const OraRows *rows, size_t field)
{
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++) {
        if (ora_is(rows, field, rule->name))
            return rule;
    }
    return NULL;
}

enum {
    COLUMN_NAME = 1,
    COLUMN_TYPE,
    COLUMN_TYPE_OWNER,
    COLUMN_BYTES,
    COLUMN_PRECISION,
    COLUMN_SCALE,
    COLUMN_LENGTH,
    COLUMN_UNIT,
    COLUMN_NULLABLE,
    COLUMN_HIDDEN,
    COLUMN_VIRTUAL,
    COLUMN_OF_USER,
    COLUMN_PLACE,
};

/* The names of the timestamps and intervals have their digits in them already. */
static const char *declared_type(const OraRows *rows, Arena *arena)
{
    const char *name = ora_text(rows, COLUMN_TYPE, arena);
    const char *owner = keep(rows, COLUMN_TYPE_OWNER, arena);
    const char *precision = keep(rows, COLUMN_PRECISION, arena);
    const char *scale = keep(rows, COLUMN_SCALE, arena);
    if (owner != NULL)
        return arena_format(arena, "%s.%s", owner, name);
    if (text_equal(name, "NUMBER") && scale != NULL)
        return arena_format(arena, "NUMBER(%s,%s)", precision != NULL ? precision : "*", scale);
    if (text_equal(name, "FLOAT") && precision != NULL)
        return arena_format(arena, "FLOAT(%s)", precision);
    if (text_equal(name, "RAW"))
        return arena_format(arena, "RAW(%s)", ora_text(rows, COLUMN_BYTES, arena));
    if (!text_in_list(name, strlen(name), "CHAR VARCHAR2 NCHAR NVARCHAR2"))
        return name;
    return arena_format(arena, "%s(%s %s)", name, ora_text(rows, COLUMN_LENGTH, arena),
                        ora_is(rows, COLUMN_UNIT, "C") ? "CHAR" : "BYTE");
}

static void note_place(const OraRows *rows, OraTable *table, int64_t id)
{
    size_t place = ora_number(rows, COLUMN_PLACE);
    while (table->storage_count < place)
        *ARENA_PUSH(&table->arena, table->storage, table->storage_count) = 0;
    if (place > 0)
        table->storage[place - 1] = id;
}

/* An invisible column is hidden too, but is the user's. Oracle calls an unused one SYS_C..., and
 * any other of its own SYS_NC... or SYS_ST... */
static void read_column(Reading *reading, const OraRows *rows, OraTable *table)
{
    TableDef *def = table->def;
    bool is_virtual = ora_is(rows, COLUMN_VIRTUAL, "YES");
    if (ora_is(rows, COLUMN_HIDDEN, "YES") &&
        (!ora_is(rows, COLUMN_OF_USER, "YES") || starts_with(rows, COLUMN_NAME, "SYS_"))) {
        table->drops_in_place &= is_virtual || starts_with(rows, COLUMN_NAME, "SYS_C");
        table->has_default_marks |= !is_virtual && starts_with(rows, COLUMN_NAME, "SYS_NC");
        if (ora_is(rows, COLUMN_NAME, "ORA_ARCHIVE_STATE"))
            table->unsupported = "ROW ARCHIVAL hides some of its rows";
        note_place(rows, table, 0);
        return;
    }
    Column *column = ARENA_PUSH(&def->arena, def->columns, def->column_count);
    column->name = ora_text(rows, COLUMN_NAME, &def->arena);
    column->id = ora_column_id(column->name, 0);
    column->not_null = ora_is(rows, COLUMN_NULLABLE, "N");
    column->unlogged = column->generated_on_read = is_virtual;
    column->generated_expression = is_virtual ? "" : NULL;
    ora_type_parse(declared_type(rows, &reading->arena), &column->type, &def->arena);
    note_place(rows, table, column->id);

    /* Where MAX_STRING_SIZE is EXTENDED, a length in characters can come to more bytes. */
    if (column->type.logical == TYPE_TEXT && !ora_type_is_lob(&column->type) &&
        ora_number(rows, COLUMN_BYTES) > LONGEST_MINED_STRING)
        table->unsupported =
            arena_format(&table->arena, "column %s can hold more than 4000 bytes", column->name);
}

static void read_identity(Reading *reading, const OraRows *rows, OraTable *table)
{
    Column *column = find_column(reading, rows, 1, table);
    if (column != NULL)
        column->identity = ora_is(rows, 2, "ALWAYS") ? "always" : "by default";
}

enum {
    CONSTRAINT_NAME = 1,
    CONSTRAINT_TYPE,
    CONSTRAINT_GENERATED,
    CONSTRAINT_STATUS,
    CONSTRAINT_VALIDATED,
    CONSTRAINT_DEFERRABLE,
    CONSTRAINT_DEFERRED,
    CONSTRAINT_CONDITION,
    CONSTRAINT_INDEX,
    CONSTRAINT_REFERENT_OWNER,
    CONSTRAINT_REFERENT,
    CONSTRAINT_ON_DELETE,
};

bool ora_is_not_null_condition(const char *condition)
{
    const char *close = condition[0] == '"' ? strchr(condition + 1, '"') : NULL;
    return text_equal(close, "\" IS NOT NULL");
}

/* Until `resolve_foreign_keys`, `referenced` names a constraint. */
static void read_constraint(Reading *reading, const OraRows *rows, OraTable *table)
{
    static const char letters[] = "PURC";
    Arena *arena = &table->arena;
    const char *type = ora_text(rows, CONSTRAINT_TYPE, &reading->arena);
    const char *letter = type[0] != '\0' ? strchr(letters, type[0]) : NULL;
    if (letter == NULL)
        return;
    OraRule *rule = add_rule(table, (OraRuleKind)(letter - letters));
    rule->name = ora_text(rows, CONSTRAINT_NAME, arena);
    rule->is_system_named = ora_is(rows, CONSTRAINT_GENERATED, "GENERATED NAME");
    rule->is_disabled = !ora_is(rows, CONSTRAINT_STATUS, "ENABLED");
    rule->is_unvalidated = !ora_is(rows, CONSTRAINT_VALIDATED, "VALIDATED");
    rule->is_deferrable = ora_is(rows, CONSTRAINT_DEFERRABLE, "DEFERRABLE");
    rule->is_deferred = ora_is(rows, CONSTRAINT_DEFERRED, "DEFERRED");
    rule->own_index = keep(rows, CONSTRAINT_INDEX, arena);
    if (ora_is_not_null_condition(ora_text(rows, CONSTRAINT_CONDITION, &reading->arena)))
        rule->kind = RULE_NOT_NULL;
    if (rule->kind != RULE_FOREIGN)
        return;
    rule->referenced = (TableName){ora_text(rows, CONSTRAINT_REFERENT_OWNER, arena),
                                   ora_text(rows, CONSTRAINT_REFERENT, arena)};
    rule->on_delete = text_lower(arena_text(arena, ora_text(rows, CONSTRAINT_ON_DELETE, arena)));
}

static void **place_of_referent(Reading *reading, const char *owner, const char *name)
{
    const char *key = arena_format(&reading->arena, "%s\"%s", owner, name);
    return map_place(&reading->referents, key, strlen(key));
}

static void read_constraint_column(Reading *reading, const OraRows *rows, OraTable *table)
{
    OraRule *rule = find_constraint(table, rows, 1);
    if (rule == NULL)
        return;
    add_rule_column(table, rule, ora_text(rows, 2, &reading->arena));
    if (rule->kind > RULE_UNIQUE)
        return;
    Referent referent = {table->def->name.name, rule->columns, rule->column_count};
    *place_of_referent(reading, reading->owner, rule->name) =
        arena_copy(&reading->arena, &referent, sizeof(referent));
}

/* Oracle marks the column, and we the constraint that goes when the default does. */
static void read_default(Reading *reading, const OraRows *rows, OraTable *table)
{
    Column *column = find_column(reading, rows, 1, table);
    if (column == NULL || column->identity != NULL || column->unlogged)
        return;
    SqlReader reader = sql_read(rows->values[3].data, rows->values[3].size, &reading->arena);
    const SqlToken *end = reader.at;
    while (end->kind != SQL_END)
        end++;
    column->default_expression = sql_spell_default(reader.at, end, &table->def->arena);

    /* It has had a default then, with which it may have been added. */
    table->drops_in_place &= column->default_expression != NULL;
    table->has_lost_default |= column->default_expression == NULL;
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++)
        rule->is_of_default |= rule->kind == RULE_NOT_NULL && ora_is(rows, 2, "YES") &&
                               ora_rule_has_column(rule, column->name);
}

enum {
    INDEX_NAME = 1,
    INDEX_OWNER,
    INDEX_TYPE,
    INDEX_UNIQUENESS,
    INDEX_GENERATED,
    INDEX_OF_CONSTRAINT,
    INDEX_JOIN,
};

static void read_index(Reading *reading, const OraRows *rows, OraTable *table)
{
    (void)reading;
    bool is_whole_table = ora_is(rows, INDEX_TYPE, "IOT - TOP");
    bool is_unique = ora_is(rows, INDEX_UNIQUENESS, "UNIQUE");
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++) {
        if (rule->own_index != NULL && ora_is(rows, INDEX_NAME, rule->own_index) &&
            (is_unique || rule->is_deferrable || !rule->is_unvalidated) &&
            (is_whole_table || ora_is(rows, INDEX_OF_CONSTRAINT, "YES"))) {
            rule->has_own_index = true;
            return;
        }
    }
    /* Automatic indexes come and go as Oracle likes. */
    if (is_whole_table || ora_is(rows, INDEX_TYPE, "LOB") ||
        starts_with(rows, INDEX_NAME, "SYS_AI_"))
        return;
    OraRule *rule = add_rule(table, RULE_INDEX);
    rule->name = ora_text(rows, INDEX_NAME, &table->arena);
    rule->owner = ora_text(rows, INDEX_OWNER, &table->arena);
    rule->is_system_named = ora_is(rows, INDEX_GENERATED, "Y");
    rule->is_unique = is_unique;
    rule->is_special = ora_is(rows, INDEX_TYPE, "DOMAIN") || ora_is(rows, INDEX_JOIN, "YES") ||
                       ora_is(rows, INDEX_TYPE, "FUNCTION-BASED DOMAIN");
}

static void read_index_column(Reading *reading, const OraRows *rows, OraTable *table)
{
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++) {
        if (rule->kind != RULE_INDEX || !ora_is(rows, 1, rule->name) ||
            !ora_is(rows, 2, rule->owner))
            continue;
        const Column *column = find_column(reading, rows, 3, table);
        add_rule_column(table, rule,
                        column != NULL && !ora_is(rows, 4, "DESC") ? column->name : "");
    }
}

/* DATA_DEFAULT is a LONG, of which few rows fit into a fetch. */
static const Question questions[] = {
    {"COLUMN_NAME, DATA_TYPE, DATA_TYPE_OWNER, DATA_LENGTH, DATA_PRECISION, DATA_SCALE,"
     " CHAR_LENGTH, CHAR_USED, NULLABLE, HIDDEN_COLUMN, VIRTUAL_COLUMN, USER_GENERATED,"
     " SEGMENT_COLUMN_ID",
     "TAB_COLS", "OWNER = :v1", " ORDER BY INTERNAL_COLUMN_ID", read_column},
    {"COLUMN_NAME, GENERATION_TYPE", "TAB_IDENTITY_COLS", "OWNER = :v1", "", read_identity},
    {"CONSTRAINT_NAME, CONSTRAINT_TYPE, GENERATED, STATUS, VALIDATED, DEFERRABLE, DEFERRED,"
     " SEARCH_CONDITION_VC, INDEX_NAME, R_OWNER, R_CONSTRAINT_NAME, DELETE_RULE",
     "CONSTRAINTS", "OWNER = :v1", "", read_constraint},
    {"CONSTRAINT_NAME, COLUMN_NAME", "CONS_COLUMNS", "OWNER = :v1", " ORDER BY POSITION",
     read_constraint_column},
    {"COLUMN_NAME, DEFAULT_ON_NULL, DATA_DEFAULT", "TAB_COLS", "OWNER = :v1 AND DEFAULT_LENGTH > 0",
     "", read_default},
    {"INDEX_NAME, OWNER, INDEX_TYPE, UNIQUENESS, GENERATED, CONSTRAINT_INDEX, JOIN_INDEX",
     "INDEXES", "TABLE_OWNER = :v1", "", read_index},
    {"INDEX_NAME, INDEX_OWNER, COLUMN_NAME, DESCEND", "IND_COLUMNS", "TABLE_OWNER = :v1",
     " ORDER BY COLUMN_POSITION", read_index_column},
};

/* Of one table, or with NULL of the whole schema. */
static bool ask(Reading *reading, const Question *question, const char *name)
{
    const char *sql =
        arena_format(&reading->arena, "SELECT TABLE_NAME, %s FROM %s_%s WHERE %s%s%s",
                     question->fields, reading->views, question->view, question->condition,
                     name != NULL ? " AND TABLE_NAME = :v2" : "", question->order);
    OraRows rows = ora_query(reading->ora, reading->error, sql, reading->owner, name);
    while (ora_next(&rows)) {
        OraTable *table = map_get(&reading->tables, rows.values[0].data, rows.values[0].size);
        if (table != NULL)
            question->read(reading, &rows, table);
    }
    return ora_finish(&rows);
}

static const Referent *find_referent(Reading *reading, TableName constraint)
{
    Arena *arena = &reading->arena;
    void **place = place_of_referent(reading, constraint.schema, constraint.name);
    if (*place != NULL)
        return *place;
    Referent *referent = *place = arena_new(arena, 1, sizeof(Referent));
    referent->table = "";
    OraRows rows = ora_query(reading->ora, reading->error,
                             arena_format(arena,
                                          "SELECT TABLE_NAME, COLUMN_NAME FROM %s_CONS_COLUMNS"
                                          " WHERE OWNER = :v1 AND CONSTRAINT_NAME = :v2"
                                          " ORDER BY POSITION",
                                          reading->views),
                             constraint.schema, constraint.name);
    while (ora_next(&rows)) {
        referent->table = ora_text(&rows, 0, arena);
        *ARENA_PUSH(arena, referent->columns, referent->column_count) = ora_text(&rows, 1, arena);
    }
    return ora_finish(&rows) ? referent : NULL;
}

static bool resolve_foreign_keys(Reading *reading, OraTable *table)
{
    Arena *arena = &table->arena;
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++) {
        if (rule->kind != RULE_FOREIGN)
            continue;
        const Referent *referent = find_referent(reading, rule->referenced);
        if (referent == NULL)
            return false;
        rule->referenced.name = arena_text(arena, referent->table);
        for (size_t i = 0; i < referent->column_count; i++)
            *ARENA_PUSH(arena, rule->referenced_columns, rule->referenced_count) =
                arena_text(arena, referent->columns[i]);
    }
    return true;
}

/* A column can be NOT NULL with no constraint to show for it, as in a materialized view. */
static void explain_not_null(OraTable *table, const Column *column)
{
    for (const OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++) {
        if ((rule->kind == RULE_PRIMARY || rule->kind == RULE_NOT_NULL) &&
            ora_rule_has_column(rule, column->name))
            return;
    }
    OraRule *rule = add_rule(table, RULE_NOT_NULL);
    rule->is_system_named = true;
    add_rule_column(table, rule, column->name);
}

static bool complete(Reading *reading, OraTable *table)
{
    for (size_t i = 0; i < table->def->column_count; i++) {
        if (table->def->columns[i].not_null)
            explain_not_null(table, &table->def->columns[i]);
    }
    for (OraRule *rule = table->rules; rule < table->rules + table->rule_count; rule++)
        rule->own_index = rule->has_own_index ? rule->own_index : NULL;
    return resolve_foreign_keys(reading, table);
}

bool ora_dictionary_read(Ora *ora, const char *views, OraTable *const *tables, size_t count,
                         Error *error)
{
    Reading reading = {ora, views, tables[0]->def->name.schema, .error = error};
    for (size_t i = 0; i < count; i++) {
        const char *name = tables[i]->def->name.name;
        *map_place(&reading.tables, name, strlen(name)) = tables[i];
    }
    bool ok = true;
    for (const Question *question = questions; question < questions + COUNT_OF(questions);
         question++) {
        for (size_t i = 0; ok && count <= FEW_TABLES && i < count; i++)
            ok = ask(&reading, question, tables[i]->def->name.name);
        ok = ok && (count <= FEW_TABLES || ask(&reading, question, NULL));
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = complete(&reading, tables[i]);
    map_free(&reading.tables);
    map_free(&reading.referents);
    arena_free(&reading.arena);
    return ok;
}
