#include "cutover/cutover.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/differences.h"
#include "deployment/bookmark.h"

static bool find_scope(Scope *scope, const Options *options, Error *error)
{
    bool has_urls = options->argument_count > 0;
    if (!differences_check_arguments("cutover", options, error) ||
        !scope_find(scope, options->directory, has_urls ? options->arguments[0] : NULL,
                    has_urls ? options->arguments[1] : NULL, error))
        return false;
    if (scope->leg_count == 0)
        return fail(error, NO_REPLICAT_FITS, options->directory);
    return scope_has_stream(scope) || fail(error, CUTOVER_NOT_LIVE, options->directory);
}

static void print_leftovers(const json_t *leftovers)
{
    command_print(json_array_size(leftovers) > 0 ? "Left for a person:"
                                                 : "Nothing is left for a person.");
    for (size_t i = 0; i < json_array_size(leftovers); i++) {
        const json_t *item = json_array_get(leftovers, i);
        const char *name = json_get_text(item, "name");
        const char *detail = json_get_text(item, "detail");
        command_print("  %s%s%s%s%s", json_get_text(item, "kind"), name[0] != '\0' ? " " : "", name,
                      detail[0] != '\0' ? ": " : "", detail);
    }
}

static void conclude(Cutover *cutover, Listing *listing, bool is_finished, const Error *fault)
{
    bool has_compared = fault == NULL || fault->id == MESSAGE_CUTOVER_DIFFERS;
    json_t *more = json_object();
    json_put_flag(more, "finished", is_finished);
    json_put_text(more, "position", is_finished ? buffer_text(&cutover->position) : NULL);
    json_object_set_new(more, "left",
                        has_compared ? json_incref(cutover->leftovers) : json_array());
    differences_conclude(listing, cutover->verifier, more, has_compared ? NULL : fault);
    json_decref(more);
    if (fault == NULL && !listing->is_json)
        print_leftovers(cutover->leftovers);
    fflush(stdout);
    if (is_finished)
        log_message(CUTOVER_DONE, buffer_text(&cutover->position));
    else if (fault == NULL)
        log_message(CUTOVER_PREPARED, BOOKMARK_DAYS);
}

int command_cutover(const Options *options)
{
    Scope scope = {0};
    Host host = {0};
    Verifier verifier = {&scope};
    Cutover cutover = {&host, &verifier};
    Listing listing;
    Error error;
    bool only_prepares = options->values[OPTION_PREPARE] != NULL;
    bool ok =
        differences_listen(&listing, &verifier, options, &error) &&
        find_scope(&scope, options, &error) && host_open(&host, &scope, true, &error) &&
        ((!only_prepares && cutover_is_prepared(&scope)) || cutover_prepare(&cutover, &error)) &&
        (only_prepares || cutover_finish(&cutover, &error));
    host_close(&host);
    conclude(&cutover, &listing, ok && !only_prepares, ok ? NULL : &error);
    int status = command_conclude(ok, &error);
    cutover_free(&cutover);
    verifier_free(&verifier);
    scope_close(&scope);
    return !ok && error.id == MESSAGE_CUTOVER_DIFFERS ? EXIT_DIFFERENT : status;
}
