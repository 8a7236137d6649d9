/* The tables that are followed through the log's DDL, and those last described. */
#pragma once

#include "drivers/mysql/row_image.h"
#include "drivers/source.h"

typedef struct MyTracker MyTracker;

/* `my` is a connection for queries, not the one that reads the log. If its URL names a database,
 * only that one's tables are selected. `reached` is the driver's. Asks nothing yet. */
MyTracker *my_tracker_new(My *my, const SourceOptions *options,
                          bool (*reached)(const char *position, const char *other));
void my_tracker_free(MyTracker *tracker); /* accepts NULL */

/* As a SourceDriver has them. It needs no `inherit`. */
bool my_tracker_describe(MyTracker *tracker, TableDefList *tables, Error *error);
bool my_tracker_catalog_changed(MyTracker *tracker);
void my_tracker_follow(MyTracker *tracker, const TableDef *def);
void my_tracker_forget(MyTracker *tracker, int64_t table_id);
void my_tracker_capture(MyTracker *tracker, const TableDef *def, const char *position);
bool my_tracker_examine(MyTracker *tracker, const TableDef *def, Error *error);
TableDef *my_tracker_find_renamed(MyTracker *tracker, const TableDef *def);

/* For preflight: the tables last described, from 0 until NULL, and what is wrong with them. */
const MyTable *my_tracker_described(const MyTracker *tracker, size_t index);
void my_tracker_check(const MyTracker *tracker, Findings *findings);

/* `save` adds the tables and databases to the driver's state, which is that at `position`.
 * `restore` takes a state or NULL. */
void my_tracker_save(MyTracker *tracker, const char *position, json_t *state);
bool my_tracker_restore(MyTracker *tracker, const json_t *state, Error *error);

/* A query event. */
typedef struct {
    Cursor text;
    Cursor status;        /* its status variables */
    const char *database; /* the session's, or "" */
    unsigned flags;       /* of the event's header */
    unsigned error_code;
    const char *position; /* the first that includes its transaction */
} MyStatement;

typedef enum {
    MY_STATEMENT_TAKEN,       /* it is DDL, or changes no row of a table */
    MY_STATEMENT_RUNS_QUERY,  /* it is taken, but a function in it could write */
    MY_STATEMENT_WRITES_ROWS, /* INSERT and the like, or the call of a function */
} MyStatementKind;

typedef struct {
    MyStatementKind kind;
    const TableDef *named; /* WRITES_ROWS: a followed table whose name is in it, or NULL */
} MyVerdict;

/* Takes any statement but those that control transactions, and may leave news. Of an ALTER that
 * MariaDB logs in two phases it takes both. Layouts from before it are void. */
bool my_tracker_take_statement(MyTracker *tracker, const MyStatement *statement, MyVerdict *verdict,
                               Error *error);

/* Yields NULL in `*layout` if the table's rows are to be passed over, and may leave news. Cheap for
 * a map that it has seen. The layout lasts until the table's next map, the next statement that is
 * DDL, or the transaction's end; `position` is as above. */
bool my_tracker_take_map(MyTracker *tracker, const MyTableMap *map, const char *position,
                         const MyLayout **layout, Error *error);

/* Whether the layout's table is still followed: news, or the extract, can end that at any time. */
bool my_tracker_follows(const MyTracker *tracker, const MyLayout *layout);

/* Leaves news that the log does not tell all of a followed table's rows. */
void my_tracker_lose(MyTracker *tracker, int64_t table_id, const char *reason);

/* Yields the news one by one, to be delivered inside the transaction before anything more is read.
 * A TRUNCATE is a SOURCE_CHANGE among them. */
bool my_tracker_next_news(MyTracker *tracker, SourceEvent *event);

/* Whether rows of a table of this name could be wanted, now or after more DDL. */
bool my_tracker_selects(const MyTracker *tracker, TableName name);
