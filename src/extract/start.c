#include "extract/start.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/text.h"
#include "deployment/copies.h"
#include "extract/catalog.h"
#include "extract/checkpoint.h"
#include "extract/load.h"
#include "extract/outlets.h"
#include "extract/rebuild.h"
#include "extract/release.h"
#include "extract/resync.h"
#include "extract/succession.h"
#include "extract/terms.h"
#include "trail/lineage.h"

/* The first checkpoint is on disk before anything is made in the source, so that after a crash we
 * can tell our own objects there from another deployment's. */
static bool create(Extract *extract, Error *error)
{
    const Group *group = extract->run->group;
    Findings findings = {0};
    TrailMark mark;
    bool has_mark = false;
    if (!trail_mark_read(group->trails[0].path, &mark, &has_mark, error))
        return false;
    if (has_mark && extract->run->status.source_position.size > 0)
        return fail(error, CHECKPOINT_LOST, group->checkpoint_path);
    if (!outlets_check_free(extract, error) ||
        !extract_check_first_start(group, extract->source, &findings, error) ||
        !findings_report(&findings, error) || !group_forget(group, error))
        return false;

    buffer_set_text(&extract->state.identity, extract->source->identity);
    return outlets_create(extract, error) && extract_checkpoint(extract, error);
}

/* The end of what consumers may have seen. */
static const char *furthest_emitted(Extract *extract)
{
    ExtractState *state = &extract->state;
    const char *furthest = buffer_text(&state->position);
    for (size_t i = 0; i < state->outlet_count; i++) {
        if (!extract->driver->reached(furthest, buffer_text(&state->outlets[i].emitted)))
            furthest = buffer_text(&state->outlets[i].emitted);
    }
    return furthest;
}

static bool resume_source(Extract *extract, const json_t *saved, Error *error)
{
    SourceResume resume = {buffer_text(&extract->state.position), furthest_emitted(extract), saved};
    return extract->driver->resume(extract->source, &resume, error);
}

static bool establish(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    bool reloads = json_get_flag(state->outlets[0].follows, LINEAGE_RELOADS);
    const char *start_at = reloads ? NULL : extract_first_position(extract->run->group);
    Buffer position = {0};
    rebuild_mark_reloads(extract);
    bool takes_over = !reloads && extract->params->take_over != NULL;
    bool ok = takes_over ? extract->driver->take_over(extract->source, &position, error)
                         : extract->driver->establish(extract->source, start_at, &position, error);
    crash_point("source-established");
    if (ok && start_at != NULL && !extract->driver->reached(start_at, buffer_text(&position)))
        ok = fail(error, START_NOT_HELD, start_at, buffer_text(&position));
    if (ok) {
        buffer_set_text(&state->position, buffer_text(&position));
        buffer_set_text(&state->start_at, start_at != NULL ? start_at : "");
    }
    buffer_free(&position);

    /* BEGIN NOW meant the moment of the ADD, when there may have been no parameters yet. */
    char added[CLOCK_TEXT_SIZE];
    const GroupEntry *entry = &extract->run->group->entry;
    if (ok && start_at == NULL && !reloads && !takes_over && !extract->holds_only &&
        entry->by_command)
        log_message(CAPTURE_BEGINS_LATE, clock_format(entry->added_us, added));
    return ok && resume_source(extract, NULL, error) &&
           outlets_mark_beginning(extract, false, error) && extract_checkpoint(extract, error);
}

/* ALTER EXTRACT can move the beginning on, but never back. */
static bool resume(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    const char *wanted = extract->run->group->entry.begin.position;
    bool moved = wanted != NULL && !text_equal(wanted, buffer_text(&state->start_at));
    if (!resume_source(extract, state->source_state, error))
        return false;
    if (moved && !extract->driver->is_position(wanted))
        return fail(error, POSITION_INVALID, wanted);
    if (moved && !extract->driver->reached(wanted, furthest_emitted(extract)))
        return fail(error, START_NOT_HELD, wanted, furthest_emitted(extract));
    if (moved)
        buffer_set_text(&state->start_at, wanted);
    return outlets_mark_beginning(extract, !moved, error);
}

