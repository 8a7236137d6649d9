#include "deployment/connection.h"

#include "base/url.h"
#include "deployment/credentials.h"
#include "drivers/registry.h"

bool connection_is_url(const char *text)
{
    return text != NULL && (strstr(text, "://") != NULL || registry_knows_url(text));
}

static const char *with_login(const char *url, const char *user, const char *password, Arena *arena)
{
    return registry_names_file(url) ? url : url_with_login(url, user, password, arena);
}

/* From user[/password][@host[:port][/database]], and a database's name or URL. */
static const char *compose(Credential login, const char *database, Arena *arena)
{
    const char *server = strrchr(login.user, '@');
    bool database_has_server =
        connection_is_url(database) || (database != NULL && strpbrk(database, "@/") != NULL);
    if (database_has_server && server != NULL && strpbrk(server, ":/") == NULL)
        server = NULL; /* as in ann@example.org, or in a password */
    char *user = arena_slice(arena, login.user,
                             server != NULL ? (size_t)(server - login.user) : strlen(login.user));
    char *slash = strchr(user, '/');
    if (slash != NULL) {
        *slash = '\0';
        login.password = login.password != NULL ? login.password : slash + 1;
    }
    if (connection_is_url(database))
        return with_login(database, user, login.password, arena);
    /* Or the database says it, as name@host:port or host:port/name. */
    if (server == NULL && database != NULL && strchr(database, '@') != NULL) {
        server = strchr(database, '@');
        database = arena_slice(arena, database, (size_t)(server - database));
    } else if (server == NULL && database != NULL && strchr(database, '/') != NULL) {
        server = arena_format(arena, "@%s", database);
    }
    if (server == NULL)
        return NULL;

    server += 1 + strspn(server + 1, "/");
    bool names_database = strchr(server, '/') != NULL;
    if (!names_database && database == NULL)
        return NULL;
    const char *url = arena_format(arena, "%s%s%s%s", registry_prefix_of_server(server), server,
                                   names_database ? "" : "/", names_database ? "" : database);
    return with_login(url, user, login.password, arena);
}

bool connection_url(const char *directory, const Login *login, Arena *arena, const char **url,
                    Error *error)
{
    Credential credential = {login->user, login->password};
    if (login->alias != NULL &&
        !credentials_find(directory, login->alias, login->domain, arena, &credential, error))
        return false;

    if (connection_is_url(credential.user) && connection_is_url(login->database))
        return fail(error, LOGIN_GIVEN_TWICE);
    if (credential.user != NULL && !connection_is_url(credential.user)) {
        *url = compose(credential, login->database, arena);
    } else {
        *url = credential.user != NULL ? credential.user : login->database;
        *url = connection_is_url(*url) ? with_login(*url, NULL, credential.password, arena) : NULL;
    }
    if (*url == NULL)
        return fail(error, LOGIN_INCOMPLETE);
    *url = registry_absolute_url(*url, directory, arena);
    return true;
}
