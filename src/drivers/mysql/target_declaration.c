#include "drivers/mysql/target_declaration.h"

#include "base/text.h"

/* A word ends at a blank, comma or line's end that is outside quotes and brackets. */
static size_t word_size(const char *text)
{
    char quote = '\0';
    int depth = 0;
    const char *at = text;
    for (; *at != '\0' && (quote != '\0' || depth > 0 || strchr(" ,\n", *at) == NULL); at++) {
        if (quote != '\0' && *at == quote)
            quote = '\0';
        else if (quote == '\0' && strchr("'`\"", *at) != NULL)
            quote = *at;
        else if (quote == '\0')
            depth += (*at == '(') - (*at == ')');
    }
    return (size_t)(at - text);
}

/* `at` is on the blank before the first. */
static const char *skip_words(const char *at, size_t count)
{
    for (; count > 0 && *at == ' '; count--)
        at += 1 + word_size(at + 1);
    return at;
}

static bool begins_with(const char *at, const char *words)
{
    return text_starts_with(at, words) && strchr(" ,\n", at[strlen(words)]) != NULL;
}

/* How many words from here on are ours to write. */
static size_t count_own_words(const char *at)
{
    if (begins_with(at, " CHARACTER SET"))
        return 3;
    if (begins_with(at, " COLLATE") || begins_with(at, " NOT NULL") ||
        begins_with(at, " DEFAULT NULL"))
        return 2;
    return begins_with(at, " NULL") || begins_with(at, " unsigned") || begins_with(at, " zerofill");
}

/* `*place` is behind the column's name, and is left at the end of its declaration. */
static MyDeclaration read_declaration(const char **place, Arena *arena)
{
    MyDeclaration declaration = {"", ""};
    const char *at = skip_words(*place, 1);
    while (*at == ' ') {
        size_t own = count_own_words(at);
        bool generates = begins_with(at, " GENERATED ALWAYS AS");
        const char *end = skip_words(at, own > 0 ? own : generates ? 5 : 1);
        const char **part = generates ? &declaration.generation : &declaration.rest;
        if (own == 0)
            *part = arena_format(arena, "%s%.*s", *part, (int)(end - at), at);
        at = end;
    }
    *place = at;
    return declaration;
}

MyDeclaration *my_read_declarations(MyTarget *target, const TableDef *existing, Arena *arena,
                                    Error *error)
{
    Buffer text = {0};
    MyRows row = my_query(
        &target->my, error,
        my_target_sql(target, "SHOW CREATE TABLE %s", my_quoted(arena, existing->name.name)));
    if (my_next(&row))
        my_add_without_escapes(&text, my_field(&row, 1));
    bool ok = my_finish(&row);

    MyDeclaration *declarations = arena_new(arena, existing->column_count, sizeof(MyDeclaration));
    const char *at = strstr(buffer_text(&text), "\" (\n");
    at = at != NULL ? at + strlen("\" (") : "";
    for (size_t i = 0; ok && i < existing->column_count; i++) {
        at += strspn(at, " ,\n");
        buffer_clear(&target->sql);
        buffer_add_quoted(&target->sql, existing->columns[i].name, '"');
        ok = text_starts_with(at, buffer_text(&target->sql)) ||
             fail(error, DATABASE_FAILED, "target", "a table's definition that cannot be read");
        at += ok ? target->sql.size : 0;
        declarations[i] = read_declaration(&at, arena);
    }
    buffer_free(&text);
    return ok ? declarations : NULL;
}
