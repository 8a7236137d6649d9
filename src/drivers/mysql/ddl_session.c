/* How a statement's session read it, from the status variables of its query event. */
#include "base/text.h"
#include "drivers/mysql/tracker_state.h"
#include "drivers/mysql/wire.h"

#define MODE_REAL_AS_FLOAT UINT64_C(0x1)
#define MODE_ANSI_QUOTES UINT64_C(0x4)
#define MODE_OTHER_GRAMMARS UINT64_C(0x1200) /* ORACLE and MAXDB */
#define MODE_NO_ESCAPES UINT64_C(0x100000)
#define MODE_STRICT UINT64_C(0x600000)
#define MODE_PADS_CHARS UINT64_C(0x80000000)
#define MODE_EMPTY_IS_NULL UINT64_C(0x100000000)

enum {
    STATUS_OPTIONS = 0,
    STATUS_MODE = 1,
    STATUS_CHARSETS = 4,
    STATUS_TIME_ZONE = 5,
    STATUS_CATALOG = 6,
    STATUS_INVOKER = 11,
    STATUS_DATABASES = 12,
    STATUS_EXPLICIT_TIMESTAMPS = 16,
    STATUS_UTF8MB4_COLLATION = 18,
    STATUS_ALTER_PHASE = 130,
    STATUS_CHARSET_COLLATIONS = 131,

    OPTION_EXPLICIT_TIMESTAMPS = 1 << 24,
    PHASE_START = 2,
    PHASE_COMMIT = 4,
    PHASE_ROLLBACK = 8,
    TOO_MANY_DATABASES = 254,
};

typedef struct {
    uint64_t mode;
    const char *client;
    const char *connection;
    unsigned phase;
} Status;

static void pass_variable(unsigned code, Cursor *in)
{
    static const unsigned char sizes[UINT8_MAX + 1] = {
        [3] = 4,  [7] = 2,  [8] = 2,  [9] = 8,   [10] = 4,  [13] = 3,
        [17] = 8, [19] = 1, [20] = 1, [128] = 3, [129] = 8,
    };
    if (code == STATUS_CATALOG || code == STATUS_INVOKER) {
        for (int i = 0; i <= (code == STATUS_INVOKER); i++)
            cursor_bytes(in, cursor_byte(in));
    } else if (code == STATUS_DATABASES) {
        for (unsigned left = cursor_byte(in); left > 0 && left != TOO_MANY_DATABASES; left--)
            cursor_text(in);
    } else if (code == STATUS_CHARSET_COLLATIONS) {
        cursor_bytes(in, 4 * (uint64_t)cursor_byte(in));
    } else {
        /* Newer ones come after all that we know. */
        cursor_bytes(in, sizes[code] > 0 ? sizes[code] : in->left);
    }
}

static void read_variable(MyDdl *ddl, Status *status, Cursor *in)
{
    MySession *session = &ddl->session;
    unsigned code = cursor_byte(in);
    if (code == STATUS_OPTIONS) {
        bool is_explicit = my_little_endian(in, 4) & OPTION_EXPLICIT_TIMESTAMPS;
        session->has_implicit_timestamps = ddl->lexer.is_mariadb && !is_explicit;
    } else if (code == STATUS_MODE) {
        status->mode = my_little_endian(in, 8);
    } else if (code == STATUS_CHARSETS) {
        status->client = my_collation_numbered(session->charsets, my_little_endian(in, 2));
        status->connection = my_collation_numbered(session->charsets, my_little_endian(in, 2));
        session->server_collation =
            my_collation_numbered(session->charsets, my_little_endian(in, 2));
    } else if (code == STATUS_TIME_ZONE) {
        Cursor zone = my_part(in, cursor_byte(in));
        session->is_utc = text_in_list(zone.next, zone.left, "+00:00 UTC");
    } else if (code == STATUS_EXPLICIT_TIMESTAMPS) {
        session->has_implicit_timestamps = cursor_byte(in) == 0;
    } else if (code == STATUS_UTF8MB4_COLLATION) {
        session->utf8mb4_collation =
            my_collation_numbered(session->charsets, my_little_endian(in, 2));
    } else if (code == STATUS_ALTER_PHASE) {
        status->phase = cursor_byte(in);
        cursor_bytes(in, status->phase & (PHASE_COMMIT | PHASE_ROLLBACK) ? 8 : 0);
    } else {
        pass_variable(code, in);
    }
}

static bool is_utf8(const char *collation)
{
    return collation != NULL && text_starts_with(collation, "utf8");
}

/* In UTF-8 a stray byte of a binary string does no harm, but in another set it may hide a quote. */
static bool convert_text(MyTracker *tracker, const char *client, MyDdl *ddl, Cursor *text,
                         bool *doubt, Error *error)
{
    if (client == NULL || is_utf8(client) || text_equal(client, "binary"))
        return true;
    const MyCharset *charset = my_charset_find(tracker->charsets, client, error);
    Buffer converted = {0};
    if (charset != NULL && my_charset_convert(charset, text->next, text->left, &converted))
        *text = cursor_over(arena_slice(&ddl->arena, buffer_text(&converted), converted.size),
                            converted.size);
    else
        *doubt = true;
    buffer_free(&converted);
    return charset != NULL;
}

/* The event has the mode that the statement ran under, which is then not the one it was read in. */
static void pass_statement_settings(MyLexer *lexer, bool *doubt)
{
    while (my_lex_accept(lexer, "SET STATEMENT")) {
        while (lexer->kind != MY_TOKEN_END && !my_lex_accept(lexer, "FOR")) {
            *doubt |= my_lex_sees(lexer, "SQL_MODE");
            my_lex_skip(lexer);
        }
    }
}

bool my_start_statement(MyTracker *tracker, const MyStatement *statement, MyDdl *ddl, bool *doubt,
                        bool *is_void, Error *error)
{
    if (!my_tracker_meet_server(tracker, error))
        return false;
    MyLexer *lexer = &ddl->lexer;
    MySession *session = &ddl->session;
    *session = (MySession){tracker->charsets, statement->database, .salt = statement->position,
                           .lowers_names = tracker->name_case == 1};
    lexer->is_mariadb = tracker->my->is_mariadb;
    lexer->ignores_column_references = !lexer->is_mariadb && tracker->my->version < 90000;
    Status status = {0};
    Cursor in = statement->status;
    while (in.left > 0)
        read_variable(ddl, &status, &in);

    uint64_t mariadb_mode = lexer->is_mariadb ? status.mode : 0;
    lexer->quotes_names = status.mode & MODE_ANSI_QUOTES;
    lexer->lacks_escapes = status.mode & MODE_NO_ESCAPES;
    session->real_is_float = status.mode & MODE_REAL_AS_FLOAT;
    session->is_strict = status.mode & MODE_STRICT;
    session->pads_chars = status.mode & MODE_PADS_CHARS;
    session->empty_is_null = mariadb_mode & MODE_EMPTY_IS_NULL;
    session->is_utf8 = is_utf8(status.client) && is_utf8(status.connection) &&
                       my_same_charset(status.client, status.connection);
    *is_void = status.phase & (PHASE_START | PHASE_ROLLBACK);
    *doubt = in.failed || statement->error_code != 0 || (mariadb_mode & MODE_OTHER_GRAMMARS);
    Cursor text = statement->text;
    if (!convert_text(tracker, status.client, ddl, &text, doubt, error))
        return false;
    my_lex_start(lexer, text);
    pass_statement_settings(lexer, doubt);
    return true;
}
