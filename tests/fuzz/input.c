#include <stdlib.h>

#include "base/memory.h"
#include "targets.h"
#include "trail/record.h"

Cursor fuzz_take_piece(Cursor *input)
{
    size_t size = cursor_big_endian(input, 2);
    size = size < input->left ? size : input->left;
    char *copy = memory_resize(NULL, size);
    if (size > 0)
        memcpy(copy, cursor_bytes(input, size), size);
    return cursor_over(copy, size);
}

char *fuzz_take_text(Cursor *input)
{
    const char *end = input->left > 0 ? memchr(input->next, '\f', input->left) : NULL;
    size_t size = end != NULL ? (size_t)(end - input->next) : input->left;
    char *text = memory_new(size + 1, 1);
    if (input->left > 0)
        memcpy(text, cursor_bytes(input, size + (end != NULL)), size);
    return text;
}

void fuzz_touch_change(const Change *change)
{
    Buffer out = {0};
    record_encode(&(Record){RECORD_CHANGE, change->table, .change = *change}, &out);
    if (change->kind != CHANGE_TRUNCATE)
        row_describe(change->table, change_subject(change), &out);
    buffer_free(&out);
}
