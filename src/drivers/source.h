/* What a source driver offers. A driver's own structures begin with the ones declared here. After
 * an error from any call, only `close` may follow. */
#pragma once

#include "base/findings.h"
#include "base/json.h"
#include "drivers/event_dialect.h"
#include "drivers/inventory.h"
#include "model/change.h"
#include "model/odd_values.h"
#include "model/text_match.h"
#include "params/params.h"

typedef struct SourceDriver SourceDriver;

typedef struct {
    const SourceDriver *driver;
    const char *identity; /* the engine, server and database */
    const char *instance; /* equal to a Target's only if they are one running database */
    const char *holder; /* what holds the log for us, in the engine's words; NULL if nothing can */
    const char *only_schema; /* the one whose tables it shows, or NULL for all */
} Source;

typedef struct {
    const char *url;
    const char *name; /* of what is created in the source */
    bool (*selects)(const void *selection, TableName table);
    const void *selection;
    const Params
        *params; /* the extract's, for a source that can select new tables by itself; or NULL */
    const char *predecessor;     /* names the hold that TAKEOVER carries on from, or NULL */
    const char *spill_directory; /* for a source that is read, and must buffer transactions */
    bool may_alter_tables;       /* the user has agreed to what capture needs of them */
    bool quick;                  /* give up on an unreachable server within seconds */
    bool has_standby;            /* the claim is to end within seconds if this host vanishes */
    uint64_t bulk_lag;           /* bytes of log behind from which to read in bulk; 0 for never */

    /* Whether the trail has all of a table's rows so far. NULL unless it is a running extract. */
    bool (*is_loaded)(const void *progress, int64_t table_id);
    const void *progress;

    /* For `snapshot_open`: the tables that will be read, or none if that may be any. */
    const TableName *loaded;
    size_t loaded_count;
    bool needs_no_position; /* so the snapshot may lack one, and ask less of the server */
    bool in_any_order;      /* chunks need not be ranges of the key */
} SourceOptions;

/* What the checks are for. */
typedef struct {
    bool resuming; /* the source already holds our place in its log */
    bool loading;
    bool only_loading; /* the log is not read at all */
    unsigned load_connections;
} SourcePurpose;

typedef enum {
    SOURCE_IDLE, /* nothing more for now */
    SOURCE_BEGIN,
    SOURCE_CHANGE,
    SOURCE_COMMIT,
    SOURCE_PROGRESS,    /* between transactions: nothing up to `position` remains to come */
    SOURCE_RELEASE_DUE, /* likewise, and reading on is cheaper once `release` has been called */
                        /* News of a table, within a transaction, in order with its changes. */
    SOURCE_CREATE,      /* it is new and empty, and is captured from here on */
    SOURCE_DEFINE,      /* it has a new definition, in which its rows keep their values */
    SOURCE_DROP,
    SOURCE_LOST,  /* its rows changed in a way that the log does not show; it is forgotten */
    SOURCE_TOUCH, /* it may have changed, captured or not */
} SourceEventKind;

/* Valid until the next read. */
typedef struct {
    SourceEventKind kind;
    Transaction transaction;    /* BEGIN */
    Change change;              /* CHANGE; its table is the driver's copy of the definition */
    const char *position;       /* COMMIT, PROGRESS and RELEASE_DUE */
    bool caught_up;             /* IDLE: it is not that the source is still at work on a backlog */
    int64_t table_id;           /* news */
    const TableDef *definition; /* CREATE and DEFINE; NULL in other news */
    const char *reason;         /* LOST */
    bool is_logged; /* news: the log alone tells it, and will the same if it is read again */
} SourceEvent;

/* Where an extract carries on. */
typedef struct {
    const char *position; /* transactions that it includes are not delivered */
    const char *emitted;  /* at or past it: the end of what consumers may have seen */
    const json_t *state;  /* from `save`, or NULL at the first start */
} SourceResume;

typedef struct {
    bool held;       /* the source holds a place in its log for us */
    bool spoken_for; /* what has our name was made by an extract, or for another database */
    uint64_t log_bytes;
    const char *position; /* from which the log can be read; valid until the next call */
    char oldest_log[64];  /* the first file that is kept for us, or "" */
    /* Where it is for the user to remove logs: those that no replication needs, or "none". */
    char deletable[256];
    bool is_limited; /* the source gives our place up after `free_bytes` more */
    uint64_t free_bytes;

    /* A position that reading will reach, past all that is durably committed. Valid as `position`.
     */
    const char *log_end;
    int64_t clock_us; /* the source's own time */
} SourceRetention;

