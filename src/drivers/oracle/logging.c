#include "drivers/oracle/logging.h"

#include <inttypes.h>

#include "base/log.h"
#include "drivers/oracle/own_tables.h"
#include "drivers/oracle/server.h"
#include "drivers/oracle/tracking.h"

#define ALL_COLUMNS "ALL"
#define KEY_COLUMNS "PRIMARY KEY"

enum {
    CODE_NO_PRIVILEGE = 1031,
    CODE_NO_SUCH_GROUP = 32587,
    CODE_GROUP_EXISTS = 32588,
};

bool ora_logs_enough(const OraTable *table)
{
    return table->logging >= (table->def->key_count > 0 ? LOGGING_KEY : LOGGING_ALL);
}

static const char *statement_for(TableName name, const char *verb, const char *columns,
                                 Arena *arena)
{
    Buffer table = {0};
    ora_add_table_name(&table, name);
    const char *statement =
        arena_format(arena, "ALTER TABLE %s %s SUPPLEMENTAL LOG DATA (%s) COLUMNS",
                     buffer_text(&table), verb, columns);
    buffer_free(&table);
    return statement;
}

const char *ora_logging_statement(const OraTable *table, Arena *arena)
{
    return statement_for(table->def->name, "ADD", ALL_COLUMNS, arena);
}

static bool alter(OraSource *source, TableName name, const char *verb, const char *columns,
                  Error *error)
{
    Arena arena = {0};
    const char *statement = statement_for(name, verb, columns, &arena);
    Ora *ora = ora_visit(source, name.container, error);
    bool ok = ora != NULL && ora_do(ora, error, "ALTER SESSION SET DDL_LOCK_TIMEOUT = 2");
    if (ok && ora_do(ora, error, statement)) {
        log_message(SOURCE_TABLE_ALTERED, statement);
    } else if (ok && ora->code == CODE_NO_PRIVILEGE) {
        ok = fail(error, PRIVILEGE_MISSING, ora->user, "alter", name.name);
        error_add_hint(error, "Grant it ALTER on that table, or have the owner run: %s;",
                       statement);
    } else {
        ok = ok && (ora->code == CODE_GROUP_EXISTS || ora->code == CODE_NO_SUCH_GROUP);
    }
    arena_free(&arena);
    return ok;
}

static bool add_all_columns(OraSource *source, OraTable *table, Error *error)
{
    if (!alter(source, table->def->name, "ADD", ALL_COLUMNS, error))
        return false;
    table->has_all_group = true;
    table->logging = LOGGING_ALL;
    return true;
}

/* The note comes first: undoing what was never done does no harm. */
bool ora_add_logging(OraSource *source, OraTable *table, Error *error)
{
    const TableDef *def = table->def;
    json_t *changes = json_object();
    json_t *note =
        json_put_object(changes, arena_format(&table->arena, "logging %" PRId64, def->id));
    json_put_text(note, "container", def->name.container);
    json_put_number(note, "object", def->id & UINT32_MAX);
    bool ok = ora_notes_write(source, ORA_ALL_REPLICATIONS, changes, error);
    json_decref(changes);
    return ok && add_all_columns(source, table, error);
}

static bool restore_table(OraSource *source, const json_t *note, Error *error)
{
    TableName name = {0};
    int64_t object = 0;
    Ora *ora = ora_visit(source, json_get_text(note, "container"), error);
    if (ora == NULL || !ora_look_up_object(ora, json_get_number(note, "object"), &object, &name,
                                           &source->arena, error))
        return false;
    name.container = json_get_text(note, "container");
    return object == 0 || alter(source, name, "DROP", ALL_COLUMNS, error);
}

bool ora_restore_logging(OraSource *source, Error *error)
{
    json_t *notes = NULL;
    bool ok = ora_notes_read(source, ORA_ALL_REPLICATIONS, "", &notes, error);
    for (void *at = json_object_iter(notes); ok && at != NULL;
         at = json_object_iter_next(notes, at))
        ok = restore_table(source, json_object_iter_value(at), error);
    json_decref(notes);
    return ok;
}

bool ora_set_logging(Source *base, const TableDef *def, RowLogging logging, Error *error)
{
    OraSource *source = ora_source(base);
    OraTable *table = ora_surveyed(source, def);
    if (logging == LOGGING_NONE)
        return (!table->has_all_group || alter(source, def->name, "DROP", ALL_COLUMNS, error)) &&
               (!table->has_key_group || alter(source, def->name, "DROP", KEY_COLUMNS, error));
    if (table->logging >= logging && ora_logs_enough(table))
        return true;
    return logging == LOGGING_ALL || def->key_count == 0
               ? add_all_columns(source, table, error)
               : alter(source, def->name, "ADD", KEY_COLUMNS, error);
}
