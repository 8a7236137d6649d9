#include "base/log_reader.h"

#include <stdio.h>

#include "base/arena.h"
#include "base/log.h"
#include "base/text.h"

static json_t *read_json(const char *line)
{
    json_t *message = json_loads(line, 0, NULL);
    json_object_del(message, "group");
    json_object_del(message, "pid");
    return message;
}

static json_t *read_text(const char *line, const char *prefix)
{
    char time[32];
    char severity[8];
    char code[9];
    int used = 0;
    if (sscanf(line, "%31[-0-9T:.Z] %7[A-Z] %8[-TR0-9] %n", time, severity, code, &used) != 3)
        return NULL;
    const char *text = line + used;
    json_t *message = json_object();
    json_put_text(message, "time", time);
    json_put_text(message, "severity", severity);
    json_put_text(message, "code", code);
    json_put_text(message, "message",
                  text_starts_with(text, prefix) ? text + strlen(prefix) : text);
    return message;
}

static bool is_whole(const json_t *message)
{
    return json_get_text(message, "time") != NULL && json_get_text(message, "severity") != NULL &&
           json_get_text(message, "code") != NULL && json_get_text(message, "message") != NULL;
}

json_t *log_read(const char *lines, const char *group)
{
    Arena arena = {0};
    const char *prefix = group != NULL ? arena_format(&arena, "%s: ", group) : "";
    char *rest = arena_text(&arena, lines);
    json_t *messages = json_array();
    json_t *last = NULL;
    for (const char *line; (line = strsep(&rest, "\n")) != NULL;) {
        if (last != NULL && text_starts_with(line, LOG_HINT_START))
            json_put_text(last, "hint", line + strlen(LOG_HINT_START));
        last = line[0] == '{' ? read_json(line) : read_text(line, prefix);
        if (!is_whole(last)) {
            json_decref(last);
            last = NULL;
            continue;
        }
        if (json_get_text(last, "hint") == NULL)
            json_put_text(last, "hint", "");
        json_array_append_new(messages, last);
    }
    arena_free(&arena);
    return messages;
}

json_t *log_first_error(const json_t *messages)
{
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        if (text_equal(json_get_text(message, "severity"), "ERROR"))
            return message;
    }
    return NULL;
}
