/* The linker sends the program's file calls and allocations here; those of its libraries go their
 * own way.
 *
 * TAILRACE_FAULT="KIND N WORD" strikes the process that has WORD among its arguments: `io` fails
 * its N-th file call, `halt` kills it there, and `memory` fails its N-th allocation. `site`
 * is like `memory`, but counts only the first allocation of each chain of callers.
 * TAILRACE_DISK_JOURNAL names a file to which each change and sync is appended, for disk.py. */
#include <dirent.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define WRAP(result, name, parameters)                                                             \
    result real_##name parameters __asm__("__real_" #name);                                        \
    result wrap_##name parameters __asm__("__wrap_" #name);                                        \
    result wrap_##name parameters

int real_open64(const char *path, int flags, ...) __asm__("__real_open64");
int real_fstat64(int fd, struct stat *facts) __asm__("__real_fstat64");

enum {
    CALLERS = 8,
    SITE_SLOTS = 1 << 16,
};

static char kind[8];
static unsigned long wanted;
static atomic_ulong count;
static int journal = -1;

__attribute__((constructor)) static void read_settings(int argc, char **argv)
{
    const char *path = getenv("TAILRACE_DISK_JOURNAL");
    const char *fault = getenv("TAILRACE_FAULT");
    if (path != NULL)
        journal = real_open64(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fault == NULL)
        return;
    char *word = NULL;
    size_t size = strcspn(fault, " ");
    wanted = strtoul(fault + size, &word, 10);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], word + 1) == 0)
            snprintf(kind, sizeof(kind), "%.*s", (int)size, fault);
    }
}

static bool is_new_site(void)
{
    static atomic_uintptr_t seen[SITE_SLOTS];
    void *callers[CALLERS];
    uintptr_t site = 0;
    for (int i = 0, depth = backtrace(callers, CALLERS); i < depth; i++)
        site = site * 1000003 + (uintptr_t)callers[i];
    for (uintptr_t slot = site;; slot++) {
        uintptr_t holder = 0;
        if (atomic_compare_exchange_strong(&seen[slot % SITE_SLOTS], &holder, site) ||
            holder == site)
            return holder == 0;
    }
}

static bool counts(bool is_allocation)
{
    if (strcmp(kind, "site") == 0)
        return is_allocation && is_new_site();
    return kind[0] != '\0' && is_allocation == (strcmp(kind, "memory") == 0);
}

static bool strikes(const char *call, int number)
{
    if (!counts(number == ENOMEM) || ++count != wanted)
        return false;
    dprintf(STDERR_FILENO, "the fault strikes %s\n", call);
    if (strcmp(kind, "halt") == 0)
        raise(SIGKILL);
    errno = number;
    return true;
}

/* One call, so that the entries of several processes do not mix. */
static void note(char what, uint64_t inode, uint64_t number, const void *data, size_t size)
{
    uint64_t head[] = {(uint64_t)what, inode, number, size};
    struct iovec parts[] = {{head, sizeof(head)}, {(void *)data, size}};
    int before = errno;
    if (journal >= 0 && writev(journal, parts, 2) < 0)
        abort();
    errno = before;
}

/* A file without a name does not outlive its process. */
static void note_file(char what, int fd, uint64_t number, const void *data, size_t size)
{
    struct stat facts;
    if (journal >= 0 && real_fstat64(fd, &facts) == 0 && facts.st_nlink > 0)
        note(what, facts.st_ino, number, data, size);
}

static uint64_t inode_of(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_ino : 0;
}

/* `old_path` is that of a renaming, and is otherwise "". */
static void note_entry(char what, const char *path, const char *old_path)
{
    char folder[PATH_MAX];
    char names[2 * PATH_MAX];
    const char *name = strrchr(path, '/');
    const char *old_name = strrchr(old_path, '/');
    snprintf(folder, sizeof(folder), "%s", path);
    int size = snprintf(names, sizeof(names), "%s/%s", name != NULL ? name + 1 : path,
                        old_name != NULL ? old_name + 1 : old_path);
    note(what, inode_of(dirname(folder)), inode_of(path), names, (size_t)size);
}

