/* Splits a parameter file into tokens. `--` hides the rest of a line, and a trailing `&` joins the
 * next one to it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef enum {
    TOKEN_END,
    TOKEN_LINE_END,
    TOKEN_WORD,   /* as written, with any "quoted" parts */
    TOKEN_STRING, /* the contents of 'a literal' */
    TOKEN_SYMBOL, /* one of , ; = ( ) */
    TOKEN_UNCLOSED,
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    unsigned line;
    unsigned column;
} Token;

typedef struct {
    const char *next;
    const char *line_start;
    unsigned line;
    Arena *arena; /* holds the tokens' texts */
} Lexer;

Lexer lexer_over(const char *text, Arena *arena);
Token lexer_next(Lexer *lexer);
