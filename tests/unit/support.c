#include "support.h"

uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}

Value text_value(const char *text)
{
    return value_of(text, strlen(text));
}

TableDef *make_table(int64_t id, const char *letters, size_t key_count)
{
    TableDef *def = table_def_new("test", id, (TableName){"s", "t"});
    for (size_t i = 0; letters[i] != '\0'; i++) {
        *ARENA_PUSH(&def->arena, def->columns, def->column_count) = (Column){
            .id = (int64_t)i + 1,
            .name = arena_slice(&def->arena, letters + i, 1),
            .type = {TYPE_TEXT, TYPE_UNBOUNDED, TYPE_UNBOUNDED, "text"},
        };
        if (i < key_count)
            *ARENA_PUSH(&def->arena, def->key, def->key_count) = (int32_t)i;
    }
    return def;
}
