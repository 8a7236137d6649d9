/* The web console, its API, the metrics and the health check, as routes for the server.
 * docs/console.md is their specification. */
#pragma once

#include "http/server.h"
#include "params/params.h"

typedef struct Console Console;

/* `variables` are NAME=value up to a NULL, for the environment of the commands that it runs. The
 * other arguments must outlive it. It writes nothing yet. */
Console *console_new(const char *directory, const ManagerSettings *settings,
                     const char *const *variables, Error *error);

/* Appends to an array of ARENA_PUSH. */
void console_add_routes(Console *console, Arena *arena, HttpRoute **routes, size_t *count);

/* Makes the deployment's own token, if that is needed. It comes before any request. */
bool console_prepare(Console *console, Error *error);

/* Begins to watch the groups. From then on, this process must hold no group's lock. */
void console_open(Console *console);

/* Ends the commands that are running, so that the server can stop. Both take NULL too. */
void console_interrupt(Console *console);
void console_free(Console *console);
