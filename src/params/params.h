/* A group's parameter file, parsed. docs/parameters.md describes the language. */
#pragma once

#include "base/error.h"
#include "params/pattern.h"

typedef enum {
    GROUP_EXTRACT = 1,
    GROUP_REPLICAT = 2,
} GroupKind;

typedef enum {
    AUTOLOAD_NONE,
    AUTOLOAD_NEW, /* tables that join after the first start */
    AUTOLOAD_ALL,
} AutoLoad;

typedef struct {
    TablePattern source;
    TablePattern target;
} MapRule;

typedef struct {
    NamePattern source;
    const char *target;
} SchemaRule;

typedef struct {
    GroupKind kind;
    const char *group;
    const char *url;
    const char *name; /* of the objects in the source, or of the checkpoint in the target */
    const char *trail;

    /* An extract's. */
    TablePattern *tables;
    size_t table_count;
    uint64_t trail_file_bytes;
    bool purge;
    bool prepare_source;
    const char *start_at;
    uint64_t bulk_lag_bytes;
    AutoLoad autoload;
    uint64_t load_connections;
    uint64_t load_rows_per_second; /* 0 for no limit */
    uint64_t load_chunk_bytes;
    uint64_t load_backlog_bytes;

    /* A replicat's. */
    MapRule *maps;
    size_t map_count;
    SchemaRule *schema_rules;
    size_t schema_rule_count;
    bool create_tables;
    bool recreate_tables;
    bool require_empty;

    Arena arena;
} Params;

enum {
    PARAMS_LONGEST_NAME = 40,
    PARAMS_MOST_CONNECTIONS = 32,
};

/* `origin` names the text in errors. Free the Params whether or not these succeed. */
bool params_parse(const char *text, const char *origin, Params *params, Error *error);
bool params_load(const char *path, Params *params, Error *error);
void params_free(Params *params);

/* Whether it may name a group or a replication: lower-case letters, digits and `_`. */
bool params_is_name(const char *text);

/* Whether an extract's TABLE statements take in the table. `params` is a Params. */
bool params_selects(const void *params, TableName table);

/* What a replicat's SCHEMAMAP statements make of a source's schema. */
const char *params_map_schema(const void *params, const char *schema);

/* The reference of all parameters, as Markdown. */
void params_write_reference(Buffer *out);
