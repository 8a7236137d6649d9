#include "drivers/mysql/inventory.h"

#include "base/memory.h"
#include "base/text.h"
#include "drivers/mysql/faults.h"
#include "drivers/mysql/source_state.h"

#define CODE_NEEDS_PRIVILEGE "1227"

/* A view of the catalog: its fields, its name, the field with the database, and a condition. */
typedef struct {
    const char *fields;
    const char *view;
    const char *schema;
    const char *condition;
} Question;

typedef struct {
    My *my;
    Inventory *inventory;
    Map tables; /* by `key_of` */
    Arena arena;
    Error *error;
} Survey;

/* The database comes before the fields. */
static MyRows ask(Survey *survey, Question question)
{
    const char *database = survey->my->url.database;
    return my_query_stored(
        survey->my, survey->error,
        arena_format(&survey->arena,
                     "SELECT %s, %s FROM information_schema.%s WHERE %s %s ?%s AND %s",
                     question.schema, question.fields, question.view, question.schema,
                     database != NULL ? "=" : "NOT IN (",
                     database != NULL ? "" : ", 'sys', 'performance_schema', 'information_schema')",
                     question.condition),
        database != NULL ? database : "mysql");
}

/* Their fields are a kind, a name, which of that name it is, and whether the name is a table's. */
static const Question object_questions[] = {
    {"'view', TABLE_NAME, '', 0", "TABLES", "TABLE_SCHEMA", "TABLE_TYPE = 'VIEW'"},
    {"'partitioning', TABLE_NAME, '', 1", "TABLES", "TABLE_SCHEMA",
     "CREATE_OPTIONS LIKE '%partitioned%'"},
    {"LOWER(ROUTINE_TYPE), ROUTINE_NAME, '', 0", "ROUTINES", "ROUTINE_SCHEMA", "TRUE"},
    {"'event', EVENT_NAME, '', 0", "EVENTS", "EVENT_SCHEMA", "TRUE"},
    {"'trigger', EVENT_OBJECT_TABLE, TRIGGER_NAME, 1", "TRIGGERS", "EVENT_OBJECT_SCHEMA", "TRUE"},
    {"'ON UPDATE clause', TABLE_NAME, COLUMN_NAME, 1", "COLUMNS", "TABLE_SCHEMA",
     "LOWER(EXTRA) LIKE '%on update%'"},
    {"'list of labels', TABLE_NAME, COLUMN_NAME, 1", "COLUMNS", "TABLE_SCHEMA",
     "DATA_TYPE IN ('enum', 'set')"},
    {"'grant', TABLE_NAME, CONCAT('to ', GRANTEE), 1", "TABLE_PRIVILEGES", "TABLE_SCHEMA",
     "TRUE GROUP BY 1, 3, 4"},
    {"'grant on schema', '', CONCAT('to ', GRANTEE), 0", "SCHEMA_PRIVILEGES", "TABLE_SCHEMA",
     "TRUE GROUP BY 1, 4"},
};

bool my_list_objects(My *my, Inventory *inventory, Error *error)
{
    Survey survey = {my, .error = error};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(object_questions); i++) {
        MyRows rows = ask(&survey, object_questions[i]);
        while (my_next(&rows))
            inventory_add_object(inventory, (SchemaObject){my_field(&rows, 1),
                                                           {my_field(&rows, 0), my_field(&rows, 2)},
                                                           my_field(&rows, 3),
                                                           my_is(&rows, 4, "1")});
        ok = my_finish(&rows);
    }
    arena_free(&survey.arena);
    return ok;
}

/* The catalog hides from a login what it has no privilege on. */
static bool note_blindness(Survey *survey)
{
    uint64_t count = 0;
    bool ok = my_take_number(
        my_query(survey->my, survey->error,
                 "SELECT (SELECT COUNT(*) FROM information_schema.USER_PRIVILEGES"
                 " WHERE PRIVILEGE_TYPE = 'TRIGGER') + (SELECT COUNT(*)"
                 " FROM information_schema.SCHEMA_PRIVILEGES WHERE PRIVILEGE_TYPE = 'TRIGGER')"),
        &count);
    if (count == 0)
        inventory_add_object(
            survey->inventory,
            (SchemaObject){"hidden objects",
                           {"", ""},
                           "the source's login may not see triggers, routines, events or grants"});
    return ok;
}

