#include "deployment/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/log_reader.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "deployment/directory.h"
#include "deployment/status.h"

enum {
    POLL_MS = 10,
    END_PATIENCE_SECONDS = 60,
    MOST_OUTPUT_KEPT = 256 * 1024,
};

static const char manager_label[] = "the manager";

/* The child has the signals that stop it blocked, until stop_handle_signals is ready for them. */
static pid_t fork_blocked(void)
{
    sigset_t stops;
    sigset_t before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    pid_t pid = fork();
    pthread_sigmask(SIG_SETMASK, pid == 0 ? &stops : &before, NULL);
    return pid;
}

/* Becomes `tailrace run GROUP`, or without a group `tailrace manager`. Returns only on failure. */
static void execute(const char *directory, const char *group, bool once)
{
    char program[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", program, sizeof(program) - 1) <= 0)
        return;

    /* After an upgrade, the kernel's name for our own file has this ending. Run the new one. */
    char *ending = strrchr(program, ' ');
    if (text_equal(ending, " (deleted)"))
        *ending = '\0';
    if (group != NULL)
        execl(program, "tailrace", "run", group, "--dir", directory, once ? "--once" : NULL, NULL);
    else
        execl(program, "tailrace", "manager", "--dir", directory, NULL);
}

static _Noreturn void exit_unstarted(const char *label)
{
    log_message(GROUP_NOT_STARTED, label, strerror(errno));
    _exit(EXIT_FAILURE);
}

bool process_fork_group(const Group *group, bool once, pid_t *pid, Error *error)
{
    pid_t parent = getpid();
    *pid = fork_blocked();
    if (*pid != 0)
        return *pid > 0 || fail(error, GROUP_NOT_STARTED, group->name, strerror(errno));

    /* The secrets go by the environment, which unlike the arguments only our user can read. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        setenv(group_url_variable(group->kind), group->url, 1) == 0)
        execute(group->directory, group->name, once);
    exit_unstarted(group->name);
}

static void execute_detached(const char *directory, const char *group, int output)
{
    char full_path[PATH_MAX];
    if (dup2(output, STDERR_FILENO) < 0 || setsid() < 0)
        return;
    int null = open("/dev/null", O_RDWR);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 ||
        realpath(directory, full_path) == NULL || chdir(full_path) != 0)
        return;
    closefrom(STDERR_FILENO + 1);
    execute(full_path, group, false);
}

/* Forks twice, so that the caller has no child to reap. Returns the process, or minus errno. */
static pid_t fork_detached(const char *directory, const char *group, int output)
{
    pid_t *shared =
        mmap(NULL, sizeof(pid_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return -errno;
    *shared = -ECHILD;
    pid_t middle = fork_blocked();
    if (middle == 0) {
        setsid(); /* so that no Ctrl-C at the caller's terminal reaches the newborn */
        pid_t pid = fork();
        if (pid == 0) {
            execute_detached(directory, group, output);
            exit_unstarted(group != NULL ? group : manager_label);
        }
        *shared = pid > 0 ? pid : -errno;
        _exit(EXIT_SUCCESS);
    }
    if (middle < 0)
        *shared = -errno;
    while (middle > 0 && waitpid(middle, NULL, 0) < 0 && errno == EINTR)
        continue;
    pid_t pid = *shared;
    munmap(shared, sizeof(pid_t));
    return pid;
}

static bool launch_detached(Launch *launch, const char *directory, const char *group, Error *error)
{
    /* The process never waits for its reader, and once that has left, what it writes is lost. */
    const char *label = group != NULL ? group : manager_label;
    int ends[2];
    *launch = (Launch){0};
    if (pipe2(ends, O_NONBLOCK) != 0)
        return fail(error, GROUP_NOT_STARTED, label, strerror(errno));
    pid_t pid = fork_detached(directory, group, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return fail(error, GROUP_NOT_STARTED, label, strerror(-pid));
    }
    *launch = (Launch){.pid = pid, .output = ends[0]};
    return true;
}

void process_launch_close(Launch *launch)
{
    if (launch->pid != 0)
        close(launch->output);
    buffer_free(&launch->said);
    json_decref(launch->earlier_status);
    *launch = (Launch){0};
}

/* Also takes in what it has said. */
static bool launch_has_ended(Launch *launch)
{
    char bytes[4096];
    ssize_t size;
    while ((size = read(launch->output, bytes, sizeof(bytes))) > 0) {
        if (launch->said.size < MOST_OUTPUT_KEPT)
            buffer_add(&launch->said, bytes, (size_t)size);
    }
    return size == 0;
}

/* Rebuilds another process's error, from its "code", "message" and "hint". */
static bool restore_error(const json_t *said, Error *error)
{
    char code[MESSAGE_CODE_SIZE];
    const char *text = json_get_text(said, "message");
    const char *hint = json_get_text(said, "hint");
    for (int id = 0; text != NULL && id < MESSAGE_COUNT; id++) {
        if (!text_equal(message_code((MessageId)id, code), json_get_text(said, "code")))
            continue;
        error_set(error, (MessageId)id, "%.*s", (int)strcspn(text, "\n"), text);
        if (hint != NULL)
            snprintf(error->hint, sizeof(error->hint), "%.*s", (int)strcspn(hint, "\n"), hint);
        return true;
    }
    return false;
}

static bool fail_as_it_said(Launch *launch, const char *label, Error *error)
{
    const char *said = buffer_text(&launch->said);
    json_t *messages = log_read(said, NULL);
    bool restored = restore_error(log_first_error(messages), error);
    json_decref(messages);
    if (restored)
        return false;
    return said[0] != '\0' ? fail(error, GROUP_NOT_STARTED, label, said)
                           : fail(error, PROCESS_VANISHED, label);
}

void process_explain_abend(const Group *group, const json_t *status, Error *error)
{
    /* A group that was killed while retrying has an error too, but did not end of it. */
    const json_t *own = json_object_get(status, "error");
    const char *code = json_get_text(own, "code");
    const char *text = json_get_text(own, "message");
    if (!text_equal(json_get_text(status, "state"), "abended") || code == NULL || text == NULL)
        fail(error, PROCESS_VANISHED, group->name);
    else if (!restore_error(own, error))
        fail(error, GROUP_NOT_STARTED, group->name, text);
}

bool process_launch_open(Launch *launch, const Group *group, Error *error)
{
    *launch = (Launch){0};
    pid_t holder = group_process(group);
    if (holder != 0)
        return fail(error, ALREADY_RUNNING, group->name, (int)holder, group->lock_path);
    json_t *earlier_status = status_read(group);
    bool ok = launch_detached(launch, group->directory, group->name, error);
    if (ok)
        launch->earlier_status = earlier_status;
    else
        json_decref(earlier_status);
    return ok;
}

LaunchState process_launch_check(Launch *launch, const Group *group, Error *error)
{
    /* Asked first: the status that we then read is the last word of a process that has ended. */
    bool ended = launch_has_ended(launch);
    json_t *status = status_read(group);

    /* In a container, an earlier run may well have had the same number. */
    bool is_own = json_get_number(status, "pid") == launch->pid &&
                  !json_equal(status, launch->earlier_status);
    json_decref(status);
    if (is_own || !ended)
        return is_own ? LAUNCH_REPORTED : LAUNCH_PENDING;
    fail_as_it_said(launch, group->name, error);
    return LAUNCH_FAILED;
}

static bool await_work(Launch *launch, const Group *group, Error *error)
{
    for (;;) {
        bool ended = launch_has_ended(launch);
        json_t *status = status_read(group);
        const char *state = json_get_text(status, "state");
        bool starting = text_equal(state, "starting");
        bool abended = text_equal(state, "abended");
        bool failed = ended && state != NULL && !text_equal(state, "stopped");
        if (failed)
            process_explain_abend(group, status, error);

        /* One that has said its last is waited for, so that its lock is free for what follows. */
        bool at_work = !starting && !abended && !text_equal(state, "stopped");
        json_decref(status);
        if (ended || at_work)
            return !failed;
        if (!stop_sleep_ms(POLL_MS, error))
            return false;
    }
}

bool process_start_group(const Group *group, Error *error)
{
    Launch launch;
    LaunchState state = LAUNCH_PENDING;
    bool ok = process_launch_open(&launch, group, error);
    while (ok && (state = process_launch_check(&launch, group, error)) == LAUNCH_PENDING)
        ok = stop_sleep_ms(POLL_MS, error);
    ok = ok && state == LAUNCH_REPORTED && await_work(&launch, group, error);
    process_launch_close(&launch);
    return ok;
}

/* Where nothing reaps orphans, one that has ended keeps its number, but not its program. */
static bool is_alive(pid_t pid)
{
    char path[64];
    char first;
    snprintf(path, sizeof(path), "/proc/%d/exe", (int)pid);
    return readlink(path, &first, 1) > 0;
}

static bool end_holder(const char *lock_path, const char *label, int signal_number, Error *error)
{
    pid_t pid = deployment_lock_holder(lock_path);
    if (pid <= 0)
        return pid == 0 || fail(error, PROCESS_ELSEWHERE, label);
    if (kill(pid, signal_number) != 0 && errno != ESRCH)
        return fail(error, PROCESS_NOT_SIGNALLED, label, (int)pid, strerror(errno));
    int64_t deadline = clock_ms() + END_PATIENCE_SECONDS * 1000;
    while (deployment_lock_holder(lock_path) == pid || is_alive(pid)) {
        if (clock_ms() >= deadline)
            return fail(error, PROCESS_LINGERS, label, (int)pid, END_PATIENCE_SECONDS);
        if (!stop_sleep_ms(POLL_MS, error))
            return false;
    }
    return true;
}

bool process_stop_group(Group *group, Error *error)
{
    return end_holder(group->lock_path, group->name, SIGTERM, error);
}

static char *kill_lock_path(const Group *group)
{
    return memory_format("%s/dirpcs/%s.kill", group->directory, group->name);
}

bool process_kill_group(Group *group, Error *error)
{
    if (group_process(group) == 0)
        return true;
    char *path = kill_lock_path(group);
    File killing = {0};
    bool locked = deployment_lock(&killing, path, "another KILL", error);
    bool ok = locked && end_holder(group->lock_path, group->name, SIGKILL, error) &&
              group_lock(group, error);
    if (ok)
        status_mark_stopped(group);
    file_close(&group->lock);
    if (locked)
        file_remove(path, &(Error){0});
    file_close(&killing);
    free(path);
    return ok;
}

bool process_is_being_killed(const Group *group)
{
    char *path = kill_lock_path(group);
    pid_t killer = deployment_lock_holder(path);
    free(path);
    return killer != 0;
}

static char *manager_lock_path(const char *directory)
{
    return memory_format("%s/dirpcs/" MANAGER_NAME ".lock", directory);
}

bool process_lock_manager(File *lock, const char *directory, Error *error)
{
    char *path = manager_lock_path(directory);
    bool ok = deployment_make_directories(directory, error) &&
              deployment_lock(lock, path, manager_label, error);
    free(path);
    return ok;
}

pid_t process_of_manager(const char *directory)
{
    char *path = manager_lock_path(directory);
    pid_t pid = deployment_lock_holder(path);
    free(path);
    return pid;
}

bool process_start_manager(const char *directory, Error *error)
{
    /* A manager takes its lock only once it has accepted its parameters. */
    Launch launch = {0};
    bool ok = deployment_make_directories(directory, error) &&
              launch_detached(&launch, directory, NULL, error);
    while (ok && process_of_manager(directory) != launch.pid)
        ok = launch_has_ended(&launch) ? fail_as_it_said(&launch, manager_label, error)
                                       : stop_sleep_ms(POLL_MS, error);
    process_launch_close(&launch);
    return ok;
}

bool process_stop_manager(const char *directory, Error *error)
{
    char *path = manager_lock_path(directory);
    bool ok = end_holder(path, manager_label, SIGTERM, error);
    free(path);
    return ok;
}
