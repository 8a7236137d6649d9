#include "base/arena.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 256,
    LARGEST_BLOCK = 64 * 1024,
};

struct ArenaBlock {
    ArenaBlock *older;
    size_t capacity;
    size_t used;
    char bytes[];
};

static ArenaBlock *add_block(Arena *arena, size_t size)
{
    size_t usual = arena->size / 8 + SMALLEST_BLOCK;
    usual = usual < LARGEST_BLOCK ? usual : LARGEST_BLOCK;

    /* A large piece gets a block of its own, behind the one that still has room for small ones. */
    bool is_apart = size > usual / 2;
    size_t capacity = is_apart ? size : usual;
    ArenaBlock **place = is_apart && arena->newest != NULL ? &arena->newest->older : &arena->newest;
    ArenaBlock *block = memory_resize(NULL, sizeof(ArenaBlock) + capacity);
    *block = (ArenaBlock){.older = *place, .capacity = capacity};
    arena->size += capacity;
    return *place = block;
}

static void *allocate(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    ArenaBlock *block = arena->newest;
    if (block == NULL || block->capacity - block->used < size)
        block = add_block(arena, size);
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

char *arena_unquote(Arena *arena, const char *literal)
{
    char *text = arena_text(arena, literal);
    char *out = text;
    for (const char *at = literal + 1; *at != '\0' && (*at != '\'' || *++at == '\''); at++)
        *out++ = *at;
    *out = '\0';
    return text;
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

void *arena_new_growable(Arena *arena, size_t count, size_t size)
{
    size_t capacity = 1;
    while (capacity < count)
        capacity *= 2;
    return count > 0 ? arena_new(arena, capacity, size) : NULL;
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
