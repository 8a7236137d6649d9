#include "path/link.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "deployment/directory.h"
#include "http/callers.h"

enum {
    CONNECT_SECONDS = 5,
    REQUEST_SECONDS = 30,
    UPLOAD_BUFFER = 512 * 1024,
    STATUS_OK = 200,
    STATUS_UNAVAILABLE = 503,
};

struct Link {
    CURLM *multi;
    CURL *easy;
    const char *peer;
    const char *authorization; /* a header line, or NULL */
    struct curl_slist *headers;
    bool compresses;
    bool is_done;
    CURLcode result;
    char fault[CURL_ERROR_SIZE];
    Buffer text;
    json_t *reply;
    Arena arena;
};

static size_t take_reply(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    Buffer *text = context;
    if (size > LARGEST_REPLY - text->size)
        return 0;
    buffer_add(text, data, size);
    return size;
}

static bool set_file(Link *link, CURLoption option, const char *directory, const char *name,
                     Error *error)
{
    if (name == NULL)
        return true;
    const char *path = deployment_file_path(directory, name, ".", &link->arena);
    File file = {0};
    bool ok = file_open(&file, path, O_RDONLY, error);
    file_close(&file);
    curl_easy_setopt(link->easy, option, path);
    return ok;
}

static bool set_login(Link *link, const Group *group, Error *error)
{
    const Remote *to = &group->destination;
    const char *token = NULL;
    if (to->alias != NULL &&
        !token_of_alias(group->directory, to->alias, to->domain, &link->arena, &token, error))
        return false;
    if (token != NULL)
        link->authorization = arena_format(&link->arena, "Authorization: Bearer %s", token);
    curl_easy_setopt(link->easy, CURLOPT_SSL_VERIFYPEER, 1L);
    curl_easy_setopt(link->easy, CURLOPT_SSL_VERIFYHOST, 2L);
    curl_easy_setopt(link->easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (to->tls.authorities != NULL)
        curl_easy_setopt(link->easy, CURLOPT_CAPATH, NULL); /* or the system's would count too */
    return set_file(link, CURLOPT_CAINFO, group->directory, to->tls.authorities, error) &&
           set_file(link, CURLOPT_SSLCERT, group->directory, to->tls.certificate, error) &&
           set_file(link, CURLOPT_SSLKEY, group->directory, to->tls.key, error);
}

Link *link_open(const Group *group, Error *error)
{
    const Remote *to = &group->destination;
    Link *link = memory_new(1, sizeof(Link));
    curl_global_init(CURL_GLOBAL_DEFAULT);
    link->multi = memory_check(curl_multi_init());
    CURL *easy = link->easy = memory_check(curl_easy_init());
    link->compresses = to->compresses;
    link->peer = remote_authority(to, &link->arena);
    curl_easy_setopt(easy, CURLOPT_URL,
                     arena_format(&link->arena, "%s://%s" PROTOCOL_PATH "?trail=%s",
                                  to->secure ? "https" : "http", link->peer, to->trail));
    curl_easy_setopt(easy, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_BUFFER);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, link->fault);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &link->text);
    if (set_login(link, group, error))
        return link;
    link_close(link);
    return NULL;
}

void link_close(Link *link)
{
    if (link == NULL)
        return;
    curl_multi_remove_handle(link->multi, link->easy);
    curl_easy_cleanup(link->easy);
    curl_multi_cleanup(link->multi);
    curl_slist_free_all(link->headers);
    curl_global_cleanup();
    json_decref(link->reply);
    buffer_free(&link->text);
    arena_free(&link->arena);
    free(link);
}

const char *link_peer(const Link *link)
{
    return link->peer;
}

