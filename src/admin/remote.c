#include "admin/remote.h"

#include "base/text.h"
#include "drivers/registry.h"

static bool refuse(Request *request, const char *what)
{
    return request_refuse_at(request, request->place,
                             arena_format(&request->arena, "%s, over HTTP,", what),
                             "give it in `tailrace admin`, on the deployment's host");
}

static bool is_in_dirdat(const char *trail)
{
    trail += text_starts_with(trail, "./dirdat/") ? strlen("./") : 0;
    trail += text_starts_with(trail, "dirdat/") ? strlen("dirdat/") : 0;
    return trail[0] != '.' && strchr(trail, '/') == NULL;
}

static bool leaves_deployment(const char *path)
{
    return path != NULL && (path[0] == '/' || strstr(path, "..") != NULL);
}

/* A URL's options can name keys, logs and libraries. */
static bool may_name_file(const char *url)
{
    return url != NULL && (registry_names_file(url) || strchr(url, '?') != NULL);
}

bool remote_allows(Request *request)
{
    const Login *login = &request->login;
    const TlsFiles *tls = &request->change.destination.tls;
    if (request->command->stays_local)
        return refuse(request, "this command");
    if (request->change.trail != NULL && !is_in_dirdat(request->change.trail))
        return refuse(request, "a trail outside dirdat");
    if (leaves_deployment(tls->certificate) || leaves_deployment(tls->key) ||
        leaves_deployment(tls->authorities))
        return refuse(request, "a file outside the deployment");
    if (may_name_file(login->database) || may_name_file(login->user))
        return refuse(request, "a URL that names a file or has options");
    if (login->alias != NULL && login->database != NULL && strpbrk(login->database, "/@:") != NULL)
        return refuse(request, "an alias with a server of its own");
    if (request->change.destination.host != NULL || request->change.destination.alias != NULL)
        return refuse(request, "a path's destination");
    return true;
}
