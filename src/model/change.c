#include "model/change.h"

#include <strings.h>

enum {
    DESCRIBED_COLUMNS = 4,
    DESCRIBED_BYTES = 60,
};

bool value_equal(Value a, Value b)
{
    return a.state == b.state && a.size == b.size &&
           (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void row_encode_identity(const TableDef *table, const Value *row, Buffer *out)
{
    for (size_t i = 0; i < table->key_count; i++)
        value_encode(row[table->key[i]], out);
    for (size_t i = 0; table->key_count == 0 && i < table->column_count; i++)
        value_encode(row[i], out);
}

bool row_decode_key(const TableDef *table, const char *identity, size_t size, Value *row)
{
    Cursor in = cursor_over(identity, size);
    for (size_t i = 0; i < table->column_count; i++)
        row[i] = (Value){.state = VALUE_ABSENT};
    for (size_t i = 0; i < table->key_count; i++)
        row[table->key[i]] = value_decode(&in);
    return !in.failed && in.left == 0;
}

static void add_without_nuls(Buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0')
            buffer_add_text(out, "\\x00");
        else
            buffer_add_char(out, text[i]);
    }
}

void value_describe(const Column *column, Value value, Buffer *out)
{
    size_t size = value.size < DESCRIBED_BYTES ? value.size : DESCRIBED_BYTES;
    if (value.state != VALUE_PRESENT)
        buffer_add_text(out, value.state == VALUE_NULL ? "NULL" : "?");
    else if (column->type.logical == TYPE_BINARY)
        buffer_add_hex(out, value.data, size);
    else
        add_without_nuls(out, value.data, size);
    if (size < value.size)
        buffer_add_text(out, "...");
}

void row_describe(const TableDef *table, const Value *row, Buffer *out)
{
    size_t count = table->key_count;
    if (count == 0)
        count = table->column_count < DESCRIBED_COLUMNS ? table->column_count : DESCRIBED_COLUMNS;
    for (int values = 0; values <= 1; values++) {
        buffer_add_text(out, values ? "=(" : "(");
        for (size_t i = 0; i < count; i++) {
            size_t index = table->key_count > 0 ? (size_t)table->key[i] : i;
            buffer_add_text(out, i > 0 ? ", " : "");
            if (values)
                value_describe(&table->columns[index], row[index], out);
            else
                buffer_add_text(out, table->columns[index].name);
        }
        buffer_add_char(out, ')');
    }
}

const char *change_kind_name(ChangeKind kind)
{
    static const char *const names[] = {"insert", "update", "delete", "truncate"};
    return names[kind];
}

void change_name_in_error(const Change *change, Error *error)
{
    Buffer row = {0};
    if (change->kind != CHANGE_TRUNCATE) {
        buffer_add_char(&row, ' ');
        row_describe(change->table, change_subject(change), &row);
    }
    error_wrap(error, "%s of %s%s", change_kind_name(change->kind), change->table->label,
               buffer_text(&row));
    buffer_free(&row);
}

bool change_moves_key(const Change *change)
{
    for (size_t i = 0; change->before != NULL && i < change->table->key_count; i++) {
        int32_t column = change->table->key[i];
        if (!value_equal(change->before[column], change->after[column]))
            return true;
    }
    return false;
}

Value change_token(const Change *change, const char *name)
{
    Cursor in = cursor_over(change->tokens.data, change->tokens.size);
    while (in.left > 0) {
        bool wanted = strcasecmp(cursor_text(&in), name) == 0;
        Value value = value_decode(&in);
        if (wanted)
            return value;
    }
    return (Value){.state = VALUE_ABSENT};
}
