#include "http/server.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "http/guests.h"

enum {
    DEFAULT_REQUEST_SECONDS = 10,
    MOST_GUESTS = 192,
    MOST_CONNECTIONS = 512, /* with those that are cut, but not yet gone */
    LARGEST_HEAD = 128 * 1024,
    LARGEST_PEM = 1024 * 1024,
    NAME_SIZE = 256,
    LOG_INTERVAL_MS = 1000,
    LOG_BURST = 20,
};

struct HttpServer {
    struct MHD_Daemon *daemon;
    atomic_bool is_open;
    const ListenerSettings *settings;
    Guests *guests;
    const HttpRoute *routes;
    size_t route_count;
    Buffer certificate;
    Buffer key;
    Buffer authorities;

    pthread_mutex_t mutex; /* of what follows */
    int64_t logged_until_ms;
};

typedef struct {
    Guest *guest;
    Buffer spare; /* the last body: fresh memory for each would cost more than filling it */
    char peer[NI_MAXHOST];
    bool is_verified;
    char common_name[NAME_SIZE];
} Client;

static Client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

const char *http_header(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_argument(const HttpRequest *request, const char *name)
{
    const char *value = NULL;
    size_t size = 0;
    MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name),
                                  &value, &size);
    return value != NULL && strlen(value) == size ? value : NULL;
}

static void verify_client(gnutls_session_t session, Client *client)
{
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned faults = 0;
    unsigned count = 0;
    size_t size = sizeof(client->common_name);
    gnutls_x509_crt_t certificate;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    if (chain == NULL || gnutls_certificate_verify_peers(session, &purpose, 1, &faults) != 0 ||
        faults != 0 || gnutls_x509_crt_init(&certificate) != 0)
        return;
    client->is_verified = gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) == 0 &&
                          gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0,
                                                        0, client->common_name, &size) == 0 &&
                          strlen(client->common_name) == size;
    gnutls_x509_crt_deinit(certificate);
}

const char *http_common_name(const HttpRequest *request)
{
    Client *client = client_of(request->connection);
    const union MHD_ConnectionInfo *tls =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    if (tls != NULL && !client->is_verified)
        verify_client(tls->tls_session, client);
    return client->is_verified ? client->common_name : NULL;
}

void http_log_refusal(const HttpRequest *request, const Error *error)
{
    HttpServer *server = request->server;
    pthread_mutex_lock(&server->mutex);
    int64_t earliest = clock_ms() - (int64_t)LOG_BURST * LOG_INTERVAL_MS;
    if (server->logged_until_ms < earliest)
        server->logged_until_ms = earliest;
    bool logs = server->logged_until_ms < clock_ms();
    server->logged_until_ms += logs ? LOG_INTERVAL_MS : 0;
    pthread_mutex_unlock(&server->mutex);
    if (logs)
        log_message(REQUEST_REFUSED, request->peer, error->text);
}

void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size)
{
    request->status = status;
    request->reply_type = type;
    buffer_add(&request->reply, body, size);
}

void http_reply_json(HttpRequest *request, unsigned status, json_t *json)
{
    request->status = status;
    request->reply_type = "application/json";
    json_move_to_buffer(json, &request->reply);
}

static enum MHD_Result send_reply(HttpRequest *request)
{
    struct MHD_Response *response = memory_check(MHD_create_response_from_buffer(
        request->reply.size, request->reply.data, MHD_RESPMEM_MUST_COPY));
    if (request->reply_type != NULL)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, request->reply_type);
    if (request->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    for (const HttpHeader *header = request->route != NULL ? request->route->headers : NULL;
         header != NULL && header->name != NULL; header++)
        MHD_add_response_header(response, header->name, header->value);
    enum MHD_Result result = MHD_queue_response(request->connection, request->status, response);
    MHD_destroy_response(response);
    return result;
}

/* The status with which to refuse it, or 0. */
static unsigned route(const HttpServer *server, HttpRequest *request, const char *method,
                      const char *path)
{
    bool path_exists = false;
    if (text_equal(method, MHD_HTTP_METHOD_HEAD))
        method = MHD_HTTP_METHOD_GET;
    for (const HttpRoute *at = server->routes; at < server->routes + server->route_count; at++) {
        path_exists |= text_equal(at->path, path);
        if (text_equal(at->path, path) && text_equal(at->method, method))
            request->route = at;
    }
    const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t size = 0;
    if (!atomic_load(&server->is_open))
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (request->route == NULL)
        return path_exists ? MHD_HTTP_METHOD_NOT_ALLOWED : MHD_HTTP_NOT_FOUND;
    if (http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL)
        return MHD_HTTP_LENGTH_REQUIRED;
    if (length != NULL && !text_to_number(length, &size))
        return MHD_HTTP_BAD_REQUEST;
    return size > request->route->largest_body ? MHD_HTTP_CONTENT_TOO_LARGE : 0;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state)
{
    (void)version;
    HttpServer *server = context;
    Client *client = client_of(connection);
    HttpRequest *request = *state;
    if (request == NULL) {
        *state = request = memory_new(1, sizeof(HttpRequest));
        *request = (HttpRequest){.peer = client->peer, .server = server, .connection = connection};
        request->status = route(server, request, method, path);
        if (request->status == 0)
            request->route->admit(request->route->context, request);
        if (request->status != 0)
            return send_reply(request);
        request->admitted = true;
        request->body = client->spare;
        client->spare = (Buffer){0};
        if (!request->is_stranger)
            guests_trust(server->guests, client->guest);
        guests_await(server->guests, client->guest);
        return MHD_YES;
    }
    if (!request->admitted || *size > request->route->largest_body - request->body.size)
        return MHD_NO;
    if (*size > 0) {
        buffer_add(&request->body, data, *size);
        *size = 0;
        return MHD_YES;
    }
    guests_serve(server->guests, client->guest);
    request->route->answer(request->route->context, request);
    guests_await(server->guests, client->guest);
    return send_reply(request);
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode how)
{
    (void)context;
    (void)how;
    HttpRequest *request = *state;
    if (request == NULL)
        return;
    if (request->admitted && request->route->release != NULL)
        request->route->release(request->route->context, request);
    if (request->body.size > 0)
        client_of(connection)->spare = (Buffer){request->body.data, 0, request->body.capacity};
    else
        buffer_free(&request->body);
    buffer_free(&request->reply);
    free(request);
    *state = NULL;
}

