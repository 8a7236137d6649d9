#include "drivers/mysql/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <xxhash.h>

/* It needs mysql.h first. */
#include <ma_pvio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "drivers/mysql/faults.h"

enum {
    OLDEST_MYSQL = 80000,
    OLDEST_MARIADB = 100500,
    CLAIM_PATIENCE_MS = 5000,
    LARGEST_PACKET = 1024 * 1024 * 1024,
    SMALLEST_UNCACHED_READ = 2048, /* the library's */
};

#define LOGINS_THAT_HIDE_THE_PASSWORD                                                              \
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519"

/* A reader that waits for a slow target must not be taken for dead, nor an idle session. There is
 * no NO_BACKSLASH_ESCAPES, under which MySQL misreads the expressions of a table that it opens. */
static const char session_settings[] =
    "SET NAMES utf8mb4 COLLATE utf8mb4_bin, time_zone = '+00:00', autocommit = 1,"
    " sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,"
    "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', sql_select_limit = 18446744073709551615,"
    " sql_safe_updates = 0, sql_big_selects = 1, sql_auto_is_null = 0, sql_quote_show_create = 1,"
    " completion_type = 0, lc_messages = 'en_US', group_concat_max_len = 16777216,"
    " wait_timeout = 2147483, net_write_timeout = 2147483";
static const char mariadb_settings[] =
    "SET max_statement_time = 0, idle_transaction_timeout = 0,"
    " idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0";
static const char mysql_settings[] =
    "SET max_execution_time = 0, information_schema_stats_expiry = 0";

/* The library calls this whenever it would block. */
static int wait_for_socket(my_socket socket, my_bool reads, int timeout_ms)
{
    int64_t deadline = timeout_ms > 0 ? clock_ms() + timeout_ms : INT64_MAX;
    struct pollfd watched = {.fd = socket, .events = reads ? POLLIN : POLLOUT};
    for (;;) {
        int ready = poll(&watched, 1, STOP_POLL_MS);
        if (ready > 0 || (ready < 0 && errno != EINTR))
            return ready;
        if (ready == 0 && (stop_requested() || clock_ms() >= deadline)) {
            errno = ETIMEDOUT;
            return 0;
        }
    }
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL);
}

static void set_tls_options(MYSQL *conn, const MyUrl *url)
{
    my_bool yes = 1;
    if (url->tls_mode == MY_TLS_DISABLED)
        return;
    mysql_optionsv(conn, MYSQL_OPT_SSL_ENFORCE, &yes);
    if (url->tls_mode == MY_TLS_VERIFY_IDENTITY)
        mysql_optionsv(conn, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes);
    mysql_optionsv(conn, MYSQL_OPT_SSL_CA, url->tls_ca);
    mysql_optionsv(conn, MYSQL_OPT_SSL_CERT, url->tls_certificate);
    mysql_optionsv(conn, MYSQL_OPT_SSL_KEY, url->tls_key);
    if (url->tls_key_password != NULL)
        mysql_optionsv(conn, MARIADB_OPT_TLS_PASSPHRASE, url->tls_key_password);
}

