#include "drivers/oracle/inventory.h"

#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/oracle/dictionary.h"
#include "drivers/oracle/server.h"

/* One schema of one container. */
typedef struct {
    Ora *ora;
    const SourceOptions *options;
    TableName place;
    Map tables; /* by name */
    Inventory *inventory;
    Arena arena;
    Error *error;
} Survey;

/* The fields are a kind, a schema, a name and which of that name it is. */
static const struct {
    const char *fields;
    const char *view;
    const char *condition;
    bool is_of_table;
} object_questions[] = {
    {"LOWER(OBJECT_TYPE), OWNER, OBJECT_NAME, NULL", "OBJECTS",
     "OBJECT_TYPE IN ('VIEW', 'MATERIALIZED VIEW', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE',"
     " 'SYNONYM', 'JOB') AND OWNER"},
    {"'trigger', TABLE_OWNER, TABLE_NAME, TRIGGER_NAME", "TRIGGERS", "TABLE_OWNER", true},
    {"'partitioning', OWNER, TABLE_NAME, NULL", "TABLES", "PARTITIONED = 'YES' AND OWNER", true},
};

static bool add_objects(OraRows rows, bool is_of_table, Inventory *inventory)
{
    Arena arena = {0};
    const char *container = arena_text(&inventory->arena, rows.ora->container);
    while (ora_next(&rows))
        inventory_add_object(inventory, (SchemaObject){ora_text(&rows, 0, &arena),
                                                       {ora_text(&rows, 1, &arena),
                                                        ora_text(&rows, 2, &arena), container},
                                                       ora_text(&rows, 3, &arena),
                                                       is_of_table});
    arena_free(&arena);
    return ora_finish(&rows);
}

bool ora_list_objects(Ora *ora, const char *views, Inventory *inventory, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(object_questions); i++)
        ok = add_objects(
            ora_query(ora, error,
                      arena_format(&inventory->arena,
                                   "SELECT %s FROM %s_%s WHERE %s IN (SELECT USERNAME FROM %s_USERS"
                                   " WHERE ORACLE_MAINTAINED = 'N')",
                                   object_questions[i].fields, views, object_questions[i].view,
                                   object_questions[i].condition, views)),
            object_questions[i].is_of_table, inventory);
    return ok;
}

static TableDef *find_table(const Survey *survey, const OraRows *rows)
{
    return map_get(&survey->tables, rows->values[0].data, rows->values[0].size);
}

static OraRows ask(Survey *survey, const char *query)
{
    return ora_query(survey->ora, survey->error, query, survey->place.schema);
}

/* A definition has its checks without their texts. Oracle's own names for them mean nothing. */
static void add_check(Survey *survey, const OraRows *rows, TableDef *table)
{
    const char *text = ora_text(rows, 4, &table->arena);
    if (ora_is_not_null_condition(text))
        return;
    const char *name = ora_is(rows, 3, "GENERATED NAME")
                           ? arena_format(&table->arena, "%s_%08X_CHECK", table->name.name,
                                          XXH32(text, strlen(text), 0))
                           : ora_text(rows, 1, &table->arena);
    *ARENA_PUSH(&table->arena, table->checks, table->check_count) = (Check){name, text};
    inventory_note(survey->inventory, table->id, name)->is_unvalidated =
        !ora_is(rows, 5, "VALIDATED");
}

static bool read_checks(Survey *survey)
{
    OraRows rows =
        ask(survey, "SELECT TABLE_NAME, CONSTRAINT_NAME, CONSTRAINT_TYPE, GENERATED,"
                    " SEARCH_CONDITION_VC, VALIDATED FROM DBA_CONSTRAINTS WHERE OWNER = :v1"
                    " AND CONSTRAINT_TYPE = 'C' AND STATUS = 'ENABLED' ORDER BY 2");
    while (ora_next(&rows)) {
        TableDef *table = find_table(survey, &rows);
        if (table != NULL)
            add_check(survey, &rows, table);
    }
    return ora_finish(&rows);
}

/* A key that Oracle named has another name in the definition, and so goes by its first column. */
static bool read_foreign_keys(Survey *survey)
{
    OraRows rows =
        ask(survey, "SELECT k.TABLE_NAME, k.CONSTRAINT_NAME, k.GENERATED, c.COLUMN_NAME,"
                    " k.DEFERRED, k.VALIDATED FROM DBA_CONSTRAINTS k JOIN DBA_CONS_COLUMNS c"
                    " ON c.OWNER = k.OWNER AND c.CONSTRAINT_NAME = k.CONSTRAINT_NAME"
                    " WHERE k.OWNER = :v1 AND k.CONSTRAINT_TYPE = 'R' AND c.POSITION = 1");
    while (ora_next(&rows)) {
        const TableDef *table = find_table(survey, &rows);
        for (size_t i = 0; table != NULL && i < table->foreign_key_count; i++) {
            const ForeignKey *key = &table->foreign_keys[i];
            if (ora_is(&rows, 2, "GENERATED NAME")
                    ? !ora_is(&rows, 3, table->columns[key->parts[0].column].name)
                    : !ora_is(&rows, 1, key->name))
                continue;
            Particulars *noted = inventory_note(survey->inventory, table->id, key->name);
            noted->initially_deferred = key->deferrable && ora_is(&rows, 4, "DEFERRED");
            noted->is_unvalidated = !ora_is(&rows, 5, "VALIDATED");
        }
    }
    return ora_finish(&rows);
}

