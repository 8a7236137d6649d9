/* Allocation that never returns NULL. Every process may be killed at any point without loss, so
 * running out of memory simply ends it with a message. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory for `count` items. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *old, size_t size) __attribute__((returns_nonnull));
char *memory_text(const char *text) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Makes room for item number `count` in an array that only this function has allocated. */
void *memory_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Ends the process if a library's allocation failed. */
void *memory_check(void *allocated) __attribute__((returns_nonnull));

/* For a process that frees and takes the same few megabytes over and over: they are not given back
 * to the kernel, which would have to clear them each time. */
void memory_keep_freed(void);
