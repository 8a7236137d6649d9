#include "drivers/postgres/connection.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "drivers/postgres/pipeline_trace.h"
#include "drivers/target.h"

enum {
    OLDEST_VERSION = 150000,
    MOST_PARAMETERS = 10,
    CLAIM_PATIENCE_MS = 5000,
    RUNS_OF_A_PLAN = 1000,
};

/* With no search path, every name outside pg_catalog is printed in full, and no user's function or
 * operator can stand in for one that we name. */
static const char session_settings[] =
    "SET search_path = ''; SET datestyle = 'ISO, YMD'; SET timezone = 'UTC';"
    "SET intervalstyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex;"
    "SET lc_monetary = 'C'; SET xmloption = content; SET array_nulls = on;"
    "SET standard_conforming_strings = on; SET quote_all_identifiers = off;"
    "SET row_security = off; SET default_transaction_isolation = 'read committed';"
    "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;"
    "SET idle_session_timeout = 0; SET jit = off; SET max_parallel_workers_per_gather = 0;"
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;";

/* One line, however the server or libpq broke it. */
static const char *flatten(const char *text, Buffer *line)
{
    for (; *text != '\0'; text++) {
        if (*text != '\n' && *text != '\t')
            buffer_add_char(line, *text);
        else if (line->size > 0 && line->data[line->size - 1] != ' ')
            buffer_add_char(line, ' ');
    }
    while (line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    return buffer_text(line);
}

bool pg_fail_with_connection(Pg *pg, Error *error)
{
    Buffer line = {0};
    fail(error, CONNECTION_LOST, pg->role, flatten(PQerrorMessage(pg->conn), &line));
    buffer_free(&line);
    return false;
}

static bool is_state(const char *state, const char *classes, const char *states)
{
    return text_in_list(state, 2, classes) || text_in_list(state, strlen(state), states);
}

/* Its SQLSTATE; that read in base 36, which is how GoldenGate reports it; and Oracle's number. */
static void number_refusal(const char *state, Error *error)
{
    static const char *const known[][2] = {
        {"23505", NUMBER_DUPLICATE_KEY}, {"23502", NUMBER_NULL},
        {"23503", NUMBER_FOREIGN_KEY},   {"23514", NUMBER_CHECK},
        {"22001", NUMBER_TOO_LONG},      {"22003", NUMBER_TOO_MANY_DIGITS},
    };
    const char *usual = "";
    for (size_t i = 0; i < COUNT_OF(known); i++)
        usual = text_equal(state, known[i][0]) ? known[i][1] : usual;
    snprintf(error->numbers, sizeof(error->numbers), "%.5s %ld %s", state, strtol(state, NULL, 36),
             usual);
}

/* Sorts a fault by what can be done about it. */
static bool fail_with_result(Pg *pg, const PGresult *result, Error *error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (state == NULL || primary == NULL)
        return pg_fail_with_connection(pg, error);

    Buffer line = {0};
    flatten(primary, &line);
    if (detail != NULL) {
        buffer_add_text(&line, "; ");
        flatten(detail, &line);
    }
    buffer_format(&line, " (SQLSTATE %s)", state);
    const char *text = buffer_text(&line);

    if (is_state(state, "", "55P03"))
        fail(error, LOCK_TIMEOUT, pg->role, text);
    else if (is_state(state, "08 40 57", "25006 53300 55006") && !is_state(state, "", "57P04"))
        fail(error, DATABASE_BUSY, pg->role, text);
    else if (is_state(state, "21 22 23 27 44 54 P0", "428C9") && text_equal(pg->role, "target"))
        fail(error, TARGET_REFUSED, text);
    else if (is_state(state, "", "53400"))
        fail(error, DATABASE_AT_LIMIT, pg->role, text);
    else if (is_state(state, "", "42P01 42703 3F000"))
        fail(error, OBJECT_MISSING, pg->role, text);
    else
        fail(error, DATABASE_FAILED, pg->role, text);
    if (error->id == MESSAGE_TARGET_REFUSED)
        number_refusal(state, error);
    buffer_free(&line);
    return false;
}

/* libpq gives no code for a failed login. What is not recognised here is tried again. */
static bool fail_to_connect(Pg *pg, Error *error)
{
    static const char *const refusals[] = {
        "authentication failed", "does not exist", "pg_hba.conf",      "permission denied",
        "not permitted to",      "must be super",  "is not supported", "invalid ",
    };
    Buffer line = {0};
    const char *text = flatten(PQerrorMessage(pg->conn), &line);
    bool refused = PQconnectionNeedsPassword(pg->conn);
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        refused |= strstr(text, refusals[i]) != NULL;
    if (refused)
        fail(error, LOGIN_REFUSED, pg->role, text);
    else
        fail(error, UNREACHABLE, pg->role, text);
    buffer_free(&line);
    return false;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static bool prepare_session(Pg *pg, Error *error)
{
    if (pg->version < OLDEST_VERSION)
        return fail(error, SERVER_TOO_OLD, pg->role, pg->version / 10000);
    Buffer sql = {0};
    buffer_add_text(&sql, session_settings);
    if (pg->version >= 170000)
        buffer_add_text(&sql, "SET transaction_timeout = 0;");

    /* Such a database declares no encoding, so its bytes can only be taken as they are. */
    if (text_equal(PQparameterStatus(pg->conn, "server_encoding"), "SQL_ASCII"))
        buffer_add_text(&sql, "SET client_encoding = SQL_ASCII;");
    bool ok = pg_do(pg, error, buffer_text(&sql));
    buffer_free(&sql);

    /* So that a killed client's statement ends. Servers on Windows lack it. */
    return ok && (pg_do(pg, error, "SET client_connection_check_interval = 1000") ||
                  PQtransactionStatus(pg->conn) == PQTRANS_IDLE);
}

bool pg_connect(Pg *pg, const char *url, const char *role, unsigned flags, Error *error)
{
    /* libpq's own words for a malformed URL would quote it, password and all. */
    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    if (parsed == NULL)
        return fail(error, URL_MALFORMED, role);
    PQconninfoFree(parsed);

    /* The URL overrides what comes before it, and what follows overrides the URL. */
    const char *const settings[][2] = {
        {"fallback_application_name", "tailrace"},
        {"connect_timeout", flags & PG_QUICK ? "2" : "10"},
        {"keepalives_idle", "20"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "4"},
        {"tcp_user_timeout", "120000"},
        {"dbname", url},
        {"client_encoding", "UTF8"},
        {"replication", flags & PG_REPLICATION ? "database" : "false"},
    };
    const char *keywords[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }

    *pg = (Pg){.conn = memory_check(PQconnectdbParams(keywords, values, 1)), .role = role};
    pg->version = PQserverVersion(pg->conn);
    PQsetNoticeProcessor(pg->conn, ignore_notice, NULL);
    bool ok = PQstatus(pg->conn) == CONNECTION_OK && PQsetnonblocking(pg->conn, 1) == 0
                  ? prepare_session(pg, error)
                  : fail_to_connect(pg, error);
    if (!ok)
        pg_close(pg);
    return ok;
}

void pg_close(Pg *pg)
{
    PQfinish(pg->conn);
    map_free(&pg->routines);
    *pg = (Pg){0};
}

static bool await(Pg *pg, short events, int timeout_ms, Error *error)
{
    struct pollfd socket = {.fd = PQsocket(pg->conn), .events = events};
    if (timeout_ms > 0 && socket.fd >= 0)
        poll(&socket, 1, timeout_ms);
    return PQconsumeInput(pg->conn) == 1 || pg_fail_with_connection(pg, error);
}

bool pg_receive(Pg *pg, int timeout_ms, Error *error)
{
    return await(pg, POLLIN, timeout_ms, error);
}

bool pg_flush(Pg *pg, Error *error)
{
    /* Input is taken in meanwhile, or a server that is blocked on its output would never read. */
    int unsent;
    while ((unsent = PQflush(pg->conn)) == 1) {
        if (!stop_check(error) || !await(pg, POLLIN | POLLOUT, STOP_POLL_MS, error))
            return false;
    }
    return unsent == 0 || pg_fail_with_connection(pg, error);
}

bool pg_next_result(Pg *pg, PGresult **result, Error *error)
{
    while (PQisBusy(pg->conn)) {
        if (!pg_receive(pg, STOP_POLL_MS, error) || (PQisBusy(pg->conn) && !stop_check(error)))
            return false;
    }
    *result = PQgetResult(pg->conn);
    return true;
}

PGresult *pg_finish(Pg *pg, Error *error)
{
    PGresult *last = NULL;
    PGresult *next = NULL;
    bool failed = false;
    Error later;
    while (pg_next_result(pg, &next, failed ? &later : error)) {
        if (next == NULL) {
            if (last == NULL && !failed)
                pg_fail_with_connection(pg, error);
            return last;
        }
        ExecStatusType status = PQresultStatus(next);
        if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) {
            if (!failed)
                fail_with_result(pg, next, error);
            failed = true;
        }
        PQclear(last);
        last = failed ? NULL : next;
        if (failed)
            PQclear(next);
        if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH)
            return last;
    }
    PQclear(last);
    return NULL;
}

