/* ADD DISTPATH, and the same by its older words: a pump and its RMTTRAIL. */
#include "admin/paths.h"

#include <stdlib.h>

#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/terminal.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/status.h"

#define WHOLE_TRAIL "a path sends its whole trail, so give "

typedef struct {
    const char *scheme;
    const char *host;
    uint64_t port;
    const char *trail;
} Uri;

/* scheme://host[:port]/services/v2/SERVICE?trail=name */
static bool read_uri(const char *text, const char *service, Arena *arena, Uri *uri)
{
    const char *start = strstr(text, "://");
    const char *rest = arena_format(arena, "/services/v2/%s?trail=", service);
    const char *end = start != NULL ? strchr(start + strlen("://"), '/') : NULL;
    if (end == NULL || !text_starts_with(end, rest))
        return false;
    const char *scheme = text_lower(arena_slice(arena, text, (size_t)(start - text)));
    start += strlen("://");
    Authority authority;
    if (!network_read_authority(arena_slice(arena, start, (size_t)(end - start)), arena,
                                &authority))
        return false;
    *uri = (Uri){scheme, authority.host, authority.port, end + strlen(rest)};
    return network_is_host(uri->host) && network_is_trail_name(uri->trail);
}

static bool take_source(Request *request)
{
    static const char wanted[] = "a trail, or trail://host:port/services/v2/sources?trail=name";
    Phrase *phrase = &request->phrase;
    const Token *start = phrase->next;
    Uri uri;
    if (!phrase_take_text(phrase, wanted, &request->change.trail))
        return false;
    if (strstr(request->change.trail, "://") == NULL)
        return true;
    if (!read_uri(request->change.trail, "sources", &request->arena, &uri) ||
        !text_equal(uri.scheme, "trail")) {
        phrase->next = start;
        return phrase_expected(phrase, wanted);
    }
    if (!network_is_loopback(uri.host))
        request_notice(request, "the host in SOURCE", "a path reads a trail of this deployment");
    request->change.trail = uri.trail;
    return true;
}

static bool take_target(Request *request)
{
    static const char wanted[] = "wss://host:port/services/v2/targets?trail=name";
    Phrase *phrase = &request->phrase;
    const Token *start = phrase->next;
    const char *text = NULL;
    Uri uri;
    if (!phrase_take_text(phrase, wanted, &text))
        return false;
    if (!read_uri(text, "targets", &request->arena, &uri) ||
        !text_in_list(uri.scheme, strlen(uri.scheme), "ws wss http https ogg")) {
        phrase->next = start;
        return phrase_expected(phrase, wanted);
    }
    bool is_plain = text_in_list(uri.scheme, strlen(uri.scheme), "ws http");
    if (is_plain && !network_is_loopback(uri.host))
        return request_refuse_at(request, start->place, "a TARGET beyond loopback without TLS",
                                 "write wss://, and give the receiver's manager TLS");
    request->change.destination =
        (Remote){uri.host, uri.port, !is_plain && !text_equal(uri.scheme, "ogg"), uri.trail};
    return true;
}