static const char *key_of(Survey *survey, const char *schema, const char *name)
{
    return arena_format(&survey->arena, "%s.%s", my_quoted(&survey->arena, schema),
                        my_quoted(&survey->arena, name));
}

static TableDef *find_table(Survey *survey, const MyRows *row)
{
    const char *key = key_of(survey, my_field(row, 0), my_field(row, 1));
    return map_get(&survey->tables, key, strlen(key));
}

static bool read_auto_increments(Survey *survey)
{
    Inventory *inventory = survey->inventory;
    MyRows rows = ask(survey, (Question){"TABLE_NAME, AUTO_INCREMENT", "TABLES", "TABLE_SCHEMA",
                                         "TRUE ORDER BY 1, 2"});
    while (my_next(&rows)) {
        const TableDef *table = find_table(survey, &rows);
        for (size_t i = 0; table != NULL && i < table->column_count; i++) {
            if (table->columns[i].identity != NULL)
                *ARENA_PUSH(&inventory->arena, inventory->counters, inventory->counter_count) =
                    (Counter){.table_id = table->id,
                              .column = arena_text(&inventory->arena, table->columns[i].name),
                              .next = my_number(&rows, 2) > 0 ? my_text(&rows, 2, &inventory->arena)
                                                              : "1",
                              .increment = "1",
                              .is_owned = true};
        }
    }
    return my_finish(&rows);
}

static void add_uses(Survey *survey, const TableDefList *tables, Counter counter,
                     const char *quoted)
{
    Inventory *inventory = survey->inventory;
    const char *call = arena_format(&survey->arena, "nextval(%s)", quoted);
    size_t first = inventory->counter_count;
    for (size_t i = 0; i < tables->count; i++) {
        const TableDef *table = tables->items[i];
        for (const Column *column = table->columns; column < table->columns + table->column_count;
             column++) {
            if (!text_equal(column->default_expression, call))
                continue;
            Counter *use =
                ARENA_PUSH(&inventory->arena, inventory->counters, inventory->counter_count);
            *use = counter;
            use->table_id = table->id;
            use->column = arena_text(&inventory->arena, column->name);
        }
    }
    if (inventory->counter_count == first)
        *ARENA_PUSH(&inventory->arena, inventory->counters, inventory->counter_count) = counter;
}

static bool read_sequences(Survey *survey, const SourceOptions *options, const TableDefList *tables)
{
    Arena *arena = &survey->inventory->arena;
    MyRows names = ask(survey, (Question){"TABLE_NAME", "TABLES", "TABLE_SCHEMA",
                                          "TABLE_TYPE = 'SEQUENCE' ORDER BY 1, 2"});
    bool ok = true;
    while (ok && my_next(&names)) {
        TableName name = {my_text(&names, 0, arena), my_text(&names, 1, arena)};
        const char *quoted = key_of(survey, name.schema, name.name);
        if (!options->selects(options->selection, name))
            continue;
        MyRows row =
            my_query(survey->my, survey->error,
                     arena_format(&survey->arena,
                                  "SELECT next_not_cached_value, IF(increment = 0, 1, increment),"
                                  " minimum_value, maximum_value, cycle_option FROM %s",
                                  quoted));
        if (my_next(&row))
            add_uses(survey, tables,
                     (Counter){name, .next = my_text(&row, 0, arena), my_text(&row, 1, arena),
                               my_text(&row, 2, arena), my_text(&row, 3, arena),
                               .cycles = my_is(&row, 4, "1")},
                     quoted);
        ok = my_finish(&row);
    }
    return my_finish(&names) && ok;
}

