#include "console/gate.h"

#include <microhttpd.h>
#include <sodium.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    TOKEN_BYTES = 24,
    LARGEST_TOKEN_FILE = 4096,
};

bool gate_read(Gate *gate, const char *directory, const ListenerSettings *settings, Error *error)
{
    gate->is_on_loopback = network_is_loopback(listener_address(settings));
    for (size_t i = 0; i < settings->allowance_count; i++) {
        Pass *pass = ARENA_PUSH(&gate->arena, gate->passes, gate->count);
        pass->access = settings->allowances[i].access;
        if (!caller_of_grantee(&pass->caller, directory, &settings->allowances[i].to, &gate->arena,
                               error))
            return false;
    }
    return true;
}

static bool has_pass(const Gate *gate, Access access)
{
    for (size_t i = 0; i < gate->count; i++) {
        if (gate->passes[i].access == access)
            return true;
    }
    return false;
}

static bool make_token(const char *path, Buffer *text, Error *error)
{
    unsigned char bytes[TOKEN_BYTES];
    memory_check(sodium_init() >= 0 ? bytes : NULL);
    randombytes_buf(bytes, sizeof(bytes));
    buffer_add_hex(text, bytes, sizeof(bytes));
    buffer_add_char(text, '\n');
    return file_replace(path, text, FILE_DURABLE, error);
}

bool gate_provide_token(Gate *gate, const char *directory, Error *error)
{
    if (has_pass(gate, ACCESS_CONTROL))
        return true;
    const char *folder = arena_format(&gate->arena, "%s/dircrd", directory);
    const char *path = arena_format(&gate->arena, "%s/console.token", folder);
    Buffer text = {0};
    bool ok = file_exists(path)
                  ? file_read_whole(path, LARGEST_TOKEN_FILE, &text, error)
                  : file_make_directory(folder, error) && make_token(path, &text, error);
    text.size = strcspn(buffer_text(&text), "\r\n");
    ok = ok && (token_is_fit(buffer_text(&text)) || fail(error, TOKEN_FILE_UNFIT, path));
    if (ok) {
        gate->token_path = path;
        *ARENA_PUSH(&gate->arena, gate->passes, gate->count) =
            (Pass){ACCESS_CONTROL, caller_of_token("the console's token", buffer_text(&text))};
    }
    sodium_memzero(text.data, text.size);
    buffer_free(&text);
    return ok;
}

void gate_free(Gate *gate)
{
    arena_free(&gate->arena);
}

/* A browser shows a client certificate whichever page asks, so that alone proves no intent. The
 * scheme is not compared, since a proxy may have ended TLS. */
static bool is_from_foreign_page(const HttpRequest *request)
{
    const char *site = http_header(request, "Sec-Fetch-Site");
    const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
    const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
    const char *authority = origin != NULL ? strstr(origin, "://") : NULL;
    if (site != NULL && !text_is_one_of(site, "same-origin none"))
        return true;
    return origin != NULL &&
           (authority == NULL || host == NULL || strcasecmp(authority + strlen("://"), host) != 0);
}

/* A page whose own name has been pointed at 127.0.0.1 is, to its browser, of our origin. */
static bool names_loopback(const HttpRequest *request)
{
    Arena arena = {0};
    Authority authority;
    const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
    bool does = host == NULL || (network_read_authority(host, &arena, &authority) &&
                                 network_is_loopback(authority.host));
    arena_free(&arena);
    return does;
}

bool gate_admit(const Gate *gate, const HttpRequest *request, Access needed, const Pass **pass,
                Error *error)
{
    *pass = NULL;
    if (is_from_foreign_page(request))
        return fail(error, ORIGIN_FOREIGN);
    size_t best = gate->count;
    for (size_t i = 0; i < gate->count; i++) {
        if (caller_has_sent(&gate->passes[i].caller, request) &&
            (best == gate->count || gate->passes[i].access > gate->passes[best].access))
            best = i;
    }
    if (best < gate->count) {
        *pass = &gate->passes[best];
        return (*pass)->access >= needed || fail(error, CALLER_ONLY_READS, (*pass)->caller.title);
    }
    if (needed == ACCESS_CONTROL || !gate->is_on_loopback || has_pass(gate, ACCESS_READ))
        return fail(error, CALLER_UNKNOWN, needed == ACCESS_CONTROL ? "give commands" : "read");
    return names_loopback(request) || fail(error, HOST_FOREIGN);
}