/* No option file is read, and no server is given a file of ours. */
static void set_options(MYSQL *conn, const MyUrl *url, unsigned flags)
{
    unsigned no = 0;
    unsigned timeout_s = flags & MY_QUICK ? 2 : 10;
    unsigned protocol = url->socket != NULL ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    size_t largest_packet = LARGEST_PACKET;
    mysql_optionsv(conn, MYSQL_OPT_LOCAL_INFILE, &no);
    mysql_optionsv(conn, MYSQL_OPT_CONNECT_TIMEOUT, &timeout_s);
    mysql_optionsv(conn, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_optionsv(conn, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet);
    mysql_optionsv(conn, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_optionsv(conn, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
    mysql_optionsv(conn, MARIADB_OPT_IO_WAIT, wait_for_socket);
    if (url->server_public_key != NULL)
        mysql_optionsv(conn, MYSQL_SERVER_PUBLIC_KEY, url->server_public_key);
    mysql_optionsv(conn, MARIADB_OPT_RESTRICTED_AUTH,
                   url->tls_mode == MY_TLS_VERIFY_IDENTITY || url->socket != NULL
                       ? LOGINS_THAT_HIDE_THE_PASSWORD ",mysql_clear_password"
                       : LOGINS_THAT_HIDE_THE_PASSWORD);
    set_tls_options(conn, url);
}

/* Without probes, a link that dies in a long wait is never noticed. */
static void prepare_socket(const My *my)
{
    static const int settings[][3] = {
        {SOL_SOCKET, SO_KEEPALIVE, 1},           {IPPROTO_TCP, TCP_KEEPIDLE, 20},
        {IPPROTO_TCP, TCP_KEEPINTVL, 5},         {IPPROTO_TCP, TCP_KEEPCNT, 4},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, 120000},
    };
    int socket = mysql_get_socket(my->conn);
    for (size_t i = 0; my->url.socket == NULL && i < COUNT_OF(settings); i++)
        setsockopt(socket, settings[i][0], settings[i][1], &settings[i][2], sizeof(int));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
}

static bool prepare_session(My *my, Error *error)
{
    /* The library goes on without TLS if the server has none. */
    if (my->url.tls_mode >= MY_TLS_REQUIRED && mysql_get_ssl_cipher(my->conn) == NULL)
        return fail(error, MYSQL_TLS_FAILED, my->role, "the server does not offer it");
    my->is_mariadb = mariadb_connection(my->conn);
    my->version = (unsigned)mysql_get_server_version(my->conn);
    if (my->version < (my->is_mariadb ? OLDEST_MARIADB : OLDEST_MYSQL))
        return fail(error, MYSQL_TOO_OLD, my->role, mysql_get_server_info(my->conn));
    prepare_socket(my);
    if (!my_do(my, error, session_settings) ||
        !my_do(my, error, my->is_mariadb ? mariadb_settings : mysql_settings))
        return false;

    MyRows rows = my_query(my, error, "SELECT @@max_allowed_packet, @@lower_case_table_names");
    if (my_next(&rows)) {
        my->largest_packet = my_number(&rows, 0);
        my->folds_names = my_number(&rows, 1) != 0;
    }
    return my_finish(&rows);
}

static bool log_in(My *my, unsigned flags, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const MyUrl *url = &my->url;
    my->conn = memory_check(mysql_init(NULL));
    set_options(my->conn, url, flags);
    unsigned long abilities =
        CLIENT_FOUND_ROWS | (flags & MY_MANY_STATEMENTS ? CLIENT_MULTI_STATEMENTS : 0);
    if (mysql_real_connect(my->conn, url->socket != NULL ? "localhost" : url->host, url->user,
                           url->password, url->database, url->port, url->socket, abilities) != NULL)
        return true;
    return my_sort_fault(mysql_errno(my->conn), mysql_error(my->conn), my->role, true, error);
}

bool my_connect(My *my, const char *url, const char *role, unsigned flags, Error *error)
{
    *my = (My){.role = role};
    bool ok = my_url_parse(url, role, &my->url, &my->arena, error) && log_in(my, flags, error) &&
              prepare_session(my, error);
    if (!ok)
        my_close(my);
    return ok;
}

void my_close(My *my)
{
    if (my->conn != NULL)
        mysql_close(my->conn);
    arena_free(&my->arena);
    *my = (My){0};
}

bool my_fail(My *my, Error *error)
{
    my->code = mysql_errno(my->conn);
    return my_sort_fault(my->code, mysql_error(my->conn), my->role, false, error);
}

bool my_send_command(My *my, unsigned command, const void *data, size_t size, Error *error)
{
    return my->conn->methods->db_command(my->conn, (enum enum_server_command)command, data, size,
                                         true, NULL) == 0 ||
           my_fail(my, error);
}

bool my_has_input(My *my, int timeout_ms)
{
    const MARIADB_PVIO *link = my->conn->net.pvio;
    if (link == NULL || my->may_hold_input ||
        (link->cache != NULL && link->cache_pos < link->cache + link->cache_size))
        return true;
    struct pollfd watched = {.fd = mysql_get_socket(my->conn), .events = POLLIN};
    return poll(&watched, 1, timeout_ms) > 0;
}

bool my_read_packet(My *my, Cursor *packet, Error *error)
{
    unsigned long size = mysql_net_read_packet(my->conn);
    if (size == packet_error || (unsigned)size == (unsigned)packet_error)
        return my_fail(my, error);
    my->may_hold_input = size >= SMALLEST_UNCACHED_READ && my->conn->net.pvio->ctls != NULL;
    *packet = cursor_over((const char *)my->conn->net.read_pos, size);
    return true;
}

/* The session of a killed client lasts until its statement is done, and its rollback. */
static bool refuse_claim(My *my, const char *key, const char *name, Error *error)
{
    uint64_t is_busy = 0;
    if (!my_take_number(my_query(my, error,
                                 "SELECT 1 FROM information_schema.PROCESSLIST WHERE"
                                 " ID = IS_USED_LOCK(?) AND (COMMAND = 'Killed' OR"
                                 " (COMMAND = 'Query' AND TIME >= 4))",
                                 key),
                        &is_busy))
        return false;
    return is_busy ? fail(error, DATABASE_BUSY, my->role,
                          "an earlier session of this name is still at work")
                   : fail(error, NAME_IN_USE, name, my->role);
}

bool my_claim(My *my, const char *scope, const char *name, Error *error)
{
    /* A lock's name has at most 64 characters, and no case. */
    char key[64];
    snprintf(key, sizeof(key), "tailrace %s %016" PRIx64, my->role,
             (uint64_t)XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(scope, strlen(scope))));

    int64_t deadline = clock_ms() + CLAIM_PATIENCE_MS;
    uint64_t held = 0;
    while (my_take_number(my_query(my, error, "SELECT GET_LOCK(?, 0)", key), &held)) {
        if (held == 1)
            return true;
        if (clock_ms() >= deadline)
            return refuse_claim(my, key, name, error);
        if (!stop_sleep_ms(20, error))
            break;
    }
    return false;
}

bool my_read_instance(My *my, Buffer *instance, Error *error)
{
    return my_take_text(
        my_query(my, error, "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir)"),
        instance);
}
