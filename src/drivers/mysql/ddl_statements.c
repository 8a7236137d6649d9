/* What a statement in the log does to the tracked tables. Only one that names such a table is read
 * to its end, and if that fails the table is reloaded, so none can block the log. */
#include "base/text.h"
#include "drivers/mysql/tracker_state.h"
#include "model/cascade.h"

#define NOT_UNDERSTOOD "a statement about it was not understood"

enum {
    FLAG_USES_TEMPORARY = 4,
};

typedef struct {
    MyTracker *tracker;
    MyDdl ddl;
    MyLexer whole; /* at the statement's start */
    const char *position;
    bool doubt;
    bool uses_temporary; /* the name may be that of a temporary table */
    Error *error;
    bool has_failed;
} Reading;

/* The next name in the text that could be a tracked table's. */
static MyEntry *next_named(Reading *reading, MyLexer *lexer)
{
    MyDdl *ddl = &reading->ddl;
    MyEntry *entry = NULL;
    while (entry == NULL && lexer->kind != MY_TOKEN_END) {
        if (!my_lex_sees_name(lexer)) {
            my_lex_advance(lexer);
            continue;
        }
        Arena arena = {0};
        TableName name = {ddl->session.database, my_lex_name(lexer, &arena)};
        entry = my_entry_named(reading->tracker, name);
        MyLexer ahead = *lexer;
        if (entry == NULL && my_lex_accept(&ahead, ".") && my_lex_sees_name(&ahead))
            entry = my_entry_named(reading->tracker,
                                   (TableName){name.name, my_lex_name(&ahead, &arena)});
        arena_free(&arena);
    }
    return entry;
}

static void lose_all_named(Reading *reading, const char *reason)
{
    MyLexer lexer = reading->whole;
    for (MyEntry *entry; (entry = next_named(reading, &lexer)) != NULL;) {
        my_tell_touched(reading->tracker, entry->table->name);
        my_entry_lose(reading->tracker, entry, reason);
    }
    reading->tracker->catalog_is_due = true;
}

/* Yields the table's entry, unless there is none or it has had to be given up. */
static MyEntry *touch(Reading *reading, TableName name)
{
    my_tell_touched(reading->tracker, name);
    MyEntry *entry = my_entry_named(reading->tracker, name);
    if (entry == NULL || !my_entry_is_ahead(reading->tracker, entry, reading->position))
        return entry;
    my_entry_lose(reading->tracker, entry, "it was altered before it was first described");
    return NULL;
}

static MyTable *copy_like(Reading *reading, const MyTable *bare)
{
    const MyEntry *model = my_entry_named(reading->tracker, my_ddl_table_name(&reading->ddl));
    if (model == NULL || !model->is_followed || reading->uses_temporary ||
        my_entry_is_ahead(reading->tracker, model, reading->position))
        return NULL;
    MyTable *table = my_table_copy(model->table);
    table->id = bare->id;
    table->foreign_key_count = 0;
    my_table_rename(table, bare->name);
    for (MyColumn *at = table->columns; at < table->columns + table->column_count; at++)
        at->missing_value = NULL;
    my_table_settle(table);
    return table;
}

static MyTable *read_new_table(Reading *reading, TableName name)
{
    MyDdl *ddl = &reading->ddl;
    MyTable bare = {my_fresh_id(reading->tracker, name, reading->position), name,
                    json_get_text(reading->tracker->databases, name.schema)};
    if (my_lex_accept(&ddl->lexer, "LIKE") || my_lex_accept(&ddl->lexer, "( LIKE"))
        return copy_like(reading, &bare);
    my_ddl_read_creation(ddl);
    return my_ddl_apply(ddl, &bare);
}

/* The log does not have the session's default engine, and only InnoDB keeps foreign keys. */
static bool may_lack_its_cascades(Reading *reading, const MyTable *table)
{
    uint64_t others = 0;
    if (table->engine == NULL && cascade_first_key(table->def) != NULL)
        reading->has_failed = !my_take_number(
            my_query(reading->tracker->my, reading->error,
                     "SELECT COUNT(*) FROM information_schema.TABLES WHERE table_schema = ?"
                     " AND table_name = ? AND engine <> 'InnoDB'",
                     table->name.schema, table->name.name),
            &others);
    return others > 0;
}

/* One that cannot be taken from its statement joins by a load, whose checks say what is wrong.
 * So does one made IF NOT EXISTS, which is logged too where the table was there, with rows. */
