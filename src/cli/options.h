/* The command line. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Identifier, name, argument (NULL for a switch), meaning. */
#define OPTIONS(X)                                                                                 \
    X(DIR, "dir", "D", "the deployment's directory (default: ./tailrace)")                         \
    X(TABLES, "tables", "S.T,...", "which tables; * and ? are wildcards (default: all)")           \
    X(SCHEMA_MAP, "schema-map", "A=B,...", "put the tables of schema A into schema B")             \
    X(TYPE_MAP, "type-map", "FROM=TO",                                                             \
      "give a type, or schema.table.column, the target's type TO")                                 \
    X(NAME, "name", "N", "names the objects in the source, and the checkpoint")                    \
    X(ONCE, "once", NULL, "exit once all that was committed before the start is done")             \
    X(PREPARE_SOURCE, "prepare-source", NULL, "alter the source's tables where capture needs it")  \
    X(NO_LOAD, "no-load", NULL, "copy no existing rows: begin from the log alone")                 \
    X(START_AT, "start-at", "POSITION", "likewise, with what was committed from this position on") \
    X(TAKE_OVER, "take-over", "SLOT", "carry on from another program's slot, without a load")      \
    X(RECREATE, "recreate", NULL, "drop and create again each target table that is loaded")        \
    X(DROP_COLUMNS, "drop-columns", NULL, "drop the columns and tables that the source drops")     \
    X(ZERO_DATES, "zero-dates", "TO", "where a target lacks 0000-00-00: `null` or a date")         \
    X(NUL_CHARS, "nul-chars", "TO", "where it lacks NUL in text: `remove` or a character")         \
    X(RELEASE_LOG, "release-log", "WHEN",                                                          \
      "let the source free its log on `capture` (default) or `apply`")                             \
    X(LOAD_CONNECTIONS, "load-connections", "N", "read a load over N connections (up to 32)")      \
    X(LOAD_RATE, "load-rate", "ROWS", "read at most this many rows a second in a load")            \
    X(COMMAND, "command", "COMMAND", "or -c: run this, and those of further ones, and exit")       \
    X(ALL, "all", NULL, "all tables, in a new trail; TABLE is then an extract, or left out")       \
    X(LISTEN, "listen", "ADDR", "serve the console, API, metrics and health at [address:]port")    \
    X(LOG_FORMAT, "log-format", "FORMAT", "write messages as `text` (default) or `json`")          \
    X(WATCH, "watch", NULL, "show it again every two seconds, until interrupted")                  \
    X(REPAIR, "repair", NULL, "make the rows that differ as they are in the source")               \
    X(PREPARE, "prepare", NULL, "do only the slow part, while the application still runs")         \
    X(CONNECTIONS, "connections", "N", "compare over N connections to each database (default: 4)") \
    X(JSON, "json", NULL, "print JSON")

typedef enum {
#define X(id, name, argument, meaning) OPTION_##id,
    OPTIONS(X)
#undef X
    OPTION_COUNT
} OptionId;

#define OPTION_BIT(id) (1U << OPTION_##id)

typedef struct {
    /* NULL if it was not given, and "" for a switch that was. Repeated lists are joined. */
    const char *values[OPTION_COUNT];
    const char *directory;
    const char **arguments;
    size_t argument_count;
    const char **commands;
    size_t command_count;
    const char **type_maps;
    size_t type_map_count;
    bool wants_help;
    Arena arena;
} Options;

/* `allowed` is a set of OPTION_BITs. Wipes secrets from `argv`, which others can read. */
bool options_parse(int argc, char **argv, unsigned allowed, Options *options, Error *error);

void options_describe(unsigned allowed, Buffer *out);
