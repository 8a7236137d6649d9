#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "cli/supervise.h"
#include "deployment/directory.h"
#include "drivers/registry.h"
#include "extract/control.h"
#include "manager/service.h"
#include "replicat/control.h"

static bool user_agrees(void)
{
    char answer[16];
    fputs("Run these statements on the source now, and ones like them for later tables? [y/N] ",
          stderr);
    return fgets(answer, sizeof(answer), stdin) != NULL && (answer[0] | 0x20) == 'y' &&
           !stop_requested();
}

static bool pass_checks(Job *job, const Options *options, Error *error)
{
    Findings findings = {0};
    if (!checks_run(job, NULL, NULL, &findings, error)) {
        findings_report(&findings, &(Error){0});

        /* A replication that has run before waits for a database that is down. */
        return job->same_databases && error_kind(error) == KIND_RETRY;
    }
    bool only_consent = findings.problem_count == findings.consent_count;
    if (findings_report(&findings, error))
        return true;
    if (!only_consent || !isatty(STDIN_FILENO) || !isatty(STDERR_FILENO) || !user_agrees())
        return false;
    job_free(job);
    return job_build(job, options, true, error);
}

static bool refuse_if_running(const Group *group, Error *error)
{
    File lock = {0};
    bool ok = deployment_lock(&lock, group->lock_path, group->name, error);
    file_close(&lock);
    return ok;
}

static bool take_directory(const Job *job, File *lock, Error *error)
{
    char *path = memory_format("%s/dirpcs/sync-command.lock", job->extract.directory);
    bool ok = deployment_make_directories(job->extract.directory, error) &&
              deployment_lock(lock, path, "tailrace sync", error) &&
              refuse_if_running(&job->extract, error) && refuse_if_running(&job->replicat, error);
    free(path);
    return ok;
}

/* What an earlier replication of this name left must not be taken for ours. */
static bool start_afresh(const Job *job, Error *error)
{
    const Group *replicat = &job->replicat;
    TargetOptions options = replicat_target_options(replicat);
    Target *target = registry_open_target(&options, error);
    bool ok = target != NULL && target->driver->claim(target, error) &&
              group_forget(&job->extract, error) && group_forget(replicat, error) &&
              file_remove(job->extract.entry_path, error) &&
              file_remove(replicat->entry_path, error) && target->driver->reset(target, error);
    registry_close_target(target);
    return ok;
}

/* The manager's parameters say who may do what, so that there is one place for it. */
static bool take_port(Service *service, Params *params, const Job *job, const char *address,
                      Error *error)
{
    const char *directory = job->extract.directory;
    ListenerSettings *listener = &params->manager.listener;
    if (!service_load_settings(directory, params, error))
        return false;
    if (!listener_read_address(listener, address, &params->arena))
        return fail(error, OPTION_WRONG, "--listen",
                    "takes a port, or an IP address and a port, as in 127.0.0.1:7809");
    if (!network_is_loopback(listener_address(listener)) && listener->tls.certificate == NULL)
        return fail(error, LISTEN_NEEDS_TLS, address);

    /* The parameter files lack the passwords. */
    Arena *arena = &params->arena;
    const char *variables[] = {
        arena_format(arena, "%s=%s", group_url_variable(GROUP_EXTRACT), job->extract.url),
        arena_format(arena, "%s=%s", group_url_variable(GROUP_REPLICAT), job->replicat.url), NULL};
    return service_listen_as_console(service, arena_text(arena, directory), &params->manager,
                                     variables, error);
}

int command_sync(const Options *options)
{
    Job job;
    File lock = {0};
    Service service = {0};
    Params settings = {0};
    Error error;
    const char *address = options->values[OPTION_LISTEN];
    bool ok = job_build(&job, options, options->values[OPTION_PREPARE_SOURCE] != NULL, &error);

    /* A first start that fails its checks leaves no directory behind. */
    bool resuming = ok && job.resuming;
    ok = ok && (!resuming || take_directory(&job, &lock, &error)) &&
         (address == NULL || take_port(&service, &settings, &job, address, &error)) &&
         pass_checks(&job, options, &error) &&
         (resuming || (take_directory(&job, &lock, &error) &&
                       (!file_exists(job.extract.checkpoint_path) ||
                        fail(&error, JOB_DIFFERS, options->directory, "sync")) &&
                       start_afresh(&job, &error))) &&
         job_write_files(&job, &error) && service_prepare(&service, &error);
    int status = ok ? supervise(&job, options->values[OPTION_ONCE] != NULL, &service)
                    : command_conclude(false, &error);
    service_stop(&service);
    params_free(&settings);

    /* The extract has ended before the replicat applied the last of the trail. */
    if (ok && status == 0 && options->values[OPTION_ONCE] != NULL &&
        !(group_lock(&job.extract, &error) && extract_release_applied(&job.extract, &error)))
        status = command_conclude(false, &error);
    file_close(&lock);
    job_free(&job);
    return status;
}
