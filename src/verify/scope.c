#include "verify/scope.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
#include "deployment/status.h"
#include "drivers/registry.h"
#include "extract/control.h"
#include "replicat/control.h"

static bool is_same_url(const char *url, const char *other)
{
    char *bare = url_without_secrets(url);
    char *other_bare = url_without_secrets(other);
    bool is_same = text_equal(bare, other_bare);
    free(bare);
    free(other_bare);
    return is_same;
}

/* Its group may have a relative path, and lack the password. */
static bool adopts(Scope *scope, Group *group, const char *url)
{
    if (!is_same_url(url, registry_absolute_url(group->url, group->directory, &scope->arena)) &&
        !is_same_url(url, registry_absolute_url(group->url, ".", &scope->arena)))
        return false;
    char *bare = url_without_secrets(url);
    if (!text_equal(bare, url))
        group->url = url;
    free(bare);
    return true;
}

/* Under another URL, the target is known by the replicat's checkpoint. */
static bool feeds(Scope *scope, Group *replicat, bool *does, Error *error)
{
    *does = adopts(scope, replicat, scope->target_url);
    if (*does || !registry_are_alike(replicat->url, scope->target_url))
        return true;
    TargetOptions options = replicat_target_options(replicat);
    TargetCheckpoint checkpoint = {0};
    options.url = scope->target_url;
    options.read_only = true;
    Target *target = registry_open_target(&options, error);
    bool ok = target != NULL && target->driver->read_checkpoint(target, &checkpoint, error);
    json_t *status = status_read(replicat);
    *does = checkpoint.trail.incarnation != 0 &&
            checkpoint.trail.incarnation == trail_position_get(status, "trail").incarnation;
    json_decref(status);
    buffer_free(&checkpoint.source_position);
    registry_close_target(target);
    return ok;
}

/* For the caller to release; NULL if the trail has none. */
static json_t *read_header(const Group *replicat)
{
    TrailMark mark;
    bool found = false;
    const char *trail = replicat->trails[0].path;
    return trail_mark_read(trail, &mark, &found, &(Error){0}) && found
               ? trail_read_header(trail, mark.durable.sequence)
               : NULL;
}

/* Under another URL, the source is known by the identity in the trail. */
static bool captures(Scope *scope, const Leg *leg, bool *does, Error *error)
{
    *does = leg->extract != NULL && adopts(scope, leg->extract, scope->source_url);
    if (*does)
        return true;
    Source *source =
        registry_open_source(&(SourceOptions){.url = scope->source_url, .name = ""}, error);
    json_t *header = read_header(leg->replicat);
    *does = source != NULL && text_equal(source->identity, json_get_text(header, "source"));
    json_decref(header);
    registry_close_source(source);
    return source != NULL;
}

static bool carries_load(const Leg *leg)
{
    json_t *header = leg->extract == NULL ? read_header(leg->replicat) : NULL;
    bool is_load =
        leg->extract != NULL ? leg->extract->reads_tables : json_get_flag(header, "load");
    json_decref(header);
    return is_load;
}

static Leg leg_of(Scope *scope, Group *replicat)
{
    for (Group *group = scope->groups.items; group < scope->groups.items + scope->groups.count;
         group++) {
        for (size_t i = 0; group->kind == GROUP_EXTRACT && i < group->trail_count; i++) {
            if (text_equal(group->trails[i].path, replicat->trails[0].path))
                return (Leg){group, i, replicat};
        }
    }
    return (Leg){.replicat = replicat};
}

static bool consider(Scope *scope, Group *replicat, Error *error)
{
    const TargetDriver *driver =
        group_prepare(replicat, error) ? registry_find_target(replicat->url, error) : NULL;
    if (driver == NULL || driver->stream != NULL)
        return driver != NULL;
    Leg leg = leg_of(scope, replicat);
    bool fits = true;
    if ((scope->target_url != NULL && !feeds(scope, replicat, &fits, error)) ||
        (fits && leg.extract != NULL && leg.extract->url == NULL &&
         !group_prepare(leg.extract, error)) ||
        (fits && scope->source_url != NULL && !captures(scope, &leg, &fits, error)))
        return false;
    if (fits)
        *ARENA_PUSH(&scope->arena, scope->legs, scope->leg_count) = leg;
    return true;
}

/* Where a one-time load has been followed by changes, those groups say what the target is to be. */
static void drop_finished_loads(Scope *scope)
{
    size_t count = 0;
    for (size_t i = 0; i < scope->leg_count; i++) {
        if (!carries_load(&scope->legs[i]))
            scope->legs[count++] = scope->legs[i];
    }
    if (count > 0)
        scope->leg_count = count;
}

