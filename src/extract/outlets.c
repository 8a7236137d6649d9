#include "extract/outlets.h"

#include <libgen.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "deployment/consumers.h"
#include "trail/reader.h"

static TrailOptions options_of(Extract *extract, const Outlet *outlet)
{
    return (TrailOptions){outlet->setting->path,
                          buffer_text(&extract->state.identity),
                          outlet->setting->file_bytes,
                          extract->run->group->reads_tables,
                          outlet->follows,
                          outlet->output};
}

bool outlets_recover(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        if (outlet->checkpointed.incarnation == 0)
            continue;
        TrailOptions options = options_of(extract, outlet);
        state->recovering = outlet;
        outlet->writer =
            trail_writer_recover(&options, outlet->checkpointed, state_replay, state, error);
        if (outlet->writer == NULL)
            return false;
    }
    return true;
}

static bool check_no_other_writer(const Group *group, const char *trail, Error *error)
{
    GroupList others;
    bool ok = group_list_open_all(&others, group->directory, error);
    for (const Group *other = others.items; ok && other < others.items + others.count; other++) {
        if (other->kind != GROUP_EXTRACT || text_equal(other->name, group->name) ||
            (!file_exists(other->checkpoint_path) && group_process(other) == 0))
            continue;
        for (size_t i = 0; ok && i < other->trail_count; i++)
            ok = !text_equal(other->trails[i].path, trail) ||
                 fail(error, TRAIL_IN_USE, trail, other->name);
    }
    group_list_close(&others);
    return ok;
}

static bool check_not_received(const char *trail, Error *error)
{
    char *receipt = trail_receipt_path(trail);
    bool ok = !file_exists(receipt) || fail(error, TRAIL_IS_RECEIVED, trail);
    free(receipt);
    return ok;
}

static bool has_rows_after(const char *trail, TrailPosition position)
{
    TrailReader *reader = trail_reader_new(trail, TRAIL_FOLLOW, position);
    Record record;
    bool found = false;
    while (!found && trail_reader_next(reader, &record, &(Error){0}) == TRAIL_RECORD)
        found = record.kind == RECORD_CHANGE || record.kind == RECORD_LOAD_ROW;
    trail_reader_free(reader);
    return found;
}

static bool check_free(Extract *extract, const Outlet *outlet, Error *error)
{
    const TrailSetting *trail = outlet->setting;
    const Group *group = extract->run->group;
    TrailMark mark;
    TrailPosition applied;
    bool exists = false;
    if (!check_not_received(trail->path, error) ||
        !check_no_other_writer(group, trail->path, error) ||
        !trail_mark_read(trail->path, &mark, &exists, error))
        return false;
    if (!exists || outlet->follows != NULL)
        return true;
    if (group->reads_tables)
        return trail->purge || extract->run->has_worked ||
               fail(error, LOAD_FILE_EXISTS, trail->path);
    return !consumers_oldest_needed(group->directory, trail->path, &applied) ||
           !has_rows_after(trail->path, applied) || fail(error, TRAIL_NOT_APPLIED, trail->path);
}

bool outlets_check_free(Extract *extract, Error *error)
{
    const ExtractState *state = &extract->state;
    bool ok = true;
    for (size_t i = 0; ok && i < state->outlet_count; i++)
        ok = state->outlets[i].writer != NULL || check_free(extract, &state->outlets[i], error);
    return ok;
}

bool outlets_create(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        if (outlet->writer != NULL)
            continue;
        TrailOptions options = options_of(extract, outlet);
        char *path = memory_text(options.trail);
        if (outlet->output != NULL || file_make_directory(dirname(path), error))
            outlet->writer = trail_writer_create(&options, error);
        free(path);
        if (outlet->writer == NULL)
            return false;
        outlet->is_new = true;
        buffer_set_text(&outlet->emitted, buffer_text(&state->position));
    }
    return true;
}

bool outlets_mark_beginning(Extract *extract, bool only_new, Error *error)
{
    ExtractState *state = &extract->state;
    const char *start_at = buffer_text(&state->start_at);
    bool skips = start_at[0] != '\0' && !extract_has_reached(extract, start_at);
    Record begin = {.kind = RECORD_BEGIN,
                    .transaction.position = skips ? start_at : buffer_text(&state->position)};
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        if ((outlet->is_new || !only_new) && !(trail_writer_append(outlet->writer, &begin, error) &&
                                               extract_commit_own(extract, outlet, error)))
            return false;
    }
    return true;
}

/* Recovery reads from the checkpoint's file on, so that one stays too. */
bool outlets_purge(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (size_t i = 0; extract->params->purge && i < state->outlet_count; i++) {
        Outlet *outlet = &state->outlets[i];
        TrailPosition own = outlet->checkpointed;
        TrailPosition applied;
        if (own.sequence <= outlet->purged_below ||
            !consumers_purge_limit(state->group->directory, outlet->setting->path, &applied))
            continue;
        uint64_t first = applied.sequence < own.sequence ? applied.sequence : own.sequence;
        if (first == outlet->purged_below)
            continue;
        outlet->purged_below = first;
        if (!trail_writer_purge(outlet->writer, outlet->purged_below, error))
            return false;
    }
    return true;
}

/* A reader needs the beginning of the file that it stands in. An empty transaction moves it on. */
bool outlets_renew(Extract *extract, Error *error)
{
    Outlet *outlet = &extract->state.outlets[0];
    return outlet->output == NULL || !outlet->output->store->host->file_is_old(outlet->output) ||
           (trail_writer_roll_over(outlet->writer, error) &&
            extract_begin_own(extract, outlet, error) &&
            extract_commit_own(extract, outlet, error));
}
