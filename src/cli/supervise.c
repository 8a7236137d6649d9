#include "cli/supervise.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "deployment/process.h"
#include "deployment/status.h"
#include "deployment/supervisor.h"
#include "extract/resync.h"

typedef struct {
    const Group *group;
    pid_t pid; /* 0 once it has ended */
    int status;
    bool is_awaited; /* by whoever asked for its start */
} Child;

static Child start_child(const Group *group, bool once)
{
    pid_t pid = 0;
    Error error;
    if (process_fork_group(group, once, &pid, &error))
        return (Child){group, pid, EXIT_SUCCESS};
    log_error(&error);
    return (Child){group, 0, EXIT_FAILURE};
}

static void reap(Child *child)
{
    int status = 0;
    if (child->pid == 0 || waitpid(child->pid, &status, WNOHANG) != child->pid)
        return;
    child->pid = 0;
    child->status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
    if (WIFSIGNALED(status))
        log_message(GROUP_KILLED, child->group->name, WTERMSIG(status));
}

static void send_signal(const Child *child, int number)
{
    if (child->pid != 0)
        kill(child->pid, number);
}

static bool is_retrying(const Child *child)
{
    json_t *status = status_read(child->group);
    bool retrying = text_equal(json_get_text(status, "state"), "retrying");
    json_decref(status);
    return retrying;
}

static void block_signals(sigset_t *signals)
{
    static const int awaited[] = {SIGTERM, SIGINT, SIGUSR1, SIGCHLD};
    sigemptyset(signals);
    for (size_t i = 0; i < sizeof(awaited) / sizeof(awaited[0]); i++)
        sigaddset(signals, awaited[i]);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, signals, NULL);
}

/* Waits a moment, and returns whether a stop is asked for. The server's threads take signals too.
 */
static bool await_stop(const sigset_t *signals)
{
    int number = sigtimedwait(signals, NULL, &(struct timespec){0, 200L * 1000 * 1000});
    return number == SIGTERM || number == SIGINT || stop_requested();
}

/* After `resync --all`, the old trail would only stop the replicat again, and the extract with it.
 * Returns false if a stop is asked for first. */
static bool await_new_trail(Child *extract, const sigset_t *signals)
{
    while (extract->pid != 0 && resync_all_is_waiting(extract->group)) {
        if (await_stop(signals))
            return false;
        reap(extract);
    }
    return true;
}

static bool is_at_work(const Child *child)
{
    json_t *status = status_observe(child->group);
    bool works = json_get_number(status, "pid") == child->pid &&
                 !text_is_one_of(json_get_text(status, "state"), "starting stopped abended");
    json_decref(status);
    return works;
}

static void tend(Child *child)
{
    bool was_there = child->pid != 0;
    reap(child);
    if (was_there && child->pid == 0)
        log_message(GROUP_LEFT_DOWN, child->group->name, child->status == 0 ? "stopped" : "failed");
    if (!supervisor_is_asked(child->group))
        return;
    if (child->pid == 0 && !child->is_awaited) {
        *child = start_child(child->group, false);
        child->is_awaited = true;
    } else if (child->pid == 0 || is_at_work(child)) {
        supervisor_answer(child->group);
        child->is_awaited = false;
    }
}

/* An error must stay to be seen, and a stopped group to be started. */
static void serve_until_stopped(Child *extract, Child *replicat, const sigset_t *signals,
                                Progress *progress)
{
    while (!await_stop(signals)) {
        tend(extract);
        tend(replicat);
        progress_update(progress, extract->group, extract->pid != 0);
    }
}

int supervise(const Job *job, bool once, Service *service)
{
    File locks[2] = {0};
    Error error;
    bool stays = service->server != NULL && !once;
    if (stays && !(supervisor_adopt(&locks[0], &job->extract, &error) &&
                   supervisor_adopt(&locks[1], &job->replicat, &error))) {
        file_close(&locks[0]);
        return command_conclude(false, &error);
    }
    sigset_t signals;
    block_signals(&signals);

    Child extract = start_child(&job->extract, once);
    service_open(service);
    bool stopping = !await_new_trail(&extract, &signals);
    Child replicat = start_child(&job->replicat, false);
    Progress progress = {0};
    if (stays && !stopping)
        serve_until_stopped(&extract, &replicat, &signals, &progress);
    stopping |= stays || stop_requested();
    bool drained = false;
    while (extract.pid != 0 || replicat.pid != 0) {
        /* After a failed extract, a target that is down is not waited for. */
        stopping |= replicat.pid == 0 ||
                    (extract.pid == 0 && extract.status != 0 && is_retrying(&replicat));
        if (stopping) {
            send_signal(&extract, SIGTERM);
            send_signal(&replicat, SIGTERM);
        } else if (extract.pid == 0 && !drained) {
            drained = true;
            send_signal(&replicat, SIGUSR1);
        }
        stopping |= await_stop(&signals);
        reap(&extract);
        reap(&replicat);
        progress_update(&progress, &job->extract, extract.pid != 0);
    }
    file_close(&locks[0]);
    file_close(&locks[1]);
    int status = extract.status != 0 ? extract.status : replicat.status;
    if (status == 0 && once && !drained)
        log_message(STOPPED_EARLY);
    return status == 0 && once && !drained ? EXIT_FAILURE : status;
}
