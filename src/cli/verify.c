#include "verify/verify.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/differences.h"
#include "cli/job.h"

typedef struct {
    Scope scope;
    Job job; /* of the command line's own choices */
    Host host;
    Verifier verifier;
} Verification;

static bool refuse_own_mapping(const Options *options, Error *error)
{
    const char *const *values = options->values;
    const char *given = values[OPTION_SCHEMA_MAP] != NULL   ? "--schema-map"
                        : values[OPTION_ZERO_DATES] != NULL ? "--zero-dates"
                        : values[OPTION_NUL_CHARS] != NULL  ? "--nul-chars"
                                                            : NULL;
    return given == NULL || fail(error, OPTION_WRONG, given,
                                 "is for a comparison without a deployment, which has its own");
}

/* The default directory is used only if it has something to do with these databases. */
static bool find_scope(Verification *run, const Options *options, Error *error)
{
    Scope *scope = &run->scope;
    bool has_urls = options->argument_count > 0;
    if (!scope_find(scope, options->directory, has_urls ? options->arguments[0] : NULL,
                    has_urls ? options->arguments[1] : NULL, error))
        return false;
    if (scope->leg_count == 0 && options->values[OPTION_DIR] != NULL)
        return fail(error, NO_REPLICAT_FITS, options->directory);

    Options with_urls = *options;
    with_urls.arguments = (const char *[]){scope->source_url, scope->target_url};
    if ((scope->leg_count > 0 && !refuse_own_mapping(options, error)) ||
        !job_make_up(&run->job, &with_urls, error))
        return false;
    if (scope->leg_count > 0 && options->values[OPTION_TABLES] != NULL)
        run->verifier.narrowing = &run->job.extract.params;
    if (scope->leg_count == 0) {
        scope_close(scope);
        scope_make_up(scope, &run->job.extract, &run->job.replicat);
    }
    return true;
}

static bool find_host(Verification *run, Error *error)
{
    const Scope *scope = &run->scope;
    bool repairs = run->verifier.repairs;
    if (scope->is_deployed && scope->legs[0].extract == NULL)
        log_message(SOURCE_ROWS_UNFILTERED);
    if (!scope_has_stream(scope))
        return true;
    const Group *stopped = scope_find_stopped(scope);
    if (stopped != NULL && !repairs) {
        log_message(COMPARING_AS_IT_IS, stopped->name);
        return true;
    }
    run->verifier.host = &run->host;
    return host_open(&run->host, scope, repairs, error);
}

/* Exit status 0 would say that the target is right. */
static bool check_any_compared(const Verifier *verifier, Error *error)
{
    for (size_t i = 0; i < verifier->subject_count; i++) {
        if (verifier->subjects[i]->not_compared == NULL)
            return true;
    }
    return verifier->subject_count == 0 || fail(error, NONE_COMPARABLE);
}

int command_verify(const Options *options)
{
    Verification run = {0};
    Verifier *verifier = &run.verifier;
    Listing listing;
    Error error;
    verifier->scope = &run.scope;
    verifier->repairs = options->values[OPTION_REPAIR] != NULL;
    bool ok = differences_listen(&listing, verifier, options, &error) &&
              differences_check_arguments("verify", options, &error) &&
              find_scope(&run, options, &error) && find_host(&run, &error) &&
              verifier_check_all(verifier, &error) && check_any_compared(verifier, &error);
    host_close(&run.host);
    differences_conclude(&listing, verifier, NULL, ok ? NULL : &error);
    int status =
        ok && !verifier_found_equal(verifier) ? EXIT_DIFFERENT : command_conclude(ok, &error);
    verifier_free(verifier);
    scope_close(&run.scope);
    job_free(&run.job);
    return status;
}