WRAP(int, open64, (const char *path, int flags, ...))
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (strikes("open", EIO))
        return -1;
    bool is_new = (flags & O_CREAT) && inode_of(path) == 0;
    int fd = real_open64(path, flags, mode);
    if (fd >= 0 && is_new)
        note_entry('C', path, "");
    else if (fd >= 0 && (flags & O_TRUNC))
        note_file('T', fd, 0, NULL, 0);
    return fd;
}

WRAP(int, mkostemp64, (char *pattern, int flags))
{
    return strikes("mkostemp", ENOSPC) ? -1 : real_mkostemp64(pattern, flags);
}

WRAP(ssize_t, pread64, (int fd, void *data, size_t size, off_t offset))
{
    return strikes("pread", EIO) ? -1 : real_pread64(fd, data, size, offset);
}

/* One that fails has written half. */
WRAP(ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t offset))
{
    bool fails = strikes("pwrite", ENOSPC);
    ssize_t written = real_pwrite64(fd, data, fails ? size / 2 : size, offset);
    if (written > 0)
        note_file('W', fd, (uint64_t)offset, data, (size_t)written);
    if (fails)
        errno = ENOSPC;
    return fails ? -1 : written;
}

WRAP(int, fstat64, (int fd, struct stat *facts))
{
    return strikes("fstat", EIO) ? -1 : real_fstat64(fd, facts);
}

WRAP(int, ftruncate64, (int fd, off_t size))
{
    int result = strikes("ftruncate", EIO) ? -1 : real_ftruncate64(fd, size);
    if (result == 0)
        note_file('T', fd, (uint64_t)size, NULL, 0);
    return result;
}

WRAP(int, fdatasync, (int fd))
{
    int result = strikes("fdatasync", EIO) ? -1 : real_fdatasync(fd);
    note_file(result == 0 ? 'S' : 'X', fd, 0, NULL, 0);
    return result;
}

WRAP(int, fsync, (int fd))
{
    int result = strikes("fsync", EIO) ? -1 : real_fsync(fd);
    if (result == 0)
        note_file('S', fd, 0, NULL, 0);
    return result;
}

WRAP(int, rename, (const char *old_path, const char *path))
{
    int result = strikes("rename", EIO) ? -1 : real_rename(old_path, path);
    if (result == 0)
        note_entry('R', path, old_path);
    return result;
}

WRAP(int, unlink, (const char *path))
{
    int result = strikes("unlink", EIO) ? -1 : real_unlink(path);
    if (result == 0)
        note_entry('U', path, "");
    return result;
}

WRAP(int, mkdir, (const char *path, mode_t mode))
{
    int result = inode_of(path) == 0 && strikes("mkdir", ENOSPC) ? -1 : real_mkdir(path, mode);
    if (result == 0)
        note_entry('D', path, "");
    return result;
}

WRAP(DIR *, opendir, (const char *path))
{
    return strikes("opendir", EIO) ? NULL : real_opendir(path);
}

/* Only a listing's end counts: a sweep would never catch up with a trail that grows. */
WRAP(struct dirent *, readdir64, (DIR * stream))
{
    struct dirent *entry = real_readdir64(stream);
    if (entry == NULL)
        strikes("readdir", EIO);
    return entry;
}

/* The compiler makes this of a realloc of nothing. */
WRAP(void *, malloc, (size_t size))
{
    return strikes("malloc", ENOMEM) ? NULL : real_malloc(size);
}

WRAP(void *, calloc, (size_t items, size_t size))
{
    return strikes("calloc", ENOMEM) ? NULL : real_calloc(items, size);
}

WRAP(void *, realloc, (void *old, size_t size))
{
    return strikes("realloc", ENOMEM) ? NULL : real_realloc(old, size);
}

WRAP(char *, strdup, (const char *text))
{
    return strikes("strdup", ENOMEM) ? NULL : real_strdup(text);
}

WRAP(int, vasprintf, (char **text, const char *format, va_list arguments))
{
    return strikes("vasprintf", ENOMEM) ? -1 : real_vasprintf(text, format, arguments);
}
