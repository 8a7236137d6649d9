#include "verify/suspects.h"

enum {
    KEYS_MEMORY = 64 * 1024,
};

bool suspects_add(Suspects *suspects, Value key, const char *directory, Error *error)
{
    if (suspects->are_all)
        return true;
    if (suspects->keys == NULL)
        suspects->keys = side_file_new_spill(directory, KEYS_MEMORY);
    suspects->count++;
    return side_file_append_frame(suspects->keys, &(Frame){0, key.data, key.size}, error);
}

void suspects_add_all(Suspects *suspects)
{
    suspects_clear(suspects);
    suspects->are_all = true;
}

bool suspects_take(Suspects *suspects, size_t most, Arena *arena, Value **keys, size_t *count,
                   Error *error)
{
    *count = suspects->count < most ? suspects->count : most;
    *keys = arena_new(arena, *count, sizeof(Value));
    for (size_t i = 0; i < *count; i++) {
        Frame frame;
        if (side_file_next(suspects->keys, &frame, error) != FRAME_READ)
            return false;
        (*keys)[i] = value_of(arena_copy(arena, frame.payload, frame.size), frame.size);
    }
    suspects->count -= *count;
    if (suspects->count == 0)
        suspects_clear(suspects);
    return true;
}

void suspects_clear(Suspects *suspects)
{
    if (suspects->keys != NULL)
        side_file_free(suspects->keys);
    *suspects = (Suspects){0};
}