static bool take_urls(Scope *scope, const char *directory, Error *error)
{
    const Leg *first = scope->legs;
    for (const Leg *leg = first; leg < first + scope->leg_count; leg++) {
        if (leg->extract == NULL)
            return fail(error, DATABASES_UNCLEAR, directory, "gets its trail from elsewhere");
        if (!is_same_url(leg->extract->url, first->extract->url) ||
            !is_same_url(leg->replicat->url, first->replicat->url))
            return fail(error, DATABASES_UNCLEAR, directory, "has several sources or targets");
    }
    if (scope->leg_count == 0)
        return fail(error, DATABASES_UNCLEAR, directory, "has no replicat into a database");
    scope->source_url = first->extract->url;
    scope->target_url = first->replicat->url;
    return true;
}

static void swap_environments(Scope *scope, bool back)
{
    const Group *groups[] = {scope->legs[0].extract, scope->legs[0].replicat};
    for (size_t step = 0; step < 2; step++) {
        size_t i = back ? 1 - step : step;
        if (groups[i] != NULL && (!back || scope->environments[i].values != NULL))
            group_swap_environment(groups[i], &scope->environments[i]);
    }
}

bool scope_find(Scope *scope, const char *directory, const char *source_url, const char *target_url,
                Error *error)
{
    *scope = (Scope){.is_deployed = true};
    if (source_url != NULL) {
        scope->source_url = registry_absolute_url(source_url, ".", &scope->arena);
        scope->target_url = registry_absolute_url(target_url, ".", &scope->arena);
    }
    bool ok = group_list_open_all(&scope->groups, directory, error);
    for (size_t i = 0; ok && i < scope->groups.count; i++)
        ok = scope->groups.items[i].kind != GROUP_REPLICAT ||
             consider(scope, &scope->groups.items[i], error);
    drop_finished_loads(scope);
    if (!ok || (source_url == NULL && !take_urls(scope, directory, error)))
        return false;
    if (scope->leg_count > 0) {
        scope->spill_directory = scope->legs[0].replicat->spill_directory;
        swap_environments(scope, false);
    }
    return true;
}

void scope_make_up(Scope *scope, Group *extract, Group *replicat)
{
    const char *temporary = getenv("TMPDIR");
    *scope = (Scope){extract->url, replicat->url,
                     temporary != NULL && temporary[0] != '\0' ? temporary : "/var/tmp"};
    *ARENA_PUSH(&scope->arena, scope->legs, scope->leg_count) = (Leg){extract, 0, replicat};
}

void scope_close(Scope *scope)
{
    if (scope->leg_count > 0)
        swap_environments(scope, true);
    group_list_close(&scope->groups);
    arena_free(&scope->arena);
    *scope = (Scope){0};
}

bool scope_has_stream(const Scope *scope)
{
    bool has = scope->is_deployed;
    for (const Leg *leg = scope->legs; has && leg < scope->legs + scope->leg_count; leg++)
        has = !carries_load(leg) && (leg->extract == NULL || extract_has_hold(leg->extract));
    return has;
}

const Group *scope_find_stopped(const Scope *scope)
{
    for (const Leg *leg = scope->legs; leg < scope->legs + scope->leg_count; leg++) {
        if (group_process(leg->replicat) == 0)
            return leg->replicat;
        if (leg->extract != NULL && group_process(leg->extract) == 0)
            return leg->extract;
    }
    return NULL;
}

static bool selects(const void *context, TableName table)
{
    const Scope *scope = context;
    bool does = false;
    for (const Leg *leg = scope->legs; leg < scope->legs + scope->leg_count; leg++)
        does |= params_selects(&(leg->extract ? leg->extract : leg->replicat)->params, table);
    return does;
}

SourceOptions scope_source_options(const Scope *scope)
{
    const Leg *leg = &scope->legs[0];
    return (SourceOptions){
        .url = scope->source_url,
        .name = (leg->extract != NULL ? leg->extract : leg->replicat)->params.name,
        .selects = selects,
        .selection = scope,
        .spill_directory = scope->spill_directory,
        .in_any_order = true,
    };
}

TargetOptions scope_target_options(const Scope *scope, bool read_only)
{
    TargetOptions options = replicat_target_options(scope->legs[0].replicat);
    options.url = scope->target_url;
    options.read_only = read_only;
    options.has_standby = false;
    return options;
}