static void create_table(Reading *reading)
{
    MyTracker *tracker = reading->tracker;
    bool is_optional = my_lex_accept(&reading->ddl.lexer, "IF NOT EXISTS");
    TableName name = my_ddl_table_name(&reading->ddl);
    my_tell_touched(tracker, name);
    if (!my_tracker_selects(tracker, name) || (is_optional && my_entry_named(tracker, name)))
        return;
    MyEntry *replaced = touch(reading, name);
    if (replaced != NULL)
        my_entry_drop(tracker, replaced);
    MyTable *table = is_optional || reading->doubt || my_entry_named(tracker, name) != NULL
                         ? NULL
                         : read_new_table(reading, name);
    if (table == NULL || table->unsupported != NULL || may_lack_its_cascades(reading, table)) {
        my_table_free(table);
        my_note_stranger(tracker, name);
        return;
    }
    MyEntry *entry = my_entry_add(tracker, table);
    entry->is_followed = entry->is_known = true;
    my_tell(tracker, SOURCE_CREATE, table->id)->definition = table->def;
}

static void apply_plan(Reading *reading, MyEntry *entry)
{
    MyTracker *tracker = reading->tracker;
    MyDdl *ddl = &reading->ddl;
    const char *engine = ddl->engine != NULL ? ddl->engine : entry->table->engine;

    /* The usual strict mode lets other engines change values all the same. */
    ddl->session.is_strict &= engine == NULL || text_equal(engine, "innodb");
    MyTable *table = reading->doubt || reading->uses_temporary || entry->table->column_count == 0
                         ? NULL
                         : my_ddl_apply(ddl, entry->table);
    const char *loss = table == NULL ? NOT_UNDERSTOOD : ddl->loss ? ddl->loss : table->unsupported;
    if (loss != NULL)
        my_entry_lose(tracker, entry, loss);
    if (table == NULL)
        return;
    const MyTable *before = entry->table;
    my_entry_define(tracker, entry, table);
    my_follow_column_names(tracker, before, table, reading->position);
}

static void alter_table(Reading *reading, bool ignores)
{
    MyDdl *ddl = &reading->ddl;
    my_lex_accept(&ddl->lexer, "IF EXISTS");
    TableName name = my_ddl_table_name(ddl);
    ddl->loss = ignores ? "ALTER IGNORE may have removed rows" : NULL;
    my_ddl_read_alteration(ddl);
    bool is_sure = !ddl->lexer.failed && !reading->doubt && !reading->uses_temporary;
    MyEntry *entry = touch(reading, name);
    if (entry != NULL)
        apply_plan(reading, entry);
    if (ddl->other.name != NULL && (entry = touch(reading, ddl->other)) != NULL)
        my_entry_lose(reading->tracker, entry, ddl->loss != NULL ? ddl->loss : NOT_UNDERSTOOD);
    if (ddl->other.name != NULL)
        my_note_stranger(reading->tracker, ddl->other);
    if (ddl->new_name.name != NULL && is_sure)
        my_follow_renamings(reading->tracker, &(MyRenaming){name, ddl->new_name}, 1,
                            reading->position);
    reading->tracker->catalog_is_due |= !is_sure;
}

static void create_index(Reading *reading, MyNewIndex added, bool replaces)
{
    MyDdl *ddl = &reading->ddl;
    added.is_optional = my_lex_accept(&ddl->lexer, "IF NOT EXISTS");
    added.index.name = my_lex_name(&ddl->lexer, &ddl->arena);
    if (replaces)
        *ARENA_PUSH(&ddl->arena, ddl->rule_edits, ddl->rule_edit_count) =
            (MyRuleEdit){MY_RULE_INDEX, added.index.name};
    if (my_lex_accept_any(&ddl->lexer, "USING TYPE"))
        my_lex_advance(&ddl->lexer);
    my_lex_expect(&ddl->lexer, "ON");
    MyEntry *entry = touch(reading, my_ddl_table_name(ddl));
    my_ddl_read_index(ddl, added);
    if (entry != NULL)
        apply_plan(reading, entry);
}

static void drop_index(Reading *reading)
{
    MyDdl *ddl = &reading->ddl;
    my_lex_accept(&ddl->lexer, "IF EXISTS");
    const char *name = my_lex_name(&ddl->lexer, &ddl->arena);
    *ARENA_PUSH(&ddl->arena, ddl->rule_edits, ddl->rule_edit_count) =
        (MyRuleEdit){MY_RULE_INDEX, name};
    my_lex_expect(&ddl->lexer, "ON");
    MyEntry *entry = touch(reading, my_ddl_table_name(ddl));
    if (entry != NULL)
        apply_plan(reading, entry);
}

/* The server writes this statement itself, with a separate one for temporary tables. */
static void drop_tables(Reading *reading)
{
    my_lex_accept(&reading->ddl.lexer, "IF EXISTS");
    do {
        MyEntry *entry = touch(reading, my_ddl_table_name(&reading->ddl));
        if (entry != NULL)
            my_entry_drop(reading->tracker, entry);
    } while (my_lex_accept(&reading->ddl.lexer, ","));
}

