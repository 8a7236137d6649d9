#include "deployment/discards.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "deployment/directory.h"

enum {
    DISCARD_FORMAT = 1,
};

bool discards_start(Discards *discards, Group *group, Error *error)
{
    const DiscardSetting *setting = &group->params.discards;
    const char *name =
        setting->path != NULL ? setting->path : arena_format(&group->arena, "%s.dsc", group->name);
    *discards =
        (Discards){setting, deployment_file_path(group->directory, name, "dirrpt", &group->arena)};
    if (!setting->purge || setting->disabled)
        return true;
    return file_open(&discards->file, discards->path, O_WRONLY | O_CREAT | O_TRUNC, error) &&
           file_sync_parent(discards->path, error);
}

void discards_close(Discards *discards)
{
    file_close(&discards->file);
}

/* A text may have NULs, and bytes that are no UTF-8, which JSON can hold only as \xNN. */
static void add_text(Buffer *out, Value value)
{
    for (size_t at = 0; at < value.size;) {
        size_t size = text_character_size(value.data + at, value.size - at);
        if (size > 0)
            buffer_add(out, value.data + at, size);
        else
            buffer_format(out, "\\x%02x", (unsigned char)value.data[at]);
        at += size > 0 ? size : 1;
    }
}

/* A value that the source did not log is left out. */
static void put_row(json_t *json, const char *name, const TableDef *table, const Value *row)
{
    if (row == NULL)
        return;
    json_t *values = json_put_object(json, name);
    Buffer text = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        if (!value_is_known(row[i]))
            continue;
        buffer_clear(&text);
        if (table->columns[i].type.logical == TYPE_BINARY)
            buffer_add_hex(&text, row[i].data, row[i].size);
        else
            add_text(&text, row[i]);
        const char *shown = buffer_text(&text);
        json_object_set_new(values, table->columns[i].name,
                            row[i].state == VALUE_PRESENT ? json_stringn(shown, text.size)
                                                          : json_null());
    }
    buffer_free(&text);
}

static void write_line(const Transaction *transaction, const Change *change, const char *target,
                       const Error *reason, Buffer *line)
{
    char text[CLOCK_TEXT_SIZE];
    json_t *json = json_object();
    json_put_number(json, "format", DISCARD_FORMAT);
    json_put_text(json, "time", clock_format(clock_wall_us(), text));
    snprintf(text, sizeof(text), "TR-%05d", message_get(reason->id)->number);
    json_put_text(json, "code", text);
    json_put_text(json, "reason", reason->text);
    json_put_text(json, "position", transaction->position);
    json_put_text(json, "transaction", transaction->id);
    json_put_text(json, "operation", change_kind_name(change->kind));
    json_put_text(json, "source", change->table->label);
    json_put_text(json, "target", target);
    put_row(json, "before", change->table, change->before);
    put_row(json, "after", change->table, change->after);
    json_move_to_buffer(json, line);
    buffer_add_char(line, '\n');
}

static bool open_at_end(Discards *discards, Error *error)
{
    if (!file_open(&discards->file, discards->path, O_WRONLY | O_CREAT, error) ||
        !file_size(&discards->file, &discards->size, error))
        return false;
    discards->settled_size = discards->size;
    return file_sync_parent(discards->path, error);
}

bool discards_add(Discards *discards, const Transaction *transaction, const Change *change,
                  const char *target, const Error *reason, Error *error)
{
    if (discards->setting->disabled)
        return true;
    Buffer line = {0};
    write_line(transaction, change, target, reason, &line);
    bool ok = (discards->file.path != NULL || open_at_end(discards, error)) &&
              (discards->size + line.size <= discards->setting->most_bytes ||
               fail(error, DISCARD_FILE_FULL, discards->path, discards->setting->most_bytes)) &&
              file_write(&discards->file, discards->size, line.data, line.size, error);
    discards->size += ok ? line.size : 0;
    discards->unsynced |= ok;
    buffer_free(&line);
    return ok;
}

bool discards_sync(Discards *discards, Error *error)
{
    bool due = discards->unsynced;
    discards->unsynced = false;
    return !due || file_sync(&discards->file, error);
}

void discards_settle(Discards *discards, bool committed)
{
    /* Should this fail, the lines only stand there twice. */
    if (!committed && discards->size != discards->settled_size &&
        file_truncate(&discards->file, discards->settled_size, &(Error){0}))
        discards->size = discards->settled_size;
    discards->settled_size = discards->size;
}
