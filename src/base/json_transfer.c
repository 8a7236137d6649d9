#include "base/json_transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void transfer_optional_text(Transfer *transfer, json_t *object, const char *name, const char **text)
{
    if (!transfer->writing)
        *text = arena_text(transfer->arena, json_get_text(object, name));
    else if (*text != NULL)
        transfer->failed |= json_object_set_new(object, name, json_string(*text)) != 0;
}

void transfer_text(Transfer *transfer, json_t *object, const char *name, const char **text)
{
    transfer_optional_text(transfer, object, name, text);
    transfer->failed |= *text == NULL;
}

void transfer_flag(Transfer *transfer, json_t *object, const char *name, bool *flag)
{
    if (!transfer->writing)
        *flag = json_get_flag(object, name);
    else if (*flag)
        json_put_flag(object, name, true);
}

int64_t transfer_number(Transfer *transfer, json_t *object, const char *name, int64_t value,
                        int64_t fallback)
{
    if (!transfer->writing)
        return json_object_get(object, name) != NULL ? json_get_number(object, name) : fallback;
    if (value != fallback)
        json_put_number(object, name, value);
    return value;
}

void *transfer_list(Transfer *transfer, json_t *object, const char *name, void *items,
                    size_t *count, size_t size, TransferItem *transfer_item)
{
    if (transfer->writing) {
        json_t *array = *count > 0 ? json_put_array(object, name) : NULL;

        /* Writing stores back what it found, while other threads may be reading the item. */
        void *copy = *count > 0 ? memory_resize(NULL, size) : NULL;
        for (size_t i = 0; copy != NULL && i < *count; i++)
            transfer_item(transfer, json_push_object(array),
                          memcpy(copy, (char *)items + i * size, size));
        free(copy);
        return items;
    }
    json_t *array = json_object_get(object, name);
    items = arena_new_growable(transfer->arena, json_array_size(array), size);
    for (*count = 0; *count < json_array_size(array); ++*count)
        transfer_item(transfer, json_array_get(array, *count), (char *)items + *count * size);
    return items;
}
