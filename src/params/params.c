#include "params/params.h"

#include <ctype.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "params/lexer.h"

enum {
    KILOBYTE = 1024,
    MEGABYTE = 1024 * 1024,
    LARGEST_FILE = 4 * MEGABYTE,
    ANY_GROUP = GROUP_EXTRACT | GROUP_REPLICAT,
};

typedef struct {
    Lexer lexer;
    Token token;
    bool spans_lines; /* the statement runs to a semicolon */
    const char *origin;
    Params *params;
    Error *error;
} Parser;

static void advance(Parser *parser)
{
    /* Commas between options are optional everywhere. */
    do {
        parser->token = lexer_next(&parser->lexer);
    } while ((parser->token.kind == TOKEN_LINE_END && parser->spans_lines) ||
             (parser->token.kind == TOKEN_SYMBOL && parser->token.text[0] == ','));
}

static bool expected(Parser *parser, const char *what)
{
    /* A literal or a stray word may be a URL with a password in it. */
    const Token *token = &parser->token;
    bool secret = token->kind == TOKEN_STRING || strpbrk(token->text, ":@") != NULL;
    return fail(parser->error, PARAMETER_SYNTAX, parser->origin, token->line, token->column, what,
                secret ? "other text" : token->text);
}

static bool accept(Parser *parser, const char *word)
{
    if (parser->token.kind == TOKEN_STRING || strcasecmp(parser->token.text, word) != 0)
        return false;
    advance(parser);
    return true;
}

static bool expect(Parser *parser, const char *word)
{
    return accept(parser, word) || expected(parser, word);
}

static bool at_statement_end(const Parser *parser)
{
    return parser->token.kind == TOKEN_LINE_END || parser->token.kind == TOKEN_END;
}

static bool take_text(Parser *parser, const char *what, const char **text)
{
    if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_STRING)
        return expected(parser, what);
    *text = parser->token.text;
    advance(parser);
    return true;
}

