#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static bool fail_with_errno(Error *error, const char *action, const char *path)
{
    int number = errno;
    if (number == ENOSPC || number == EDQUOT)
        return fail(error, DISK_FULL, action, path, strerror(number));
    return fail(error, FILE_FAILED, action, path, strerror(number));
}

bool file_open(File *file, const char *path, int flags, Error *error)
{
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_with_errno(error, "open", path);
    *file = (File){.path = memory_text(path), .fd = fd};
    return true;
}

bool file_open_temporary(File *file, const char *directory, Error *error)
{
    /* Not O_TMPFILE, which network file systems lack. */
    *file = (File){.path = memory_format("%s/spill-XXXXXX", directory)};
    file->fd = mkostemp(file->path, O_CLOEXEC);
    if (file->fd >= 0 && unlink(file->path) == 0)
        return true;
    fail_with_errno(error, "create", file->path);
    file_close(file);
    return false;
}

void file_close(File *file)
{
    if (file->path != NULL && file->fd >= 0)
        close(file->fd);
    free(file->path);
    *file = (File){0};
}

bool file_read(const File *file, uint64_t offset, void *data, size_t size, size_t *got,
               Error *error)
{
    for (*got = 0; *got < size;) {
        ssize_t count = pread(file->fd, (char *)data + *got, size - *got, (off_t)(offset + *got));
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return fail_with_errno(error, "read", file->path);
    }
    return true;
}

bool file_write(const File *file, uint64_t offset, const void *data, size_t size, Error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file->fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return fail_with_errno(error, "write", file->path);
    }
    return true;
}

bool file_size(const File *file, uint64_t *size, Error *error)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return fail_with_errno(error, "examine", file->path);
    *size = (uint64_t)status.st_size;
    return true;
}

bool file_truncate(const File *file, uint64_t size, Error *error)
{
    return ftruncate(file->fd, (off_t)size) == 0 || fail_with_errno(error, "truncate", file->path);
}

bool file_sync(const File *file, Error *error)
{
    return fdatasync(file->fd) == 0 || fail_with_errno(error, "sync", file->path);
}

void file_start_sync(const File *file, uint64_t offset, size_t size)
{
    sync_file_range(file->fd, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

bool file_sync_parent(const char *path, Error *error)
{
    char *copy = memory_text(path);
    File directory = {0};
    bool ok = file_open(&directory, dirname(copy), O_RDONLY | O_DIRECTORY, error) &&
              (fsync(directory.fd) == 0 || fail_with_errno(error, "sync", directory.path));
    file_close(&directory);
    free(copy);
    return ok;
}

bool file_exists(const char *path)
{
    /* A file that cannot be examined counts as present, so that opening it reports why. */
    return access(path, F_OK) == 0 || errno != ENOENT;
}

bool file_remove(const char *path, Error *error)
{
    return unlink(path) == 0 || errno == ENOENT || fail_with_errno(error, "remove", path);
}

bool file_read_whole(const char *path, size_t limit, Buffer *contents, Error *error)
{
    File file = {0};
    uint64_t size = 0;
    size_t got = 0;
    bool ok = file_open(&file, path, O_RDONLY, error) && file_size(&file, &size, error) &&
              (size <= limit || fail(error, FILE_TOO_LARGE, path, limit)) &&
              file_read(&file, 0, buffer_reserve(contents, size), size, &got, error);
    contents->size += got;
    file_close(&file);
    return ok;
}

bool file_replace(const char *path, const Buffer *contents, FileDurability durability, Error *error)
{
    /* The contents must be on disk before the name points at them. */
    bool durable = durability == FILE_DURABLE;
    char *draft_path = memory_format("%s.new", path);
    File draft = {0};
    bool ok = file_open(&draft, draft_path, O_WRONLY | O_CREAT | O_TRUNC, error) &&
              file_write(&draft, 0, contents->data, contents->size, error) &&
              (!durable || file_sync(&draft, error)) &&
              (rename(draft_path, path) == 0 || fail_with_errno(error, "replace", path)) &&
              (!durable || file_sync_parent(path, error));
    if (!ok)
        unlink(draft_path);
    file_close(&draft);
    free(draft_path);
    return ok;
}

bool file_make_directory(const char *path, Error *error)
{
    char *part = memory_text(path);
    bool ok = true;
    for (size_t end = 1; ok && end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        part[end] = '\0';
        if (mkdir(part, 0700) == 0)
            ok = file_sync_parent(part, error);
        else if (errno != EEXIST)
            ok = fail_with_errno(error, "create the directory", part);
        part[end] = path[end];
    }
    free(part);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* NULL at the end, and after a fault, which errno then tells. */
static struct dirent *next_entry(DIR *stream)
{
    errno = 0;
    return readdir(stream);
}

bool file_list(const char *directory, const char *suffix, FileList *list, Error *error)
{
    *list = (FileList){0};
    DIR *stream = opendir(directory);
    if (stream == NULL)
        return errno == ENOENT || fail_with_errno(error, "list", directory);
    for (struct dirent *entry; (entry = next_entry(stream)) != NULL;) {
        size_t size = strlen(entry->d_name);
        if (entry->d_name[0] != '.' && size > strlen(suffix) &&
            strcmp(entry->d_name + size - strlen(suffix), suffix) == 0)
            *ARENA_PUSH(&list->arena, list->names, list->count) =
                arena_text(&list->arena, entry->d_name);
    }
    bool ok = errno == 0 || fail_with_errno(error, "list", directory);
    closedir(stream);
    if (list->count > 1)
        qsort(list->names, list->count, sizeof(*list->names), compare_names);
    return ok;
}
