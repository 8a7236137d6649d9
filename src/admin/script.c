#include "admin/script.h"

#include <sys/stat.h>

#include "admin/admin.h"
#include "admin/handlers.h"
#include "admin/remote.h"
#include "admin/secrets.h"
#include "admin/terminal.h"
#include "base/file.h"
#include "base/stop.h"

enum {
    LARGEST_SCRIPT = 1024 * 1024,
    DEEPEST_OBEY = 16,
    INPUT_CHUNK = 4096,
};

typedef struct {
    Buffer text;
    size_t used;
    bool awaits_input; /* more of the text is to come from standard input */
    Place next;        /* of the first line not used */
    Buffer command;
    Place start; /* of `command` */
} Script;

static void script_free(Script *script)
{
    buffer_free(&script->text);
    buffer_free(&script->command);
}

bool script_line_continues(const char *line)
{
    /* The lexer swallows the end of such a line. */
    Arena arena = {0};
    const char *ended = arena_format(&arena, "%.*s\n", (int)strcspn(line, "\n"), line);
    Lexer lexer = lexer_over(ended, "", &arena);
    Token token = lexer_next(&lexer);
    while (token.kind != TOKEN_END && token.kind != TOKEN_LINE_END && token.kind != TOKEN_UNCLOSED)
        token = lexer_next(&lexer);
    arena_free(&arena);
    return token.kind == TOKEN_END;
}

/* Reads no more than it must: whoever writes the input may be waiting for an answer. */
static bool await_line(Script *script, Error *error)
{
    Buffer *text = &script->text;
    while (script->awaits_input &&
           memchr(buffer_text(text) + script->used, '\n', text->size - script->used) == NULL) {
        size_t got = 0;
        if (!terminal_read(buffer_reserve(text, INPUT_CHUNK), INPUT_CHUNK, &got, error))
            return false;
        text->size += got;
        script->awaits_input = got > 0;
        if (text->size > LARGEST_SCRIPT)
            return fail(error, FILE_TOO_LARGE, script->next.file, (size_t)LARGEST_SCRIPT);
    }
    return true;
}

/* Leaves `command` empty at the end of the script. */
static bool read_command(Script *script, Error *error)
{
    buffer_clear(&script->command);
    script->start = script->next;
    for (bool continues = true; continues;) {
        if (!await_line(script, error))
            return false;
        const char *line = buffer_text(&script->text) + script->used;
        size_t left = script->text.size - script->used;
        const char *end = memchr(line, '\n', left);
        size_t size = end != NULL ? (size_t)(end - line) + 1 : left;
        if (memchr(line, '\0', size) != NULL)
            return fail(error, PARAMETER_NOT_TEXT, script->next.file);

        size_t before = script->command.size;
        buffer_add(&script->command, line, size);
        script->used += size;
        script->next.line++;
        continues = size > 0 && script_line_continues(buffer_text(&script->command) + before);
    }
    return true;
}

/* Without its line's end, so that what is missing there is reported on that line. */
static bool parse_command(Script *script, Request *request, Error *error)
{
    Buffer *command = &script->command;
    command->size -= command->data[command->size - 1] == '\n';
    return commands_parse(request, buffer_text(command), script->start, error);
}

static bool run_command(Session *session, Script *script, Error *error)
{
    Request request;
    bool ok = parse_command(script, &request, error);
    session->error_has_place = !ok;
    ok = ok && commands_run(session, &request, error);
    if (!ok && !session->error_has_place)
        error_wrap(error, "%s, line %u", request.place.file, request.place.line);
    session->error_has_place = !ok;
    request_free(&request);
    return ok;
}

static bool run_and_free(Session *session, Script *script, Error *error)
{
    bool ok = true;
    while (ok && !session->wants_exit) {
        ok = stop_check(error) && read_command(script, error);
        if (!ok || script->command.size == 0)
            break;
        ok = run_command(session, script, error);
    }
    script_free(script);
    return ok;
}

bool script_run_text(Session *session, const char *text, Place origin, Error *error)
{
    Script script = {.next = origin};
    buffer_add_text(&script.text, text);
    return run_and_free(session, &script, error);
}

bool script_run_input(Session *session, Error *error)
{
    Script script = {.awaits_input = true, .next = {"standard input", 1, 1}};
    return run_and_free(session, &script, error);
}

static bool load_script(Script *script, const char *path, Error *error)
{
    /* A pipe or a device has no size, and would read as an empty script. */
    struct stat facts;
    *script = (Script){.next = {path, 1, 1}};
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return fail(error, FILE_FAILED, "read", path, "it is no ordinary file");
    if (file_read_whole(path, LARGEST_SCRIPT, &script->text, error))
        return true;
    script_free(script);
    return false;
}

bool script_parse_obey(Request *request)
{
    return phrase_take_text(&request->phrase, "a file", &request->text);
}

bool script_obey(Session *session, const Request *request, Error *error)
{
    if (session->obey_depth == DEEPEST_OBEY)
        return fail(error, OBEY_TOO_DEEP, DEEPEST_OBEY);

    /* GoldenGate's scripts name files from its own directory, as in ./dirprm/setup.oby. */
    Arena arena = {0};
    const char *path = request->text;
    const char *in_deployment = arena_format(&arena, "%s/%s", session->directory, path);
    if (path[0] != '/' && !file_exists(path) && file_exists(in_deployment))
        path = in_deployment;

    Script script;
    session->obey_depth++;
    bool ok = load_script(&script, path, error) && run_and_free(session, &script, error);
    session->obey_depth--;
    arena_free(&arena);
    return ok;
}

bool script_exit(Session *session, const Request *request, Error *error)
{
    (void)request;
    (void)error;
    session->wants_exit = true;
    return true;
}

bool admin_check_script(const char *path, Findings *findings, Error *error)
{
    Script script;
    bool ok = load_script(&script, path, error) && read_command(&script, error);
    while (ok && script.command.size > 0) {
        Request request;
        Error problem;
        bool valid = parse_command(&script, &request, &problem);
        findings_add_all(findings, &request.notices);
        if (!valid)
            findings_keep(findings, &problem);
        request_free(&request);
        ok = read_command(&script, error);
    }
    script_free(&script);
    return ok;
}

static void summarise(Script *script, Request *request, Buffer *summary)
{
    const Command *command = request->command;
    buffer_add_text(summary, summary->size > 0 ? "; " : "");
    if (command->may_hold_password)
        buffer_format(summary, "%s%s%s ...", request->verb, command->objects != NULL ? " " : "",
                      command->objects != NULL ? command->objects : "");
    else
        buffer_add_text(summary, secrets_mask(buffer_text(&script->command), &request->arena));
}

bool admin_check_remote(const char *text, Buffer *summary, Error *error)
{
    Script script = {.next = {"the command", 1, 1}};
    buffer_add_text(&script.text, text);
    bool ok = read_command(&script, error);
    while (ok && script.command.size > 0) {
        Request request;
        ok = parse_command(&script, &request, error) &&
             (request.command == NULL || remote_allows(&request));
        if (ok && request.command != NULL)
            summarise(&script, &request, summary);
        request_free(&request);
        ok = ok && read_command(&script, error);
    }
    script_free(&script);
    return ok;
}
