#include "deployment/group.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/url.h"
#include "deployment/connection.h"
#include "deployment/directory.h"
#include "trail/store.h"

enum {
    DEFAULT_TRAIL_FILE_BYTES = 64 * 1024 * 1024,
    DEFAULT_HOSTED_FILE_BYTES = 16 * 1024 * 1024, /* a reader fetches a file from its beginning */
};

const char *group_kind_name(GroupKind kind)
{
    return kind == GROUP_EXTRACT ? "extract" : kind == GROUP_PATH ? "distpath" : "replicat";
}

bool group_is_task(const Group *group)
{
    return group->reads_tables || group->ends;
}

bool group_is_pump(const Group *group)
{
    return group->kind == GROUP_PATH && group->entry.destination.host == NULL;
}

bool group_matches(const Group *group, GroupPattern pattern)
{
    unsigned kinds = group->kind | (group_is_pump(group) ? GROUP_EXTRACT : 0);
    return (kinds & pattern.kinds) != 0 && name_pattern_matches(pattern.name, group->name);
}

const char *group_url_variable(GroupKind kind)
{
    return kind == GROUP_EXTRACT ? "TAILRACE_SOURCE_URL" : "TAILRACE_TARGET_URL";
}

static const char *in_own_case(NamePattern name, Arena *arena)
{
    char *text = arena_text(arena, name.text);
    return text == NULL || name.quoted ? text : text_lower(text);
}

TableName group_checkpoint_table(TablePattern name, Arena *arena)
{
    return (TableName){in_own_case(name.schema, arena), in_own_case(name.table, arena)};
}

static void name_files(Group *group, const char *directory, const char *name)
{
    Arena *arena = &group->arena;
    group->directory = directory;
    group->name = name = text_lower(arena_text(arena, name));
    group->params_path = deployment_params_path(directory, name, arena);
    group->entry_path = arena_format(arena, "%s/dirchk/%s.group", directory, name);
    group->copy_path = arena_format(arena, "%s/dirchk/%s.copy", directory, name);
    group->spill_directory = arena_format(arena, "%s/dirtmp", directory);
    group->status_path = arena_format(arena, "%s/dirchk/%s.status", directory, name);
    group->stats_path = arena_format(arena, "%s/dirchk/%s.stats", directory, name);
    group->loads_path = arena_format(arena, "%s/dirchk/%s.loads", directory, name);
    group->history_path = arena_format(arena, "%s/dirchk/%s.schema", directory, name);
    group->feedback_path = arena_format(arena, "%s/dirchk/%s.feedback", directory, name);
    group->report_path = arena_format(arena, "%s/dirrpt/%s.rpt", directory, name);
    group->lock_path = arena_format(arena, "%s/dirpcs/%s.lock", directory, name);
}

static const char *full_path(Group *group, const char *trail)
{
    /* A replicat's EXTFILE may be given as its first file. */
    uint64_t sequence = 0;
    char *bare = group->kind != GROUP_EXTRACT ? trail_of_file(trail, &sequence) : NULL;
    if (bare != NULL && sequence == 0)
        trail = arena_text(&group->arena, bare);
    free(bare);
    return deployment_trail_path(group->directory, trail, &group->arena);
}

/* What is only a cache must never be taken for, or replace, the checkpoint of a trail in files. */
static void name_checkpoint(Group *group)
{
    Arena *arena = &group->arena;
    const char *stem = arena_format(arena, "%s/dirchk/%s", group->directory, group->name);
    bool is_cache = group->trail_count > 0
                        ? trail_is_hosted(group->trails[0].path)
                        : !file_exists(arena_format(arena, "%s.cpe", stem)) &&
                              file_exists(arena_format(arena, "%s.cache.cpe", stem));
    group->checkpoint_path = arena_format(arena, "%s%s.cpe", stem, is_cache ? ".cache" : "");
    group->spool_directory = arena_format(arena, "%s%s.spool", stem, is_cache ? ".cache" : "");
}

