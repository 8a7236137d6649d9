#include "params/network.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "base/text.h"

bool network_is_loopback(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &six) == 1)
        return memcmp(&six, &in6addr_loopback, sizeof(six)) == 0;
    return strcasecmp(host, "localhost") == 0;
}

bool network_read_authority(const char *text, Arena *arena, Authority *authority)
{
    bool is_six = text[0] == '[';
    size_t size = strcspn(text + is_six, is_six ? "]" : ":");
    const char *rest = text + is_six + size;
    *authority = (Authority){arena_slice(arena, text + is_six, size), NETWORK_DEFAULT_PORT};
    if (is_six && *rest++ != ']')
        return false;
    return *rest == '\0' || (*rest == ':' && text_to_number(rest + 1, &authority->port) &&
                             authority->port - 1 < UINT16_MAX);
}

bool network_is_address(const char *text)
{
    struct in6_addr bytes;
    return inet_pton(AF_INET, text, &bytes) == 1 || inet_pton(AF_INET6, text, &bytes) == 1;
}

const char *listener_address(const ListenerSettings *settings)
{
    return settings->address != NULL ? settings->address : "127.0.0.1";
}

bool listener_read_address(ListenerSettings *settings, const char *text, Arena *arena)
{
    Authority authority;
    if (text_to_number(text, &authority.port))
        text = arena_format(arena, ":%s", text);
    if (!network_read_authority(text, arena, &authority))
        return false;
    bool is_default = text[0] == ':' || strcasecmp(authority.host, "localhost") == 0;
    settings->address = is_default ? NULL : authority.host;
    settings->port = authority.port;
    return is_default || network_is_address(authority.host);
}

bool network_is_host(const char *host)
{
    struct in6_addr six;
    size_t size = 0;
    while (isalnum((unsigned char)host[size]) || (host[size] != '\0' && strchr("._-", host[size])))
        size++;
    return (size > 0 && host[size] == '\0') || inet_pton(AF_INET6, host, &six) == 1;
}

bool network_is_trail_name(const char *name)
{
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || name[size] == '_' ||
           (name[size] == '-' && size > 0))
        size++;
    return size > 0 && size <= LONGEST_REMOTE_TRAIL && name[size] == '\0';
}

static const char *without_dirdat(const char *path)
{
    static const char folder[] = "dirdat/";
    const char *slash = strrchr(path, '/');
    size_t size = slash != NULL ? (size_t)(slash + 1 - path) : 0;
    if (size < strlen(folder))
        return path;
    const char *last = path + size - strlen(folder);
    return text_starts_with(last, folder) && (last == path || last[-1] == '/') ? path + size : path;
}

bool network_take_trail(Phrase *phrase, const char **name)
{
    static const char wanted[] = "a trail in the receiver's dirdat, named with letters and digits";
    phrase_pass_commas(phrase);
    const Token *start = phrase->next;
    if (!phrase_take_text(phrase, wanted, name))
        return false;
    *name = without_dirdat(*name);
    if (network_is_trail_name(*name))
        return true;
    phrase->next = start;
    return phrase_expected(phrase, wanted);
}

bool network_accept_tls_file(Phrase *phrase, TlsFiles *files, bool *taken)
{
    const char **file = NULL;
    if (phrase_accept(phrase, "CERTFILE"))
        file = &files->certificate;
    else if (phrase_accept(phrase, "KEYFILE"))
        file = &files->key;
    else if (phrase_accept(phrase, "CAFILE"))
        file = &files->authorities;
    *taken = file != NULL;
    return file == NULL || phrase_take_text(phrase, "a PEM file", file);
}

bool network_accept_option(Phrase *phrase, Remote *destination, bool *taken)
{
    *taken = true;
    if (phrase_accept(phrase, "COMPRESS")) {
        destination->compresses = true;
        return true;
    }
    if (phrase_accept(phrase, "USERIDALIAS"))
        return phrase_take_text(phrase, "an alias", &destination->alias);
    if (destination->alias != NULL && phrase_accept(phrase, "DOMAIN"))
        return phrase_take_text(phrase, "a domain", &destination->domain);
    return network_accept_tls_file(phrase, &destination->tls, taken);
}

bool remote_finish(Phrase *phrase, Remote *destination)
{
    const TlsFiles *files = &destination->tls;
    destination->secure |= files->certificate != NULL || files->authorities != NULL ||
                           !network_is_loopback(destination->host);
    destination->compresses |= !network_is_loopback(destination->host);
    return (files->certificate == NULL) == (files->key == NULL) ||
           phrase_expected(phrase, files->key == NULL ? "KEYFILE" : "CERTFILE");
}

const char *remote_authority(const Remote *destination, Arena *arena)
{
    bool is_six = strchr(destination->host, ':') != NULL;
    return arena_format(arena, "%s%s%s:%" PRIu64, is_six ? "[" : "", destination->host,
                        is_six ? "]" : "", destination->port);
}

void remote_put(json_t *object, const char *name, const Remote *destination)
{
    json_t *json = json_put_object(object, name);
    json_put_text(json, "host", destination->host);
    json_put_number(json, "port", (int64_t)destination->port);
    json_put_flag(json, "secure", destination->secure);
    json_put_text(json, "trail", destination->trail);
    json_put_flag(json, "purge", destination->purge);
    json_put_flag(json, "compresses", destination->compresses);
    json_put_text(json, "alias", destination->alias);
    json_put_text(json, "domain", destination->domain);
    json_put_text(json, "certificate", destination->tls.certificate);
    json_put_text(json, "key", destination->tls.key);
    json_put_text(json, "authorities", destination->tls.authorities);
}

Remote remote_get(const json_t *object, const char *name, Arena *arena)
{
    const json_t *json = json_object_get(object, name);
    return (Remote){
        .host = arena_text(arena, json_get_text(json, "host")),
        .port = (uint64_t)json_get_number(json, "port"),
        .secure = json_get_flag(json, "secure"),
        .trail = arena_text(arena, json_get_text(json, "trail")),
        .purge = json_get_flag(json, "purge"),
        .compresses = json_get_flag(json, "compresses"),
        .alias = arena_text(arena, json_get_text(json, "alias")),
        .domain = arena_text(arena, json_get_text(json, "domain")),
        .tls = {arena_text(arena, json_get_text(json, "certificate")),
                arena_text(arena, json_get_text(json, "key")),
                arena_text(arena, json_get_text(json, "authorities"))},
    };
}
