/* Reads columns, a table's options, and CREATE TABLE. */
#include "base/text.h"
#include "drivers/mysql/ddl.h"

const char *my_ddl_database_name(MyDdl *ddl)
{
    char *name = my_lex_name(&ddl->lexer, &ddl->arena);
    return ddl->session.lowers_names ? my_put_in_lower_case(name) : name;
}

TableName my_ddl_table_name(MyDdl *ddl)
{
    my_lex_accept(&ddl->lexer, ".");
    const char *first = my_ddl_database_name(ddl);
    return my_lex_accept(&ddl->lexer, ".") ? (TableName){first, my_ddl_database_name(ddl)}
                                           : (TableName){ddl->session.database, first};
}

MyColumnEdit *my_ddl_add_edit(MyDdl *ddl, MyEditKind kind)
{
    MyColumnEdit *edit = ARENA_PUSH(&ddl->arena, ddl->edits, ddl->edit_count);
    edit->kind = kind;
    return edit;
}

static void add_column_key(MyDdl *ddl, const MyColumnEdit *edit, bool is_primary)
{
    MyNewIndex added = {{.is_primary = is_primary, .is_unique = true},
                        edit->is_optional && edit->kind == MY_EDIT_ADD};
    ARENA_PUSH(&ddl->arena, added.index.parts, added.index.part_count)->column = edit->column.name;
    *ARENA_PUSH(&ddl->arena, ddl->indexes, ddl->index_count) = added;
}

static void make_serial(MyDdl *ddl, MyColumnEdit *edit)
{
    edit->column.not_null = edit->column.is_auto_increment = true;
    add_column_key(ddl, edit, false);
}

static void read_generation(MyDdl *ddl, MyColumn *column)
{
    MyLexer *lexer = &ddl->lexer;
    const char *start = lexer->start;
    if (my_lex_accept(lexer, "ROW START") || my_lex_accept(lexer, "ROW END")) {
        ddl->adds_versioning = true;
        return;
    }
    my_lex_skip(lexer);
    column->generated = my_lex_since(lexer, start, &ddl->arena);
    column->is_virtual = !my_lex_accept_any(lexer, "STORED PERSISTENT");
    my_lex_accept(lexer, "VIRTUAL");
}

/* MariaDB's JSON is a LONGTEXT with this check, which a check of the user's replaces. */
static void read_column_check(MyDdl *ddl, MyColumnEdit *edit, const char *name)
{
    MyLexer *lexer = &ddl->lexer;
    MyType *type = &edit->column.type;
    const char *start = lexer->start;
    MyLexer ahead = *lexer;
    my_lex_skip(lexer);
    if (lexer->is_mariadb && (type->kind == MY_JSON || type->kind == MY_LONGTEXT)) {
        bool is_json = my_lex_accept(&ahead, "( JSON_VALID (") &&
                       my_names_alike(my_lex_name(&ahead, &ddl->arena), edit->column.name) &&
                       my_lex_accept(&ahead, ") )");
        type->kind = is_json ? MY_JSON : MY_LONGTEXT;
        if (is_json)
            return;
    }
    *ARENA_PUSH(&ddl->arena, ddl->checks, ddl->check_count) = (Check){
        lexer->is_mariadb ? edit->column.name : name, my_lex_since(lexer, start, &ddl->arena)};
}

static void read_column_reference(MyDdl *ddl, const MyColumnEdit *edit, const char *name)
{
    MyForeignKey key = {name};
    size_t index_count = ddl->index_count;
    ARENA_PUSH(&ddl->arena, key.parts, key.part_count)->column = edit->column.name;
    my_ddl_read_reference(ddl, key, name);
    if (ddl->lexer.ignores_column_references) {
        ddl->foreign_key_count--;
        ddl->index_count = index_count;
    }
}

static bool read_column_rule(MyDdl *ddl, MyColumnEdit *edit)
{
    MyLexer *lexer = &ddl->lexer;
    const char *name = NULL;
    if (my_lex_accept(lexer, "CONSTRAINT") && !my_lex_sees_any(lexer, "CHECK REFERENCES"))
        name = my_lex_name(lexer, &ddl->arena);
    if (my_lex_accept(lexer, "PRIMARY KEY") || my_lex_accept(lexer, "KEY"))
        add_column_key(ddl, edit, true);
    else if (my_lex_accept(lexer, "UNIQUE KEY") || my_lex_accept(lexer, "UNIQUE"))
        add_column_key(ddl, edit, false);
    else if (my_lex_accept(lexer, "SERIAL DEFAULT VALUE"))
        make_serial(ddl, edit);
    else if (my_lex_accept(lexer, "CHECK"))
        read_column_check(ddl, edit, name);
    else if (my_lex_accept(lexer, "REFERENCES"))
        read_column_reference(ddl, edit, name);
    else
        return false;
    return true;
}

static bool read_column_coding(MyDdl *ddl, MyCoding *coding)
{
    MyLexer *lexer = &ddl->lexer;
    if (my_lex_accept(lexer, "BINARY"))
        coding->is_binary = true;
    else if (my_lex_accept(lexer, "ASCII"))
        coding->charset = "latin1";
    else if (my_lex_accept(lexer, "UNICODE"))
        coding->charset = "ucs2";
    else if (my_lex_accept(lexer, "BYTE"))
        coding->charset = "binary";
    else
        return my_ddl_read_coding(ddl, coding);
    return true;
}