static PGresult *answer(Pg *pg, int sent, Error *error)
{
    if (sent != 1) {
        pg_fail_with_connection(pg, error);
        return NULL;
    }
    return pg_flush(pg, error) ? pg_finish(pg, error) : NULL;
}

/* `name` is that of its prepared statement, or NULL. */
static PGresult *run(Pg *pg, const char *sql, const char *name, va_list arguments, Error *error)
{
    const char *values[MOST_PARAMETERS + 1];
    int count = 0;
    while (count < MOST_PARAMETERS && (values[count] = va_arg(arguments, const char *)) != NULL)
        count++;
    if (trace_shows(TRACE_RECORDS) && text_equal(pg->role, "target"))
        pg_trace_query(sql, values, count);

    int sent = name != NULL ? PQsendQueryPrepared(pg->conn, name, count, values, NULL, NULL, 0)
               : count == 0 ? PQsendQuery(pg->conn, sql)
                            : PQsendQueryParams(pg->conn, sql, count, NULL, values, NULL, NULL, 0);
    return answer(pg, sent, error);
}

PGresult *pg_query_with(Pg *pg, Error *error, const char *sql, ...)
{
    va_list arguments;
    va_start(arguments, sql);
    PGresult *result = run(pg, sql, NULL, arguments, error);
    va_end(arguments);
    return result;
}

