#include "console/console.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "console/api.h"
#include "console/assets.h"

/* The page runs its own files and no others, can turn no text into markup, and cannot be framed. */
static const HttpHeader browser_rules[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
    {0},
};

struct Console {
    const ManagerSettings *settings;
    Api api;
};

Console *console_new(const char *directory, const ManagerSettings *settings,
                     const char *const *variables, Error *error)
{
    Console *console = memory_new(1, sizeof(Console));
    console->settings = settings;
    console->api.directory = directory;
    errands_init(&console->api.errands, directory, variables);
    if (gate_read(&console->api.gate, directory, &settings->listener, error))
        return console;
    console_free(console);
    return NULL;
}

/* The page holds no data, and must load before it can ask for a token. */
static void admit_anyone(void *context, HttpRequest *request)
{
    (void)context;
    request->is_stranger = true;
}

static void answer_asset(void *context, HttpRequest *request)
{
    const Asset *asset = context;
    http_reply(request, MHD_HTTP_OK, asset->type, asset->data, asset->size);
}

void console_add_routes(Console *console, Arena *arena, HttpRoute **routes, size_t *count)
{
    size_t first = *count;
    api_add_routes(&console->api, arena, routes, count);
    for (const Asset *asset = console_assets; asset < console_assets + console_asset_count; asset++)
        *ARENA_PUSH(arena, *routes, *count) =
            (HttpRoute){"GET", asset->path, 0, (void *)asset, admit_anyone, answer_asset};
    for (size_t i = first; i < *count; i++)
        (*routes)[i].headers = browser_rules;
}

bool console_prepare(Console *console, Error *error)
{
    return gate_provide_token(&console->api.gate, console->api.directory, error);
}

void console_open(Console *console)
{
    Api *api = &console->api;
    const ListenerSettings *listener = &console->settings->listener;
    api->sampler = sampler_start(api->directory, console->settings, &api->errands);

    Arena arena = {0};
    const char *authority =
        remote_authority(&(Remote){listener_address(listener), listener->port}, &arena);
    const char *token_path = api->gate.token_path;
    log_message(
        CONSOLE_AT,
        arena_format(&arena, "http%s://%s/", listener->tls.key != NULL ? "s" : "", authority),
        token_path != NULL ? ", and its token in " : "", token_path != NULL ? token_path : "");
    arena_free(&arena);
}

void console_interrupt(Console *console)
{
    if (console != NULL)
        errands_interrupt(&console->api.errands);
}

void console_free(Console *console)
{
    if (console == NULL)
        return;
    sampler_stop(console->api.sampler);
    errands_free(&console->api.errands);
    gate_free(&console->api.gate);
    free(console);
}
