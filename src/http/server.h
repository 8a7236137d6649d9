/* The HTTP(S) server. It keeps requests within their size and time, and knows nothing of
 * what the routes do. Each connection has a thread, in which the routes' functions run. */
#pragma once

#include "params/network.h"

typedef struct HttpServer HttpServer;
typedef struct HttpRoute HttpRoute;

typedef struct {
    const char *name;
    const char *value;
} HttpHeader;

typedef struct {
    const char *peer; /* its address */
    Buffer body;      /* filled after `admit` */
    void *state;      /* the route's own */
    bool is_stranger; /* set by `admit`: its connection is among the first to be cut */

    /* The server's. */
    HttpServer *server;
    struct MHD_Connection *connection;
    const HttpRoute *route;
    bool admitted;
    unsigned status;
    const char *reply_type;
    Buffer reply;
} HttpRequest;

struct HttpRoute {
    const char *method;
    const char *path;
    size_t largest_body;
    void *context;

    /* Sees the head alone. Replies, to refuse the request before its body is read. */
    void (*admit)(void *context, HttpRequest *request);

    /* Sees the body too, and must reply. */
    void (*answer)(void *context, HttpRequest *request);

    /* For each request that was admitted, also one that broke off. May be NULL. */
    void (*release)(void *context, HttpRequest *request);

    const HttpHeader *headers; /* of each reply, up to an empty one; or NULL */
};

/* The routes and settings must outlive it. Paths of files are relative to `directory`. */
HttpServer *http_server_start(const char *directory, const ListenerSettings *settings,
                              const HttpRoute *routes, size_t route_count, Error *error);

/* Until then it answers each request with 503. */
void http_server_open(HttpServer *server);

/* Returns once no route is running. Takes NULL too. */
void http_server_stop(HttpServer *server);

/* Each is NULL if the request has none. */
const char *http_header(const HttpRequest *request, const char *name);
const char *http_argument(const HttpRequest *request, const char *name);

/* That of the client's certificate, if it has one that the server's authorities have signed. */
const char *http_common_name(const HttpRequest *request);

/* Logs it, unless there have been many: no stranger may fill the disk with our report. */
void http_log_refusal(const HttpRequest *request, const Error *error);

void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size);

/* Releases `json`. */
void http_reply_json(HttpRequest *request, unsigned status, json_t *json);
