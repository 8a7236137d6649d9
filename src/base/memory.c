#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

void *memory_check(void *allocated)
{
    if (allocated == NULL) {
        log_message(OUT_OF_MEMORY);
        _exit(EXIT_FAILURE);
    }
    return allocated;
}

void *memory_new(size_t count, size_t size)
{
    return memory_check(calloc(count > 0 ? count : 1, size));
}

void *memory_resize(void *old, size_t size)
{
    return memory_check(realloc(old, size > 0 ? size : 1));
}

char *memory_text(const char *text)
{
    return memory_check(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(size < 0 ? NULL : text);
}

void *memory_grow(void *items, size_t count, size_t size)
{
    /* The capacity is implied: the array doubles whenever its count is a power of two. */
    if (items != NULL && (count & (count - 1)) != 0)
        return items;
    return memory_resize(items, (count == 0 ? 1 : count * 2) * size);
}

void memory_keep_freed(void)
{
    mallopt(M_MMAP_THRESHOLD, 4 * 1024 * 1024);
    mallopt(M_TRIM_THRESHOLD, 16 * 1024 * 1024);
}
