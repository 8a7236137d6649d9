#include "console/errands.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log_reader.h"
#include "base/stop.h"

enum {
    LONGEST_RUN_MS = 5 * 60 * 1000,
    GRACE_MS = 5000,
    MOST_KEPT = 4 * 1024 * 1024,
    READ_SIZE = 64 * 1024,
    STREAM_COUNT = 3,
};

/* Shared by the errands, and taken alone by whoever waits for any child. */
static pthread_rwlock_t children = PTHREAD_RWLOCK_INITIALIZER;

void errands_init(Errands *errands, const char *directory, const char *const *variables)
{
    Arena *arena = &errands->arena;
    size_t count = 0;
    errands->directory = directory;
    for (; *variables != NULL; variables++)
        *ARENA_PUSH(arena, errands->environment, count) = arena_text(arena, *variables);
    for (char **variable = environ; *variable != NULL; variable++)
        *ARENA_PUSH(arena, errands->environment, count) = arena_text(arena, *variable);
    *ARENA_PUSH(arena, errands->environment, count) = NULL;
}

void errands_interrupt(Errands *errands)
{
    atomic_store(&errands->interrupted, true);
}

void errands_free(Errands *errands)
{
    arena_free(&errands->arena);
}

void outcome_free(Outcome *outcome)
{
    buffer_free(&outcome->output);
    json_decref(outcome->messages);
}

void errands_reap_others(void)
{
    if (pthread_rwlock_trywrlock(&children) != 0)
        return;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    pthread_rwlock_unlock(&children);
}

/* Returns 0 or an errno. */
static int spawn(const Errands *errands, char *const *arguments, const int streams[STREAM_COUNT],
                 pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAM_COUNT; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    posix_spawn_file_actions_addclosefrom_np(&actions, STREAM_COUNT);
    int fault = posix_spawn(pid, "/proc/self/exe", &actions, NULL, arguments, errands->environment);
    posix_spawn_file_actions_destroy(&actions);
    return fault;
}

/* Keeps the last lines of what is too long. Returns whether it dropped any. */
static bool keep_end(Buffer *text)
{
    if (text->size <= MOST_KEPT)
        return false;
    const char *end = text->data + text->size;
    const char *line_end = memchr(end - MOST_KEPT / 2, '\n', MOST_KEPT / 2);
    const char *kept = line_end != NULL ? line_end + 1 : end;
    text->size = (size_t)(end - kept);
    memmove(text->data, kept, text->size);
    return true;
}

/* Stops polling the pipe at its end. */
static void take_in(struct pollfd *pipe, Buffer *text)
{
    if (pipe->revents == 0)
        return;
    ssize_t size = read(pipe->fd, buffer_reserve(text, READ_SIZE), READ_SIZE);
    if (size > 0)
        text->size += (size_t)size;
    else if (size == 0 || errno != EINTR)
        pipe->fd = -1;
}

static bool follow(Errands *errands, pid_t pid, int output, int said, Outcome *outcome,
                   Error *error)
{
    struct pollfd pipes[] = {{output, POLLIN}, {said, POLLIN}};
    Buffer lines = {0};
    const char *cause = NULL;
    int64_t deadline_ms = clock_ms() + LONGEST_RUN_MS;
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        bool is_late = clock_ms() >= deadline_ms;
        if (cause == NULL && (is_late || atomic_load(&errands->interrupted))) {
            cause = is_late ? "it took more than five minutes" : "the server is stopping";
            deadline_ms = clock_ms() + GRACE_MS;
            kill(pid, SIGTERM);
        } else if (is_late) {
            kill(pid, SIGKILL);
        }
        if (poll(pipes, 2, STOP_POLL_MS) <= 0)
            continue;
        take_in(&pipes[0], &outcome->output);
        take_in(&pipes[1], &lines);
        outcome->is_truncated |= keep_end(&outcome->output);
        keep_end(&lines);
    }
    outcome->messages = log_read(buffer_text(&lines), NULL);
    buffer_free(&lines);

    int status = 0;
    if (waitpid(pid, &status, 0) != pid)
        return fail(error, COMMAND_CUT_OFF, strerror(errno));
    if (cause == NULL && WIFSIGNALED(status))
        cause = strsignal(WTERMSIG(status));
    outcome->exit_status = WEXITSTATUS(status);
    return status == 0 || cause == NULL || fail(error, COMMAND_CUT_OFF, cause);
}

static void close_all(const int fds[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

static bool run(Errands *errands, char *command, char *option, const char *input, Outcome *outcome,
                Error *error)
{
    char *arguments[] = {"tailrace", command, "--dir", (char *)errands->directory, option, NULL};
    int output[] = {-1, -1};
    int said[] = {-1, -1};
    int file = memfd_create("commands", MFD_CLOEXEC);
    bool ready = file >= 0 && pwrite(file, input, strlen(input), 0) == (ssize_t)strlen(input) &&
                 pipe2(output, O_CLOEXEC) == 0 && pipe2(said, O_CLOEXEC) == 0;
    int fault = ready ? 0 : errno;
    const int streams[STREAM_COUNT] = {file, output[1], said[1]};
    pid_t pid = 0;
    *outcome = (Outcome){0};

    pthread_rwlock_rdlock(&children);
    if (ready)
        fault = spawn(errands, arguments, streams, &pid);
    close_all(streams, STREAM_COUNT);
    bool ok = ready && fault == 0 ? follow(errands, pid, output[0], said[0], outcome, error)
                                  : fail(error, COMMAND_CUT_OFF, strerror(fault));
    pthread_rwlock_unlock(&children);
    close_all((int[]){output[0], said[0]}, 2);
    return ok;
}

bool errands_run_script(Errands *errands, const char *script, Outcome *outcome, Error *error)
{
    return run(errands, "admin", NULL, script, outcome, error);
}

bool errands_run_status(Errands *errands, Outcome *outcome, Error *error)
{
    return run(errands, "status", "--json", "", outcome, error);
}
