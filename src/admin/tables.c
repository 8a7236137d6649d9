/* The commands that act on DBLOGIN's database: TRANDATA and CHECKPOINTTABLE. */
#include "admin/handlers.h"
#include "admin/terminal.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/group.h"
#include "drivers/registry.h"

static const ForeignOption foreign_options[] = {
    {"KEYCOLSONLY SCHEDULINGCOLS NOSCHEDULINGCOLS NOKEY ALLOWNONVALIDATEDKEYS NOVALIDATE",
     .notice = "a table logs its key, or with ALLCOLS or without a key, all its columns"},
    {0},
};

static bool take_logging_option(Request *request)
{
    Phrase *phrase = &request->phrase;
    if (phrase_accept(phrase, "ALLCOLS")) {
        request->logging = LOGGING_ALL;
        return true;
    }
    if (phrase_accept(phrase, "PREPARECSN")) {
        request_notice(request, "PREPARECSN", "INFO EXTRACT shows the position of a load");
        request_accept_any(request, "WAIT LOCK NOWAIT NONE");
        return true;
    }
    if (!phrase_accept(phrase, "COLS"))
        return request_take_foreign(request, foreign_options);
    request_notice(request, "the list after COLS", "all columns are logged");
    request->logging = LOGGING_ALL;
    if (!phrase_expect_symbol(phrase, '('))
        return false;
    phrase_skip_rest(phrase);
    return phrase_expect_symbol(phrase, ')');
}

static bool take_logging_options(Request *request)
{
    request->text = table_pattern_spell(request->tables, &request->arena);
    request->logging = LOGGING_KEY;
    bool ok = true;
    while (ok && !text_equal(request->verb, "INFO") && !phrase_at_end(&request->phrase))
        ok = take_logging_option(request);
    if (text_equal(request->verb, "DELETE"))
        request->logging = LOGGING_NONE;
    return ok;
}

bool tables_parse_trandata(Request *request)
{
    return phrase_take_table(&request->phrase, 2, &request->tables) &&
           take_logging_options(request);
}

bool tables_parse_schematrandata(Request *request)
{
    Phrase *phrase = &request->phrase;
    phrase_pass_commas(phrase);
    const Token *start = phrase->next;
    TablePattern name;
    if (!phrase_take_table(phrase, 1, &name) || name.container.text != NULL) {
        phrase->next = start;
        return phrase_expected(phrase, "a schema");
    }
    request->tables =
        (TablePattern){.container = name.schema, .schema = name.table, .table = {"*"}};
    return take_logging_options(request);
}

static bool selects(const void *pattern, TableName table)
{
    return table_pattern_matches(*(const TablePattern *)pattern, table);
}

static void print_logging(Source *source, const TableDef *table)
{
    static const char *const phrases[] = {
        [LOGGING_NONE] = "logs too little to find a changed row",
        [LOGGING_KEY] = "logs the key of a changed row",
        [LOGGING_ALL] = "logs all columns of a changed row",
    };
    terminal_print("%s %s", table->label, phrases[source->driver->logging(source, table)]);
}

static bool describe(Source *source, const Request *request, TableDefList *tables, Error *error)
{
    table_def_list_free(tables);
    *tables = (TableDefList){0};
    return source->driver->describe(source, tables, error) &&
           (tables->count > 0 || fail(error, NO_TABLE_MATCHES, request->text));
}

/* What is printed after a change is what the source then says. */
static bool visit_tables(Session *session, const Request *request, bool changes, Error *error)
{
    if (session->url == NULL)
        return fail(error, LOGIN_NEEDED);
    SourceOptions options = {
        .url = session->url,
        .name = "",
        .selects = selects,
        .selection = &request->tables,
        .may_alter_tables = changes,
    };
    TableDefList tables = {0};
    Source *source = registry_open_source(&options, error);
    bool ok = source != NULL && describe(source, request, &tables, error);
    for (size_t i = 0; ok && changes && i < tables.count; i++)
        ok = stop_check(error) &&
             source->driver->set_logging(source, tables.items[i], request->logging, error);
    ok = ok && (!changes || describe(source, request, &tables, error));
    for (size_t i = 0; ok && i < tables.count; i++)
        print_logging(source, tables.items[i]);
    registry_close_source(source);
    table_def_list_free(&tables);
    return ok;
}

bool tables_set_logging(Session *session, const Request *request, Error *error)
{
    return visit_tables(session, request, true, error);
}

bool tables_show_logging(Session *session, const Request *request, Error *error)
{
    return visit_tables(session, request, false, error);
}

bool tables_parse_checkpoint(Request *request)
{
    return phrase_at_end(&request->phrase) || request_take_one_table(request, &request->tables);
}

bool tables_add_checkpoint(Session *session, const Request *request, Error *error)
{
    if (session->url == NULL)
        return fail(error, LOGIN_NEEDED);
    Arena arena = {0};
    Params globals = {0};
    TablePattern name = request->tables;
    const char *globals_path = deployment_globals_path(session->directory, &arena);
    bool ok = true;
    if (name.table.text == NULL && file_exists(globals_path)) {
        ok = params_load(globals_path, &globals, error);
        name = globals.checkpoint_table;
    }
    TargetOptions options = {
        .url = session->url,
        .name = "",
        .checkpoint_table = group_checkpoint_table(name, &arena),
    };
    Target *target = ok ? registry_open_target(&options, error) : NULL;
    ok = target != NULL && target->driver->make_own_tables(target, error);
    if (ok)
        log_message(CHECKPOINT_TABLE_READY, name.table.text != NULL
                                                ? table_pattern_spell(name, &arena)
                                                : "of the default name");
    registry_close_target(target);
    params_free(&globals);
    arena_free(&arena);
    return ok;
}
