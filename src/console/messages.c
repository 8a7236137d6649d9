#include "console/messages.h"

#include <fcntl.h>

#include "base/log_reader.h"
#include "base/text.h"
#include "console/timeline.h"
#include "deployment/process.h"

enum {
    END_BYTES = 128 * 1024,
    MOST_MESSAGES = 200,
};

/* A report that is missing has no messages. A line that is cut is none either. */
static void read_end(const char *path, Buffer *text)
{
    File file = {0};
    Error ignored;
    uint64_t size = 0;
    if (file_open(&file, path, O_RDONLY, &ignored) && file_size(&file, &size, &ignored))
        file_read(&file, size > END_BYTES ? size - END_BYTES : 0, buffer_reserve(text, END_BYTES),
                  END_BYTES, &text->size, &ignored);
    file_close(&file);
}

static bool repeats(const json_t *message, const json_t *last)
{
    return text_equal(json_get_text(message, "code"), json_get_text(last, "code")) &&
           text_equal(json_get_text(message, "message"), json_get_text(last, "message"));
}

static void add_report(json_t *all, const char *group, const char *path)
{
    Buffer text = {0};
    read_end(path, &text);
    json_t *messages = log_read(buffer_text(&text), group);
    json_t *last = NULL;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        if (text_equal(json_get_text(message, "severity"), "INFO"))
            continue;
        if (!repeats(message, last)) {
            last = message;
            json_put_text(last, "group", group);
            json_array_append(all, last);
        }
        json_put_number(last, "count", json_get_number(last, "count") + 1);
        json_object_set(last, "time", json_object_get(message, "time"));
    }
    json_decref(messages);
    buffer_free(&text);
}

bool messages_describe(const char *directory, json_t *answer, Error *error)
{
    GroupList groups;
    Arena arena = {0};
    json_t *all = json_array();
    bool ok = group_list_open(&groups, directory, error);
    for (size_t i = 0; ok && i < groups.count; i++)
        add_report(all, groups.items[i].name, groups.items[i].report_path);
    add_report(all, MANAGER_NAME, arena_format(&arena, MANAGER_REPORT, directory));
    json_object_set_new(answer, "messages", timeline_newest(all, MOST_MESSAGES));
    arena_free(&arena);
    group_list_close(&groups);
    return ok;
}