/* A descending column counts as an expression. */
static bool read_indexes(Survey *survey)
{
    Inventory *inventory = survey->inventory;
    OraRows rows =
        ask(survey,
            "SELECT c.TABLE_NAME, c.INDEX_NAME, c.COLUMN_NAME, c.DESCEND, e.COLUMN_EXPRESSION"
            " FROM DBA_INDEXES i JOIN DBA_IND_COLUMNS c ON c.INDEX_OWNER = i.OWNER"
            " AND c.INDEX_NAME = i.INDEX_NAME LEFT JOIN DBA_IND_EXPRESSIONS e"
            " ON e.INDEX_OWNER = c.INDEX_OWNER AND e.INDEX_NAME = c.INDEX_NAME"
            " AND e.COLUMN_POSITION = c.COLUMN_POSITION WHERE i.TABLE_OWNER = :v1"
            " AND i.INDEX_TYPE = 'FUNCTION-BASED NORMAL' ORDER BY c.INDEX_NAME, c.COLUMN_POSITION");
    while (ora_next(&rows)) {
        const TableDef *table = find_table(survey, &rows);
        if (table == NULL)
            continue;
        SpecialIndex *index =
            &inventory_note(inventory, table->id, ora_text(&rows, 1, &survey->arena))->index;
        SpecialPart *part =
            inventory_add_part(inventory, index, ora_text(&rows, 2, &survey->arena));
        part->descending = part->nulls_first = ora_is(&rows, 3, "DESC");
        if (rows.values[4].size > 0)
            part->expression = ora_text(&rows, 4, &inventory->arena);
    }
    return ora_finish(&rows);
}

static void add_counter(Survey *survey, Counter counter, const TableDef *table, const char *column)
{
    Inventory *inventory = survey->inventory;
    counter.table_id = table != NULL ? table->id : 0;
    counter.column = arena_text(&inventory->arena, column);
    *ARENA_PUSH(&inventory->arena, inventory->counters, inventory->counter_count) = counter;
}

static void add_sequence(Survey *survey, Counter counter)
{
    const char *call = arena_format(&survey->arena, "\"%s\".NEXTVAL", counter.sequence.name);
    size_t first = survey->inventory->counter_count;
    size_t index = 0;
    for (const TableDef *table; (table = map_next(&survey->tables, &index)) != NULL;) {
        for (size_t i = 0; i < table->column_count; i++) {
            if (text_equal(table->columns[i].default_expression, call))
                add_counter(survey, counter, table, table->columns[i].name);
        }
    }
    if (survey->inventory->counter_count == first &&
        survey->options->selects(survey->options->selection, counter.sequence))
        add_counter(survey, counter, NULL, NULL);
}

/* LAST_NUMBER lies beyond all that is cached. */
static bool read_counters(Survey *survey)
{
    Arena *arena = &survey->inventory->arena;
    OraRows rows =
        ask(survey, "SELECT i.TABLE_NAME, i.COLUMN_NAME, s.SEQUENCE_NAME, s.LAST_NUMBER,"
                    " s.INCREMENT_BY, s.MIN_VALUE, s.MAX_VALUE, s.CYCLE_FLAG"
                    " FROM DBA_SEQUENCES s LEFT JOIN DBA_TAB_IDENTITY_COLS i"
                    " ON i.OWNER = s.SEQUENCE_OWNER AND i.SEQUENCE_NAME = s.SEQUENCE_NAME"
                    " WHERE s.SEQUENCE_OWNER = :v1 ORDER BY s.SEQUENCE_NAME");
    while (ora_next(&rows)) {
        const TableDef *table = rows.values[0].size > 0 ? find_table(survey, &rows) : NULL;
        Counter counter = {.next = ora_text(&rows, 3, arena),
                           ora_text(&rows, 4, arena),
                           ora_text(&rows, 5, arena),
                           ora_text(&rows, 6, arena),
                           .cycles = ora_is(&rows, 7, "Y"),
                           .is_owned = table != NULL};
        const char *name = ora_text(&rows, 2, arena);
        if (table != NULL) {
            add_counter(survey, counter, table, ora_text(&rows, 1, &survey->arena));
        } else if (!text_starts_with(name, "ISEQ$$")) {
            counter.sequence = (TableName){arena_text(arena, survey->place.schema), name,
                                           arena_text(arena, survey->place.container)};
            add_sequence(survey, counter);
        }
    }
    return ora_finish(&rows);
}

static bool survey_schema(Survey *survey)
{
    return read_checks(survey) && read_foreign_keys(survey) && read_indexes(survey) &&
           read_counters(survey) &&
           add_objects(ask(survey, "SELECT DISTINCT 'grant', OWNER, TABLE_NAME, 'to ' || GRANTEE"
                                   " FROM DBA_TAB_PRIVS WHERE OWNER = :v1"),
                       true, survey->inventory);
}

/* The tables come in the order of their containers and schemas. */
bool ora_take_inventory(Source *base, const TableDefList *tables, Inventory *inventory,
                        Error *error)
{
    OraSource *source = ora_source(base);
    bool ok = true;
    for (size_t i = 0; ok && i < tables->count;) {
        TableName place = tables->items[i]->name;
        bool is_new_container =
            i == 0 || !text_equal(place.container, tables->items[i - 1]->name.container);
        Survey survey = {ora_visit(source, place.container, error), &source->options, place,
                         .inventory = inventory, .error = error};
        for (; i < tables->count && text_equal(tables->items[i]->name.container, place.container) &&
               text_equal(tables->items[i]->name.schema, place.schema);
             i++) {
            TableDef *table = tables->items[i];
            *map_place(&survey.tables, table->name.name, strlen(table->name.name)) = table;
            table->checks = NULL;
            table->check_count = 0;
        }
        ok = survey.ora != NULL &&
             (!is_new_container || ora_list_objects(survey.ora, "DBA", inventory, error)) &&
             survey_schema(&survey);
        map_free(&survey.tables);
        arena_free(&survey.arena);
    }
    return ok;
}