/* Leaves the extract with its trails and a checkpoint, unless a rebuild is put off. */
static bool take_up(Extract *extract, bool known, bool starts_over, RebuildOutcome *outcome,
                    Error *error)
{
    if (starts_over)
        return rebuild_start_over(extract, error) && resync_all_remove(extract->run->group, error);
    if (known)
        return outlets_check_free(extract, error) && outlets_create(extract, error);
    return rebuild_extract(extract, outcome, error) &&
           (*outcome != REBUILD_NOT_NEEDED || create(extract, error));
}

/* A first start that was cut short is still to reload its tables, if its trails say so. */
static void recall_lineage(Extract *extract)
{
    for (size_t i = 0; i < extract->state.outlet_count; i++) {
        Outlet *outlet = &extract->state.outlets[i];
        json_t *header = lineage_read_header(outlet->setting->path);
        json_decref(outlet->follows);
        outlet->follows = json_incref(json_object_get(header, "follows"));
        json_decref(header);
    }
}

static bool check_same_source(Extract *extract, bool known, Error *error)
{
    const char *identity = buffer_text(&extract->state.identity);
    return !known || text_equal(identity, extract->source->identity) ||
           fail(error, SOURCE_REPLACED, extract->source->identity, identity);
}

/* The trails are mended first, so that a replicat need not wait for a source that is down. */
static bool claim_with_files(Extract *extract, bool starts_over, bool *known, Error *error)
{
    *known = !starts_over && file_exists(extract->run->group->checkpoint_path);
    return (!*known ||
            (checkpoint_read(&extract->state, error) && outlets_recover(extract, error))) &&
           extract_open_source(extract, error) && check_same_source(extract, *known, error) &&
           extract->driver->claim(extract->source, error);
}

/* Nothing is touched before the claim is ours. A hold that another copy has made is left to it. */
static bool claim_hosted(Extract *extract, bool starts_over, bool *known, RebuildOutcome *outcome,
                         Error *error)
{
    bool another_ran_last = false;
    if (!extract_open_source(extract, error) ||
        !succession_look(extract, starts_over, &another_ran_last, error))
        return false;
    if (extract->holds_only && another_ran_last) {
        log_message(REBUILD_PUT_OFF, extract->params->name);
        *outcome = REBUILD_PUT_OFF;
        return true;
    }
    return extract->driver->claim(extract->source, error) &&
           succession_seize(extract, starts_over, known, error) &&
           check_same_source(extract, *known, error);
}

bool extract_start(Extract *extract, Error *error)
{
    Run *run = extract->run;
    ExtractState *state = &extract->state;
    bool starts_over = resync_all_is_waiting(run->group);
    bool known = false;
    RebuildOutcome outcome = REBUILD_NOT_NEEDED;
    if (copies_are_possible(run->group)
            ? !claim_hosted(extract, starts_over, &known, &outcome, error)
            : !claim_with_files(extract, starts_over, &known, error))
        return false;
    const SourceDriver *driver = extract->driver;
    if (outcome != REBUILD_PUT_OFF && !(file_make_directory(run->group->spool_directory, error) &&
                                        take_up(extract, known, starts_over, &outcome, error)))
        return false;
    if (outcome == REBUILD_PUT_OFF)
        return true;
    bool established = state->position.size > 0;
    if (!established)
        recall_lineage(extract);
    if (!release_start(extract, error) || (established && !resume(extract, error)))
        return false;

    /* The goal is set before the catalog is read, so that no table older than it is missed. */
    if (run->once && run->once_goal.size == 0 &&
        !driver->mark(extract->source, &run->once_goal, error))
        return false;
    return catalog_start(extract, error) && (established || establish(extract, error)) &&
           (extract->release == NULL ||
            (extract_checkpoint(extract, error) && release_checkpoint(extract, true, error))) &&
           load_define_tables(extract, error);
}
