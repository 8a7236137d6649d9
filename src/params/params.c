/* Divides a file into statements, and hands each to its parameter's parser. */
#include "params/params.h"

#include <strings.h>
#include <sys/sysinfo.h>

#include "base/text.h"
#include "params/parser.h"

enum {
    MEGABYTE = 1024 * 1024,
    MOST_PROBLEMS = 50,
};

static const char *owner_of(GroupKind kind)
{
    switch (kind) {
    case GROUP_EXTRACT:
        return "an extract";
    case GROUP_REPLICAT:
        return "a replicat";
    default:
        return kind == GROUP_MANAGER ? "the manager" : "GLOBALS";
    }
}

static bool ends_statement(const Token *tokens, size_t count, const char *arguments)
{
    const Token *last = &tokens[count - 1];
    if (strchr(arguments, ';') == NULL)
        return last->kind == TOKEN_LINE_END;
    return token_is_symbol(last, ';') &&
           (strstr(arguments, "END;") == NULL || token_is_word(last - 1, "END"));
}

/* Sets the phrase to the statement that begins with `first`. */
static bool read_statement(Parser *parser, Token first, const Parameter *parameter)
{
    const char *arguments = parameter != NULL ? parameter->arguments : "";
    bool raw = parameter != NULL && parameter->parse == parse_macro;
    Token *tokens = NULL;
    size_t count = 0;
    *ARENA_PUSH(parser->arena, tokens, count) = first;

    Token token = first;
    for (bool ended = false; !ended;) {
        if (raw)
            token = expander_next_raw(&parser->expander);
        else if (!expander_next(&parser->expander, &token, &parser->error))
            return false;
        *ARENA_PUSH(parser->arena, tokens, count) = token;
        ended = token.kind == TOKEN_END || ends_statement(tokens, count, arguments);
        count -= token.kind == TOKEN_END || (token.kind == TOKEN_LINE_END && !raw);
    }
    *ARENA_PUSH(parser->arena, tokens, count) = (Token){TOKEN_END, token.text, token.place};
    parser->statement = tokens;
    parser->phrase.next = tokens;
    parser->phrase.tried_count = 0;
    parser->phrase.discreet = false;
    return true;
}

/* The parameter among whose arguments the word is, or NULL. */
static const Parameter *find_parent(const char *word, GroupKind kind)
{
    size_t size = strlen(word);
    for (const Parameter *at = parameters; at < parameters + parameter_count; at++) {
        const char *found = (at->contexts & kind) ? strstr(at->arguments, word) : NULL;
        if (found != NULL && (found == at->arguments || strchr("[ {", found[-1]) != NULL) &&
            strchr("] ", found[size]) != NULL)
            return at;
    }
    return NULL;
}

static bool refuse_unknown(Parser *parser)
{
    GroupKind kind = parser->params->kind;
    Phrase *phrase = &parser->phrase;
    const Token *word = parser->statement;
    if (kind == 0) {
        phrase_offer(phrase, "EXTRACT");
        phrase_offer(phrase, "REPLICAT");
        return phrase_expected(phrase, NULL);
    }
    if (word->kind != TOKEN_WORD || word->secret ||
        (word[1].joined && word[1].kind == TOKEN_SYMBOL && strchr(":/", word[1].text[0]) != NULL) ||
        strchr(word->text, '@') != NULL)
        return phrase_expected(phrase, "a parameter");

    parser_offer_names(parser, kind);
    fail(&parser->error, PARAMETER_UNKNOWN, PLACE_ARGUMENTS(word->place), word->text,
         owner_of(kind), text_nearest(word->text, phrase->tried, phrase->tried_count));
    const Parameter *elsewhere = parameter_find(word->text, IN_ANY);
    const Parameter *parent = find_parent(text_upper(arena_text(parser->arena, word->text)), kind);
    if (elsewhere != NULL)
        error_add_hint(&parser->error, "It is one of %s.",
                       owner_of((GroupKind)(elsewhere->contexts & -elsewhere->contexts)));
    else if (parent != NULL)
        error_add_hint(&parser->error, "It is an option of %s.", parent->names);
    return false;
}

static bool refuse_placeholders(Parser *parser)
{
    bool found = false;
    for (const Token *token = parser->statement; token->kind != TOKEN_END; token++) {
        if (token->kind != TOKEN_PLACEHOLDER)
            continue;
        found = true;
        parser_refuse(parser, token->place,
                      arena_format(parser->arena, "the placeholder %s",
                                   token->secret ? "after PASSWORD" : token->text),
                      "Fill it in, or write ?NAME for a variable of the environment.");
    }
    return found;
}

/* What follows a parameter that is only noticed may still be an option that must be refused. */
static bool pass_ignored(Parser *parser)
{
    while (parser->phrase.next->kind != TOKEN_END) {
        if (parser->phrase.next->joined || !parser_at_option(parser, IN_DEFINITIONS))
            phrase_advance(&parser->phrase);
        else if (!parser_take_option(parser, IN_DEFINITIONS))
            return false;
    }
    return true;
}

