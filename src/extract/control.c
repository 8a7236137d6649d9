#include "extract/control.h"

#include "base/log.h"
#include "base/text.h"
#include "deployment/consumers.h"
#include "deployment/copies.h"
#include "drivers/registry.h"
#include "extract/anchor.h"
#include "extract/checkpoint.h"
#include "extract/extract.h"
#include "extract/resync.h"
#include "extract/succession.h"
#include "extract/terms.h"
#include "trail/lineage.h"

bool extract_has_hold(const Group *group)
{
    return file_exists(group->checkpoint_path);
}

bool extract_hold_log(Group *group, Error *error)
{
    Run run = {.group = group};
    SavedEnvironment environment = {0};
    group_swap_environment(group, &environment);
    status_init(&run.status, group);
    bool ok = extract_start_only(&run, error);
    run.status.state = "stopped";
    status_write(&run.status, group);
    status_free(&run.status);
    group_swap_environment(group, &environment);
    return ok;
}

bool extract_position_now(const Group *group, Buffer *position, Error *error)
{
    SourceOptions options = extract_source_options(group);
    SavedEnvironment environment = {0};
    group_swap_environment(group, &environment);
    Source *source = registry_open_source(&options, error);
    bool ok = source != NULL && source->driver->mark(source, position, error);
    registry_close_source(source);
    group_swap_environment(group, &environment);
    return ok;
}

bool extract_drop_named(const char *url, const char *name, Error *error)
{
    Source *source = registry_open_source(&(SourceOptions){.url = url, .name = name}, error);
    bool ok = source != NULL && source->driver->claim(source, error) &&
              source->driver->drop(source, error);
    registry_close_source(source);
    if (ok)
        log_message(SOURCE_CLEAN, name);
    return ok;
}

bool extract_release_log(Group *group, const char *url, Error *error)
{
    SavedEnvironment environment = {0};
    group_swap_environment(group, &environment);
    bool ok = extract_drop_named(url, group->params.name, error) &&
              (!copies_are_possible(group) || succession_resign(group, error)) &&
              group_forget_position(group, error) && resync_all_remove(group, error);
    group_swap_environment(group, &environment);
    return ok;
}

bool extract_oldest_needed(const Group *group, const char *trail, uint64_t *sequence, Error *error)
{
    TrailPosition position = {0};
    bool ok = !extract_has_hold(group) || checkpoint_read_trail(group, trail, &position, error);
    *sequence = position.incarnation != 0 ? position.sequence : UINT64_MAX;
    return ok;
}

bool extract_release_applied(Group *group, Error *error)
{
    Run run = {.group = group};
    return !group->params.releases_on_apply || !extract_has_hold(group) ||
           extract_release_only(&run, error);
}

bool extract_find_anchor(const Group *group, bool *exists, bool *has_moved, Error *error)
{
    SourceOptions options = extract_source_options(group);
    Source *source = registry_open_source(&options, error);
    json_t *notes = NULL;
    bool ok = source != NULL && source->driver->read_notes(source, NOTE_PLACE, &notes, error);
    json_t *trails = json_object_get(json_object_get(notes, NOTE_PLACE), "trails");
    *exists = trails != NULL;
    *has_moved = false;
    for (void *at = json_object_iter(trails); at != NULL; at = json_object_iter_next(trails, at))
        *has_moved |= json_get_flag(json_object_iter_value(at), LINEAGE_RESUMED);
    json_decref(notes);
    registry_close_source(source);
    return ok;
}

/* One that runs would be back with its next report. */
static bool give_up_reporter(const char *trail, const Consumer *consumer, Arena *arena,
                             Error *error)
{
    if (!text_is_one_of(consumers_activity(consumer), "stopped abended unheard"))
        return fail(error, CONSUMER_AT_WORK, consumer->name, consumer->host);
    return trail_host(trail)->write_note(
        trail, arena_format(arena, TRAIL_READER_NOTE "%s", consumer->name), NULL, error);
}

static bool unregister(const Group *group, const char *name, bool *had_reported, Error *error)
{
    bool ok = !copies_are_possible(group) ||
              trail_host(group->trails[0].path)->refresh(group->trails[0].path, false, error);
    for (size_t trail = 0; ok && trail < group->trail_count; trail++) {
        ConsumerList list;
        ok = consumers_list(&list, group->directory, group->trails[trail].path, error);
        for (const Consumer *at = list.items; ok && at < list.items + list.count; at++) {
            if (!text_equal(at->name, name))
                continue;
            *had_reported = at->host != NULL;
            ok = *had_reported ? give_up_reporter(group->trails[trail].path, at, &list.arena, error)
                               : fail(error, CONSUMER_EXISTS, name, group->trails[trail].path);
        }
        consumers_free(&list);
    }
    return ok;
}

static bool unlist(const Group *group, Source *source, const char *name, Error *error)
{
    json_t *notes = NULL;
    json_t *changes = json_object();
    Buffer others = {0};
    bool ok = source->driver->read_notes(source, NOTE_CONSUMER, &notes, error);
    for (void *at = json_object_iter(notes); at != NULL; at = json_object_iter_next(notes, at)) {
        const char *listed = json_object_iter_key(at) + strlen(NOTE_CONSUMER);
        if (text_starts_with(listed, name) && strcspn(listed + strlen(name), "/") == 0)
            json_object_set_new(changes, json_object_iter_key(at), json_null());
        buffer_format(&others, "%s%s", others.size > 0 ? ", " : "", listed);
    }
    ok = ok &&
         (json_object_size(changes) > 0 ? source->driver->write_notes(source, changes, error)
                                        : fail(error, CONSUMER_UNKNOWN, name, group->params.name,
                                               others.size > 0 ? buffer_text(&others) : "none"));
    buffer_free(&others);
    json_decref(changes);
    json_decref(notes);
    return ok;
}

bool extract_give_up_consumer(const Group *group, const char *name, Error *error)
{
    SourceOptions options = extract_source_options(group);
    SavedEnvironment environment = {0};
    group_swap_environment(group, &environment);
    bool had_reported = false;
    Source *source = unregister(group, name, &had_reported, error)
                         ? registry_open_source(&options, error)
                         : NULL;
    bool ok = source != NULL && (unlist(group, source, name, error) ||
                                 (had_reported && error->id == MESSAGE_CONSUMER_UNKNOWN));
    registry_close_source(source);
    group_swap_environment(group, &environment);
    if (ok)
        log_message(CONSUMER_UNLISTED, name);
    return ok;
}
