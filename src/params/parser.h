/* What the parts of the parameter parser share. */
#pragma once

#include "params/params.h"
#include "syntax/expander.h"

/* Where a parameter or an option may stand. */
typedef enum {
    IN_EXTRACT = GROUP_EXTRACT,
    IN_REPLICAT = GROUP_REPLICAT,
    IN_MANAGER = GROUP_MANAGER,
    IN_GLOBALS = GROUP_GLOBALS,
    IN_TABLE = 1 << 4,
    IN_MAP = 1 << 5,
    IN_LOGIN = 1 << 6,
    IN_TRAIL = 1 << 7,
    IN_TRANLOG = 1 << 8,
    IN_DB = 1 << 9,
    IN_BATCH = 1 << 10,
    IN_DEFINITIONS = 1 << 11,
    IN_DDL = 1 << 12,
    IN_DDL_OPTIONS = 1 << 13,
    IN_SCHEMA_OPTIONS = 1 << 14,
    IN_REMOTE_HOST = 1 << 15,
    AT_FIRST = 1 << 16, /* also before the file has said whose it is, which it may then tell */

    IN_GROUP = IN_EXTRACT | IN_REPLICAT,
    IN_ANY = IN_GROUP | IN_MANAGER | IN_GLOBALS,
    IN_RULE = IN_TABLE | IN_MAP,
} Context;

typedef enum {
    PARAMETER_HONOURED,
    PARAMETER_NOTICED,
    PARAMETER_REFUSED,
} ParameterKind;

typedef struct Parser Parser;
typedef bool ParameterParser(Parser *parser);

typedef struct {
    const char *names; /* with blanks between them; a toggle's are its on and its off */
    unsigned contexts;
    ParameterKind kind;
    ParameterParser *parse;
    size_t value;
    const char *arguments;
    const char *meaning;
} Parameter;

extern const Parameter parameters[];
extern const size_t parameter_count;

struct Parser {
    Params *params;
    Arena *arena;
    Expander expander;
    Phrase phrase;
    Error error;

    const Parameter *parameter; /* being parsed */
    const Token *keyword;       /* that named it */
    const Token *statement;     /* the first token of its statement */

    /* What the statements so far have said, for each TABLE or MAP to start from. */
    TableRule defaults;
    TableRule whole_file; /* what holds for all MAPs, wherever it stands */
    TableRule *rule;      /* the one being parsed, or NULL */
    bool in_exception_map;
    bool has_header;
    Token *honoured; /* the keyword of each such parameter and option so far */
    size_t honoured_count;
};

/* The parameter that the word names in one of these contexts, or NULL. */
const Parameter *parameter_find(const char *word, unsigned contexts);

/* Offers each name that is not refused in these contexts, for an error's nearest word. */
void parser_offer_names(Parser *parser, unsigned contexts);

/* Whether one of the context's options is next. */
bool parser_at_option(Parser *parser, Context context);

/* Parses an option of the context. Of one that is noticed or refused, reads only the name. */
bool parser_take_option(Parser *parser, Context context);

/* Passes what follows such an option, up to a comma or the context's next option. */
void parser_skip_arguments(Parser *parser, Context context);

/* The first notes a refusal and lets parsing go on; the second fails. */
void parser_refuse(Parser *parser, Place place, const char *what, const char *remedy);
bool parser_object(Parser *parser, Place place, const char *problem);

/* Reads a number and multiplies it. */
bool parser_take_amount(Parser *parser, uint64_t least, uint64_t most, uint64_t unit,
                        uint64_t *amount);

/* Once the file is read: gives each MAP the file's AUTOSCHEMAOPTIONS, ZERODATES and NULCHARS, and
 * notes what DDL will do. */
void parser_finish_schema(Parser *parser);

/* Likewise: makes the file a pump's if it is one, and refuses what does not go together. */
void parser_finish_network(Parser *parser);

#define HONOURED(name, where, parse, value, arguments, meaning) ParameterParser parse;
#define TOGGLE(on, off, where, toggle, meaning)
#define NOTICED(names, where, why)
#define REFUSED(names, where, remedy)
#include "params/parameters.def" /* NOLINT(readability-redundant-declaration) */
#undef HONOURED
#undef TOGGLE
#undef NOTICED
#undef REFUSED
ParameterParser parse_toggle;