/* Works until the request is done, or that many bytes of its body have left. */
static bool drive(Link *link, curl_off_t enough, Error *error)
{
    while (!link->is_done) {
        int count = 0;
        curl_off_t sent = 0;
        CURLMcode fault = curl_multi_perform(link->multi, &count);
        if (fault != CURLM_OK)
            return fail(error, RECEIVER_UNREACHABLE, link->peer, curl_multi_strerror(fault));
        const CURLMsg *message = curl_multi_info_read(link->multi, &count);
        if (message != NULL) {
            link->is_done = true;
            link->result = message->data.result;
        }
        curl_easy_getinfo(link->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
        if (link->is_done || sent >= enough)
            break;
        if (!stop_check(error))
            return false;
        curl_multi_poll(link->multi, NULL, 0, STOP_POLL_MS, NULL);
    }
    return true;
}

static void add_header(Link *link, const char *line)
{
    if (line != NULL)
        link->headers = memory_check(curl_slist_append(link->headers, line));
}

bool link_send(Link *link, const Offer *offer, const Buffer *body, Error *error)
{
    Buffer line = {0};
    curl_multi_remove_handle(link->multi, link->easy);
    curl_slist_free_all(link->headers);
    link->headers = NULL;
    buffer_add_text(&line, PROTOCOL_HEADER ": ");
    offer_encode(offer, &line);
    add_header(link, buffer_text(&line));
    if (offer->heartbeat != NULL) {
        buffer_clear(&line);
        buffer_format(&line, HEARTBEAT_HEADER ": %s", offer->heartbeat);
        add_header(link, buffer_text(&line));
    }
    add_header(link, link->authorization);
    add_header(link,
               link->compresses ? "Content-Type: " TYPE_COMPRESSED : "Content-Type: " TYPE_PLAIN);
    add_header(link, "Expect:");
    buffer_free(&line);

    link->is_done = false;
    link->fault[0] = '\0';
    buffer_clear(&link->text);
    curl_easy_setopt(link->easy, CURLOPT_HTTPHEADER, link->headers);
    curl_easy_setopt(link->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
    curl_easy_setopt(link->easy, CURLOPT_POSTFIELDS, body->size > 0 ? body->data : "");
    curl_multi_add_handle(link->multi, link->easy);
    return drive(link, (curl_off_t)body->size, error);
}

static bool explain_fault(const Link *link, Error *error)
{
    const char *why = link->fault[0] != '\0' ? link->fault : curl_easy_strerror(link->result);
    if (link->result == CURLE_PEER_FAILED_VERIFICATION || link->result == CURLE_SSL_CERTPROBLEM ||
        link->result == CURLE_SSL_CACERT_BADFILE)
        return fail(error, RECEIVER_UNTRUSTED, link->peer, why);
    return fail(error, RECEIVER_UNREACHABLE, link->peer, why);
}

static bool explain_refusal(const Link *link, long status, Error *error)
{
    const json_t *refusal = json_object_get(link->reply, "error");
    const char *text = json_get_text(refusal, "message");
    const char *hint = json_get_text(refusal, "hint");
    if (status == STATUS_UNAVAILABLE)
        return fail(error, RECEIVER_DEFERS, link->peer, "its manager is starting");
    if (text == NULL || hint == NULL)
        return fail(error, RECEIVER_STRANGE, link->peer, status);
    if (json_get_flag(refusal, "passes"))
        fail(error, RECEIVER_DEFERS, link->peer, text);
    else
        fail(error, RECEIVER_REFUSES, link->peer, text);
    error_add_hint(error, "%s", hint);
    return false;
}

const json_t *link_await_reply(Link *link, Error *error)
{
    if (!drive(link, INT64_MAX, error) || (link->result != CURLE_OK && !explain_fault(link, error)))
        return NULL;
    long status = 0;
    curl_easy_getinfo(link->easy, CURLINFO_RESPONSE_CODE, &status);
    json_decref(link->reply);
    link->reply = json_loads(buffer_text(&link->text), 0, NULL);
    if (status == STATUS_OK && json_get_number(link->reply, "format") == PROTOCOL_FORMAT &&
        json_object_get(link->reply, "received") != NULL)
        return link->reply;
    explain_refusal(link, status, error);
    return NULL;
}

int64_t link_duration_ms(const Link *link)
{
    curl_off_t microseconds = 0;
    curl_easy_getinfo(link->easy, CURLINFO_TOTAL_TIME_T, &microseconds);
    return microseconds / 1000;
}
