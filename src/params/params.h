/* A parameter file, parsed. docs/parameters.md describes the language. */
#pragma once

#include "base/findings.h"
#include "params/login.h"
#include "params/network.h"
#include "params/rules.h"
#include "params/schema_rules.h"

/* Whose file it is. */
typedef enum {
    GROUP_EXTRACT = 1,
    GROUP_REPLICAT = 2,
    GROUP_MANAGER = 4,
    GROUP_GLOBALS = 8,
    GROUP_PATH =
        1 << 24, /* a pump's file is parsed as an extract's, and then turns out to be this */
} GroupKind;

/* Which tables are loaded before their changes flow. */
typedef enum {
    AUTOLOAD_NONE,
    AUTOLOAD_CREATED, /* those that are created after the first start */
    AUTOLOAD_NEW,     /* those too that are added to the parameters */
    AUTOLOAD_ALL,
} AutoLoad;

typedef struct {
    const char *path;
    uint64_t file_bytes; /* 0 if not given */
    bool purge;          /* a new load may replace the last one */
} TrailSetting;

typedef struct {
    const char *name;
    const char *value;
} EnvironmentSetting;

typedef struct {
    const char *path; /* NULL for the default */
    uint64_t most_bytes;
    bool purge;
    bool disabled;
} DiscardSetting;

typedef struct {
    uint64_t records; /* at most one of the two is not 0 */
    uint64_t seconds;
    bool with_rate;
} ReportCountSetting;

typedef struct {
    unsigned kinds; /* of GroupKind */
    NamePattern name;
} GroupPattern;

typedef struct {
    GroupPattern groups;
    uint64_t retries;
    uint64_t wait_seconds; /* 0 if not given */
    uint64_t reset_seconds;
} RestartRule;

typedef struct {
    NamePattern trail; /* a path, which may have wildcards */
    bool use_checkpoints;
    uint64_t keep_seconds; /* 0 if not given */
    uint64_t keep_files;
} PurgeRule;

typedef struct {
    GroupPattern *autostarts;
    size_t autostart_count;
    RestartRule *restarts;
    size_t restart_count;
    PurgeRule *purges;
    size_t purge_count;
    ListenerSettings listener;

    /* Each in seconds, and -1 if not given. */
    int64_t check_interval;
    int64_t lag_report_interval;
    int64_t lag_info;
    int64_t lag_critical;
} ManagerSettings;

/* Less than a second is finer than lag is measured. */
static inline int64_t manager_critical_lag_seconds(const ManagerSettings *settings)
{
    int64_t seconds = settings->lag_critical;
    return seconds < 0 ? 5 * 60 : seconds > 0 ? seconds : 1;
}

typedef struct {
    GroupKind kind;
    const char *group; /* NULL in a file that begins with SPECIALRUN or SOURCEISTABLE */
    const char *name;  /* of the objects in the source, or of the checkpoint in the target */
    Login login;
    TrailSetting *trails;
    size_t trail_count;
    TableRule **rules; /* TABLE or MAP */
    size_t rule_count;
    TablePattern *exclusions;
    size_t exclusion_count;
    bool exclude_wildcards_only;
    EnvironmentSetting *environment;
    size_t environment_count;
    DiscardSetting discards;
    ReportCountSetting report_count;
    bool ends; /* when all that was there at its start is done */

    /* An extract's. */
    bool reads_tables; /* SOURCEISTABLE */
    bool purge;
    bool prepare_source;
    const char *start_at;
    const char *take_over;
    uint64_t bulk_lag_bytes;
    AutoLoad autoload;
    bool releases_on_apply;
    uint64_t load_connections;
    uint64_t load_rows_per_second; /* 0 for no limit */
    uint64_t load_chunk_bytes;
    uint64_t load_backlog_bytes;

    /* A replicat's. */
    SchemaRules schema;
    bool require_empty;
    bool row_by_row;           /* NOBATCHSQL */
    uint64_t group_operations; /* 0 for batches by time */

    /* A pump's. */
    Remote destination;
    bool passes_through;

    ManagerSettings manager;
    TablePattern checkpoint_table; /* of GLOBALS */

    Findings findings; /* every error, refusal and notice, in the file's order */
    Arena arena;
} Params;

enum {
    PARAMS_MOST_CONNECTIONS = 32,
    PARAMS_LARGEST_TRAIL_MEGABYTES = 2000,
};

/* Both fail with the first of the findings that is a problem. `origin` names the text in errors.
 * Free the Params whether or not these succeed. */
bool params_parse(const char *text, const char *origin, Params *params, Error *error);
bool params_load(const char *path, Params *params, Error *error);
void params_free(Params *params);

bool params_excludes(const Params *params, TableName table);

/* Whether a TABLE or MAP statement takes in the table, which no exclusion leaves out. */
bool params_rule_takes(const Params *params, const TableRule *rule, TableName table);

/* Whether any does. `params` is a Params. */
bool params_selects(const void *params, TableName table);

/* The reference of all parameters, as Markdown. */
void params_write_reference(Buffer *out);

/* Appends the help on a parameter or option, or with NULL a list of them all. False if there is no
 * such. */
bool params_write_help(const char *name, Buffer *out);