static bool take_name(Parser *parser, const char **name)
{
    char *lower = arena_text(&parser->params->arena, parser->token.text);
    for (char *at = lower; *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    if (parser->token.kind != TOKEN_WORD || !params_is_name(lower))
        return expected(parser, "a name of up to 40 letters, digits and underscores");
    *name = lower;
    advance(parser);
    return true;
}

static bool take_number(Parser *parser, uint64_t least, uint64_t most, uint64_t unit,
                        uint64_t *number)
{
    if (!text_to_number(parser->token.text, number) || *number < least || *number > most)
        return expected(parser, arena_format(&parser->params->arena, "a number from %llu to %llu",
                                             (unsigned long long)least, (unsigned long long)most));
    *number *= unit;
    advance(parser);
    return true;
}

static bool take_table(Parser *parser, TablePattern *pattern)
{
    const char *text = parser->token.text;
    if (parser->token.kind != TOKEN_WORD ||
        !table_pattern_read(&text, &parser->params->arena, pattern) || *text != '\0')
        return expected(parser, "schema.table");
    advance(parser);
    return true;
}

static bool take_schema(Parser *parser, NamePattern *pattern)
{
    const char *text = parser->token.text;
    if (parser->token.kind != TOKEN_WORD ||
        !name_pattern_read(&text, &parser->params->arena, pattern) || *text != '\0')
        return expected(parser, "a schema's name");
    advance(parser);
    return true;
}

static bool parse_extract(Parser *parser)
{
    parser->params->kind = GROUP_EXTRACT;
    return take_name(parser, &parser->params->group);
}

static bool parse_replicat(Parser *parser)
{
    parser->params->kind = GROUP_REPLICAT;
    return take_name(parser, &parser->params->group);
}

static bool parse_database(Parser *parser)
{
    return (parser->token.kind == TOKEN_STRING || expected(parser, "a URL in single quotes")) &&
           take_text(parser, "", &parser->params->url);
}

static bool parse_replication(Parser *parser)
{
    return take_name(parser, &parser->params->name);
}

static bool parse_trail(Parser *parser)
{
    Params *params = parser->params;
    if (!take_text(parser, "the trail's path", &params->trail))
        return false;
    if (accept(parser, "MEGABYTES"))
        return take_number(parser, 1, 2000, MEGABYTE, &params->trail_file_bytes);
    if (accept(parser, "KILOBYTES"))
        return take_number(parser, 1, MEGABYTE, KILOBYTE, &params->trail_file_bytes);
    return true;
}

static bool parse_table(Parser *parser)
{
    Params *params = parser->params;
    return take_table(parser, ARENA_PUSH(&params->arena, params->tables, params->table_count));
}

static bool parse_map(Parser *parser)
{
    Params *params = parser->params;
    MapRule *rule = ARENA_PUSH(&params->arena, params->maps, params->map_count);
    return take_table(parser, &rule->source) && expect(parser, "TARGET") &&
           take_table(parser, &rule->target);
}

static bool parse_schema_map(Parser *parser)
{
    Params *params = parser->params;
    SchemaRule *rule = ARENA_PUSH(&params->arena, params->schema_rules, params->schema_rule_count);
    NamePattern target = {0};
    if (!take_schema(parser, &rule->source) || !expect(parser, "=") ||
        !take_schema(parser, &target))
        return false;
    rule->target = name_pattern_expand(target, "*", &params->arena);
    return true;
}

static bool parse_autoload(Parser *parser)
{
    static const char *const words[] = {"NONE", "NEW", "ALL"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (accept(parser, words[i])) {
            parser->params->autoload = (AutoLoad)i;
            return true;
        }
    }
    return expected(parser, "ALL, NEW or NONE");
}

static bool parse_load_options(Parser *parser)
{
    Params *params = parser->params;
    bool ok = true;
    do {
        if (accept(parser, "CONNECTIONS"))
            ok = take_number(parser, 1, PARAMS_MOST_CONNECTIONS, 1, &params->load_connections);
        else if (accept(parser, "ROWSPERSECOND"))
            ok = take_number(parser, 1, UINT32_MAX, 1, &params->load_rows_per_second);
        else if (accept(parser, "CHUNKKILOBYTES"))
            ok = take_number(parser, 8, MEGABYTE, KILOBYTE, &params->load_chunk_bytes);
        else if (accept(parser, "BACKLOGMEGABYTES"))
            ok = take_number(parser, 1, UINT32_MAX, MEGABYTE, &params->load_backlog_bytes);
        else
            ok = expected(parser, "CONNECTIONS, ROWSPERSECOND, CHUNKKILOBYTES or BACKLOGMEGABYTES");
    } while (ok && !at_statement_end(parser));
    return ok;
}

static bool parse_bulk_read(Parser *parser)
{
    parser->params->bulk_lag_bytes = 0;
    return accept(parser, "OFF") ||
           (expect(parser, "KILOBYTES") &&
            take_number(parser, 1, UINT32_MAX, KILOBYTE, &parser->params->bulk_lag_bytes));
}

static bool parse_start_at(Parser *parser)
{
    return take_text(parser, "a position in the source's log", &parser->params->start_at);
}

static bool parse_purge(Parser *parser)
{
    parser->params->purge = true;
    return true;
}

static bool parse_prepare_source(Parser *parser)
{
    parser->params->prepare_source = true;
    return true;
}

static bool parse_require_empty(Parser *parser)
{
    parser->params->require_empty = true;
    return true;
}

static bool parse_ddl(Parser *parser)
{
    if (!expect(parser, "AUTOSCHEMA"))
        return false;
    parser->params->create_tables = true;
    do {
        if (!expect(parser, "INCLUDE"))
            return false;
        if (accept(parser, "ALL"))
            continue;
        if (!expect(parser, "OPTYPE") || !expect(parser, "RECREATE"))
            return false;
        parser->params->recreate_tables = true;
    } while (!at_statement_end(parser));
    return true;
}

typedef struct {
    const char *name;
    unsigned groups; /* 0 for those that say which kind of group this is */
    bool (*parse)(Parser *parser);
    const char *arguments; /* ending in a semicolon where the statement does */
    const char *meaning;
} Parameter;

static const Parameter parameters[] = {
    {"EXTRACT", 0, parse_extract, "group", "Comes first in an extract's file."},
    {"REPLICAT", 0, parse_replicat, "group", "Comes first in a replicat's file."},
    {"SOURCEDB", GROUP_EXTRACT, parse_database, "'URL'", "The database to capture. Required."},
    {"TARGETDB", GROUP_REPLICAT, parse_database, "'URL'", "The database to apply to. Required."},
    {"EXTTRAIL", ANY_GROUP, parse_trail, "path [, MEGABYTES n | KILOBYTES n]",
     "The trail to write or read, relative to the deployment, and the size of its files (64 MB). "
     "Required."},
    {"REPLICATION", ANY_GROUP, parse_replication, "name",
     "Names the objects in the source, or the checkpoint in the target. By default, the group's "
     "name."},
    {"TABLE", GROUP_EXTRACT, parse_table, "schema.table;",
     "Captures the tables that match, also those created later. At least one is required."},
    {"PREPARESOURCE", GROUP_EXTRACT, parse_prepare_source, "",
     "Lets the extract alter a table whose changes the source would not log in enough detail."},
    {"STARTAT", GROUP_EXTRACT, parse_start_at, "'position'",
     "At the first start, skips the transactions committed before this position."},
    {"AUTOLOAD", GROUP_EXTRACT, parse_autoload, "ALL | NEW | NONE",
     "Which tables are loaded before their changes flow: all, those that join after the first "
     "start, or none (the default)."},
    {"LOADOPTIONS", GROUP_EXTRACT, parse_load_options,
     "[CONNECTIONS n] [, ROWSPERSECOND n] [, CHUNKKILOBYTES n] [, BACKLOGMEGABYTES n]",
     "A load's connections (4), rate (unlimited) and chunk size (8 MB), and how far the slowest "
     "replicat may be behind in the trail before the load waits (1024 MB)."},
    {"BULKREAD", GROUP_EXTRACT, parse_bulk_read, "KILOBYTES n | OFF",
     "How much log the extract must be behind to read it in bulk rather than as a stream (8 MB)."},
    {"PURGEOLDEXTRACTS", GROUP_EXTRACT, parse_purge, "",
     "Removes the trail files that each replicat of this deployment has applied."},
    {"MAP", GROUP_REPLICAT, parse_map, "schema.table, TARGET schema.table;",
     "Applies the tables that match. In the target's name, `*` stands for the source's. At least "
     "one is required."},
    {"SCHEMAMAP", GROUP_REPLICAT, parse_schema_map, "source = target",
     "Makes a `*` in the target's schema stand for another name. User types move with it."},
    {"DDL", GROUP_REPLICAT, parse_ddl, "AUTOSCHEMA INCLUDE ALL [INCLUDE OPTYPE RECREATE]",
     "Creates missing tables. With RECREATE, a load first drops its table."},
    {"REQUIREEMPTY", GROUP_REPLICAT, parse_require_empty, "",
     "Stops rather than load into a table that has rows."},
};

static const Parameter *find_parameter(const Token *token)
{
    for (size_t i = 0; token->kind == TOKEN_WORD && i < COUNT_OF(parameters); i++) {
        if (strcasecmp(parameters[i].name, token->text) == 0)
            return &parameters[i];
    }
    return NULL;
}

static bool parse_statement(Parser *parser)
{
    const Parameter *parameter = find_parameter(&parser->token);
    GroupKind kind = parser->params->kind;
    if (kind == 0 && (parameter == NULL || parameter->groups != 0))
        return expected(parser, "EXTRACT or REPLICAT");
    if (parameter == NULL || (kind != 0 && (parameter->groups & kind) == 0))
        return expected(parser, kind == GROUP_EXTRACT ? "a parameter of an extract"
                                                      : "a parameter of a replicat");

    bool needs_semicolon = strchr(parameter->arguments, ';') != NULL;
    parser->spans_lines = needs_semicolon;
    advance(parser);
    if (!parameter->parse(parser))
        return false;
    parser->spans_lines = false;
    if (needs_semicolon)
        return expect(parser, ";");
    return at_statement_end(parser) || expected(parser, "the end of the line");
}

static const char *find_missing(const Params *params)
{
    bool extract = params->kind == GROUP_EXTRACT;
    if (params->group == NULL)
        return "EXTRACT or REPLICAT";
    if (params->url == NULL)
        return extract ? "SOURCEDB" : "TARGETDB";
    if (params->trail == NULL)
        return "EXTTRAIL";
    if (params->table_count + params->map_count == 0)
        return extract ? "TABLE" : "MAP";
    return NULL;
}

bool params_parse(const char *text, const char *origin, Params *params, Error *error)
{
    *params = (Params){
        .trail_file_bytes = 64ULL * MEGABYTE,
        .bulk_lag_bytes = 8ULL * MEGABYTE,
        .load_connections = 4,
        .load_chunk_bytes = 8ULL * MEGABYTE,
        .load_backlog_bytes = 1024ULL * MEGABYTE,
    };
    Parser parser = {lexer_over(text, &params->arena), .origin = origin, .params = params,
                     .error = error};
    advance(&parser);
    while (parser.token.kind != TOKEN_END) {
        if (parser.token.kind == TOKEN_LINE_END)
            advance(&parser);
        else if (!parse_statement(&parser))
            return false;
    }
    if (params->name == NULL)
        params->name = params->group;
    const char *missing = find_missing(params);
    return missing == NULL || fail(error, PARAMETER_MISSING, origin, missing);
}

bool params_load(const char *path, Params *params, Error *error)
{
    Buffer text = {0};
    *params = (Params){0};
    bool ok = file_read_whole(path, LARGEST_FILE, &text, error) &&
              (strlen(buffer_text(&text)) == text.size || fail(error, PARAMETER_NOT_TEXT, path)) &&
              params_parse(buffer_text(&text), path, params, error);
    buffer_free(&text);
    return ok;
}

void params_free(Params *params)
{
    arena_free(&params->arena);
    *params = (Params){0};
}

bool params_is_name(const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return size > 0 && size <= PARAMS_LONGEST_NAME && text[size] == '\0';
}

bool params_selects(const void *params, TableName table)
{
    const Params *extract = params;
    for (size_t i = 0; i < extract->table_count; i++) {
        if (table_pattern_matches(extract->tables[i], table))
            return true;
    }
    return false;
}

const char *params_map_schema(const void *params, const char *schema)
{
    const Params *replicat = params;
    for (size_t i = 0; i < replicat->schema_rule_count; i++) {
        if (name_pattern_matches(replicat->schema_rules[i].source, schema))
            return replicat->schema_rules[i].target;
    }
    return schema;
}

void params_write_reference(Buffer *out)
{
    static const char *const groups[] = {"", "extract", "replicat", "both"};
    buffer_add_text(out, "| parameter | in | meaning |\n|---|---|---|\n");
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        const Parameter *parameter = &parameters[i];
        buffer_format(out, "| `%s%s", parameter->name, parameter->arguments[0] != '\0' ? " " : "");
        for (const char *at = parameter->arguments; *at != '\0'; at++)
            buffer_format(out, "%s%c", *at == '|' ? "\\" : "", *at);
        buffer_format(out, "` | %s | %s |\n", groups[parameter->groups], parameter->meaning);
    }
}
