/* The events of the binary log, whose bytes cannot be trusted. A function that parses yields false
 * for a malformed one. What it fills in points into the event. */
#pragma once

#include "drivers/mysql/position.h"
#include "drivers/mysql/wire.h"

typedef enum {
    BINLOG_QUERY = 2,
    BINLOG_STOP = 3,
    BINLOG_ROTATE = 4,
    BINLOG_INTVAR = 5,
    BINLOG_APPEND_BLOCK = 9,
    BINLOG_DELETE_FILE = 11,
    BINLOG_RAND = 13,
    BINLOG_USER_VAR = 14,
    BINLOG_FORMAT = 15,
    BINLOG_XID = 16,
    BINLOG_BEGIN_LOAD = 17,
    BINLOG_EXECUTE_LOAD = 18,
    BINLOG_TABLE_MAP = 19,
    BINLOG_WRITE_V1 = 23,
    BINLOG_UPDATE_V1 = 24,
    BINLOG_DELETE_V1 = 25,
    BINLOG_INCIDENT = 26,
    BINLOG_HEARTBEAT = 27,
    BINLOG_IGNORABLE = 28,
    BINLOG_ROWS_QUERY = 29,
    BINLOG_WRITE = 30,
    BINLOG_UPDATE = 31,
    BINLOG_DELETE = 32,
    BINLOG_GTID = 33,
    BINLOG_ANONYMOUS_GTID = 34,
    BINLOG_PREVIOUS_GTIDS = 35,
    BINLOG_TRANSACTION_CONTEXT = 36,
    BINLOG_VIEW_CHANGE = 37,
    BINLOG_XA_PREPARE = 38,
    BINLOG_PARTIAL_UPDATE = 39,
    BINLOG_PAYLOAD = 40,
    BINLOG_HEARTBEAT_V2 = 41,
    BINLOG_TAGGED_GTID = 42,

    /* MariaDB's own. */
    BINLOG_ANNOTATE_ROWS = 160,
    BINLOG_CHECKPOINT = 161,
    BINLOG_DOMAIN_GTID = 162,
    BINLOG_GTID_LIST = 163,
    BINLOG_START_ENCRYPTION = 164,
    BINLOG_ZIPPED_QUERY = 165,
    BINLOG_ZIPPED_WRITE_V1 = 166,
    BINLOG_ZIPPED_UPDATE_V1 = 167,
    BINLOG_ZIPPED_DELETE_V1 = 168,
    BINLOG_ZIPPED_WRITE = 169,
    BINLOG_ZIPPED_UPDATE = 170,
    BINLOG_ZIPPED_DELETE = 171,
} BinlogType;

enum {
    BINLOG_HEADER_SIZE = 19,
    BINLOG_LARGEST_EVENT = 1024 * 1024 * 1024 + 65536,
};

typedef struct {
    unsigned type;
    uint32_t time; /* in seconds since 1970 */
    uint32_t server;
    unsigned flags;
    Cursor body;
    uint32_t offset; /* only to be shown: a file can be larger than 32 bits count */
} BinlogEvent;

/* `*has_checksums` is updated by a file's FORMAT event. A wrong checksum is malformed too. */
bool binlog_parse_event(Cursor bytes, bool *has_checksums, BinlogEvent *event);

/* Whether events of this type say nothing about rows, definitions or transactions. */
bool binlog_is_aside(unsigned type);

/* What begins a group of events: a transaction, one half of an XA transaction, or a statement. */
typedef struct {
    MyGtid gtid;
    int64_t commit_time_us;
    bool implies_begin; /* no BEGIN follows, but a commit does */
} BinlogStart;

bool binlog_parse_start(const BinlogEvent *event, BinlogStart *start);

typedef struct {
    const char *database; /* the session's default, or "" */
    Cursor text;          /* in the client's character set */
    Cursor status;        /* the session's settings */
    unsigned error_code;
} BinlogQuery;

/* Also for ZIPPED_QUERY, whose text is put into `room`, and for EXECUTE_LOAD. */
bool binlog_parse_query(const BinlogEvent *event, Buffer *room, BinlogQuery *query);

/* Replaces `xid` with the transaction's id, as XA COMMIT will spell it. */
bool binlog_parse_prepare(const BinlogEvent *event, bool *commits, Buffer *xid);

typedef struct {
    uint64_t number; /* by which the rows that follow name the table */
    const char *database;
    const char *table;
    Cursor columns; /* from their count on */
} BinlogMap;

bool binlog_parse_map(const BinlogEvent *event, BinlogMap *map);

typedef enum {
    BINLOG_NO_ROWS,
    BINLOG_INSERTS,
    BINLOG_UPDATES,
    BINLOG_DELETES,
} BinlogRowsKind;

enum {
    BINLOG_ENDS_STATEMENT = 1,
    BINLOG_NO_FOREIGN_KEY_CHECKS = 2,
};

typedef struct {
    BinlogRowsKind kind;
    uint64_t number;
    unsigned flags;
    bool is_partial; /* each row after begins with options, and may have differences of JSON */
    bool is_zipped;
    size_t column_count;
    const unsigned char *before_columns; /* bits: those that each image has; or NULL */
    const unsigned char *after_columns;
    Cursor images;
} BinlogRows;

BinlogRowsKind binlog_rows_kind(unsigned type);
bool binlog_parse_rows(const BinlogEvent *event, BinlogRows *rows);
