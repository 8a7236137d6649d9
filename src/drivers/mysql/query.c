/* The part of connection.h that is about statements and their rows. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/trace.h"
#include "drivers/mysql/connection.h"

void my_add_name(Buffer *sql, const char *name)
{
    buffer_add_quoted(sql, name, '`');
}

const char *my_quoted(Arena *arena, const char *name)
{
    Buffer text = {0};
    my_add_name(&text, name);
    const char *kept = arena_text(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

void my_add_table_name(Buffer *sql, TableName name)
{
    if (name.schema != NULL && name.schema[0] != '\0') {
        my_add_name(sql, name.schema);
        buffer_add_char(sql, '.');
    }
    my_add_name(sql, name.name);
}

void my_add_string(Buffer *sql, const char *data, size_t size)
{
    buffer_add_char(sql, '\'');
    if (size > 0 && memchr(data, '\'', size) == NULL && memchr(data, '\\', size) == NULL) {
        buffer_add(sql, data, size);
        size = 0;
    }
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\'' || data[i] == '\\')
            buffer_add_char(sql, data[i]);
        buffer_add_char(sql, data[i]);
    }
    buffer_add_char(sql, '\'');
}

static char unescaped(char letter)
{
    static const char letters[] = "nrtZ0";
    const char *known = strchr(letters, letter);
    if (known == NULL)
        return letter;
    return "\n\r\t\032\0"[known - letters];
}

/* Takes what follows a string's opening quote, and yields what follows its closing one. */
static const char *add_plain_string(Buffer *out, const char *sql)
{
    Buffer text = {0};
    for (; *sql != '\0' && (*sql != '\'' || sql[1] == '\''); sql++) {
        if (*sql == '\\' && sql[1] != '\0')
            buffer_add_char(&text, unescaped(*++sql));
        else
            buffer_add_char(&text, *(*sql == '\'' ? ++sql : sql));
    }
    if (strlen(buffer_text(&text)) == text.size) {
        buffer_add_quoted(out, text.data, '\'');
    } else { /* no text of a statement can have a NUL */
        buffer_add_text(out, " X'");
        buffer_add_hex(out, text.data, text.size);
        buffer_add_char(out, '\'');
    }
    buffer_free(&text);
    return sql + (*sql != '\0');
}

void my_add_without_escapes(Buffer *out, const char *sql)
{
    char quote = '\0';
    while (*sql != '\0') {
        char next = *sql++;
        if (quote == '\0' && next == '\'') {
            sql = add_plain_string(out, sql);
            continue;
        }
        if (next == quote)
            quote = '\0';
        else if (quote == '\0' && (next == '`' || next == '"'))
            quote = next;
        buffer_add_char(out, next);
    }
}

void my_add_with_escapes(Buffer *out, const char *sql)
{
    char quote = '\0';
    for (; *sql != '\0'; sql++) {
        if (*sql == quote)
            quote = '\0';
        else if (quote == '\0' && strchr("'`\"", *sql) != NULL)
            quote = *sql;
        if (quote == '\'' && *sql == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *sql);
    }
}

static void fill_in(Buffer *out, const char *sql, const char *const *arguments)
{
    char quote = '\0';
    for (; *sql != '\0'; sql++) {
        if (quote == '\0' && *sql == '?' && *arguments != NULL) {
            my_add_string(out, *arguments, strlen(*arguments));
            arguments++;
            continue;
        }
        if (*sql == quote)
            quote = '\0';
        else if (quote == '\0' && strchr("'`\"", *sql) != NULL)
            quote = *sql;
        buffer_add_char(out, *sql);
    }
}

bool my_check_size(const My *my, size_t size, Error *error)
{
    return size + 2 <= my->largest_packet || my->largest_packet == 0 ||
           fail(error, MYSQL_PACKET_TOO_LARGE, size, my->role, my->largest_packet);
}

MyRows my_query_buffer(My *my, Error *error, bool stored, Buffer *sql)
{
    MyRows rows = {.my = my, .error = error};
    const char *text = buffer_text(sql);
    if (trace_shows(TRACE_RECORDS) && text_equal(my->role, "target"))
        trace_sql(text, "");
    my->code = 0;
    rows.failed = !my_check_size(my, sql->size, error);
    if (rows.failed)
        return rows;
    bool ok = mysql_real_query(my->conn, text, sql->size) == 0;
    if (ok && mysql_field_count(my->conn) > 0) {
        rows.result = stored ? mysql_store_result(my->conn) : mysql_use_result(my->conn);
        ok = rows.result != NULL;
    }
    rows.failed = !ok && !my_fail(my, error);
    if (rows.result != NULL) {
        rows.column_count = mysql_num_fields(rows.result);
        rows.values = memory_new(rows.column_count, sizeof(Value));
    }
    return rows;
}

MyRows my_query_list(My *my, Error *error, bool stored, const char *sql,
                     const char *const *arguments)
{
    Buffer text = {0};
    fill_in(&text, sql, arguments);
    MyRows rows = my_query_buffer(my, error, stored, &text);
    buffer_free(&text);
    return rows;
}

static void release(MyRows *rows)
{
    if (rows->result != NULL)
        mysql_free_result(rows->result);
    free(rows->values);
    rows->result = NULL;
    rows->values = NULL;
}

bool my_next(MyRows *rows)
{
    if (rows->result == NULL)
        return false;
    bool is_streamed = rows->result->data == NULL;
    MYSQL_ROW row = mysql_fetch_row(rows->result);
    if (row == NULL) {
        if (is_streamed && mysql_errno(rows->my->conn) != 0)
            rows->failed = !my_fail(rows->my, rows->error);
        release(rows);
        return false;
    }
    const unsigned long *sizes = mysql_fetch_lengths(rows->result);
    for (size_t i = 0; i < rows->column_count; i++)
        rows->values[i] = row[i] != NULL ? value_of(row[i], sizes[i]) : (Value){0};
    return true;
}

bool my_finish(MyRows *rows)
{
    while (my_next(rows))
        continue;
    return !rows->failed;
}

void my_abandon(MyRows *rows)
{
    if (rows->result != NULL && rows->result->data == NULL)
        mariadb_cancel(rows->my->conn);
    release(rows);
}

const char *my_field(const MyRows *rows, size_t column)
{
    return rows->values[column].state == VALUE_PRESENT ? rows->values[column].data : "";
}

const char *my_text(const MyRows *rows, size_t column, Arena *arena)
{
    return arena_text(arena, my_field(rows, column));
}

uint64_t my_number(const MyRows *rows, size_t column)
{
    return strtoull(my_field(rows, column), NULL, 10);
}

bool my_is(const MyRows *rows, size_t column, const char *text)
{
    return text_equal(my_field(rows, column), text);
}

bool my_take_text(MyRows rows, Buffer *text)
{
    buffer_set_text(text, my_next(&rows) ? my_field(&rows, 0) : "");
    return my_finish(&rows);
}

bool my_take_number(MyRows rows, uint64_t *number)
{
    *number = my_next(&rows) ? my_number(&rows, 0) : 0;
    return my_finish(&rows);
}

bool my_discard(MyRows rows)
{
    return my_finish(&rows);
}