static void drop_database(Reading *reading, const char *database)
{
    MyTracker *tracker = reading->tracker;
    size_t index = 0;
    for (size_t i = 0; i < tracker->survey_count; i++) {
        if (my_same_name(tracker, tracker->survey[i]->name.schema, database))
            my_tell(tracker, SOURCE_TOUCH, tracker->survey[i]->id);
    }
    for (MyEntry *entry; (entry = map_next(&tracker->by_id, &index)) != NULL;) {
        if (my_same_name(tracker, entry->table->name.schema, database) &&
            touch(reading, entry->table->name) != NULL)
            my_entry_drop(tracker, entry);
    }
    json_object_del(tracker->databases, database);
}

/* `usual` is what it has if the statement does not say. */
static void set_database_collation(Reading *reading, const char *database, const char *usual)
{
    MyDdl *ddl = &reading->ddl;
    const char *only = reading->tracker->my->url.database;
    while (ddl->lexer.kind != MY_TOKEN_END) {
        if (!my_ddl_read_coding(ddl, &ddl->coding))
            my_lex_skip(&ddl->lexer);
    }
    const char *collation = arena_text(&ddl->arena, my_ddl_collation(ddl, ddl->coding, usual));
    json_object_del(reading->tracker->databases, database);
    if (!ddl->lexer.failed && collation != NULL &&
        (only == NULL || my_same_name(reading->tracker, only, database)))
        json_put_text(reading->tracker->databases, database, collation);
}

static void create_database(Reading *reading, bool replaces)
{
    bool is_optional = my_lex_accept(&reading->ddl.lexer, "IF NOT EXISTS");
    const char *database = my_ddl_database_name(&reading->ddl);
    if (replaces)
        drop_database(reading, database);
    if (!is_optional || json_object_get(reading->tracker->databases, database) == NULL)
        set_database_collation(reading, database, reading->ddl.session.server_collation);
}

static void alter_database(Reading *reading)
{
    MyDdl *ddl = &reading->ddl;
    const char *database =
        my_lex_sees_any(&ddl->lexer,
                        "DEFAULT CHARACTER CHAR CHARSET COLLATE COMMENT ENCRYPTION READ")
            ? ddl->session.database
            : my_ddl_database_name(ddl);
    set_database_collation(reading, database, json_get_text(reading->tracker->databases, database));
}

static void rename_tables(Reading *reading)
{
    MyDdl *ddl = &reading->ddl;
    MyLexer *lexer = &ddl->lexer;
    MyRenaming *renamings = NULL;
    size_t count = 0;

    /* With IF EXISTS, it is not sure which of them have happened. */
    reading->doubt |= my_lex_accept(lexer, "IF EXISTS");
    do {
        MyRenaming *renaming = ARENA_PUSH(&ddl->arena, renamings, count);
        renaming->from = my_ddl_table_name(ddl);
        if (my_lex_accept(lexer, "WAIT"))
            my_lex_count(lexer);
        my_lex_accept(lexer, "NOWAIT");
        my_lex_expect(lexer, "TO");
        renaming->to = my_ddl_table_name(ddl);
        if (!text_is_utf8(renaming->to.name, strlen(renaming->to.name)) ||
            !text_is_utf8(renaming->to.schema, strlen(renaming->to.schema)))
            my_lex_fail(lexer);
    } while (my_lex_accept(lexer, ","));
    if (lexer->failed || lexer->kind != MY_TOKEN_END || reading->doubt || reading->uses_temporary)
        lose_all_named(reading, NOT_UNDERSTOOD);
    else
        my_follow_renamings(reading->tracker, renamings, count, reading->position);
}

static void truncate_table(Reading *reading)
{
    my_lex_accept(&reading->ddl.lexer, "TABLE");
    MyEntry *entry = my_entry_named(reading->tracker, my_ddl_table_name(&reading->ddl));
    if (reading->ddl.lexer.failed || reading->doubt || reading->uses_temporary)
        lose_all_named(reading, NOT_UNDERSTOOD);
    else if (entry != NULL && entry->is_followed)
        my_tell(reading->tracker, SOURCE_CHANGE, entry->table->id)->change =
            (Change){CHANGE_TRUNCATE, entry->table->def};
}

static void take_creation(Reading *reading)
{
    MyLexer *lexer = &reading->ddl.lexer;
    bool replaces = my_lex_accept(lexer, "OR REPLACE");
    MyNewIndex added = {{.is_unique = my_lex_accept(lexer, "UNIQUE")}};
    if (my_lex_sees_any(lexer, "FULLTEXT SPATIAL VECTOR"))
        added.index.special = my_lex_setting(lexer, &reading->ddl.arena);
    if (my_lex_accept(lexer, "TABLE"))
        create_table(reading);
    else if (my_lex_accept(lexer, "INDEX"))
        create_index(reading, added, replaces);
    else if (my_lex_accept_any(lexer, "DATABASE SCHEMA"))
        create_database(reading, replaces);
}

