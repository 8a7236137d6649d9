#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/commands.h"
#include "drivers/registry.h"
#include "extract/checkpoint.h"
#include "extract/control.h"

/* What the source on the command line says of itself. */
typedef struct {
    Buffer identity;
    Buffer names; /* of the replications that it holds */
} Given;

static bool look_at(const char *url, Given *given, Error *error)
{
    Source *source = registry_open_source(&(SourceOptions){.url = url, .name = ""}, error);
    bool ok = source != NULL && source->driver->names(source, &given->names, error);
    buffer_set_text(&given->identity, ok ? source->identity : "");
    registry_close_source(source);
    return ok;
}

/* Another source may hold a replication of the same name. */
static bool holds(Given *given, const Group *group)
{
    const char *name = group->params.name;
    return text_in_list(name, strlen(name), buffer_text(&given->names)) &&
           !checkpoint_is_of_other_source(group, buffer_text(&given->identity));
}

static bool drop_in_deployment(const Options *options, GroupList *groups, Given *given, bool *found,
                               Error *error)
{
    const char *url = options->argument_count > 0 ? options->arguments[0] : NULL;
    const char *wanted = options->values[OPTION_NAME];
    char *bare_url = url != NULL ? url_without_secrets(url) : NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < groups->count; i++) {
        Group *group = &groups->items[i];
        const char *name = group->params.name;
        if (group->kind != GROUP_EXTRACT || group->reads_tables ||
            (wanted != NULL && !text_equal(wanted, name)))
            continue;
        bool prepared = group_prepare(group, error);
        char *own_url = prepared ? url_without_secrets(group->url) : NULL;
        bool same_source = url == NULL ? prepared || extract_has_hold(group)
                                       : text_equal(bare_url, own_url) || holds(given, group);
        free(own_url);
        *found |= same_source;
        ok = !same_source || ((prepared || url != NULL) && group_lock(group, error) &&
                              extract_release_log(group, url != NULL ? url : group->url, error));
    }
    free(bare_url);
    return ok;
}

static bool drop_without_deployment(const Options *options, Buffer *names, Error *error)
{
    const char *name = options->values[OPTION_NAME];
    if (options->argument_count == 0)
        return fail(error, NO_DEPLOYMENT, options->directory);
    if (name != NULL && !is_group_name(name))
        return fail(error, OPTION_WRONG, "--name", "is no name of a replication");
    if (name == NULL && names->size == 0) {
        log_message(SOURCE_CLEAN, "Tailrace");
        return true;
    }
    if (name == NULL && !is_group_name(buffer_text(names)))
        return fail(error, DROP_AMBIGUOUS, buffer_text(names));
    return extract_drop_named(options->arguments[0], name != NULL ? name : buffer_text(names),
                              error);
}

int command_drop(const Options *options)
{
    GroupList groups;
    Given given = {0};
    Error error;
    bool found = false;
    bool ok = group_list_open_all(&groups, options->directory, &error) &&
              (options->argument_count == 0 || look_at(options->arguments[0], &given, &error)) &&
              drop_in_deployment(options, &groups, &given, &found, &error) &&
              (found || drop_without_deployment(options, &given.names, &error));
    buffer_free(&given.identity);
    buffer_free(&given.names);
    group_list_close(&groups);
    return command_conclude(ok, &error);
}
