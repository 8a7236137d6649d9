/* The parameters of a pump, and of the manager's listener. */
#include "base/text.h"
#include "params/parser.h"

enum {
    LONGEST_REQUEST_SECONDS = 600,
    FEWEST_HEALTH_SECONDS = 5, /* before that, no group is called stuck or waiting */
    MOST_HEALTH_SECONDS = 24 * 60 * 60,
};

static bool take_host_option(Parser *parser)
{
    Remote *destination = &parser->params->destination;
    Phrase *phrase = &parser->phrase;
    const char *ignored = NULL;
    bool taken = false;
    if (phrase_accept(phrase, "MGRPORT") || phrase_accept(phrase, "PORT"))
        return phrase_take_number(phrase, 1, UINT16_MAX, &destination->port);
    if (phrase_accept(phrase, "ENCRYPT")) {
        /* Whichever cipher it names, TLS is at least as good. */
        destination->secure = true;
        if (phrase->next->kind == TOKEN_WORD &&
            (text_starts_with(text_upper(arena_text(parser->arena, phrase->next->text)), "AES") ||
             token_is_word(phrase->next, "BLOWFISH")))
            phrase_advance(phrase);
        return true;
    }
    if (!network_accept_option(phrase, destination, &taken))
        return false;
    return taken || (parser_take_option(parser, IN_REMOTE_HOST) &&
                     phrase_take_text(phrase, "a value", &ignored));
}

bool parse_remote_host_options(Parser *parser)
{
    Remote *destination = &parser->params->destination;
    bool ok = destination->host != NULL ||
              parser_object(parser, parser->keyword->place, "RMTHOST must come first");
    while (ok && !phrase_at_end(&parser->phrase))
        ok = take_host_option(parser);
    return ok && remote_finish(&parser->phrase, destination);
}

bool parse_remote_host(Parser *parser)
{
    static const char wanted[] = "a host's name or address";
    Remote *destination = &parser->params->destination;
    Phrase *phrase = &parser->phrase;
    const Token *start = phrase->next;
    if (destination->host != NULL) {
        parser_refuse(parser, parser->keyword->place, "a second RMTHOST",
                      "Add a pump for each destination.");
        phrase_skip_rest(phrase);
        return true;
    }
    if (!phrase_take_text(phrase, wanted, &destination->host))
        return false;
    destination->port = NETWORK_DEFAULT_PORT;
    if (strchr(destination->host, '#') != NULL)
        parser_refuse(parser, start->place, "the placeholder in RMTHOST", "Fill it in.");
    else if (!network_is_host(destination->host))
        return parser_object(parser, start->place, "RMTHOST takes a host's name or address");
    return parse_remote_host_options(parser);
}

bool parse_remote_trail(Parser *parser)
{
    Remote *destination = &parser->params->destination;
    Phrase *phrase = &parser->phrase;
    const char *ignored = NULL;
    if (destination->trail != NULL)
        parser_refuse(parser, parser->keyword->place, "a second RMTTRAIL or RMTFILE",
                      "A pump sends one trail whole. Add a pump for each.");
    bool ok = network_take_trail(phrase, &destination->trail);
    while (ok && !phrase_at_end(phrase)) {
        if (phrase_accept(phrase, "PURGE")) {
            destination->purge = true;
            continue;
        }
        ok = parser_take_option(parser, IN_TRAIL);
        phrase_accept(phrase, "RELEASE");
        if (ok && !phrase_at_end(phrase) && !token_is_word(phrase->next, "PURGE") &&
            !parser_at_option(parser, IN_TRAIL))
            ok = phrase_take_text(phrase, "a value", &ignored);
    }
    return ok;
}

/* A pump sends its trail's bytes as they are, so whatever is not known to agree with that must not
 * stand in its file. */
static void check_for_pump(Parser *parser, const Token *keyword)
{
    static const char harmless[] =
        "EXTRACT END MACRO MACROCHAR INCLUDE OBEY SETENV RMTHOST RMTHOSTOPTIONS RMTTRAIL RMTFILE "
        "PASSTHRU TABLE SOURCECATALOG TABLEEXCLUDE SCHEMAEXCLUDE CATALOGEXCLUDE "
        "EXCLUDEWILDCARDOBJECTSONLY GETINSERTS GETUPDATES GETDELETES GETTRUNCATES GETUPDATEBEFORES "
        "TRANLOGOPTIONS DBOPTIONS DDLOPTIONS REPORT NOREPORT";
    static const char idle[] = "SOURCEDB USERID USERIDALIAS DISCARDFILE NODISCARDFILE REPORTCOUNT "
                               "DDL PURGEOLDEXTRACTS";
    const char *name = text_upper(arena_text(parser->arena, keyword->text));
    if (text_in_list(name, strlen(name), idle))
        findings_add(&parser->params->findings, NOTICE, PLACE_ARGUMENTS(keyword->place), name,
                     "a pump only sends its trail's bytes, which the manager purges");
    else if (!text_in_list(name, strlen(name), harmless))
        parser_refuse(parser, keyword->place, arena_format(parser->arena, "%s in a pump", name),
                      "A pump sends a trail unchanged. Put it in the extract that writes the trail "
                      "with EXTTRAIL or EXTFILE, or in the replicat.");
}