static bool read_indexes(Survey *survey)
{
    Inventory *inventory = survey->inventory;
    const char *fields = arena_format(
        &survey->arena,
        "TABLE_NAME, INDEX_NAME, LOWER(INDEX_TYPE), COLUMN_NAME, SUB_PART, COLLATION, %s",
        survey->my->is_mariadb ? "''" : "EXPRESSION");
    MyRows rows = ask(survey, (Question){fields, "STATISTICS", "TABLE_SCHEMA",
                                         "TRUE ORDER BY 1, 2, 3, SEQ_IN_INDEX"});
    while (my_next(&rows)) {
        const TableDef *table = find_table(survey, &rows);
        if (table == NULL)
            continue;
        SpecialIndex *index = &inventory_note(inventory, table->id, my_field(&rows, 2))->index;
        bool is_ordered = text_is_one_of(my_field(&rows, 3), "btree hash");
        SpecialPart *part = inventory_add_part(inventory, index, my_field(&rows, 4));
        index->method = is_ordered ? NULL : my_text(&rows, 3, &inventory->arena);
        part->prefix = is_ordered ? (uint32_t)my_number(&rows, 5) : 0;
        part->descending = part->nulls_first = my_is(&rows, 6, "D");
        if (my_is(&rows, 4, ""))
            part->expression = my_text(&rows, 7, &inventory->arena);
    }
    return my_finish(&rows);
}

static void remove_check(TableDef *table, size_t index)
{
    table->check_count--;
    memmove(table->checks + index, table->checks + index + 1,
            (table->check_count - index) * sizeof(Check));
}

static bool remove_unenforced_checks(Survey *survey)
{
    MyRows rows = ask(survey, (Question){"TABLE_NAME, CONSTRAINT_NAME", "TABLE_CONSTRAINTS",
                                         "TABLE_SCHEMA", "ENFORCED = 'NO'"});
    while (my_next(&rows)) {
        TableDef *table = find_table(survey, &rows);
        for (size_t i = table != NULL ? table->check_count : 0; i-- > 0;) {
            if (my_is(&rows, 2, table->checks[i].name))
                remove_check(table, i);
        }
    }
    return my_finish(&rows);
}

static const char *without_escapes(const char *text, Arena *arena)
{
    Buffer plain = {0};
    my_add_without_escapes(&plain, text);
    text = arena_text(arena, buffer_text(&plain));
    buffer_free(&plain);
    return text;
}

/* A constant that has been worked out is in standard SQL already. */
static void remove_escapes(MyTracker *tracker, TableDef *table, size_t index)
{
    const MyTable *described = my_tracker_described(tracker, index);
    table->check_count = described->def->check_count;
    for (size_t i = 0; i < table->check_count; i++) {
        const Check *check = &described->def->checks[i];
        table->checks[i] = (Check){arena_text(&table->arena, check->name),
                                   without_escapes(check->expression, &table->arena)};
    }
    for (size_t i = 0; i < table->column_count; i++) {
        const MyColumn *column = &described->columns[i];
        if (column->default_text != NULL && column->default_value == NULL)
            table->columns[i].default_expression =
                without_escapes(column->default_text, &table->arena);
    }
}

bool my_take_inventory(Source *base, const TableDefList *tables, Inventory *inventory, Error *error)
{
    MySource *source = my_source(base);
    My *my = &source->control;
    Survey survey = {my, inventory, .error = error};
    inventory->length_counts_bytes = true;
    for (size_t i = 0; i < tables->count; i++) {
        TableDef *table = tables->items[i];
        const char *key = key_of(&survey, table->name.schema, table->name.name);
        *map_place(&survey.tables, key, strlen(key)) = table;
        remove_escapes(source->tracker, table, i);
    }
    bool ok = my_list_objects(my, inventory, error) && note_blindness(&survey) &&
              read_auto_increments(&survey) && read_sequences(&survey, &source->options, tables) &&
              read_indexes(&survey) && (my->is_mariadb || remove_unenforced_checks(&survey));
    map_free(&survey.tables);
    arena_free(&survey.arena);
    return ok;
}

/* It goes by the session's database, and needs the PROCESS privilege. */
bool my_find_writer(Source *base, const TableDefList *tables, Buffer *writer, Error *error)
{
    My *my = &my_source(base)->control;
    MyRows rows = my_query(my, error,
                           "SELECT ID, DB FROM information_schema.INNODB_TRX JOIN"
                           " information_schema.PROCESSLIST ON ID = trx_mysql_thread_id"
                           " WHERE trx_rows_modified > 0");
    while (my_next(&rows)) {
        for (size_t i = 0; writer->size == 0 && i < tables->count; i++) {
            if (my_is(&rows, 1, tables->items[i]->name.schema))
                buffer_format(writer, "connection %s", my_field(&rows, 0));
        }
    }
    return my_finish(&rows) || my_code_in(my->code, CODE_NEEDS_PRIVILEGE);
}