/* An extract writes the trails that its parameters name, and a replicat reads that of its entry. */
static void combine(Group *group)
{
    const GroupEntry *entry = &group->entry;
    Params *params = &group->params;
    group->kind = entry->kind != 0 ? entry->kind
                                   : params->kind & (GROUP_EXTRACT | GROUP_REPLICAT | GROUP_PATH);
    group->destination = entry->destination.host != NULL ? entry->destination : params->destination;
    if (group->destination.trail == NULL)
        group->destination.trail = entry->destination.trail;
    group->reads_tables = entry->reads_tables || params->reads_tables;
    group->ends = entry->ends || params->ends;
    if (params->name == NULL)
        params->name = group->name;

    bool by_entry =
        group->kind == GROUP_EXTRACT ? params->trail_count == 0 : entry->trail_count > 0;
    group->trail_count = by_entry ? entry->trail_count : params->trail_count;
    group->trails = arena_new(&group->arena, group->trail_count, sizeof(TrailSetting));
    for (size_t i = 0; i < group->trail_count; i++) {
        TrailSetting *trail = &group->trails[i];
        *trail = by_entry ? entry->trails[i] : params->trails[i];
        trail->path = full_path(group, trail->path);
        for (size_t j = 0; j < entry->trail_count && trail->file_bytes == 0; j++) {
            if (text_equal(full_path(group, entry->trails[j].path), trail->path))
                trail->file_bytes = entry->trails[j].file_bytes;
        }
        if (trail->file_bytes == 0)
            trail->file_bytes =
                trail_is_hosted(trail->path) ? DEFAULT_HOSTED_FILE_BYTES : DEFAULT_TRAIL_FILE_BYTES;
    }
    name_checkpoint(group);

    TablePattern table = params->checkpoint_table;
    const char *spelled = entry->checkpoint_table;
    if (spelled != NULL)
        table_pattern_read(&spelled, 1, &group->arena, &table);
    group->checkpoint_table = group_checkpoint_table(table, &group->arena);
}

void group_init(Group *group, const char *directory, Params *params)
{
    *group = (Group){.params = *params};
    *params = (Params){0};
    name_files(group, directory, group->params.group);
    combine(group);
}

static NamePattern copy_name(NamePattern name, Arena *arena)
{
    return (NamePattern){arena_text(arena, name.text), name.quoted};
}

/* What GLOBALS says, and what is wrong with it, becomes part of each group's parameters. */
static void read_globals(Group *group)
{
    const char *path = deployment_globals_path(group->directory, &group->arena);
    if (!file_exists(path))
        return;
    Params *params = &group->params;
    Params globals;
    if (!params_load(path, &globals, &(Error){0}))
        findings_add_all(&params->findings, &globals.findings);
    params->exclude_wildcards_only |= globals.exclude_wildcards_only;
    params->checkpoint_table.schema = copy_name(globals.checkpoint_table.schema, &params->arena);
    params->checkpoint_table.table = copy_name(globals.checkpoint_table.table, &params->arena);
    params_free(&globals);
}

bool group_find(Group *group, const char *directory, const char *name, Error *error)
{
    *group = (Group){0};
    name_files(group, directory, name);
    name_checkpoint(group);
    if (!is_group_name(group->name))
        return fail(error, GROUP_UNKNOWN, name, group->params_path);
    if (file_exists(group->params_path))
        params_load(group->params_path, &group->params, &(Error){0});
    read_globals(group);
    bool ok = entry_read(group->entry_path, &group->arena, &group->entry, error);
    combine(group);
    return ok;
}

static bool check_hosted_trails(const Group *group, Error *error)
{
    const char *unfit = group->kind == GROUP_PATH ? "be sent on a path; read it where it is needed"
                        : group->reads_tables     ? "take a SOURCEISTABLE load; use AUTOLOAD"
                        : group->trail_count > 1  ? "share its extract with another trail"
                                                  : NULL;
    for (size_t i = 0; i < group->trail_count; i++) {
        const char *trail = group->trails[i].path;
        if (!trail_check_name(trail, error))
            return false;
        if (unfit != NULL && trail_is_hosted(trail))
            return fail(error, TRAIL_HOSTED_UNFIT, trail, unfit);
    }
    return true;
}