/* One connection's view of all tables at one position. Each is used by one thread at a time. */
typedef struct {
    const char *position;
} Snapshot;

/* A part of a table. A keyed table's bounds are keys, as row_encode_identity writes them; a
 * keyless one's are the driver's own. */
typedef struct {
    Value from;            /* included; NULL for the table's start */
    Value until;           /* not included; NULL for its end */
    const char *predicate; /* the user's SQL that narrows it further, or NULL */
} ChunkRange;

typedef struct {
    Value *bounds; /* ascending, between the chunks: there is one chunk more than bounds */
    size_t bound_count;
    Arena arena;
} ChunkPlan;

/* What the log says of a row as it was before an update or a delete. */
typedef enum {
    LOGGING_NONE, /* too little to find it by */
    LOGGING_KEY,
    LOGGING_ALL,
} RowLogging;

typedef bool RowSink(void *context, const Value *row, Error *error);

struct SourceDriver {
    const char *engine; /* the first word of a Source's identity */
    const EventDialect *events;
    unsigned odd_values; /* those of OddValues that it may have */

    /* A snapshot cannot always tell that DDL has come after it, so a load ends only once the log
     * has been read up to the time of its last chunk. */
    bool snapshot_misses_ddl;

    /* Its log lacks the rows that foreign keys cascade to; each Change says if that goes for it.
     * Only then is it asked how those keys compare texts. */
    bool hides_cascades;
    TextMatch (*text_match)(const Column *column);

    Source *(*open)(const SourceOptions *options, Error *error);
    void (*close)(Source *source);

    /* Whether `position` includes everything that `other` does. */
    bool (*reached)(const char *position, const char *other);
    bool (*is_position)(const char *text);
    uint64_t (*position_number)(const char *position); /* NULL where positions are no numbers */

    /* These change nothing. `preflight` checks the server and the tables last described. A
     * `describe` that fails with LOCK_TIMEOUT leaves the source fit for use. */
    bool (*describe)(Source *source, TableDefList *tables, Error *error);
    bool (*preflight)(Source *source, const SourcePurpose *purpose, Findings *findings,
                      Error *error);
    bool (*estimate_rows)(Source *source, const TableDef *table, uint64_t *rows, Error *error);
    bool (*retention)(Source *source, SourceRetention *retention, Error *error);

    /* What an application needs beside the tables last described. Its objects may include those of
     * other tables. It brings the texts of their defaults and checks into standard SQL. NULL if it
     * cannot tell. */
    bool (*take_inventory)(Source *source, const TableDefList *tables, Inventory *inventory,
                           Error *error);

    /* Names a session whose open transaction has written to one of those tables, or leaves
     * `writer` empty. NULL if it cannot tell. */
    bool (*find_writer)(Source *source, const TableDefList *tables, Buffer *writer, Error *error);

    /* Whether `describe` might answer differently than when this was last asked. Cheap. */
    bool (*catalog_changed)(Source *source, bool *changed, Error *error);

    /* For a table last described. `set_logging` alters it to log at least that much, and logs the
     * statement. With LOGGING_NONE it gives it the engine's default again, unless some capture
     * depends on it. */
    RowLogging (*logging)(Source *source, const TableDef *table);
    bool (*set_logging)(Source *source, const TableDef *table, RowLogging logging, Error *error);

    /* Shuts out every other extract of this name, on any host, until `close`. */
    bool (*claim)(Source *source, Error *error);

    /* Takes up the saved state, and fails with a gap if the log no longer continues from there.
     * Comes before `follow`. */
    bool (*resume)(Source *source, const SourceResume *resume, Error *error);

    /* `follow` gives it the definition of a table that it captures already, which it copies. Any
     * other is forgotten at the first `prepare`, which makes or checks what all capture needs. */
    void (*follow)(Source *source, const TableDef *table);
    void (*forget)(Source *source, int64_t table_id);
    bool (*prepare)(Source *source, Error *error);

