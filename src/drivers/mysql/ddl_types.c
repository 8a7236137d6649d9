/* A column's type and its character set, in all their spellings. */
#include "base/memory.h"
#include "base/text.h"
#include "drivers/mysql/ddl.h"

enum {
    USUAL_DIGITS = 10,
    FLOAT_BITS = 24,
};

/* Longer ones first. */
static const struct {
    const char *words;
    MyKind kind;
    bool is_national;
} synonyms[] = {
    {"INTEGER", MY_INT},
    {"INT1", MY_TINYINT},
    {"INT2", MY_SMALLINT},
    {"INT3", MY_MEDIUMINT},
    {"MIDDLEINT", MY_MEDIUMINT},
    {"INT4", MY_INT},
    {"INT8", MY_BIGINT},
    {"DEC", MY_DECIMAL},
    {"NUMERIC", MY_DECIMAL},
    {"FIXED", MY_DECIMAL},
    {"FLOAT4", MY_FLOAT},
    {"FLOAT8", MY_DOUBLE},
    {"DOUBLE PRECISION", MY_DOUBLE},
    {"CHARACTER VARYING", MY_VARCHAR},
    {"CHAR VARYING", MY_VARCHAR},
    {"VARCHARACTER", MY_VARCHAR},
    {"CHARACTER", MY_CHAR},
    {"NATIONAL CHARACTER VARYING", MY_VARCHAR, true},
    {"NATIONAL CHAR VARYING", MY_VARCHAR, true},
    {"NATIONAL VARCHAR", MY_VARCHAR, true},
    {"NCHAR VARCHAR", MY_VARCHAR, true},
    {"NCHAR VARYING", MY_VARCHAR, true},
    {"NVARCHAR", MY_VARCHAR, true},
    {"NATIONAL CHARACTER", MY_CHAR, true},
    {"NATIONAL CHAR", MY_CHAR, true},
    {"NCHAR", MY_CHAR, true},
    {"LONG VARBINARY", MY_MEDIUMBLOB},
    {"LONG CHAR VARYING", MY_MEDIUMTEXT},
    {"LONG VARCHAR", MY_MEDIUMTEXT},
    {"LONG", MY_MEDIUMTEXT},
    {"GEOMCOLLECTION", MY_GEOMETRYCOLLECTION},
};

static MyKind read_kind(MyDdl *ddl, MyColumnEdit *edit)
{
    MyLexer *lexer = &ddl->lexer;
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (my_lex_accept(lexer, synonyms[i].words)) {
            edit->coding.charset = synonyms[i].is_national ? "utf8mb3" : NULL;
            return synonyms[i].kind;
        }
    }
    if (my_lex_accept(lexer, "REAL"))
        return ddl->session.real_is_float ? MY_FLOAT : MY_DOUBLE;
    if (my_lex_accept_any(lexer, "BOOL BOOLEAN")) {
        edit->column.type.length = 1;
        return MY_TINYINT;
    }
    MyKind kind = my_kind_named(my_lex_setting(lexer, &ddl->arena));
    if (kind == 0)
        my_lex_fail(lexer);
    return kind != 0 ? kind : MY_INT;
}

static void read_labels(MyDdl *ddl, MyType *type)
{
    MyLexer *lexer = &ddl->lexer;
    my_lex_expect(lexer, "(");
    do {
        if (lexer->kind != MY_TOKEN_STRING)
            my_lex_fail(lexer);
        Cursor label = my_lex_contents(lexer, &ddl->arena);
        while (label.left > 0 && label.next[label.left - 1] == ' ')
            label.left--;
        if (memchr(label.next, '\0', label.left) != NULL)
            my_lex_fail(lexer);
        *ARENA_PUSH(&ddl->arena, type->labels, type->label_count) =
            arena_slice(&ddl->arena, label.next, label.left);
    } while (my_lex_accept(lexer, ","));
    my_lex_expect(lexer, ")");
}

/* A width for display is kept only where it shows. */
static void settle_integer(MyType *type)
{
    static const int32_t widths[] = {[MY_TINYINT] = 3, 5, 8, 10, 20};
    if (type->is_zerofill && type->length <= 0)
        type->length = widths[type->kind];
    if (!type->is_zerofill && (type->kind != MY_TINYINT || type->length != 1 || type->is_unsigned))
        type->length = -1;
}

static void settle_numbers(MyType *type)
{
    MyKind kind = type->kind;
    if (my_kind_is_integer(kind)) {
        settle_integer(type);
    } else if (kind == MY_DECIMAL) {
        type->length = type->length > 0 ? type->length : USUAL_DIGITS;
        type->scale = type->scale > 0 ? type->scale : 0;
    } else if ((kind == MY_FLOAT || kind == MY_DOUBLE) && type->scale < 0) {
        type->kind = type->length > FLOAT_BITS ? MY_DOUBLE : kind;
        type->length = -1;
    } else if (kind == MY_TIME || kind == MY_DATETIME || kind == MY_TIMESTAMP) {
        type->scale = type->length > 0 ? type->length : 0;
        type->length = -1;
    } else if (kind == MY_YEAR) {
        *type = (MyType){kind, .length = type->length == 2 ? 2 : -1, .scale = -1};
    } else if ((kind == MY_BIT || kind == MY_CHAR || kind == MY_BINARY) && type->length < 0) {
        type->length = 1;
    }
}

