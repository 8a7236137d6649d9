/* Debezium does not parse a default, but guesses at it. Its guess is part of a key's bytes, and so
 * chooses the partition: ours must be the same, even where it is poor. No value depends on it. */
#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "drivers/kafka/debezium_field.h"

static bool begins_with_call(const char *text)
{
    const char *name = text + (text[0] == '(');
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_' || *end == '.')
        end++;
    return end > name && *end == '(';
}

static bool is_present_time(const char *text)
{
    return strncasecmp(text, "CURRENT_DATE", strlen("CURRENT_DATE")) == 0 ||
           strncasecmp(text, "CURRENT_TIME", strlen("CURRENT_TIME")) == 0 ||
           strncasecmp(text, "LOCALTIME", strlen("LOCALTIME")) == 0;
}

static const char *stand_in_for_call(const Coder *coder)
{
    switch (coder->event.form == FORM_LOGICAL ? coder->event.type.logical : TYPE_OTHER) {
    case TYPE_UUID:
        return "00000000-0000-0000-0000-000000000000";
    case TYPE_JSON:
        return "{}";
    default:
        return coder->encoding->blank;
    }
}

const char *debezium_default_of(const Column *column, const Coder *coder, Arena *arena)
{
    const char *text = column->default_expression;
    if (text == NULL || coder->event.hides_default || coder->event.separator != '\0' ||
        text_equal(coder->encoding->type, "struct") || text_equal(text, "NULL") ||
        text_starts_with(text, "NULL::"))
        return NULL;
    if (begins_with_call(text) ||
        (is_present_time(text) && !type_is_text(coder->event.type.logical)))
        return stand_in_for_call(coder);
    const char *quote = strchr(text, '\'');
    return quote != NULL ? arena_unquote(arena, quote) : text;
}