static bool check_parameters(Group *group, Error *error)
{
    const Params *params = &group->params;
    if (!file_exists(group->params_path))
        return fail(error, GROUP_UNKNOWN, group->name, group->params_path);
    if (!findings_check(&params->findings, error))
        return false;
    if (params->kind == GROUP_PATH && group->entry.kind != GROUP_PATH)
        return fail(error, PUMP_NOT_ADDED, group->params_path, group->name);
    if (group->kind == 0 || params->kind != group->kind)
        return fail(error, GROUP_OF_OTHER_KIND, group->params_path,
                    group->kind != 0 ? group_kind_name(group->kind) : "group", group->name);
    if (params->group != NULL && !text_equal(params->group, group->name))
        return fail(error, GROUP_MISNAMED, group->params_path, params->group);
    if (group->trail_count == 0)
        return fail(error, TRAIL_NOT_GIVEN, group->name);
    if (params->trail_count > 0 &&
        !text_equal(full_path(group, params->trails[0].path), group->trails[0].path))
        return fail(error, TRAIL_GIVEN_TWICE, group->name, group->trails[0].path,
                    params->trails[0].path);
    for (size_t i = 0; group->kind == GROUP_EXTRACT && i < group->entry.trail_count; i++) {
        const char *added = full_path(group, group->entry.trails[i].path);
        bool written = false;
        for (size_t j = 0; j < group->trail_count; j++)
            written |= text_equal(group->trails[j].path, added);
        if (!written)
            findings_add(&group->params.findings, TRAIL_NOT_WRITTEN, added);
    }
    for (size_t i = 0; i < group->trail_count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (text_equal(group->trails[i].path, group->trails[j].path))
                return fail(error, TRAIL_SPELLED_TWICE, group->params_path, group->trails[i].path);
        }
    }
    return check_hosted_trails(group, error);
}

static bool prepare_path(Group *group, Error *error)
{
    const char *added = group->entry.destination.trail;
    if (!group_is_pump(group))
        return !file_exists(group->params_path) ||
               fail(error, PATH_HAS_PARAMETERS, group->params_path, group->name);
    return check_parameters(group, error) &&
           (added == NULL || text_equal(added, group->destination.trail) ||
            fail(error, PUMP_TRAIL_DIFFERS, group->name, added, group->destination.trail));
}

bool group_prepare(Group *group, Error *error)
{
    if (group->kind == GROUP_PATH)
        return prepare_path(group, error);
    if (!check_parameters(group, error) ||
        !connection_url(group->directory, &group->params.login, &group->arena, &group->url, error))
        return false;
    const char *full = getenv(group_url_variable(group->kind));
    char *bare = full != NULL ? url_without_secrets(full) : NULL;
    if (text_equal(bare, group->url))
        group->url = arena_text(&group->arena, full);
    free(bare);
    return true;
}

bool group_open(Group *group, const char *directory, const char *name, Error *error)
{
    return group_find(group, directory, name, error) && group_prepare(group, error);
}

void group_close(Group *group)
{
    file_close(&group->lock);
    params_free(&group->params);
    arena_free(&group->arena);
    *group = (Group){0};
}

bool group_lock(Group *group, Error *error)
{
    if (group->lock.path != NULL)
        return true;
    if (!deployment_make_directories(group->directory, error) ||
        !deployment_lock(&group->lock, group->lock_path, group->name, error) ||
        !entry_read(group->entry_path, &group->arena, &group->entry, error))
        return false;
    combine(group);
    return true;
}

bool group_save_entry(Group *group, Error *error)
{
    if (group->entry.added_us == 0)
        group->entry.added_us = clock_wall_us();
    combine(group);
    return entry_write(group->entry_path, &group->entry, error);
}

