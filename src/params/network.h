/* Where a path sends its trail, and whom a listener lets in. */
#pragma once

#include "base/json.h"
#include "syntax/phrase.h"

enum {
    NETWORK_DEFAULT_PORT = 7809,
    LONGEST_REMOTE_TRAIL = 40,
};

/* Each is a PEM file, or NULL. */
typedef struct {
    const char *certificate;
    const char *key;
    const char *authorities;
} TlsFiles;

typedef struct {
    const char *host; /* NULL if none was given; an IPv6 address has no brackets */
    uint64_t port;
    bool secure;
    const char *trail; /* a name in the receiver's dirdat */
    bool purge;        /* a new load may replace one that has not been applied */
    bool compresses;
    const char *alias; /* of the token */
    const char *domain;
    TlsFiles tls;
} Remote;

/* The holder of a token, of a client certificate, or with neither anyone on this host. */
typedef struct {
    const char *alias;
    const char *domain;
    const char *common_name;
    Place place;
} Grantee;

typedef struct {
    const char *trails; /* a name, with wildcards */
    Grantee to;
} TrailGrant;

/* What a caller of the console's API may do. Each includes those before it. */
typedef enum {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_CONTROL,
} Access;

typedef struct {
    Access access;
    Grantee to;
} Allowance;

typedef struct {
    uint64_t port;       /* 0 for no listener */
    const char *address; /* NULL for 127.0.0.1 */
    Place address_place;
    TlsFiles tls;
    uint64_t request_seconds; /* 0 if not given */
    TrailGrant *grants;
    size_t grant_count;
    Allowance *allowances;
    size_t allowance_count;
    uint64_t health_seconds; /* 0 if not given */
} ListenerSettings;

const char *listener_address(const ListenerSettings *settings);

/* Takes the address and the port from "port", "address:port" or "[address]:port". */
bool listener_read_address(ListenerSettings *settings, const char *text, Arena *arena);

/* By its spelling alone: no name is looked up. */
bool network_is_loopback(const char *host);

typedef struct {
    const char *host; /* an IPv6 address has no brackets */
    uint64_t port;
} Authority;

/* Splits "host", "host:port" or "[address]:port". It does not judge the host. */
bool network_read_authority(const char *text, Arena *arena, Authority *authority);

bool network_is_address(const char *text);

/* Whether it holds nothing that would mean something else in a URL. */
bool network_is_host(const char *host);

/* Letters, digits, _ and -, so that it can name nothing outside dirdat. */
bool network_is_trail_name(const char *name);

/* Takes rt, ./dirdat/rt or /any/where/dirdat/rt, and yields rt. */
bool network_take_trail(Phrase *phrase, const char **name);

/* Each reads one option if it is next, and then sets `*taken`. The second reads COMPRESS and
 * USERIDALIAS too. */
bool network_accept_tls_file(Phrase *phrase, TlsFiles *files, bool *taken);
bool network_accept_option(Phrase *phrase, Remote *destination, bool *taken);

/* A sender's certificate needs its key, and any of the files means TLS. Beyond loopback, there
 * is always TLS and compression. */
bool remote_finish(Phrase *phrase, Remote *destination);

/* "host:port", as a URL spells it. */
const char *remote_authority(const Remote *destination, Arena *arena);

void remote_put(json_t *object, const char *name, const Remote *destination);
Remote remote_get(const json_t *object, const char *name, Arena *arena);
