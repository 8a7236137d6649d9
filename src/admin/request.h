/* One command, parsed wholly before anything is done, so that a script can be checked offline. */
#pragma once

#include "deployment/entry.h"
#include "drivers/source.h"

typedef struct Command Command;

enum {
    ANY_GROUP = GROUP_EXTRACT | GROUP_REPLICAT | GROUP_PATH,
};

/* What ADD, ALTER and START say of a group. Zero stands for "not given". */
typedef struct {
    bool reads_log;
    bool reads_tables;
    bool ends;
    bool begins_now;
    Beginning begin;
    const char *trail;
    uint64_t trail_megabytes;
    const char *checkpoint_table;
    bool moves;
    TrailPosition move_to;
    bool skips;
    Remote destination;
} GroupChange;

/* What INFO and STATS are to show. */
typedef struct {
    bool detail;
    bool checkpoints;
    bool only_tasks;
    bool only_totals;
    const char *rate_unit;
    unsigned rate_seconds;
} Display;

typedef struct {
    Phrase phrase;
    Place place;
    const Command *command; /* NULL for a line that has none */
    const char *verb;       /* in upper case */
    Findings notices;
    const Token *group_token; /* where a group's name was wanted, for completion */

    GroupPattern groups;
    bool forced; /* by a closing ! */
    GroupChange change;
    Display display;
    Login login;
    TablePattern tables;
    RowLogging logging;
    uint64_t number;  /* a trace's level, or a frequency */
    const char *text; /* a path, a name, a keyword, or the answer to HELP */
    Arena arena;
} Request;

void request_free(Request *request);

/* Accepts one of the space-separated keywords, and returns it; or else NULL. */
const char *request_accept_any(Request *request, const char *keywords);

/* Both speak of the word last accepted. The second fails. */
void request_notice(Request *request, const char *what, const char *why);
bool request_refuse(Request *request, const char *what, const char *remedy);

bool request_refuse_at(Request *request, Place place, const char *what, const char *remedy);

/* A word that is understood, but has no effect here or is refused. */
typedef struct {
    const char *keywords;
    bool takes_value;
    const char *notice;
    const char *refusal;
} ForeignOption;

/* The last resort of a loop over options: reads one of these, whose list ends with an empty one,
 * or fails naming all that could stand here. */
bool request_take_foreign(Request *request, const ForeignOption *options);

/* Each sets `groups`: to one name, to a pattern, or to a kind, or ER, and a pattern. */
bool request_take_group(Request *request, unsigned kinds);
bool request_take_pattern(Request *request, unsigned kinds);
bool request_take_groups(Request *request);

/* Sets `change.begin`. */
bool request_take_position(Request *request, BeginKind kind);

/* A table's name without wildcards, whose schema may be left out. */
bool request_take_one_table(Request *request, TablePattern *table);

/* Sets `forced` if a ! follows. */
void request_accept_force(Request *request);

/* Reads `change.trail`. One that is hosted is refused if it is `unfit`, as in "cannot UNFIT". */
bool request_take_trail(Request *request, const char *what, const char *unfit);
