/* What is served over HTTP: the console, and by the manager the receiver too. A zeroed Service is
 * stopped, and all these take one. */
#pragma once

#include "console/console.h"
#include "path/receiver.h"

typedef struct {
    Receiver *receiver;
    Console *console;
    HttpServer *server;
    Arena arena;
} Service;

/* Reads dirprm/mgr.prm, if it is there. Logs its problems. Free `params` in any case. */
bool service_load_settings(const char *directory, Params *params, Error *error);

/* Both take the port, and serve nothing so far. The first does nothing if there is no port, or it
 * has it already. The second has no receiver, and writes nothing; `variables` are as in console.h.
 */
bool service_listen(Service *service, const char *directory, const ManagerSettings *settings,
                    Error *error);
bool service_listen_as_console(Service *service, const char *directory,
                               const ManagerSettings *settings, const char *const *variables,
                               Error *error);

/* What the second has left to do, once the directory is there. */
bool service_prepare(Service *service, Error *error);

/* A receiver needs the manager's lock, which makes it the one writer of its trails. */
void service_open(Service *service);
void service_stop(Service *service);
