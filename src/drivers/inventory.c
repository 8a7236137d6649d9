#include "drivers/inventory.h"

#include "base/text.h"

void inventory_add_object(Inventory *inventory, const char *kind, TableName name, const char *which)
{
    Arena *arena = &inventory->arena;
    *ARENA_PUSH(arena, inventory->objects, inventory->object_count) =
        (SchemaObject){arena_text(arena, kind),
                       {arena_text(arena, name.schema), arena_text(arena, name.name)},
                       arena_text(arena, which != NULL ? which : "")};
}

Particulars *inventory_note(Inventory *inventory, int64_t table_id, const char *name)
{
    size_t count = inventory->particular_count;
    if (count == 0 || inventory->particulars[count - 1].table_id != table_id ||
        !text_equal(inventory->particulars[count - 1].name, name))
        *ARENA_PUSH(&inventory->arena, inventory->particulars, inventory->particular_count) =
            (Particulars){table_id, arena_text(&inventory->arena, name)};
    return &inventory->particulars[inventory->particular_count - 1];
}
