/* Memory with one lifetime: a table definition, a batch. A zeroed Arena is empty and ready. */
#pragma once

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *newest;
    size_t size; /* bytes held, used or not */
} Arena;

/* Zeroed memory for `count` items. */
void *arena_new(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));

/* Copies a string; NULL stays NULL. */
char *arena_text(Arena *arena, const char *text);
char *arena_slice(Arena *arena, const char *text, size_t size) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* Makes room for a zeroed item number `count` in an array of its own making. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Appends a zeroed item to such an array, and yields its address. */
#define ARENA_PUSH(arena, items, count)                                                            \
    ((items) = arena_grow(arena, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])

/* An array of that many zeroed items, which `arena_grow` can go on with; NULL for none. */
void *arena_new_growable(Arena *arena, size_t count, size_t size);

/* The contents of the SQL string with which `literal` begins. */
char *arena_unquote(Arena *arena, const char *literal);

void arena_free(Arena *arena);