bool group_ensure_entry(Group *group, Error *error)
{
    if (group->entry.kind != 0)
        return true;
    group->entry.kind = group->kind;
    return group_save_entry(group, error);
}

void group_swap_environment(const Group *group, SavedEnvironment *saved)
{
    const Params *params = &group->params;
    bool entering = saved->values == NULL;
    if (entering)
        saved->values = arena_new(&saved->arena, params->environment_count, sizeof(char *));
    for (size_t i = 0; entering && i < params->environment_count; i++)
        saved->values[i] = arena_text(&saved->arena, getenv(params->environment[i].name));
    for (size_t i = 0; i < params->environment_count; i++) {
        const char *value = entering ? params->environment[i].value : saved->values[i];
        environment_set(params->environment[i].name, value);
    }
    tzset();
    if (!entering) {
        arena_free(&saved->arena);
        saved->values = NULL;
    }
}

static int compare_groups(const void *a, const void *b)
{
    const Group *first = a;
    const Group *second = b;
    return first->kind != second->kind ? (int)first->kind - (int)second->kind
                                       : strcmp(first->name, second->name);
}

static bool add_groups(GroupList *list, const char *directory, const char *folder,
                       const char *suffix, Error *error)
{
    char *path = memory_format("%s/%s", directory, folder);
    FileList files;
    bool ok = file_list(path, suffix, &files, error);
    for (size_t i = 0; ok && i < files.count; i++) {
        const char *name = text_lower(
            arena_slice(&files.arena, files.names[i], strlen(files.names[i]) - strlen(suffix)));
        bool wanted = is_group_name(name);
        for (size_t j = 0; j < list->count; j++)
            wanted &= !text_equal(list->items[j].name, name);
        if (!wanted)
            continue;
        list->items = memory_grow(list->items, list->count, sizeof(Group));
        Group *group = &list->items[list->count];
        ok = group_find(group, directory, name, error);
        if (ok && group->kind != 0)
            list->count++;
        else
            group_close(group);
    }
    if (list->count > 0)
        qsort(list->items, list->count, sizeof(Group), compare_groups);
    arena_free(&files.arena);
    free(path);
    return ok;
}

bool group_list_open(GroupList *list, const char *directory, Error *error)
{
    *list = (GroupList){0};
    return add_groups(list, directory, "dirchk", ".group", error);
}

bool group_list_open_all(GroupList *list, const char *directory, Error *error)
{
    return group_list_open(list, directory, error) &&
           add_groups(list, directory, "dirprm", ".prm", error);
}

void group_list_close(GroupList *list)
{
    for (size_t i = 0; i < list->count; i++)
        group_close(&list->items[i]);
    free(list->items);
    *list = (GroupList){0};
}

pid_t group_process(const Group *group)
{
    return deployment_lock_holder(group->lock_path);
}

bool group_remove_spools(const Group *group, Error *error)
{
    FileList spools = {0};
    bool ok = file_list(group->spool_directory, "", &spools, error);
    for (size_t i = 0; ok && i < spools.count; i++)
        ok = file_remove(
            arena_format(&spools.arena, "%s/%s", group->spool_directory, spools.names[i]), error);
    arena_free(&spools.arena);
    return ok;
}

bool group_forget_position(const Group *group, Error *error)
{
    /* The checkpoint goes first: without it, the next start ignores whatever else is left. */
    return file_remove(group->checkpoint_path, error) &&
           file_sync_parent(group->checkpoint_path, error) &&
           file_remove(group->status_path, error) && file_remove(group->stats_path, error) &&
           file_remove(group->loads_path, error) && file_remove(group->history_path, error) &&
           file_remove(group->feedback_path, error) && group_remove_spools(group, error);
}

bool group_forget(const Group *group, Error *error)
{
    bool ok = group_forget_position(group, error);
    for (size_t i = 0; ok && group->kind == GROUP_EXTRACT && i < group->trail_count; i++)
        ok = trail_is_hosted(group->trails[i].path) || trail_remove(group->trails[i].path, error);
    return ok;
}
