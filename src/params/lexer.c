#include "params/lexer.h"

#include <string.h>

#include "base/text.h"

static const char blanks[] = " \t\r";
static const char symbols[] = ",;=()";

Lexer lexer_over(const char *text, Arena *arena)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text_starts_with(text, byte_order_mark))
        text += strlen(byte_order_mark);
    return (Lexer){.next = text, .line_start = text, .line = 1, .arena = arena};
}

static const char *past_blanks_and_comment(const char *text)
{
    text += strspn(text, blanks);
    return text_starts_with(text, "--") ? text + strcspn(text, "\n") : text;
}

static bool is_continuation(const char *text)
{
    return *text == '&' && *past_blanks_and_comment(text + 1) == '\n';
}

static void pass_line_end(Lexer *lexer)
{
    lexer->line++;
    lexer->line_start = ++lexer->next;
}

/* Passes a quoted run, in which the quote itself is doubled. Only a name may span lines. */
static bool pass_quoted(Lexer *lexer)
{
    char quote = *lexer->next++;
    while (*lexer->next != '\0' && (*lexer->next != '\n' || quote == '"')) {
        if (*lexer->next == '\n') {
            pass_line_end(lexer);
        } else if (*lexer->next++ == quote) {
            if (*lexer->next != quote)
                return true;
            lexer->next++;
        }
    }
    return false;
}

static const char *unquote(Arena *arena, const char *start, const char *end)
{
    char *text = arena_new(arena, (size_t)(end - start), 1);
    char *out = text;
    for (const char *at = start + 1; at < end - 1; at += *at == *start ? 2 : 1)
        *out++ = *at;
    return text;
}

static bool pass_word(Lexer *lexer)
{
    for (char next = *lexer->next; next != '\0'; next = *lexer->next) {
        if (strchr(blanks, next) != NULL || strchr(symbols, next) != NULL || next == '\n' ||
            text_starts_with(lexer->next, "--") || is_continuation(lexer->next))
            break;
        if (next != '"')
            lexer->next++;
        else if (!pass_quoted(lexer))
            return false;
    }
    return true;
}

Token lexer_next(Lexer *lexer)
{
    for (lexer->next = past_blanks_and_comment(lexer->next); is_continuation(lexer->next);
         lexer->next = past_blanks_and_comment(lexer->next)) {
        lexer->next = past_blanks_and_comment(lexer->next + 1);
        pass_line_end(lexer);
    }

    const char *start = lexer->next;
    Token token = {TOKEN_UNCLOSED, "an unclosed quote", lexer->line,
                   (unsigned)(start - lexer->line_start) + 1};
    if (*start == '\0') {
        token.kind = TOKEN_END;
        token.text = "the end of the file";
    } else if (*start == '\n') {
        token.kind = TOKEN_LINE_END;
        token.text = "the end of the line";
        pass_line_end(lexer);
    } else if (strchr(symbols, *start) != NULL) {
        token.kind = TOKEN_SYMBOL;
        token.text = arena_slice(lexer->arena, lexer->next++, 1);
    } else if (*start == '\'') {
        if (pass_quoted(lexer)) {
            token.kind = TOKEN_STRING;
            token.text = unquote(lexer->arena, start, lexer->next);
        }
    } else if (pass_word(lexer)) {
        token.kind = TOKEN_WORD;
        token.text = arena_slice(lexer->arena, start, (size_t)(lexer->next - start));
    }
    return token;
}
