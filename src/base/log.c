#include "base/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/text.h"

enum {
    GROUP_SIZE = 80,
    LINE_SIZE = 5 * ERROR_TEXT_SIZE, /* in JSON, each byte of text and hint may double */
};

static const char format_variable[] = "TAILRACE_LOG_FORMAT";
static char group_name[GROUP_SIZE];
static int report_fd = -1;
static bool writes_json;

void log_start_report(const char *group, const char *report_path)
{
    snprintf(group_name, sizeof(group_name), "%s", group);
    report_fd = open(report_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

bool log_choose_format(const char *format, Error *error)
{
    const char *chosen = format != NULL ? format : environment_get(format_variable);
    if (format == NULL && (chosen == NULL || chosen[0] == '\0'))
        return true;
    if (!text_is_one_of(chosen, "text json"))
        return fail(error, OPTION_WRONG, format != NULL ? "--log-format" : format_variable,
                    "takes `text` or `json`");
    writes_json = text_equal(chosen, "json");
    if (format != NULL)
        environment_set(format_variable, format);
    return true;
}

bool log_is_json(void)
{
    return writes_json;
}

/* A message that cannot be written has nowhere else to go. */
static void write_or_lose(int fd, const char *text)
{
    ssize_t written = write(fd, text, strlen(text));
    (void)written;
}

/* Leaves an empty text out. Returns the new end of the line. */
static char *add_member(char *end, const char *name, const char *text)
{
    char printable[ERROR_TEXT_SIZE];
    text_make_printable(printable, sizeof(printable), text);
    if (printable[0] == '\0')
        return end;
    end += sprintf(end, ",\"%s\":\"", name);
    for (const char *at = printable; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\')
            *end++ = '\\';
        *end++ = *at;
    }
    return stpcpy(end, "\"");
}

static void spell_json(char line[LINE_SIZE], MessageKind kind, const char *code, const char *text,
                       const char *hint)
{
    char time[CLOCK_TEXT_SIZE];
    char *end = line + sprintf(line, "{\"time\":\"%s\"", clock_format(clock_wall_us(), time));
    end = add_member(end, "severity", message_severity(kind));
    end = add_member(end, "code", code);
    end = add_member(end, "group", group_name);
    end = add_member(end, "message", text);
    end = add_member(end, "hint", hint);
    sprintf(end, ",\"pid\":%d}\n", (int)getpid());
}

static void spell_text(char line[LINE_SIZE], MessageKind kind, const char *code, const char *text,
                       const char *hint)
{
    char time[CLOCK_TEXT_SIZE];
    char safe_text[ERROR_TEXT_SIZE];
    char safe_hint[ERROR_TEXT_SIZE];
    text_make_printable(safe_text, sizeof(safe_text), text);
    text_make_printable(safe_hint, sizeof(safe_hint), hint);
    snprintf(line, LINE_SIZE, "%s %-7s %s %s%s%s%s%s\n", clock_format(clock_wall_us(), time),
             message_severity(kind), code, group_name, group_name[0] != '\0' ? ": " : "", safe_text,
             hint[0] != '\0' ? "\n" LOG_HINT_START : "", safe_hint);
}

void log_write(MessageId id, const char *text, const char *hint)
{
    static const char erase_progress_bar[] = "\r\033[K";
    char code[MESSAGE_CODE_SIZE];
    char line[sizeof(erase_progress_bar) + LINE_SIZE];
    char *plain = stpcpy(line, erase_progress_bar);
    (writes_json ? spell_json : spell_text)(plain, message_get(id)->kind, message_code(id, code),
                                            text, hint);
    write_or_lose(STDERR_FILENO, isatty(STDERR_FILENO) && !writes_json ? line : plain);
    if (report_fd >= 0)
        write_or_lose(report_fd, plain);
}

void log_error(const Error *error)
{
    log_write(error->id, error->text, error->hint);
}

static void add_as_json(const char *lines)
{
    char text[ERROR_TEXT_SIZE];
    char line[LINE_SIZE];
    while (*(lines += strspn(lines, "\n")) != '\0') {
        size_t size = strcspn(lines, "\n");
        snprintf(text, sizeof(text), "%.*s", (int)size, lines);
        spell_json(line, KIND_INFO, "", text, "");
        write_or_lose(report_fd, line);
        lines += size;
    }
}

void log_add_to_report(const char *text)
{
    if (report_fd >= 0 && writes_json)
        add_as_json(text);
    else if (report_fd >= 0)
        write_or_lose(report_fd, text);
}