static void note_connection(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = context;
    Client *client = *state;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        guests_remove(server->guests, client->guest);
        buffer_free(&client->spare);
        free(client);
        return;
    }
    *state = client = memory_new(1, sizeof(Client));
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct sockaddr_storage address;
    socklen_t size = sizeof(address);
    if (getpeername(socket, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, client->peer, sizeof(client->peer), NULL, 0,
                    NI_NUMERICHOST);
    client->guest = guests_add(server->guests, socket);
}

/* The library would not say why it cannot bind. */
static bool open_socket(const char *address, uint64_t port, int *listener, Error *error)
{
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    char *service = memory_format("%" PRIu64, port);
    int fault = getaddrinfo(address, service, &hints, &found);
    free(service);
    if (fault != 0)
        return fail(error, CANNOT_LISTEN, address, port, gai_strerror(fault));
    *listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool ok = (*listener >= 0 &&
               setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
               bind(*listener, found->ai_addr, found->ai_addrlen) == 0 &&
               listen(*listener, SOMAXCONN) == 0) ||
              fail(error, CANNOT_LISTEN, address, port, strerror(errno));
    if (!ok && *listener >= 0)
        close(*listener);
    freeaddrinfo(found);
    return ok;
}

static bool read_pem(const char *directory, const char *name, Buffer *pem, Error *error)
{
    Arena arena = {0};
    bool ok = name == NULL || file_read_whole(deployment_file_path(directory, name, ".", &arena),
                                              LARGEST_PEM, pem, error);
    arena_free(&arena);
    return ok;
}

static bool start_daemon(HttpServer *server, int listener, const TlsFiles *tls)
{
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)buffer_text(&server->certificate)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)buffer_text(&server->key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {tls->authorities != NULL ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0,
         (void *)buffer_text(&server->authorities)},
        {MHD_OPTION_END},
    };
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END}};
    bool is_secure = tls->certificate != NULL;
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (is_secure ? MHD_USE_TLS : 0),
        0, NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)LARGEST_HEAD, MHD_OPTION_NOTIFY_COMPLETED, end_request, server,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, server, MHD_OPTION_ARRAY,
        is_secure ? secure : plain, MHD_OPTION_END);
    return server->daemon != NULL;
}

HttpServer *http_server_start(const char *directory, const ListenerSettings *settings,
                              const HttpRoute *routes, size_t route_count, Error *error)
{
    const TlsFiles *tls = &settings->tls;
    const char *address = listener_address(settings);
    uint64_t seconds =
        settings->request_seconds != 0 ? settings->request_seconds : DEFAULT_REQUEST_SECONDS;
    HttpServer *server = memory_new(1, sizeof(HttpServer));
    *server = (HttpServer){.guests = guests_start((int64_t)seconds * 1000, MOST_GUESTS),
                           .settings = settings,
                           .routes = routes,
                           .route_count = route_count};
    pthread_mutex_init(&server->mutex, NULL);
    int listener = -1;
    if (read_pem(directory, tls->certificate, &server->certificate, error) &&
        read_pem(directory, tls->key, &server->key, error) &&
        read_pem(directory, tls->authorities, &server->authorities, error) &&
        open_socket(address, settings->port, &listener, error) &&
        (start_daemon(server, listener, tls) ||
         fail(error, CANNOT_LISTEN, address, settings->port,
              tls->certificate != NULL ? "the files of TLS are no PEM, or the key does not fit"
                                       : "the system is out of resources")))
        return server;
    http_server_stop(server);
    return NULL;
}

void http_server_open(HttpServer *server)
{
    const ListenerSettings *settings = server->settings;
    atomic_store(&server->is_open, true);
    log_message(LISTENING, listener_address(settings), settings->port,
                settings->tls.key != NULL ? "with" : "without");
}

void http_server_stop(HttpServer *server)
{
    if (server == NULL)
        return;
    if (server->daemon != NULL)
        MHD_stop_daemon(server->daemon);
    guests_stop(server->guests);
    pthread_mutex_destroy(&server->mutex);
    if (server->key.size > 0)
        sodium_memzero(server->key.data, server->key.size);
    buffer_free(&server->certificate);
    buffer_free(&server->key);
    buffer_free(&server->authorities);
    free(server);
}