PGresult *pg_routine_with(Pg *pg, Error *error, const char *sql, ...)
{
    /* A plan that was made for a small catalog reads it whole, however it has grown since. */
    if (++pg->routine_runs % RUNS_OF_A_PLAN == 0 && !pg_do(pg, error, "DISCARD PLANS"))
        return NULL;
    char *name = map_get(&pg->routines, sql, strlen(sql));
    if (name == NULL) {
        name = arena_format(&pg->routines.keys, "tailrace_routine_%zu", pg->routines.count);
        if (!pg_discard(answer(pg, PQsendPrepare(pg->conn, name, sql, 0, NULL), error)))
            return NULL;
        *map_place(&pg->routines, sql, strlen(sql)) = name;
    }
    va_list arguments;
    va_start(arguments, sql);
    PGresult *result = run(pg, sql, name, arguments, error);
    va_end(arguments);
    return result;
}

bool pg_deallocate(Pg *pg, Error *error)
{
    map_free(&pg->routines);
    return pg_do(pg, error, "DEALLOCATE ALL");
}

bool pg_discard(PGresult *result)
{
    bool ok = result != NULL;
    PQclear(result);
    return ok;
}

bool pg_take_text(PGresult *result, Buffer *text)
{
    buffer_set_text(text, PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : "");
    return pg_discard(result);
}

bool pg_take_flag(PGresult *result, bool *flag)
{
    *flag = PQntuples(result) > 0 && pg_flag(result, 0, 0);
    return pg_discard(result);
}

const char *pg_text(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column);
}

int64_t pg_number(const PGresult *result, int row, int column)
{
    return strtoll(PQgetvalue(result, row, column), NULL, 10);
}

bool pg_flag(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

int pg_copy_poll(Pg *pg, char **message)
{
    int size = PQgetCopyData(pg->conn, message, 1);
    return size >= 0 ? size : -1;
}

bool pg_claim(Pg *pg, const char *name, Error *error)
{
    char key[128];
    int size = snprintf(key, sizeof(key), "tailrace %s %s", pg->role, name);
    snprintf(key, sizeof(key), "%" PRId64, (int64_t)XXH3_64bits(key, (size_t)size));

    int64_t deadline = clock_ms() + CLAIM_PATIENCE_MS;
    bool held = false;
    while (pg_take_flag(pg_query(pg, error, "SELECT pg_try_advisory_lock($1::int8)", key), &held)) {
        if (held)
            return true;
        if (clock_ms() >= deadline)
            return fail(error, NAME_IN_USE, name, pg->role);
        if (!stop_sleep_ms(20, error))
            break;
    }
    return false;
}

bool pg_shorten_keepalives(Pg *pg, Error *error)
{
    return pg_do(pg, error,
                 "SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1;"
                 "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 5000");
}

bool pg_allow_memory(Pg *pg, const char *setting, Error *error)
{
    char *sql =
        memory_format("SELECT set_config(name, greatest(setting::int8, least(256 * 1024,"
                      " pg_size_bytes(current_setting('shared_buffers')) / 1024 / 4))::text, false)"
                      " FROM pg_settings WHERE name = '%s' AND source = 'default'",
                      setting);
    bool ok = pg_do(pg, error, sql);
    free(sql);
    return ok;
}

bool pg_read_instance(Pg *pg, Buffer *instance, Error *error)
{
    return pg_take_text(pg_query(pg, error,
                                 "SELECT concat_ws(' ', pg_postmaster_start_time(), "
                                 "current_setting('port'), current_database())"),
                        instance);
}

bool pg_measure(Pg *pg, const char *table, uint64_t chunk_bytes, PgExtent *extent, Error *error)
{
    enum {
        MOST_CHUNKS = 50000,
    };
    PGresult *size = pg_query(
        pg, error,
        "SELECT sum(pg_table_size(o)), sum(pages), max(pages) FROM (SELECT o, pg_relation_size(o) /"
        " current_setting('block_size')::int AS pages FROM (SELECT relid::oid"
        " FROM pg_partition_tree($1::regclass) UNION SELECT $1::regclass::oid) r(o)) p",
        table);
    if (size == NULL)
        return false;
    int64_t chunks = pg_number(size, 0, 0) / (int64_t)chunk_bytes + 1;
    *extent = (PgExtent){chunks < MOST_CHUNKS ? chunks : MOST_CHUNKS, pg_number(size, 0, 1),
                         pg_number(size, 0, 2)};
    return pg_discard(size);
}
