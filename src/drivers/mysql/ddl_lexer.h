/* The tokens of a statement. A MyLexer is a value: to look ahead, copy it. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

typedef enum {
    MY_TOKEN_END,
    MY_TOKEN_WORD,
    MY_TOKEN_NAME, /* in quotes */
    MY_TOKEN_STRING,
    MY_TOKEN_NUMBER,
    MY_TOKEN_HEX,  /* X'00' or 0x00 */
    MY_TOKEN_BITS, /* b'01' or 0b01 */
    MY_TOKEN_SIGN,
} MyTokenKind;

typedef struct {
    MyTokenKind kind;
    const char *start; /* of the token at hand */
    const char *next;  /* what follows it */
    const char *end;
    const char *previous_end;
    bool failed; /* it then stays at the end */

    bool is_mariadb;
    bool ignores_column_references; /* MySQL 8 reads them, and does nothing */
    bool quotes_names;              /* ANSI_QUOTES */
    bool lacks_escapes;             /* NO_BACKSLASH_ESCAPES */
    bool is_in_comment;             /* one whose text is run */
} MyLexer;

/* The settings are made before. */
void my_lex_start(MyLexer *lexer, Cursor text);
void my_lex_advance(MyLexer *lexer);

/* Yields false. */
bool my_lex_fail(MyLexer *lexer);

/* `words` are words in upper case and signs, with blanks between them: all in turn, or for the
 * `any` functions one of them. To expect is to fail without. */
bool my_lex_sees(const MyLexer *lexer, const char *words);
bool my_lex_accept(MyLexer *lexer, const char *words);
bool my_lex_expect(MyLexer *lexer, const char *words);
bool my_lex_sees_any(const MyLexer *lexer, const char *words);
bool my_lex_accept_any(MyLexer *lexer, const char *words);

bool my_lex_sees_name(const MyLexer *lexer);

/* These fail at any other token, and then yield "" or 0. A setting is a name or a string, and comes
 * in lower case. */
char *my_lex_name(MyLexer *lexer, Arena *arena);
char *my_lex_setting(MyLexer *lexer, Arena *arena);
int32_t my_lex_count(MyLexer *lexer);

/* Takes the token, whatever it is, and yields what it stands for: without quotes and escapes, or
 * for hex and bits the digits. */
Cursor my_lex_contents(MyLexer *lexer, Arena *arena);

/* Passes a token, or a bracket with all that is in it. */
void my_lex_skip(MyLexer *lexer);

/* Whether it is at a comma, a closing bracket or the end. The second goes on until it is. */
bool my_lex_ends_item(const MyLexer *lexer);
void my_lex_skip_item(MyLexer *lexer);

/* The text from `start` to the end of the last token that was passed. */
char *my_lex_since(const MyLexer *lexer, const char *start, Arena *arena);
