/* EDIT PARAMS, VIEW PARAMS and VIEW REPORT. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "admin/counts.h"
#include "admin/extracts.h"
#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/secrets.h"
#include "admin/terminal.h"
#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/process.h"

enum {
    LARGEST_PARAMS = 16 * 1024 * 1024,
};

static const char globals_name[] = "globals";

bool files_parse_name(Request *request)
{
    Phrase *phrase = &request->phrase;
    bool of_report = request->command->action == files_view_report;
    if (request_accept_any(request, "MGR MANAGER") != NULL) {
        request->groups.name.text = MANAGER_NAME;
        return true;
    }

    /* GoldenGate's own spelling is ./GLOBALS. */
    const Token *next = phrase->next;
    if (!of_report && token_is_symbol(next, '.') && token_is_symbol(next + 1, '/') &&
        token_is_word(next + 2, "GLOBALS"))
        phrase->next += 2;
    if (!of_report)
        phrase_offer(phrase, "GLOBALS");
    return request_take_group(request, ANY_GROUP);
}

static bool names_group(const char *name)
{
    return !text_equal(name, MANAGER_NAME) && !text_equal(name, globals_name);
}

static const char *params_path(const Session *session, const char *name, Arena *arena)
{
    return text_equal(name, globals_name) ? deployment_globals_path(session->directory, arena)
                                          : deployment_params_path(session->directory, name, arena);
}

static const char *choose_editor(void)
{
    const char *editor = getenv("VISUAL");
    if (editor == NULL || editor[0] == '\0')
        editor = getenv("EDITOR");
    return editor != NULL && editor[0] != '\0' ? editor : "vi";
}

/* The editor's name may have options, so a shell reads it; the path is only ever its argument. */
static int spawn_editor(const Session *session, const char *path, Arena *arena, pid_t *process)
{
    char *arguments[] = {"sh",
                         "-c",
                         arena_format(arena, "%s \"$1\"", choose_editor()),
                         "sh",
                         arena_format(arena, "%s%s", path[0] == '-' ? "./" : "", path),
                         NULL};
    sigset_t ignored_by_us;
    sigemptyset(&ignored_by_us);
    sigaddset(&ignored_by_us, SIGPIPE);
    sigaddset(&ignored_by_us, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &ignored_by_us);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    /* It must not take the rest of a script for its keys. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (!session->at_terminal)
        posix_spawn_file_actions_addopen(
            &actions, STDIN_FILENO, isatty(STDOUT_FILENO) ? "/dev/tty" : "/dev/null", O_RDONLY, 0);
    int fault = posix_spawn(process, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return fault;
}

static bool run_editor(const Session *session, const char *path, Arena *arena, Error *error)
{
    pid_t process = 0;
    int status = 0;
    int fault = spawn_editor(session, path, arena, &process);
    while (fault == 0 && waitpid(process, &status, 0) < 0)
        fault = errno == EINTR ? 0 : errno;
    if (fault != 0)
        return fail(error, EDITOR_FAILED, choose_editor(), strerror(fault));
    if (status == 0)
        return true;
    return fail(error, EDITOR_FAILED, choose_editor(),
                WIFEXITED(status) ? arena_format(arena, "exit status %d", WEXITSTATUS(status))
                                  : strsignal(WTERMSIG(status)));
}

static bool check_file(const char *path, Error *error)
{
    Params params;
    bool loaded = params_load(path, &params, error);
    bool ok = (findings_report(&params.findings, error) || fail(error, PARAMETERS_INVALID, path)) &&
              loaded;
    if (ok)
        log_message(PARAMETERS_VALID, path);
    params_free(&params);
    return ok;
}

static bool follow_edit(const Session *session, const char *name, const char *path, Error *error)
{
    if (!file_exists(path)) {
        log_message(NOTHING_TO_DO, path, "was not saved");
        return true;
    }
    if (!check_file(path, error))
        return false;
    if (!names_group(name))
        return true;
    Group group;
    bool ok = group_find(&group, session->directory, name, error);
    if (ok)
        extracts_hold_if_due(&group);
    group_close(&group);
    return ok;
}

bool files_edit_params(Session *session, const Request *request, Error *error)
{
    Arena arena = {0};
    const char *name = request->groups.name.text;
    const char *path = params_path(session, name, &arena);
    bool ok = deployment_make_directories(session->directory, error) &&
              run_editor(session, path, &arena, error) && follow_edit(session, name, path, error);
    arena_free(&arena);
    return ok;
}

bool files_view_params(Session *session, const Request *request, Error *error)
{
    Arena arena = {0};
    Buffer text = {0};
    const char *path = params_path(session, request->groups.name.text, &arena);
    bool ok = (file_exists(path) || fail(error, NOTHING_TO_VIEW, path)) &&
              file_read_whole(path, LARGEST_PARAMS, &text, error) &&
              (strlen(buffer_text(&text)) == text.size || fail(error, PARAMETER_NOT_TEXT, path));
    if (ok) {
        const char *past_byte_order_mark = lexer_over(buffer_text(&text), path, &arena).next;
        terminal_print_text(secrets_mask(past_byte_order_mark, &arena));
    }
    buffer_free(&text);
    arena_free(&arena);
    return ok;
}

/* Line by line, since a report grows without bound. */
static bool print_report(const char *path, Error *error)
{
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return errno == ENOENT ? fail(error, NOTHING_TO_VIEW, path)
                               : fail(error, FILE_FAILED, "open", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    while (!stop_requested() && getline(&line, &capacity, file) >= 0)
        terminal_print_text(line);
    bool ok = stop_check(error) &&
              (!ferror(file) || fail(error, FILE_FAILED, "read", path, strerror(errno)));
    free(line);
    fclose(file);
    return ok;
}

bool files_view_report(Session *session, const Request *request, Error *error)
{
    Group group;
    const char *name = request->groups.name.text;
    bool ok = group_find(&group, session->directory, name, error) &&
              print_report(group.report_path, error);
    if (ok && names_group(name) && group_process(&group) != 0) {
        ok = groups_await_reports(&group, 1, error);
        if (ok)
            counts_print(&group, request);
    }
    group_close(&group);
    return ok;
}