/* Those that bear on neither a value nor a definition. */
static bool pass_attribute(MyDdl *ddl)
{
    MyLexer *lexer = &ddl->lexer;
    MyLexer ahead = *lexer;
    my_lex_advance(&ahead);
    if (my_lex_accept(lexer, "ON UPDATE")) {
        my_ddl_read_default(ddl);
    } else if (my_lex_sees(&ahead, "=") ||
               my_lex_sees_any(lexer, "COMMENT COLUMN_FORMAT STORAGE ENGINE_ATTRIBUTE "
                                      "SECONDARY_ENGINE_ATTRIBUTE")) {
        my_lex_advance(lexer);
        my_lex_accept(lexer, "=");
        my_lex_skip(lexer);
    } else {
        return my_lex_accept_any(lexer, "VISIBLE INVISIBLE ENFORCED") ||
               my_lex_accept(lexer, "NOT ENFORCED") || my_lex_accept(lexer, "NOT SECONDARY") ||
               my_lex_accept(lexer, "WITHOUT SYSTEM VERSIONING");
    }
    return true;
}

static bool read_attribute(MyDdl *ddl, MyColumnEdit *edit)
{
    MyLexer *lexer = &ddl->lexer;
    MyColumn *column = &edit->column;
    if (my_lex_accept(lexer, "NOT NULL")) {
        column->not_null = true;
    } else if (my_lex_accept(lexer, "NULL")) {
        column->not_null = false;
    } else if (my_lex_accept(lexer, "DEFAULT")) {
        edit->usual = my_ddl_read_default(ddl);
    } else if (my_lex_accept(lexer, "AUTO_INCREMENT")) {
        column->not_null = column->is_auto_increment = true;
    } else if (my_lex_accept(lexer, "GENERATED ALWAYS AS") || my_lex_accept(lexer, "AS")) {
        read_generation(ddl, column);
    } else if (my_lex_accept(lexer, "SRID")) {
        column->srid = my_lex_contents(lexer, &ddl->arena).next;
    } else if (my_lex_accept(lexer, "COMPRESSED = ZLIB") || my_lex_accept(lexer, "COMPRESSED")) {
        column->is_compressed = true;
    } else if (my_lex_accept(lexer, "WITH SYSTEM VERSIONING")) {
        ddl->adds_versioning = true;
    } else {
        return read_column_coding(ddl, &edit->coding) || read_column_rule(ddl, edit) ||
               pass_attribute(ddl);
    }
    return true;
}

void my_ddl_read_column(MyDdl *ddl, MyColumnEdit *edit)
{
    MyColumn *column = &edit->column;
    column->name = my_lex_name(&ddl->lexer, &ddl->arena);
    if (my_lex_accept(&ddl->lexer, "SERIAL")) {
        column->type = (MyType){MY_BIGINT, .is_unsigned = true, .length = -1, .scale = -1};
        make_serial(ddl, edit);
    } else {
        my_ddl_read_type(ddl, edit);
    }
    bool is_implicit = column->type.kind == MY_TIMESTAMP && ddl->session.has_implicit_timestamps;
    column->not_null |= is_implicit;
    while (read_attribute(ddl, edit))
        continue;

    /* It may be the time, or zero. */
    if (is_implicit && column->not_null && edit->usual.kind == MY_DEFAULT_NONE)
        edit->usual = (MyDefault){MY_DEFAULT_OTHER, .text = "CURRENT_TIMESTAMP"};
}

void my_ddl_read_elements(MyDdl *ddl, bool are_optional)
{
    do {
        if (my_ddl_read_rule(ddl))
            continue;
        MyColumnEdit *edit = my_ddl_add_edit(ddl, MY_EDIT_ADD);
        edit->is_optional = are_optional;
        my_ddl_read_column(ddl, edit);
    } while (my_lex_accept(&ddl->lexer, ","));
    my_lex_expect(&ddl->lexer, ")");
}

bool my_ddl_read_option(MyDdl *ddl)
{
    MyLexer *lexer = &ddl->lexer;
    if (my_lex_accept(lexer, "ENGINE")) {
        my_lex_accept(lexer, "=");
        ddl->engine = my_lex_setting(lexer, &ddl->arena);
    } else if (my_lex_accept(lexer, "WITH SYSTEM VERSIONING")) {
        ddl->adds_versioning = true;
    } else if (my_lex_accept(lexer, "PARTITION BY")) {
        ddl->partitions = true;
    } else if (my_lex_accept(lexer, "REMOVE PARTITIONING")) {
        ddl->unpartitions = true;
    } else if (my_lex_sees(lexer, "SEQUENCE")) {
        my_lex_fail(lexer);
    } else {
        return my_lex_accept(lexer, "DEFAULT") || my_ddl_read_coding(ddl, &ddl->coding);
    }
    return true;
}

static bool sees_query(const MyLexer *lexer)
{
    MyLexer ahead = *lexer;
    while (my_lex_accept(&ahead, "("))
        continue;
    return my_lex_sees_any(&ahead, "SELECT AS WITH VALUES TABLE IGNORE REPLACE LIKE");
}

/* With a query, it is the statement that was logged in place of the rows. */
void my_ddl_read_creation(MyDdl *ddl)
{
    MyLexer *lexer = &ddl->lexer;
    my_lex_expect(lexer, "(");
    my_ddl_read_elements(ddl, false);
    while (lexer->kind != MY_TOKEN_END) {
        if (my_ddl_read_option(ddl))
            continue;
        if (sees_query(lexer))
            my_lex_fail(lexer);
        else if (my_lex_accept(lexer, "=") && my_lex_accept(lexer, "DEFAULT"))
            continue;
        else
            my_lex_skip(lexer);
    }
}
