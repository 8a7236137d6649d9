#include "base/buffer.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    SMALLEST_CAPACITY = 64,
    KEPT_CAPACITY = 8 * 1024 * 1024,
};

void buffer_grow(Buffer *buffer, size_t extra)
{
    size_t needed = buffer->size + extra + 1;
    size_t capacity = buffer->capacity + buffer->capacity / 2 + SMALLEST_CAPACITY;
    buffer->capacity = capacity > needed ? capacity : needed;
    buffer->data = memory_resize(buffer->data, buffer->capacity);
}

void buffer_add_sized(Buffer *buffer, const void *data, size_t size)
{
    buffer_add_varint(buffer, size);
    buffer_add(buffer, data, size);
}

void buffer_add_big_endian(Buffer *buffer, uint64_t number, size_t width)
{
    uint64_t bytes = htobe64(number << (8 * (sizeof(bytes) - width)));
    memcpy(buffer_reserve(buffer, sizeof(bytes)), &bytes, sizeof(bytes));
    buffer->size += width;
}

void buffer_add_number(Buffer *buffer, uint64_t number)
{
    char digits[20];
    char *first = digits + sizeof(digits);
    for (; number >= 100; number /= 100) {
        unsigned pair = (unsigned)(number % 100);
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    *--first = (char)('0' + number % 10);
    if (number >= 10)
        *--first = (char)('0' + number / 10);
    buffer_add(buffer, first, (size_t)(digits + sizeof(digits) - first));
}

void buffer_add_hex(Buffer *buffer, const void *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *bytes = data;
    char *room = buffer_reserve(buffer, size * 2);
    for (size_t i = 0; i < size; i++) {
        room[2 * i] = digits[bytes[i] >> 4];
        room[2 * i + 1] = digits[bytes[i] & 15];
    }
    buffer->size += size * 2;
}

void buffer_format_list(Buffer *buffer, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    vsnprintf(buffer_reserve(buffer, size), size + 1, format, arguments);
    buffer->size += size;
}

void buffer_format(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

void buffer_add_quoted(Buffer *buffer, const char *text, char quote)
{
    buffer_add_char(buffer, quote);
    for (; *text != '\0'; text++) {
        if (*text == quote)
            buffer_add_char(buffer, quote);
        buffer_add_char(buffer, *text);
    }
    buffer_add_char(buffer, quote);
}

const char *buffer_text(Buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

void buffer_set_text(Buffer *buffer, const char *text)
{
    buffer->size = 0;
    buffer_add_text(buffer, text);
}

void buffer_clear(Buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_free(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){0};
}
