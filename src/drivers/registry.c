#include "drivers/registry.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "drivers/postgres/postgres.h"
#include "drivers/sqlite/sqlite.h"

typedef struct {
    const char *prefix;
    const SourceDriver *source;
    const TargetDriver *target;
    bool names_a_file;
} Entry;

static const Entry entries[] = {
#ifdef WITH_POSTGRES
    {"postgresql://", &postgres_source, &postgres_target, false},
    {"postgres://", &postgres_source, &postgres_target, false},
#endif
#ifdef WITH_SQLITE
    {"sqlite:", NULL, &sqlite_target, true},
#endif
    {NULL, NULL, NULL, false},
};

static const Entry *find(const char *url)
{
    const Entry *entry = entries;
    while (entry->prefix != NULL && !text_starts_with(url, entry->prefix))
        entry++;
    return entry;
}

static bool check(const char *url, bool as_source, Error *error)
{
    const Entry *found = find(url);
    if (as_source ? found->source != NULL : found->target != NULL)
        return found->names_a_file || url_check(url, error);

    /* The URL is not repeated: we cannot tell where a secret is in one that we do not know. */
    Buffer known = {0};
    for (const Entry *entry = entries; entry->prefix != NULL; entry++) {
        if (as_source ? entry->source != NULL : entry->target != NULL)
            buffer_format(&known, "%s%s", known.size > 0 ? " or " : "", entry->prefix);
    }
    fail(error, URL_UNKNOWN, as_source ? "source" : "target", buffer_text(&known));
    buffer_free(&known);
    return false;
}

const SourceDriver *registry_find_source(const char *url, Error *error)
{
    return check(url, true, error) ? find(url)->source : NULL;
}

const TargetDriver *registry_find_target(const char *url, Error *error)
{
    return check(url, false, error) ? find(url)->target : NULL;
}

Source *registry_open_source(const SourceOptions *options, Error *error)
{
    const SourceDriver *driver = registry_find_source(options->url, error);
    return driver != NULL ? driver->open(options, error) : NULL;
}

Target *registry_open_target(const TargetOptions *options, Error *error)
{
    const TargetDriver *driver = registry_find_target(options->url, error);
    return driver != NULL ? driver->open(options, error) : NULL;
}

void registry_close_source(Source *source)
{
    if (source != NULL)
        source->driver->close(source);
}

void registry_close_target(Target *target)
{
    if (target != NULL)
        target->driver->close(target);
}

char *registry_absolute_url(const char *url)
{
    const Entry *entry = find(url);
    const char *path = entry->names_a_file ? url + strlen(entry->prefix) : "/";
    char *directory = path[0] != '/' && path[0] != '\0' ? getcwd(NULL, 0) : NULL;
    if (directory == NULL)
        return memory_text(url);
    char *absolute = memory_format("%s%s/%s", entry->prefix, directory, path);
    free(directory);
    return absolute;
}
