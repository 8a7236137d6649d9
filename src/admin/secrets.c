#include "admin/secrets.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/url.h"

#define MASK "********"
#define BLANKS " \t\r\n"

typedef struct {
    const char *next;
    char quote;       /* the one that is open on this line, or 0 */
    bool starts_line; /* no word has come on this line yet */
    bool in_comment;
    bool in_mapping; /* in TABLE or MAP, where a column may be called password */
    Buffer out;
    Arena *arena;
} Masker;

static void copy_until(Masker *masker, const char *end)
{
    buffer_add(&masker->out, masker->next, (size_t)(end - masker->next));
    masker->next = end;
}

static const char *closing_quote(const char *text, char quote)
{
    while (*text != '\0' && *text != '\n' && (*text != quote || text[1] == quote))
        text += *text == quote ? 2 : 1;
    return text;
}

/* The end of the quotes that we are in, or else of the bare word, less the punctuation after it. */
static const char *value_end(const Masker *masker, const char *start)
{
    if (masker->quote != '\0')
        return closing_quote(start, masker->quote);
    const char *rest = *start == '\'' || *start == '"' ? closing_quote(start + 1, *start) : start;
    const char *end = rest + strcspn(rest, BLANKS);
    while (end > rest + 1 && strchr(",;)", end[-1]) != NULL)
        end--;
    return end;
}

static void hide_value(Masker *masker, const char *start)
{
    copy_until(masker, start);
    masker->next = value_end(masker, start);
    if (masker->next > start)
        buffer_add_text(&masker->out, MASK);
}

/* Blanks, commas, and `&` with the end of its line. */
static const char *past_separators(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r,");
        const char *rest = *text == '&' ? text + 1 + strspn(text + 1, " \t\r") : text;
        if (rest > text && text_starts_with(rest, "--"))
            rest += strcspn(rest, "\n");
        if (rest == text || *rest != '\n')
            return text;
        text = rest + 1;
    }
}

static const char *mask_url(const char *url, Arena *arena)
{
    if (!url_check(url, &(Error){0}))
        return arena_format(arena, "%.*s://" MASK, (int)strcspn(url, ":"), url);
    char *bare = url_without_secrets(url);
    const char *shown = arena_text(arena, bare);
    free(bare);
    return shown;
}

bool secrets_in_user(const char *user)
{
    const char *rest = user + strcspn(user, ":/@");
    return *rest == '/' ||
           (*rest == ':' && !text_starts_with(rest, "://") && strchr(rest, '@') != NULL);
}

const char *secrets_mask_user(const char *user, Arena *arena)
{
    if (!secrets_in_user(user))
        return mask_url(user, arena);
    const char *server = strrchr(user, '@');
    return arena_format(arena, "%.*s" MASK "%s", (int)strcspn(user, ":/") + 1, user,
                        server != NULL ? server : "");
}

static void mask_login(Masker *masker, const char *start)
{
    copy_until(masker, start);
    masker->next = value_end(masker, start);
    const char *login = arena_slice(masker->arena, start, (size_t)(masker->next - start));
    buffer_add_text(&masker->out, secrets_mask_user(login, masker->arena));
}

static bool names_secret(const char *word)
{
    return strstr(word, "PASSW") != NULL || strstr(word, "PWD") != NULL ||
           strstr(word, "SECRET") != NULL;
}

/* PASSWORD x, and PGPASSWORD = x with quotes around the name, the value or both together. */
static void mask_after_word(Masker *masker, const char *word)
{
    const char *after = masker->next;
    bool closes_quote = masker->quote != '\0' && *after == masker->quote;
    const char *sign = past_separators(after + closes_quote);
    if (names_secret(word) && *sign == '=') {
        if (closes_quote)
            masker->quote = '\0';
        hide_value(masker, past_separators(sign + 1));
    } else if (text_is_one_of(word, "PASSWORD ASMPASSWORD") && !closes_quote && *sign != '\n') {
        hide_value(masker, sign);
    } else if (text_is_one_of(word, "USERID USER") && sign > after && masker->quote == '\0') {
        if (*sign == '\'' || *sign == '"')
            masker->quote = *sign++;
        mask_login(masker, sign);
    }
}

static void pass_word(Masker *masker)
{
    const char *end = masker->next;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (text_starts_with(end, "://")) {
        mask_login(masker, masker->next);
        return;
    }
    const char *word =
        text_upper(arena_slice(masker->arena, masker->next, (size_t)(end - masker->next)));
    copy_until(masker, end);
    if (masker->starts_line && !masker->in_comment) {
        bool is_assigned = end[strspn(end, " \t")] == '=';
        masker->in_comment = text_equal(word, "COMMENT") && !is_assigned;
        if (!is_assigned &&
            text_is_one_of(word, "TABLE MAP USERID SOURCEDB TARGETDB SETENV PASSWORD"))
            masker->in_mapping = text_is_one_of(word, "TABLE MAP");
    }
    masker->starts_line = false;
    if (!masker->in_mapping || masker->in_comment)
        mask_after_word(masker, word);
}

static void pass_symbol(Masker *masker)
{
    char symbol = *masker->next;
    if (symbol == '\n') {
        masker->quote = '\0';
        masker->starts_line = true;
        masker->in_comment = false;
    } else if (masker->quote != '\0') {
        if (symbol == masker->quote)
            masker->quote = '\0';
    } else if (symbol == '\'' || symbol == '"') {
        /* An apostrophe within a word, as in a comment, opens nothing. */
        if (masker->out.size == 0 || !isalnum((unsigned char)masker->next[-1]))
            masker->quote = symbol;
    } else {
        masker->in_comment |= text_starts_with(masker->next, "--");
        masker->in_mapping &= symbol != ';' || masker->in_comment;
    }
    copy_until(masker, masker->next + 1);
}

const char *secrets_mask(const char *text, Arena *arena)
{
    Masker masker = {.next = text, .starts_line = true, .arena = arena};
    while (*masker.next != '\0') {
        if (isalnum((unsigned char)*masker.next) || *masker.next == '_')
            pass_word(&masker);
        else
            pass_symbol(&masker);
    }
    const char *masked = arena_text(arena, buffer_text(&masker.out));
    buffer_free(&masker.out);
    return masked;
}