static void check_grantee(Parser *parser, const char *keyword, const Grantee *to, bool is_open)
{
    if (is_open && to->alias == NULL && to->common_name == NULL)
        parser_refuse(parser, to->place, "GRANT TO ANYONE beyond loopback",
                      "Grant the trail to a USERIDALIAS or a CERTIFICATE.");
    if (to->common_name != NULL && parser->params->manager.listener.tls.authorities == NULL)
        parser_refuse(
            parser, to->place,
            arena_format(parser->arena, "%s TO CERTIFICATE without an authority", keyword),
            "Give TLS the CAFILE that has signed the senders' certificates.");
}

void parser_finish_network(Parser *parser)
{
    Params *params = parser->params;
    const ListenerSettings *listener = &params->manager.listener;
    if (params->destination.trail != NULL) {
        params->kind = GROUP_PATH;
        for (size_t i = 0; i < parser->honoured_count; i++)
            check_for_pump(parser, &parser->honoured[i]);
    }
    bool is_open = listener->address != NULL && !network_is_loopback(listener->address);
    if (is_open && listener->tls.certificate == NULL)
        parser_refuse(parser, listener->address_place, "LISTEN beyond loopback without TLS",
                      "Add TLS CERTFILE file, KEYFILE file.");
    for (size_t i = 0; i < listener->grant_count; i++)
        check_grantee(parser, "GRANT", &listener->grants[i].to, is_open);
    for (size_t i = 0; i < listener->allowance_count; i++)
        check_grantee(parser, "ALLOW", &listener->allowances[i].to, is_open);
}

bool parse_port(Parser *parser)
{
    return phrase_take_number(&parser->phrase, 1, UINT16_MAX,
                              &parser->params->manager.listener.port);
}

bool parse_listen(Parser *parser)
{
    ListenerSettings *listener = &parser->params->manager.listener;
    listener->address_place = parser->phrase.next->place;
    if (!phrase_take_text(&parser->phrase, "an IP address", &listener->address))
        return false;
    if (listener->port == 0)
        listener->port = NETWORK_DEFAULT_PORT;
    return network_is_address(listener->address) ||
           parser_object(parser, listener->address_place,
                         "LISTEN takes an IP address, such as 0.0.0.0 for all");
}

bool parse_tls(Parser *parser)
{
    TlsFiles *files = &parser->params->manager.listener.tls;
    Phrase *phrase = &parser->phrase;
    for (bool taken = true; taken;) {
        if (!network_accept_tls_file(phrase, files, &taken))
            return false;
    }
    return (files->certificate != NULL && files->key != NULL) ||
           phrase_expected(phrase, files->certificate == NULL ? "CERTFILE" : "KEYFILE");
}

bool parse_request_seconds(Parser *parser)
{
    return phrase_take_number(&parser->phrase, 1, LONGEST_REQUEST_SECONDS,
                              &parser->params->manager.listener.request_seconds);
}

bool parse_health_seconds(Parser *parser)
{
    return phrase_take_number(&parser->phrase, FEWEST_HEALTH_SECONDS, MOST_HEALTH_SECONDS,
                              &parser->params->manager.listener.health_seconds);
}

static bool take_grantee(Phrase *phrase, bool may_be_anyone, Grantee *to)
{
    if (phrase_accept(phrase, "USERIDALIAS"))
        return phrase_take_text(phrase, "an alias", &to->alias) &&
               (!phrase_accept(phrase, "DOMAIN") ||
                phrase_take_text(phrase, "a domain", &to->domain));
    if (phrase_accept(phrase, "CERTIFICATE"))
        return phrase_take_text(phrase, "a common name", &to->common_name);
    return may_be_anyone ? phrase_expect(phrase, "ANYONE") : phrase_expected(phrase, NULL);
}

bool parse_grant(Parser *parser)
{
    ListenerSettings *listener = &parser->params->manager.listener;
    Phrase *phrase = &parser->phrase;
    TrailGrant grant = {.to.place = parser->keyword->place};
    if (!phrase_take_text(phrase, "a trail's name", &grant.trails) || !phrase_expect(phrase, "TO"))
        return false;
    if (strpbrk(grant.trails, "./") != NULL)
        return parser_object(parser, grant.to.place,
                             "GRANT takes a trail's name, without its folder");
    bool ok = take_grantee(phrase, true, &grant.to);
    if (ok)
        *ARENA_PUSH(parser->arena, listener->grants, listener->grant_count) = grant;
    return ok;
}

bool parse_allow(Parser *parser)
{
    ListenerSettings *listener = &parser->params->manager.listener;
    Phrase *phrase = &parser->phrase;
    bool reads = phrase_accept(phrase, "READ");
    Allowance allowance = {reads ? ACCESS_READ : ACCESS_CONTROL, {.place = parser->keyword->place}};
    bool ok = (reads || phrase_expect(phrase, "CONTROL")) && phrase_expect(phrase, "TO") &&
              take_grantee(phrase, false, &allowance.to);
    if (ok)
        *ARENA_PUSH(parser->arena, listener->allowances, listener->allowance_count) = allowance;
    return ok;
}
