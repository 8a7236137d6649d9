/* A libpq connection whose waits end when a stop is requested, and whose session prints and reads
 * every value in canonical form, whatever the server's defaults. */
#pragma once

#include <libpq-fe.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/map.h"

/* A zeroed Pg is closed. */
typedef struct {
    PGconn *conn;
    const char *role; /* "source" or "target", for messages */
    int version;      /* such as 150004 */
    Map routines;     /* by a query's text: its prepared statement's name */
    unsigned routine_runs;
} Pg;

typedef enum {
    PG_ORDINARY = 0,
    PG_REPLICATION = 1,
    PG_QUICK = 2,
} PgConnectFlags;

bool pg_connect(Pg *pg, const char *url, const char *role, unsigned flags, Error *error);
void pg_close(Pg *pg);

/* Run `sql` with the text parameters that follow, up to a NULL. Without any, it may be several
 * statements. `pg_query` yields the last one's result, for the caller to clear, or NULL. */
PGresult *pg_query_with(Pg *pg, Error *error, const char *sql, ...) __attribute__((sentinel));
#define pg_query(pg, error, ...) pg_query_with(pg, error, __VA_ARGS__, NULL)
#define pg_do(pg, error, ...) pg_discard(pg_query(pg, error, __VA_ARGS__))
bool pg_discard(PGresult *result);

/* For a query of the catalog that is run for each table, and takes longer to plan than to run. */
PGresult *pg_routine_with(Pg *pg, Error *error, const char *sql, ...) __attribute__((sentinel));
#define pg_routine(pg, error, ...) pg_routine_with(pg, error, __VA_ARGS__, NULL)

/* Drops all the session's prepared statements. */
bool pg_deallocate(Pg *pg, Error *error);

/* Takes the first field of a result, "" if there is none, and clears the result. */
bool pg_take_text(PGresult *result, Buffer *text);
bool pg_take_flag(PGresult *result, bool *flag);

/* A field; NULL for a null. */
const char *pg_text(const PGresult *result, int row, int column);
int64_t pg_number(const PGresult *result, int row, int column);
bool pg_flag(const PGresult *result, int row, int column);

/* Waits until all output is sent. */
bool pg_flush(Pg *pg, Error *error);

/* Takes in what has arrived, after waiting up to `timeout_ms` for anything to. */
bool pg_receive(Pg *pg, int timeout_ms, Error *error);

/* Waits for libpq's next result, which may be NULL. */
bool pg_next_result(Pg *pg, PGresult **result, Error *error);

/* Waits for the rest of a statement's results, and yields the last, or NULL after an error. */
PGresult *pg_finish(Pg *pg, Error *error);

/* The next message of a COPY, to be freed with PQfreemem: its size, 0 if none has arrived, or -1
 * when the COPY has ended, well or not. */
int pg_copy_poll(Pg *pg, char **message);

/* With what libpq says of it. Returns false. */
bool pg_fail_with_connection(Pg *pg, Error *error);

/* Takes the session's lock on a name, waiting a little for a session that is on its way out. */
bool pg_claim(Pg *pg, const char *name, Error *error);

/* Makes the server end the session within five seconds of our host's silence. Not for one whose
 * output may lie unread for as long. */
bool pg_shorten_keepalives(Pg *pg, Error *error);

/* Raises a memory setting for this session to a quarter of the server's shared buffers, at most
 * 256 MB, unless the administrator has chosen a value. */
bool pg_allow_memory(Pg *pg, const char *setting, Error *error);

/* Tells this running database from every other, even from a copy of it. */
bool pg_read_instance(Pg *pg, Buffer *instance, Error *error);

typedef struct {
    int64_t chunks; /* of about the size that was asked for; at least 1 */
    int64_t all_pages;
    int64_t most_pages; /* of any one partition */
} PgExtent;

/* `table` is a name in SQL, or an OID. */
bool pg_measure(Pg *pg, const char *table, uint64_t chunk_bytes, PgExtent *extent, Error *error);
