#include "http/callers.h"

#include <ctype.h>
#include <microhttpd.h>
#include <sodium.h>
#include <strings.h>

#include "base/text.h"
#include "deployment/credentials.h"

enum {
    SHORTEST_TOKEN = 16,
    LONGEST_TOKEN = 256,
};

bool token_is_fit(const char *token)
{
    size_t size = 0;
    while (isascii(token[size]) && isgraph((unsigned char)token[size]))
        size++;
    return token[size] == '\0' && size >= SHORTEST_TOKEN && size <= LONGEST_TOKEN;
}

bool token_of_alias(const char *directory, const char *alias, const char *domain, Arena *arena,
                    const char **token, Error *error)
{
    Credential credential;
    if (!credentials_find(directory, alias, domain, arena, &credential, error))
        return false;
    *token = credential.password != NULL ? credential.password : "";
    return token_is_fit(*token) || fail(error, TOKEN_UNFIT, alias);
}

Caller caller_of_token(const char *title, const char *token)
{
    Caller caller = {.title = title, .has_token = true};
    crypto_generichash(caller.token_hash, TOKEN_HASH_SIZE, (const unsigned char *)token,
                       strlen(token), NULL, 0);
    return caller;
}

bool caller_of_grantee(Caller *caller, const char *directory, const Grantee *grantee, Arena *arena,
                       Error *error)
{
    if (grantee->alias == NULL) {
        *caller = (Caller){"anyone", grantee->common_name};
        if (grantee->common_name != NULL)
            caller->title = arena_format(arena, "the certificate %s", grantee->common_name);
        return true;
    }
    const char *title = text_lower(arena_format(arena, "the alias %s%s%s", grantee->alias,
                                                grantee->domain != NULL ? " of " : "",
                                                grantee->domain != NULL ? grantee->domain : ""));
    Arena secrets = {0};
    const char *token = NULL;
    bool ok = token_of_alias(directory, grantee->alias, grantee->domain, &secrets, &token, error);
    if (ok)
        *caller = caller_of_token(title, token);
    arena_free(&secrets);
    return ok;
}

bool caller_has_sent(const Caller *caller, const HttpRequest *request)
{
    static const char scheme[] = "Bearer ";
    if (caller->common_name != NULL)
        return text_equal(caller->common_name, http_common_name(request));
    if (!caller->has_token)
        return http_header(request, MHD_HTTP_HEADER_ORIGIN) == NULL;
    const char *header = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    Caller sender = caller_of_token(NULL, header + strlen(scheme));
    return sodium_memcmp(sender.token_hash, caller->token_hash, TOKEN_HASH_SIZE) == 0;
}
