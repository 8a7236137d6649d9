/* DBLOGIN and the credential store's commands. */
#include <stdlib.h>
#include <strings.h>

#include "admin/handlers.h"
#include "admin/secrets.h"
#include "admin/terminal.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "deployment/connection.h"
#include "deployment/credentials.h"
#include "drivers/registry.h"

/* The server would repeat such a name, password and all, in its refusal. */
static bool check_user(Request *request)
{
    const char *user = request->login.user;
    if (user != NULL && !connection_is_url(user) && secrets_in_user(user) &&
        user[strcspn(user, ":/")] == ':')
        return request_refuse_at(request, request->place, "a colon in the user's name",
                                 "give the password after PASSWORD, or write a whole URL");
    return user == NULL || url_check(user, request->phrase.error);
}

bool logins_parse_dblogin(Request *request)
{
    Phrase *phrase = &request->phrase;
    if (!login_parse(phrase, &request->login) || !check_user(request))
        return false;
    if (!login_is_given(&request->login))
        return phrase_expected(phrase, NULL);
    if (phrase_accept(phrase, "SYSDBA"))
        request_notice(request, "SYSDBA", "the user's own privileges apply");
    return true;
}

static bool try_login(const char *url, Error *error)
{
    if (registry_find_source(url, &(Error){0}) != NULL) {
        Source *source =
            registry_open_source(&(SourceOptions){.url = url, .name = "", .quick = true}, error);
        bool opened = source != NULL;
        registry_close_source(source);
        return opened;
    }
    Target *target =
        registry_open_target(&(TargetOptions){.url = url, .name = "", .read_only = true}, error);
    bool opened = target != NULL;
    registry_close_target(target);
    return opened;
}

bool logins_dblogin(Session *session, const Request *request, Error *error)
{
    /* After a failure, no command may go to the database of the login before. */
    free(session->url);
    session->url = NULL;

    Arena arena = {0};
    const char *url = NULL;
    bool ok = connection_url(session->directory, &request->login, &arena, &url, error) &&
              try_login(url, error);
    if (ok) {
        session->url = memory_text(url);
        log_message(LOGGED_IN, secrets_mask_user(url, &arena));
    }
    arena_free(&arena);
    return ok;
}

bool logins_add_store(Session *session, const Request *request, Error *error)
{
    (void)request;
    CredentialStore store;
    bool ok = credentials_open_to_change(&store, session->directory, error) &&
              (store.exists || credentials_save(&store, error));
    if (ok)
        log_message(STORE_STATE, store.path, store.exists ? "exists already" : "has been made");
    credentials_close(&store);
    return ok;
}

bool logins_delete_store(Session *session, const Request *request, Error *error)
{
    (void)request;
    if (!credentials_delete_store(session->directory, error))
        return false;
    log_message(STORE_DELETED, session->directory);
    return true;
}

static bool take_user_option(Request *request, bool deletes)
{
    Phrase *phrase = &request->phrase;
    Login *login = &request->login;
    if (!deletes && login->password == NULL && phrase_accept(phrase, "PASSWORD"))
        return phrase_take_text(phrase, "a password", &login->password);
    if (login->alias == NULL && phrase_accept(phrase, "ALIAS"))
        return phrase_take_text(phrase, "an alias", &login->alias);
    if (login->domain == NULL && phrase_accept(phrase, "DOMAIN"))
        return phrase_take_text(phrase, "a domain", &login->domain);
    return phrase_expected(phrase, phrase->tried_count == 0 ? "the end of the line" : NULL);
}

bool logins_parse_alter_store(Request *request)
{
    Phrase *phrase = &request->phrase;
    Login *login = &request->login;
    request->text = request_accept_any(request, "ADD REPLACE DELETE");
    if (request->text == NULL)
        return phrase_expected(phrase, NULL);
    bool ok = phrase_expect(phrase, "USER") && phrase_take_text(phrase, "a user", &login->user) &&
              check_user(request);
    phrase->discreet = true;
    while (ok && !phrase_at_end(phrase))
        ok = take_user_option(request, text_equal(request->text, "DELETE"));
    if (ok && login->alias == NULL)
        login->alias = secrets_mask_user(login->user, &request->arena);
    if (login->domain == NULL)
        login->domain = CREDENTIALS_DEFAULT_DOMAIN;
    return ok;
}

static bool lacks_password(const Login *login)
{
    if (login->password != NULL || !connection_is_url(login->user))
        return login->password == NULL && !secrets_in_user(login->user);
    char *bare = url_without_secrets(login->user);
    bool lacks = strstr(bare, "://") != NULL && text_equal(bare, login->user);
    free(bare);
    return lacks;
}

static bool change_item(CredentialStore *store, const char *action, const Login *login,
                        Error *error)
{
    StoredCredential *item = NULL;
    if (!text_equal(action, "ADD"))
        item = credentials_require(store, login->alias, login->domain, error);
    else if (credentials_look_up(store, login->alias, login->domain) == NULL)
        item = ARENA_PUSH(&store->arena, store->items, store->count);
    else
        return fail(error, ALIAS_EXISTS, login->alias, login->domain);
    if (item == NULL)
        return false;

    if (text_equal(action, "DELETE"))
        memmove(item, item + 1, (size_t)(store->items + --store->count - item) * sizeof(*item));
    else
        *item = (StoredCredential){login->domain, login->alias, {login->user, login->password}};
    return true;
}

bool logins_alter_store(Session *session, const Request *request, Error *error)
{
    /* The question comes before the lock, which others would wait for. */
    Login login = request->login;
    bool deletes = text_equal(request->text, "DELETE");
    Buffer typed = {0};
    bool ok = true;
    if (session->at_terminal && !deletes && lacks_password(&login)) {
        ok = terminal_ask_secret("Password (empty for none): ", &typed, error);
        login.password = buffer_text(&typed);
    }

    CredentialStore store = {0};
    ok = ok && credentials_open_to_change(&store, session->directory, error) &&
         change_item(&store, request->text, &login, error) && credentials_save(&store, error);
    if (ok)
        log_message(ALIAS_CHANGED, login.alias, login.domain, deletes ? "deleted" : "stored");
    credentials_close(&store);
    buffer_free(&typed);
    return ok;
}

bool logins_parse_info_store(Request *request)
{
    return !phrase_accept(&request->phrase, "DOMAIN") ||
           phrase_take_text(&request->phrase, "a domain", &request->login.domain);
}

bool logins_show_store(Session *session, const Request *request, Error *error)
{
    const char *domain = request->login.domain;
    CredentialStore store;
    bool ok = credentials_open(&store, session->directory, error) &&
              (store.exists || fail(error, STORE_MISSING, store.path));
    if (ok)
        terminal_print("%-20s %-20s %s", "Domain", "Alias", "User");
    for (size_t i = 0; ok && i < store.count; i++) {
        const StoredCredential *item = &store.items[i];
        if (domain == NULL || strcasecmp(domain, item->domain) == 0)
            terminal_print("%-20s %-20s %s", item->domain, item->alias,
                           secrets_mask_user(item->credential.user, &store.arena));
    }
    credentials_close(&store);
    return ok;
}
