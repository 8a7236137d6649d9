/* A connection to MySQL or MariaDB whose waits end when a stop is requested. Any thread may have
 * one. Whatever the server's defaults, its session speaks utf8mb4 in UTC, is in strict mode and
 * commits each statement by itself, and a backslash in a string is an escape. */
#pragma once

#include <mysql.h>

#include "drivers/mysql/url.h"
#include "model/change.h"

#define MY_ENGINE "mysql"

/* A zeroed My is closed. */
typedef struct {
    MYSQL *conn;
    const char *role; /* "source" or "target", for messages */
    unsigned code;    /* the server's or the library's number for the last fault */
    bool is_mariadb;
    unsigned version; /* such as 80403 or 101106 */
    MyUrl url;
    size_t largest_packet; /* max_allowed_packet */
    bool folds_names;      /* lower_case_table_names is not 0 */
    bool may_hold_input;   /* inside TLS, where we cannot look */
    Arena arena;
} My;

enum {
    MY_QUICK = 1,           /* gives up soon on a server that does not answer */
    MY_MANY_STATEMENTS = 2, /* a query may hold several */
};

/* The session is in the URL's database, if that names one. */
bool my_connect(My *my, const char *url, const char *role, unsigned flags, Error *error);

/* Rolls back what is not committed. */
void my_close(My *my);

/* A query's rows, which are read from the server one by one. So the connection can do nothing else
 * until `my_finish`, unless they are stored. */
typedef struct {
    My *my;
    MYSQL_RES *result;
    Error *error;
    bool failed;
    Value *values; /* of the current row, until the next. Each is followed by a zero byte. */
    size_t column_count;
} MyRows;

/* Each ? outside quotes stands for the next argument, as a string; with no arguments the text is
 * sent as it is. A query that fails has no rows, and `my_finish` tells; so does one that fails on
 * the way. */
MyRows my_query_list(My *my, Error *error, bool stored, const char *sql,
                     const char *const *arguments);
#define my_query(my, error, sql, ...)                                                              \
    my_query_list(my, error, false, sql, (const char *const[]){"", ##__VA_ARGS__, NULL} + 1)
#define my_query_stored(my, error, sql, ...)                                                       \
    my_query_list(my, error, true, sql, (const char *const[]){"", ##__VA_ARGS__, NULL} + 1)

/* The same for a text that may hold zero bytes. */
MyRows my_query_buffer(My *my, Error *error, bool stored, Buffer *sql);

bool my_next(MyRows *rows);

/* Reads the rows that are left. */
bool my_finish(MyRows *rows);

/* Does not, and leaves the connection fit only for `my_close`. */
void my_abandon(MyRows *rows);

/* A field of the current row. A NULL is "" or 0. `my_text` copies it. */
const char *my_field(const MyRows *rows, size_t column);
const char *my_text(const MyRows *rows, size_t column, Arena *arena);
uint64_t my_number(const MyRows *rows, size_t column);
bool my_is(const MyRows *rows, size_t column, const char *text);

/* These take the first field of the first row, as above if there is none, and finish the query. */
bool my_take_text(MyRows rows, Buffer *text);
bool my_take_number(MyRows rows, uint64_t *number);
bool my_discard(MyRows rows);

/* Runs any other statement. */
#define my_do(my, error, ...) my_discard(my_query(my, error, __VA_ARGS__))

/* Fails on a statement that is too large, at which the server would just hang up. */
bool my_check_size(const My *my, size_t size, Error *error);

/* Sorts the connection's last fault by what can be done about it, and yields false. */
bool my_fail(My *my, Error *error);

/* Sends a command of the protocol, and does not wait for an answer. */
bool my_send_command(My *my, unsigned command, const void *data, size_t size, Error *error);

/* Whether a packet has begun to arrive, after waiting up to `timeout_ms`. Over TLS it can say yes
 * once too often after a packet of 2 kB or more, so the server should send heartbeats. */
bool my_has_input(My *my, int timeout_ms);

/* Waits for the next packet, however many parts it has. It is valid until the connection's next
 * call. One that reports an error is a fault. */
bool my_read_packet(My *my, Cursor *packet, Error *error);

/* Takes the session's lock on a name, waiting a little for a session that is on its way out. The
 * lock is the whole server's, and `scope` tells equal names apart. */
bool my_claim(My *my, const char *scope, const char *name, Error *error);

/* Tells this server from every other. */
bool my_read_instance(My *my, Buffer *instance, Error *error);

/* These append `name`, `schema`.`name` (or without a schema only the name), and 'text'. Bytes that
 * are no text need _binary before them. */
void my_add_name(Buffer *sql, const char *name);
void my_add_table_name(Buffer *sql, TableName name);
void my_add_string(Buffer *sql, const char *data, size_t size);

/* `name`, as a text of its own. */
const char *my_quoted(Arena *arena, const char *name);

/* The server has escapes in its strings, and standard SQL has none. These go between the two. */
void my_add_without_escapes(Buffer *out, const char *sql);
void my_add_with_escapes(Buffer *out, const char *sql);