void my_ddl_read_type(MyDdl *ddl, MyColumnEdit *edit)
{
    MyLexer *lexer = &ddl->lexer;
    MyType *type = &edit->column.type;
    *type = (MyType){.length = -1, .scale = -1};
    type->kind = read_kind(ddl, edit);
    if (type->kind == MY_ENUM || type->kind == MY_SET) {
        read_labels(ddl, type);
    } else if (my_lex_accept(lexer, "(")) {
        type->length = my_lex_count(lexer);
        type->scale = my_lex_accept(lexer, ",") ? my_lex_count(lexer) : -1;
        my_lex_expect(lexer, ")");
    }
    while (my_lex_sees_any(lexer, "SIGNED UNSIGNED ZEROFILL")) {
        type->is_zerofill |= my_lex_sees(lexer, "ZEROFILL");
        type->is_unsigned |= !my_lex_sees(lexer, "SIGNED");
        my_lex_advance(lexer);
    }
    settle_numbers(type);
    if (type->kind == MY_JSON && lexer->is_mariadb)
        edit->coding = (MyCoding){"utf8mb4", .is_binary = true};
}

static const char *read_coding_name(MyDdl *ddl)
{
    my_lex_accept(&ddl->lexer, "=");
    const char *name = my_lex_setting(&ddl->lexer, &ddl->arena);
    if (text_equal(name, "default"))
        my_lex_fail(&ddl->lexer);
    return my_modern_coding(name, &ddl->arena);
}

bool my_ddl_read_coding(MyDdl *ddl, MyCoding *coding)
{
    MyLexer *lexer = &ddl->lexer;
    if (my_lex_accept(lexer, "CHARACTER SET") || my_lex_accept(lexer, "CHAR SET") ||
        my_lex_accept(lexer, "CHARSET"))
        coding->charset = read_coding_name(ddl);
    else if (my_lex_accept(lexer, "COLLATE"))
        coding->collation = read_coding_name(ddl);
    else
        return false;
    return true;
}

const char *my_ddl_collation(MyDdl *ddl, MyCoding coding, const char *usual)
{
    const MySession *session = &ddl->session;
    const char *charset = coding.charset != NULL ? coding.charset : usual;

    /* Some of MariaDB's collations serve several character sets. */
    if (coding.collation != NULL && my_collation_width(session->charsets, coding.collation) > 0)
        return coding.collation;
    if (charset == NULL || text_equal(charset, "binary"))
        return charset;
    if (coding.collation != NULL || coding.is_binary)
        return arena_format(&ddl->arena, "%.*s_%s", (int)strcspn(charset, "_"), charset,
                            coding.collation != NULL ? coding.collation : "bin");
    if (text_equal(coding.charset, "utf8mb4") && session->utf8mb4_collation != NULL)
        return session->utf8mb4_collation;
    return coding.charset != NULL ? my_collation_default(session->charsets, charset) : usual;
}

/* TEXT(n) and BLOB(n) are the smallest of their four kinds that has room. */
static void settle_large(MyType *type, MyKind smallest, unsigned width)
{
    int64_t bytes = (int64_t)type->length * width;
    if (bytes > 0)
        type->kind = smallest + (bytes >= 1 << 8) + (bytes >= 1 << 16) + (bytes >= 1 << 24);
    type->length = -1;
}

void my_ddl_set_coding(MyDdl *ddl, MyColumn *column, MyCoding coding, const char *usual)
{
    MyType *type = &column->type;
    if (my_kind_is_text(type->kind) || type->label_count > 0 ||
        (type->kind == MY_JSON && ddl->lexer.is_mariadb)) {
        column->collation = my_ddl_collation(ddl, coding, usual);
        if (column->collation == NULL ||
            my_collation_width(ddl->session.charsets, column->collation) == 0) {
            my_lex_fail(&ddl->lexer);
            return;
        }
    }
    if (my_kind_is_text(type->kind) && text_equal(column->collation, "binary")) {
        type->kind += MY_BINARY - MY_CHAR;
        column->collation = NULL;
    }
    if (type->kind >= MY_TINYTEXT && type->kind <= MY_LONGTEXT)
        settle_large(type, MY_TINYTEXT,
                     my_collation_width(ddl->session.charsets, column->collation));
    if (type->kind >= MY_TINYBLOB && type->kind <= MY_LONGBLOB)
        settle_large(type, MY_TINYBLOB, 1);
}