static bool take_path_option(Request *request)
{
    static const ForeignOption foreign[] = {
        {"DESC DESCRIPTION", true, .notice = "a path has no description"},
        {"BEGIN", .refusal = WHOLE_TRAIL "the replicat its beginning"},
        {"RULES FILTER", .refusal = WHOLE_TRAIL "the extract or the replicat the filter"},
        {"CERTIFICATE", .refusal = "name its files with CERTFILE and KEYFILE"},
        {"OAUTH", .refusal = "use USERIDALIAS for a token, or CERTFILE and KEYFILE"},
        {"OPTIONS", .refusal = "leave it out: the manager's AUTORESTART restarts a path"},
        {"PROXY ENCRYPTIONPROFILE", .refusal = "a path goes straight to its receiver, with TLS"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    bool taken = false;
    if (phrase_accept(phrase, "PURGE")) {
        request->change.destination.purge = true;
        return true;
    }
    phrase_accept(phrase, "AUTHENTICATION");
    return network_accept_option(phrase, &request->change.destination, &taken) &&
           (taken || request_take_foreign(request, foreign));
}

bool paths_parse_add(Request *request)
{
    Phrase *phrase = &request->phrase;
    bool ok = request_take_group(request, GROUP_PATH) && phrase_expect(phrase, "SOURCE") &&
              take_source(request) && phrase_expect(phrase, "TARGET") && take_target(request);
    while (ok && !phrase_at_end(phrase))
        ok = take_path_option(request);
    return ok && remote_finish(phrase, &request->change.destination);
}

bool paths_take_pump(Request *request)
{
    static const ForeignOption foreign[] = {
        {"DESC DESCRIPTION", true, .notice = "a comment in the parameter file can describe it"},
        {"EXTSEQNO EXTRBA", .refusal = WHOLE_TRAIL "the replicat its beginning"},
        {"PARAMS REPORT", .refusal = "the files are dirprm/GROUP.prm and dirrpt/GROUP.rpt"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    request->groups.kinds = GROUP_PATH;
    bool ok =
        request_take_trail(request, "a trail", "be sent on a path; read it where it is needed");
    while (ok && !phrase_at_end(phrase)) {
        if (!phrase_accept(phrase, "BEGIN"))
            ok = request_take_foreign(request, foreign);
        else if (phrase_accept(phrase, "NOW"))
            request->change.begins_now = true;
        else
            ok = request_refuse(request, "BEGIN with a time, for a pump,",
                                WHOLE_TRAIL "the replicat its beginning");
    }
    return ok;
}

/* From now is from the start only of a trail that is still to be written. */
static bool check_beginning(Group *group, const GroupChange *change, Error *error)
{
    const char *trail = deployment_trail_path(group->directory, change->trail, &group->arena);
    char *mark = trail_mark_path(trail);
    bool ok = !change->begins_now || !file_exists(mark) || fail(error, PUMP_BEGINS_LATE, trail);
    free(mark);
    return ok;
}

bool paths_add(Session *session, const Request *request, Error *error)
{
    const GroupChange *change = &request->change;
    Group group;
    bool ok = groups_begin_adding(session, request, &group, error) &&
              check_beginning(&group, change, error);
    if (ok && change->destination.host != NULL && file_exists(group.params_path))
        ok = fail(error, GROUP_NAME_TAKEN, group.params_path, "a pump");
    if (ok) {
        group.entry.trails = &(TrailSetting){.path = change->trail};
        group.entry.trail_count = 1;
        group.entry.destination = change->destination;
        ok = group_save_entry(&group, error);
    }
    if (ok)
        log_message(GROUP_ADDED, groups_title(&group));
    group_close(&group);
    return ok;
}

bool paths_parse_remote_trail(Request *request)
{
    static const ForeignOption foreign[] = {
        {"MEGABYTES", true, .notice = "the files are copies of those that the pump reads"},
        {"SEQNO", .refusal = "the files have the numbers of those that the pump reads"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    bool ok = network_take_trail(phrase, &request->change.destination.trail);
    while (ok && !phrase_at_end(phrase))
        ok = phrase_accept(phrase, "EXTRACT") ? request_take_group(request, GROUP_EXTRACT)
                                              : request_take_foreign(request, foreign);
    if (!ok || request->groups.name.text != NULL)
        return ok;
    request->groups = (GroupPattern){GROUP_PATH, {"*"}};
    return !text_equal(request->verb, "ADD") || phrase_expected(phrase, "EXTRACT");
}

static bool set_remote_trail(Session *session, const Request *request, Group *group, Error *error)
{
    (void)session;
    const char *name = request->change.destination.trail;
    const char **added = &group->entry.destination.trail;
    bool adds = text_equal(request->verb, "ADD");
    if (!group_is_pump(group))
        return fail(error, NOT_A_PUMP, groups_title(group));
    if (!groups_lock_stopped(group, error))
        return false;
    if (adds && *added != NULL)
        return fail(error, TRAIL_HAS_WRITER, *added, groups_title(group));
    *added = adds ? name : NULL;
    if (!group_save_entry(group, error))
        return false;
    log_message(TRAIL_CHANGED, name, groups_title(group), adds ? "added" : "deleted");
    return true;
}

bool paths_add_remote_trail(Session *session, const Request *request, Error *error)
{
    return groups_for_each(session, request, set_remote_trail, error);
}

bool paths_delete_remote_trail(Session *session, const Request *request, Error *error)
{
    const char *name = request->change.destination.trail;
    GroupList pumps;
    bool ok = groups_select(session, request->groups, &pumps, error);
    bool found = false;
    for (size_t i = 0; ok && i < pumps.count; i++) {
        Group *pump = &pumps.items[i];
        if (!text_equal(pump->entry.destination.trail, name))
            continue;
        found = true;
        ok = set_remote_trail(session, request, pump, error);
    }
    group_list_close(&pumps);
    return ok && (found || fail(error, TRAIL_NOT_ADDED, name));
}

void paths_print_counts(Group *group)
{
    json_t *status = status_read(group);
    json_t *counts = json_object_get(status, "counts");
    terminal_print("%s has sent, of all tables together:", groups_title(group));
    for (void *at = json_object_iter(counts); at != NULL; at = json_object_iter_next(counts, at))
        terminal_print_field(json_object_iter_key(at), "%" PRId64,
                             json_get_number(counts, json_object_iter_key(at)));
    json_decref(status);
}

void paths_print_destination(Group *group)
{
    const Remote *to = &group->destination;
    if (group->kind == GROUP_PATH && to->host != NULL && to->trail != NULL)
        terminal_print_field("Sends to", "%s at %s%s", to->trail,
                             remote_authority(to, &group->arena), to->secure ? ", with TLS" : "");
}

bool paths_show_remote_trails(Session *session, const Request *request, Error *error)
{
    const char *slash = strrchr(request->text, '/');
    NamePattern wanted = {slash != NULL ? slash + 1 : request->text, .quoted = true};
    GroupList paths;
    bool found = text_equal(wanted.text, "*");
    bool ok = groups_select(session, (GroupPattern){GROUP_PATH, {"*"}}, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++) {
        Group *path = &paths.items[i];
        if (path->destination.trail == NULL ||
            !name_pattern_matches(wanted, path->destination.trail))
            continue;
        found = true;
        terminal_print("RMTTRAIL %s", path->destination.trail);
        terminal_print_field("Written by", "%s", groups_title(path));
        paths_print_destination(path);
    }
    group_list_close(&paths);
    return ok && (found || fail(error, TRAIL_NOT_ADDED, request->text));
}