static void take_alteration(Reading *reading)
{
    MyLexer *lexer = &reading->ddl.lexer;
    bool ignores = false;
    while (my_lex_sees_any(lexer, "ONLINE IGNORE")) {
        ignores |= my_lex_sees(lexer, "IGNORE");
        my_lex_advance(lexer);
    }
    if (my_lex_accept(lexer, "TABLE"))
        alter_table(reading, ignores);
    else if (my_lex_accept_any(lexer, "DATABASE SCHEMA"))
        alter_database(reading);
}

static void take_drop(Reading *reading)
{
    MyLexer *lexer = &reading->ddl.lexer;
    if (my_lex_accept_any(lexer, "TABLE TABLES")) {
        drop_tables(reading);
    } else if (my_lex_accept(lexer, "INDEX")) {
        drop_index(reading);
    } else if (my_lex_accept_any(lexer, "DATABASE SCHEMA")) {
        my_lex_accept(lexer, "IF EXISTS");
        drop_database(reading, my_ddl_database_name(&reading->ddl));
    }
}

static void take_ddl(Reading *reading)
{
    MyLexer *lexer = &reading->ddl.lexer;
    if (my_lex_accept(lexer, "CREATE"))
        take_creation(reading);
    else if (my_lex_accept(lexer, "ALTER"))
        take_alteration(reading);
    else if (my_lex_accept(lexer, "DROP"))
        take_drop(reading);
    else if (my_lex_accept(lexer, "RENAME TABLE") || my_lex_accept(lexer, "RENAME TABLES"))
        rename_tables(reading);
    else if (my_lex_accept(lexer, "TRUNCATE"))
        truncate_table(reading);
    else if (my_lex_sees(lexer, "REPAIR"))
        lose_all_named(reading, "REPAIR TABLE may have removed rows");
    else if (lexer->kind != MY_TOKEN_END &&
             !my_lex_sees_any(lexer, "GRANT REVOKE FLUSH ANALYZE OPTIMIZE SET RENAME INSTALL "
                                     "UNINSTALL BEGIN COMMIT ROLLBACK SAVEPOINT RELEASE XA"))
        lose_all_named(reading, NOT_UNDERSTOOD);
}

/* MariaDB's ANALYZE runs the statement that it is given. */
static bool writes_rows(MyLexer lexer)
{
    if (my_lex_accept(&lexer, "ANALYZE") && my_lex_accept(&lexer, "FORMAT ="))
        my_lex_advance(&lexer);
    return my_lex_sees_any(&lexer, "INSERT UPDATE DELETE REPLACE LOAD SELECT DO CALL WITH (");
}

/* Where rows are logged, the query is not. */
static bool fills_new_table(MyLexer lexer)
{
    if (!my_lex_accept(&lexer, "CREATE"))
        return false;
    my_lex_accept(&lexer, "OR REPLACE");
    my_lex_accept(&lexer, "TEMPORARY");
    if (!my_lex_accept(&lexer, "TABLE"))
        return false;
    while (lexer.kind != MY_TOKEN_END && !my_lex_sees(&lexer, "SELECT") &&
           !my_lex_sees(&lexer, "VALUES ("))
        my_lex_advance(&lexer);
    return lexer.kind != MY_TOKEN_END;
}

static const TableDef *find_followed(Reading *reading)
{
    MyLexer lexer = reading->whole;
    const MyEntry *entry = NULL;
    while ((entry = next_named(reading, &lexer)) != NULL && !entry->is_followed)
        continue;
    return entry != NULL ? entry->table->def : NULL;
}

bool my_tracker_take_statement(MyTracker *tracker, const MyStatement *statement, MyVerdict *verdict,
                               Error *error)
{
    Reading reading = {tracker, .position = statement->position,
                       .uses_temporary = statement->flags & FLAG_USES_TEMPORARY, .error = error};
    bool is_void = false;
    my_free_retired(tracker);
    bool ok = my_start_statement(tracker, statement, &reading.ddl, &reading.doubt, &is_void, error);
    reading.whole = reading.ddl.lexer;
    *verdict =
        (MyVerdict){fills_new_table(reading.whole) ? MY_STATEMENT_RUNS_QUERY : MY_STATEMENT_TAKEN};
    if (ok && writes_rows(reading.whole))
        *verdict = (MyVerdict){MY_STATEMENT_WRITES_ROWS, find_followed(&reading)};
    else if (ok && !is_void)
        take_ddl(&reading);
    arena_free(&reading.ddl.arena);
    return ok && !reading.has_failed;
}