    /* For a table last described, at `position`. `capture` makes the log carry its changes from now
     * on. `examine` needs the log read up to there, and fails with DEFINITION_CHANGED if the
     * table's rows have changed in a way that the log has not shown. That, and LOCK_TIMEOUT, leave
     * the source fit for use. */
    bool (*capture)(Source *source, const TableDef *table, const char *position, Error *error);
    bool (*examine)(Source *source, const TableDef *table, Error *error);

    /* Before either, for a table that is `known`: gives it what the catalog does not keep, such as
     * the ids of its columns. NULL if the catalog keeps all. */
    void (*inherit)(Source *source, TableDef *described, const TableDef *known);

    /* A copy of the definition with the name that the table has now, or NULL if it is gone. */
    bool (*find_renamed)(Source *source, const TableDef *table, TableDef **renamed, Error *error);

    /* Stops logging the tables that are selected no more. */
    bool (*tidy)(Source *source, Error *error);

    /* Makes the source hold its log from now on, unless it does already. Yields the position from
     * which it does, which is `wanted` or earlier if it can be; that may be NULL. `resume` follows.
     */
    bool (*establish)(Source *source, const char *wanted, Buffer *position, Error *error);

    /* For a first start with a predecessor; NULL if the engine holds no log for other programs.
     * Both yield the position at which that one's hold stands. The first changes nothing. The
     * second is in place of `establish`, and makes the hold ours. */
    bool (*check_predecessor)(Source *source, Buffer *position, Error *error);
    bool (*take_over)(Source *source, Buffer *position, Error *error);

    /* What `resume` needs for the position read so far. Only between transactions. */
    json_t *(*save)(Source *source);

    /* A position that includes all that is committed by now, and that reading will reach. */
    bool (*mark)(Source *source, Buffer *position, Error *error);

    /* Delivers whole transactions in commit order. Waits at most about `timeout_ms`. */
    bool (*read)(Source *source, int timeout_ms, SourceEvent *event, Error *error);

    /* Lets the source free its log up to a position that is safe with us. */
    bool (*release)(Source *source, const char *position, Error *error);

    /* Notes are JSON objects by name, which the source keeps for a replication, and which only its
     * login can change. `read_notes` yields those whose names have a prefix, for the caller to
     * release even if it fails. `write_notes` is atomic and durable; a null removes one. */
    bool (*read_notes)(Source *source, const char *prefix, json_t **notes, Error *error);
    bool (*write_notes)(Source *source, const json_t *changes, Error *error);
    bool (*drop_notes)(Source *source, Error *error);

    /* Undoes `establish`. */
    bool (*drop_hold)(Source *source, Error *error);

    /* Removes what was created in the source, and restores what was altered. `names` lists the
     * names that have something there, separated by blanks. */
    bool (*drop)(Source *source, Error *error);
    bool (*names)(Source *source, Buffer *names, Error *error);

    /* Opens `count` views of one snapshot. Any thread may call these; they do not use a Source. */
    bool (*snapshot_open)(const SourceOptions *options, Snapshot **views, size_t count,
                          Error *error);
    void (*snapshot_close)(Snapshot *view);

    /* Splits a table, from `from` on, into chunks of about `chunk_bytes`. If this or a read fails
     * with LOAD_DISTURBED, the view can no longer show that table, but is still fit for others. */
    bool (*plan_chunks)(Snapshot *view, const TableDef *table, Value from, uint64_t chunk_bytes,
                        ChunkPlan *plan, Error *error);
    bool (*read_chunk)(Snapshot *view, const TableDef *table, ChunkRange range, RowSink *sink,
                       void *context, Error *error);

    /* Only the source compares keys: which of these lie below `bound`? */
    bool (*keys_below)(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                       Value bound, bool *below, Error *error);

    /* Reads the rows that have these keys, or ones that the source deems equal to them. */
    bool (*read_keys)(Snapshot *view, const TableDef *table, const Value *keys, size_t count,
                      RowSink *sink, void *context, Error *error);
};

/* For drivers: what follows the WHERE of a chunk's predicate. A line end must come after it, lest a
 * comment at its end hide a bracket. */
bool source_predicate_condition(const TableDef *table, const char *predicate,
                                const char **condition, Error *error);
