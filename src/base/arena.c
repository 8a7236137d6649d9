#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 512,
    LARGEST_BLOCK = 64 * 1024,
};

struct ArenaBlock {
    ArenaBlock *older;
    size_t capacity;
    size_t used;
    char bytes[];
};

static void *allocate(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    ArenaBlock *block = arena->newest;
    if (block == NULL || block->capacity - block->used < size) {
        size_t capacity = arena->size / 2 + SMALLEST_BLOCK;
        if (capacity > LARGEST_BLOCK)
            capacity = LARGEST_BLOCK;
        if (capacity < size)
            capacity = size;
        block = memory_resize(NULL, sizeof(ArenaBlock) + capacity);
        *block = (ArenaBlock){.older = arena->newest, .capacity = capacity};
        arena->newest = block;
        arena->size += capacity;
    }
    void *memory = block->bytes + block->used;
    block->used += size;
    return memory;
}

void *arena_new(Arena *arena, size_t count, size_t size)
{
    return memset(allocate(arena, count * size), 0, count * size);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = allocate(arena, size);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *arena_slice(Arena *arena, const char *text, size_t size)
{
    char *copy = allocate(arena, size + 1);
    if (size > 0)
        memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *arena_text(Arena *arena, const char *text)
{
    return text == NULL ? NULL : arena_slice(arena, text, strlen(text));
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = allocate(arena, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size)
{
    if (items != NULL && (count & (count - 1)) != 0)
        return items;
    void *grown = arena_new(arena, count == 0 ? 1 : count * 2, size);
    return items != NULL ? memcpy(grown, items, count * size) : grown;
}

void arena_free(Arena *arena)
{
    while (arena->newest != NULL) {
        ArenaBlock *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    arena->size = 0;
}
