#include "drivers/inventory.h"

#include "base/text.h"

void inventory_add_object(Inventory *inventory, SchemaObject object)
{
    Arena *arena = &inventory->arena;
    object.kind = arena_text(arena, object.kind);
    object.name = (TableName){arena_text(arena, object.name.schema),
                              arena_text(arena, object.name.name), object.name.container};
    object.which = arena_text(arena, object.which != NULL ? object.which : "");
    *ARENA_PUSH(arena, inventory->objects, inventory->object_count) = object;
}

SpecialPart *inventory_add_part(Inventory *inventory, SpecialIndex *index, const char *column)
{
    Buffer name = {0};
    buffer_add_quoted(&name, column, '"');
    SpecialPart *part = ARENA_PUSH(&inventory->arena, index->parts, index->part_count);
    part->expression = arena_text(&inventory->arena, buffer_text(&name));
    buffer_free(&name);
    return part;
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
