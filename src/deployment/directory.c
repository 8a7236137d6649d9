#include "deployment/directory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "trail/store.h"

enum {
    /* A process that was just killed takes a moment to let go. */
    LOCK_PATIENCE_MS = 1000,
};

bool deployment_make_directories(const char *directory, Error *error)
{
    static const char *const folders[] = {"dirprm", "dirdat", "dirchk",
                                          "dirrpt", "dirpcs", "dirtmp"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(folders); i++) {
        char *path = memory_format("%s/%s", directory, folders[i]);
        ok = file_make_directory(path, error);
        free(path);
    }
    return ok;
}

const char *deployment_params_path(const char *directory, const char *name, Arena *arena)
{
    const char *folder = arena_format(arena, "%s/dirprm", directory);
    const char *wanted = text_lower(arena_format(arena, "%s.prm", name));
    const char *path = arena_format(arena, "%s/%s", folder, wanted);
    FileList files = {0};
    if (!file_exists(path) && file_list(folder, "", &files, &(Error){0})) {
        for (size_t i = 0; i < files.count; i++) {
            if (strcasecmp(files.names[i], wanted) == 0)
                path = arena_format(arena, "%s/%s", folder, files.names[i]);
        }
    }
    arena_free(&files.arena);
    return path;
}

const char *deployment_globals_path(const char *directory, Arena *arena)
{
    const char *usual = arena_format(arena, "%s/GLOBALS", directory);
    const char *among_others = arena_format(arena, "%s/dirprm/GLOBALS", directory);
    return !file_exists(usual) && file_exists(among_others) ? among_others : usual;
}

const char *deployment_file_path(const char *directory, const char *path, const char *folder,
                                 Arena *arena)
{
    if (path[0] == '/')
        return path;
    if (strchr(path, '/') == NULL)
        return arena_format(arena, "%s/%s/%s", directory, folder, path);
    while (text_starts_with(path, "./"))
        path += 2;
    return arena_format(arena, "%s/%s", directory, path);
}

/* Resolves links and dots as far as the path exists. */
static const char *resolve(const char *path, Arena *arena)
{
    char *head = arena_text(arena, path);
    for (;;) {
        char *slash = strrchr(head, '/');
        size_t size = slash != NULL ? (size_t)(slash - head) : 0;
        head[size] = '\0';
        char *real = realpath(size > 0 ? head : slash != NULL ? "/" : ".", NULL);
        if (real == NULL && size > 0)
            continue;
        const char *rest = path + size + (slash != NULL);
        const char *resolved =
            real != NULL ? arena_format(arena, "%s/%s", real[1] != '\0' ? real : "", rest) : path;
        free(real);
        return resolved;
    }
}

const char *deployment_trail_path(const char *directory, const char *trail, Arena *arena)
{
    if (trail_is_hosted(trail))
        return trail;
    return resolve(deployment_file_path(directory, trail, "dirdat", arena), arena);
}

static pid_t lock_holder(const File *file)
{
    struct flock probe = {.l_type = F_WRLCK};
    if (fcntl(file->fd, F_GETLK, &probe) != 0 || probe.l_type == F_UNLCK)
        return 0;
    return probe.l_pid > 0 ? probe.l_pid : -1; /* a holder on another host has no number here */
}

bool deployment_lock(File *lock, const char *path, const char *what, Error *error)
{
    if (!file_open(lock, path, O_RDWR | O_CREAT, error))
        return false;
    int64_t deadline = clock_ms() + LOCK_PATIENCE_MS;
    while (fcntl(lock->fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0) {
        bool waits = clock_ms() < deadline
                         ? stop_sleep_ms(10, error)
                         : fail(error, ALREADY_RUNNING, what, (int)lock_holder(lock), path);
        if (!waits) {
            file_close(lock);
            return false;
        }
    }
    return true;
}

pid_t deployment_lock_holder(const char *path)
{
    File file = {0};
    pid_t holder = file_open(&file, path, O_RDONLY, &(Error){0}) ? lock_holder(&file) : 0;
    file_close(&file);
    return holder;
}
