#include "manager/purge.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/consumers.h"
#include "deployment/directory.h"
#include "extract/control.h"

/* What all the rules that name a trail keep of it, taken together. */
typedef struct {
    bool use_checkpoints;
    uint64_t seconds;
    uint64_t files;
} Retention;

typedef struct {
    uint64_t *sequences; /* ascending */
    size_t count;
    Arena arena;
} TrailFiles;

static bool is_idle(const PurgeRule *rule)
{
    return !rule->use_checkpoints && rule->keep_seconds == 0 && rule->keep_files <= 1;
}

void purge_check_rules(const ManagerSettings *settings)
{
    for (size_t i = 0; i < settings->purge_count; i++) {
        if (is_idle(&settings->purges[i]))
            log_message(PURGE_RULE_IDLE, settings->purges[i].trail.text);
    }
}

/* False if no rule names the trail. */
static bool find_retention(const char *directory, const char *trail,
                           const ManagerSettings *settings, Retention *keep)
{
    Arena arena = {0};
    bool named = false;
    *keep = (Retention){.files = 1};
    for (size_t i = 0; i < settings->purge_count; i++) {
        const PurgeRule *rule = &settings->purges[i];
        NamePattern pattern = {deployment_trail_path(directory, rule->trail.text, &arena),
                               .quoted = true}; /* a path matches in its exact case */
        if (is_idle(rule) || !name_pattern_matches(pattern, trail))
            continue;
        named = true;
        keep->use_checkpoints |= rule->use_checkpoints;
        if (rule->keep_seconds > keep->seconds)
            keep->seconds = rule->keep_seconds;
        if (rule->keep_seconds == 0 && rule->keep_files > keep->files)
            keep->files = rule->keep_files;
    }
    arena_free(&arena);
    return named;
}

static bool list_files(const char *trail, TrailFiles *files, Error *error)
{
    const char *slash = strrchr(trail, '/');
    FileList entries;
    bool ok = file_list(dirname(arena_text(&files->arena, trail)), "", &entries, error);
    for (size_t i = 0; ok && i < entries.count; i++) {
        uint64_t sequence = 0;
        char *owner = trail_of_file(entries.names[i], &sequence);
        if (text_equal(owner, slash != NULL ? slash + 1 : trail))
            *ARENA_PUSH(&files->arena, files->sequences, files->count) = sequence;
        free(owner);
    }
    arena_free(&entries.arena);
    return ok;
}

/* Parameters that are faulty or missing may well have named it. */
static bool may_write(const Group *extract, const char *trail)
{
    for (size_t i = 0; i < extract->trail_count; i++) {
        if (text_equal(extract->trails[i].path, trail))
            return true;
    }
    return extract->trail_count == 0 || extract->params.findings.problem_count > 0;
}

static bool check_readers_are_known(const GroupList *groups, Error *error)
{
    for (size_t i = 0; i < groups->count; i++) {
        const Group *group = &groups->items[i];
        if (group->kind == GROUP_REPLICAT && group->trail_count == 0 &&
            file_exists(group->status_path))
            return fail(error, PURGE_READER_UNKNOWN, group->name);
    }
    return true;
}

/* Lowers `*first_kept` to the file from which the trail's extract would recover. */
static bool keep_for_writer(const GroupList *groups, const char *trail, uint64_t *first_kept,
                            Error *error)
{
    for (size_t i = 0; i < groups->count; i++) {
        const Group *group = &groups->items[i];
        uint64_t needed = UINT64_MAX;
        if (group->kind == GROUP_EXTRACT && may_write(group, trail) &&
            !extract_oldest_needed(group, trail, &needed, error))
            return false;
        if (needed < *first_kept)
            *first_kept = needed;
    }
    return true;
}

static bool is_old_enough(const char *path, uint64_t seconds)
{
    struct stat facts;
    return seconds == 0 || (stat(path, &facts) == 0 &&
                            clock_wall_us() / 1000000 - facts.st_mtime > (int64_t)seconds);
}

/* A trail that is made anew uses the same names, for files that nobody has read. */
static bool is_still(const char *trail, uint64_t incarnation)
{
    TrailMark mark;
    bool found = false;
    return trail_mark_read(trail, &mark, &found, &(Error){0}) && found &&
           mark.durable.incarnation == incarnation;
}

/* Oldest first, and never past a file that stays, so that the trail has no gap at any time. */
static bool remove_files(const char *trail, const Retention *keep, TrailPosition first_kept,
                         uint64_t first_unapplied, Error *error)
{
    TrailFiles files = {0};
    bool ok = list_files(trail, &files, error);
    bool removable = true;
    for (size_t i = 0; ok && removable && files.count - i > keep->files; i++) {
        uint64_t sequence = files.sequences[i];
        char *path = trail_file_path(trail, sequence);
        removable = sequence < first_kept.sequence && is_old_enough(path, keep->seconds) &&
                    is_still(trail, first_kept.incarnation);
        ok = !removable || file_remove(path, error);
        if (ok && removable && sequence < first_unapplied)
            log_message(PURGE_REMOVED, path);
        else if (ok && removable)
            log_message(PURGE_REMOVED_UNAPPLIED, path);
        free(path);
    }
    arena_free(&files.arena);
    return ok;
}

static bool purge_trail(const char *directory, const GroupList *groups, const char *trail,
                        const Retention *keep, Error *error)
{
    TrailMark mark;
    TrailPosition slowest;
    bool found = false;
    if (!check_readers_are_known(groups, error) || !trail_mark_read(trail, &mark, &found, error))
        return false;
    if (!found || !consumers_purge_limit(directory, trail, &slowest))
        return true;
    TrailPosition first_kept = mark.boundary;
    if (keep->use_checkpoints && slowest.sequence < first_kept.sequence)
        first_kept.sequence = slowest.sequence;
    crash_point("purge-planned");
    return keep_for_writer(groups, trail, &first_kept.sequence, error) &&
           remove_files(trail, keep, first_kept, slowest.sequence, error);
}

/* Whether the trail is new to the set. */
static bool add_to_set(Map *set, const char *trail)
{
    void **place = map_place(set, trail, strlen(trail));
    bool is_new = *place == NULL;
    *place = set;
    return is_new;
}

void purge_trails(Purger *purger, const char *directory, const ManagerSettings *settings)
{
    if (settings->purge_count == 0)
        return;
    GroupList groups;
    Map visited = {0};
    Map held_up = {0};
    bool listed = group_list_open(&groups, directory, &(Error){0});
    for (size_t i = 0; listed && i < groups.count; i++) {
        for (size_t j = 0; j < groups.items[i].trail_count; j++) {
            const char *trail = groups.items[i].trails[j].path;
            Retention keep;
            Error error;
            if (!add_to_set(&visited, trail) ||
                !find_retention(directory, trail, settings, &keep) ||
                purge_trail(directory, &groups, trail, &keep, &error))
                continue;
            add_to_set(&held_up, trail);
            if (map_get(&purger->held_up, trail, strlen(trail)) == NULL)
                log_message(PURGE_HELD_UP, trail, error.text);
        }
    }
    map_free(&purger->held_up);
    purger->held_up = held_up;
    map_free(&visited);
    group_list_close(&groups);
}

void purge_free(Purger *purger)
{
    map_free(&purger->held_up);
}
