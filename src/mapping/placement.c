#include "mapping/placement.h"

#include <ctype.h>

bool placement_next(const Params *params, TableName source, size_t *rule, Arena *arena,
                    Placement *placement)
{
    while (*rule < params->map_count) {
        const MapRule *map = &params->maps[(*rule)++];
        if (!table_pattern_matches(map->source, source))
            continue;
        const char *schema = params_map_schema(params, source.schema);
        *placement = (Placement){
            .name = {name_pattern_expand(map->target.schema, schema, arena),
                     name_pattern_expand(map->target.table, source.name, arena)},
            .map_schema = params_map_schema,
            .context = params,
        };
        return true;
    }
    return false;
}

const char *placement_key(const TargetDriver *driver, TableName name, Arena *arena)
{
    Buffer text = {0};
    if (driver->has_schemas) {
        buffer_add_quoted(&text, name.schema, '"');
        buffer_add_char(&text, '.');
    }
    buffer_add_quoted(&text, name.name, '"');
    for (size_t i = 0; driver->ignores_case && i < text.size; i++)
        text.data[i] = (char)tolower((unsigned char)text.data[i]);
    const char *key = arena_text(arena, buffer_text(&text));
    buffer_free(&text);
    return key;
}