static bool parse_statement(Parser *parser, const Parameter *parameter)
{
    Params *params = parser->params;
    Phrase *phrase = &parser->phrase;
    if (parameter == NULL)
        return refuse_unknown(parser);
    if (params->kind == 0 && (parameter->contexts & IN_ANY) != IN_ANY)
        params->kind = parameter->contexts & IN_ANY;
    if (parameter->kind == PARAMETER_HONOURED && parameter->parse != parse_login &&
        refuse_placeholders(parser))
        return true;
    if (!parser_take_option(parser, params->kind != 0 ? (Context)params->kind : AT_FIRST))
        return false;
    if (parameter->kind != PARAMETER_HONOURED)
        return pass_ignored(parser);
    if (parameter->parse == parse_login)
        refuse_placeholders(parser);
    phrase_pass_commas(phrase);
    return strchr(parameter->arguments, ';') != NULL ? phrase_expect_symbol(phrase, ';')
                                                     : phrase_expect_end(phrase);
}

/* Goes on after a wrong statement, to find all of them at once. False if it cannot. */
static bool parse_statements(Parser *parser)
{
    Params *params = parser->params;
    while (params->findings.problem_count < MOST_PROBLEMS) {
        Token first;
        if (!expander_next(&parser->expander, &first, &parser->error))
            return false;
        if (first.kind == TOKEN_END)
            break;
        if (first.kind == TOKEN_LINE_END || token_is_symbol(&first, ';'))
            continue;

        /* One that belongs elsewhere is still read to its own kind of end. */
        const char *word = first.kind == TOKEN_WORD ? first.text : " ";
        const Parameter *parameter =
            parameter_find(word, params->kind != 0 ? (Context)params->kind : AT_FIRST);
        if (!read_statement(parser, first,
                            parameter != NULL ? parameter : parameter_find(word, IN_ANY)))
            return false;
        parser->rule = NULL;
        parser->in_exception_map = false;
        if (parse_statement(parser, parameter))
            continue;
        if (params->kind == 0 || (parameter != NULL && (parameter->contexts & IN_ANY) == IN_ANY))
            return false;
        findings_keep(&params->findings, &parser->error);
    }
    return true;
}

static const char *find_missing(const Parser *parser)
{
    const Params *params = parser->params;
    bool extract = params->kind == GROUP_EXTRACT;
    if (params->kind == 0 && parser->expander.macros.count == 0)
        return "EXTRACT or REPLICAT";
    if (params->kind == GROUP_PATH)
        return params->destination.host == NULL ? "RMTHOST" : NULL;
    if (params->destination.host != NULL || params->passes_through)
        return "RMTTRAIL or RMTFILE";
    if (!(params->kind & IN_GROUP))
        return NULL;
    if (!login_is_given(&params->login))
        return extract ? "USERIDALIAS or SOURCEDB" : "USERIDALIAS or TARGETDB";
    if (extract && params->trail_count == 0)
        return "EXTTRAIL or EXTFILE";
    if (params->rule_count == 0)
        return extract ? "TABLE" : "MAP";
    return NULL;
}

static GroupKind kind_by_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    if (strcasecmp(name, "GLOBALS") == 0)
        return GROUP_GLOBALS;
    return strcasecmp(name, "mgr.prm") == 0 ? GROUP_MANAGER : 0;
}

/* Without a text, `origin` is the file to read. */
static bool parse(const char *text, const char *origin, Params *params, Error *error)
{
    *params = (Params){
        .kind = kind_by_name(origin),
        .discards.most_bytes = 50ULL * MEGABYTE,
        .bulk_lag_bytes = 8ULL * MEGABYTE,
        .autoload = AUTOLOAD_CREATED,
        .load_connections = get_nprocs() > 2 ? 4 : 2,
        .load_chunk_bytes = 8ULL * MEGABYTE,
        .load_backlog_bytes = 1024ULL * MEGABYTE,
        .manager = {.check_interval = -1,
                    .lag_report_interval = -1,
                    .lag_info = -1,
                    .lag_critical = -1},
    };
    Arena *arena = &params->arena;
    Parser parser = {params, arena, {arena}, .defaults.toggles = TOGGLES_AT_FIRST};
    parser.phrase = (Phrase){.arena = arena, .error = &parser.error};
    Place start = {origin, 1, 1};
    bool whole =
        (text != NULL ? expander_push_text(&parser.expander, text, origin, start, &parser.error)
                      : expander_push_file(&parser.expander, origin, start, &parser.error)) &&
        parse_statements(&parser);
    parser_finish_network(&parser);
    if (!whole)
        findings_keep(&params->findings, &parser.error);
    else if (params->findings.problem_count == 0 && find_missing(&parser) != NULL)
        findings_add(&params->findings, PARAMETER_MISSING, origin, find_missing(&parser));
    if (params->findings.problem_count == 0)
        parser_finish_schema(&parser);
    expander_free(&parser.expander);
    if (params->name == NULL)
        params->name = params->group;
    return findings_check(&params->findings, error);
}

bool params_parse(const char *text, const char *origin, Params *params, Error *error)
{
    return parse(text, origin, params, error);
}

bool params_load(const char *path, Params *params, Error *error)
{
    return parse(NULL, path, params, error);
}

void params_free(Params *params)
{
    findings_free(&params->findings);
    arena_free(&params->arena);
    *params = (Params){0};
}
