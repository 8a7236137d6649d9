#include "deployment/bookmark.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define SUFFIX ".bookmark"

enum {
    BOOKMARK_FORMAT = 1,
    LARGEST_BOOKMARK = 64 * 1024 * 1024,
};

static const char *path_of(const Group *replicat, Arena *arena)
{
    return arena_format(arena, "%s/dirchk/%s" SUFFIX, replicat->directory, replicat->name);
}

bool bookmark_set(const Group *replicat, TrailPosition position, const json_t *notes, Error *error)
{
    Arena arena = {0};
    Buffer text = {0};
    json_t *json = json_deep_copy(notes);
    json_put_number(json, "format", BOOKMARK_FORMAT);
    json_put_number(json, "until_us", clock_wall_us() + BOOKMARK_DAYS * INT64_C(86400000000));
    trail_position_put(json, "trail", position);
    json_move_to_buffer(json, &text);
    bool ok = file_replace(path_of(replicat, &arena), &text, FILE_DURABLE, error);
    buffer_free(&text);
    arena_free(&arena);
    return ok;
}

static json_t *read_at(const char *path, TrailPosition *position)
{
    json_t *json = json_read_report(path, LARGEST_BOOKMARK, BOOKMARK_FORMAT);
    *position = trail_position_get(json, "trail");
    if (json_get_number(json, "until_us") > clock_wall_us())
        return json;
    json_decref(json);
    return NULL;
}

json_t *bookmark_read(const Group *replicat, TrailPosition *position)
{
    Arena arena = {0};
    json_t *json = read_at(path_of(replicat, &arena), position);
    arena_free(&arena);
    return json;
}

void bookmarks_hold_back(const char *directory, TrailPosition *needed)
{
    FileList files = {0};
    char *folder = memory_format("%s/dirchk", directory);
    file_list(folder, SUFFIX, &files, &(Error){0});
    for (size_t i = 0; i < files.count; i++) {
        TrailPosition marked;
        json_t *json =
            read_at(arena_format(&files.arena, "%s/%s", folder, files.names[i]), &marked);
        if (json != NULL && marked.incarnation == needed->incarnation &&
            trail_position_compare(marked, *needed) < 0)
            *needed = marked;
        json_decref(json);
    }
    arena_free(&files.arena);
    free(folder);
}
