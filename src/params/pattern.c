#include "params/pattern.h"

#include <ctype.h>

#include "base/text.h"

static bool is_bare_character(char character)
{
    return isalnum((unsigned char)character) || (unsigned char)character >= 0x80 ||
           (character != '\0' && strchr("_$#@*?-", character) != NULL);
}

bool name_pattern_read(const char **text, Arena *arena, NamePattern *pattern)
{
    const char *at = *text;
    Buffer name = {0};
    bool closed = *at != '"';
    pattern->quoted = !closed;
    if (pattern->quoted) {
        for (at++; *at != '\0' && !closed; at++) {
            closed = *at == '"' && at[1] != '"';
            if (!closed)
                buffer_add(&name, *at == '"' ? at++ : at, 1);
        }
    } else {
        while (is_bare_character(*at) && !text_starts_with(at, "--"))
            buffer_add_char(&name, *at++);
    }
    pattern->text = arena_text(arena, buffer_text(&name));
    buffer_free(&name);
    *text = at;
    return closed && pattern->text[0] != '\0';
}

bool table_pattern_read(const char **text, Arena *arena, TablePattern *pattern)
{
    if (!name_pattern_read(text, arena, &pattern->schema) || **text != '.')
        return false;
    (*text)++;
    return name_pattern_read(text, arena, &pattern->table);
}

void name_pattern_write(NamePattern pattern, Buffer *out)
{
    if (pattern.quoted)
        buffer_add_quoted(out, pattern.text, '"');
    else
        buffer_add_text(out, pattern.text);
}

void table_pattern_write(TablePattern pattern, Buffer *out)
{
    name_pattern_write(pattern.schema, out);
    buffer_add_char(out, '.');
    name_pattern_write(pattern.table, out);
}

static const char *past_character(const char *name)
{
    size_t size = text_character_size(name, strlen(name));
    return name + (size > 0 ? size : 1);
}

bool name_pattern_matches(NamePattern pattern, const char *name)
{
    /* On a mismatch, only the latest star needs to take one more character. */
    const char *wanted = pattern.text;
    const char *after_star = NULL;
    const char *star_end = name;
    while (*name != '\0') {
        if (*wanted == '*') {
            after_star = ++wanted;
            star_end = name;
        } else if (*wanted == '?') {
            wanted++;
            name = past_character(name);
        } else if (*wanted == *name || (!pattern.quoted && tolower((unsigned char)*wanted) ==
                                                               tolower((unsigned char)*name))) {
            wanted++;
            name++;
        } else if (after_star != NULL) {
            wanted = after_star;
            name = star_end = past_character(star_end);
        } else {
            return false;
        }
    }
    return wanted[strspn(wanted, "*")] == '\0';
}

bool table_pattern_matches(TablePattern pattern, TableName name)
{
    return name_pattern_matches(pattern.schema, name.schema) &&
           name_pattern_matches(pattern.table, name.name);
}

const char *name_pattern_expand(NamePattern pattern, const char *source, Arena *arena)
{
    Buffer name = {0};
    for (const char *at = pattern.text; *at != '\0'; at++) {
        if (*at == '*')
            buffer_add_text(&name, source);
        else
            buffer_add_char(&name, (char)(pattern.quoted ? *at : tolower((unsigned char)*at)));
    }
    const char *expanded = arena_text(arena, buffer_text(&name));
    buffer_free(&name);
    return expanded;
}
