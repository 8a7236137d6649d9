#include "manager/service.h"

#include "deployment/directory.h"
#include "deployment/process.h"

bool service_load_settings(const char *directory, Params *params, Error *error)
{
    Arena arena = {0};
    const char *path = deployment_params_path(directory, MANAGER_NAME, &arena);
    params->manager = (ManagerSettings){
        .check_interval = -1, .lag_report_interval = -1, .lag_info = -1, .lag_critical = -1};

    /* The file's name makes it a manager's, so that a group's parameters are problems in it. */
    bool ok = !file_exists(path) || params_load(path, params, error);
    size_t problems = params->findings.problem_count;
    if (problems > 0) {
        findings_report(&params->findings, error);
        ok = fail(error, MANAGER_PARAMETERS_REFUSED, path, problems);
    }
    arena_free(&arena);
    return ok;
}

bool service_listen_as_console(Service *service, const char *directory,
                               const ManagerSettings *settings, const char *const *variables,
                               Error *error)
{
    HttpRoute *routes = NULL;
    size_t count = 0;
    service->console = console_new(directory, settings, variables, error);
    if (service->console == NULL)
        return false;
    if (service->receiver != NULL)
        *ARENA_PUSH(&service->arena, routes, count) = receiver_route(service->receiver);
    console_add_routes(service->console, &service->arena, &routes, &count);
    service->server = http_server_start(directory, &settings->listener, routes, count, error);
    return service->server != NULL;
}

bool service_listen(Service *service, const char *directory, const ManagerSettings *settings,
                    Error *error)
{
    if (settings->listener.port == 0 || service->server != NULL)
        return true;
    service->receiver = receiver_open(directory, &settings->listener, error);
    return service->receiver != NULL &&
           service_listen_as_console(service, directory, settings, (const char *[]){NULL}, error) &&
           service_prepare(service, error);
}

bool service_prepare(Service *service, Error *error)
{
    return service->server == NULL || console_prepare(service->console, error);
}

void service_open(Service *service)
{
    if (service->server == NULL)
        return;
    console_open(service->console);
    http_server_open(service->server);
}

void service_stop(Service *service)
{
    console_interrupt(service->console);
    http_server_stop(service->server);
    console_free(service->console);
    receiver_close(service->receiver);
    arena_free(&service->arena);
    *service = (Service){0};
}
