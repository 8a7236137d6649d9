#include "extract/start.h"

#include "base/crash_point.h"
#include "base/log.h"
#include "base/text.h"
#include "drivers/registry.h"
#include "extract/catalog.h"
#include "extract/checkpoint.h"
#include "extract/extract.h"
#include "extract/load.h"

SourceOptions extract_source_options(const Group *group)
{
    return (SourceOptions){
        .url = group->url,
        .name = group->params.name,
        .selects = params_selects,
        .selection = &group->params,
        .may_alter_tables = group->params.prepare_source,
        .bulk_lag = group->params.bulk_lag_bytes,
    };
}

SourcePurpose extract_source_purpose(const Group *group, bool resuming)
{
    return (SourcePurpose){
        .resuming = resuming,
        .loading = group->params.autoload == AUTOLOAD_ALL,
        .load_connections = (unsigned)group->params.load_connections,
    };
}

bool extract_check_first_start(const Group *group, Source *source, Findings *findings, Error *error)
{
    const Params *params = &group->params;
    const SourceDriver *driver = source->driver;
    SourceRetention retention = {0};
    if (params->start_at != NULL && !driver->is_position(params->start_at))
        return fail(error, POSITION_INVALID, params->start_at);
    if (!driver->retention(source, &retention, error))
        return false;

    /* Without a load, the user may well have made the hold for us, before taking a backup. */
    if (retention.held && params->autoload == AUTOLOAD_ALL)
        findings_add(findings, NAME_TAKEN, source->holder, params->name);
    if (params->start_at != NULL && !driver->reached(params->start_at, retention.position))
        findings_add(findings, START_NOT_HELD, params->start_at, retention.position);
    return true;
}

static TrailOptions trail_options(Extract *extract)
{
    return (TrailOptions){extract->run->group->trail, buffer_text(&extract->state.identity),
                          extract->params->trail_file_bytes};
}

static bool recover(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    if (!checkpoint_read(state, error))
        return false;
    TrailOptions options = trail_options(extract);
    extract->trail = trail_writer_recover(&options, state->trail, state_replay, state, error);
    return extract->trail != NULL;
}

/* The first checkpoint is on disk before anything is made in the source, so that after a crash we
 * can tell our own objects there from another deployment's. */
static bool create(Extract *extract, Error *error)
{
    const Group *group = extract->run->group;
    Findings findings = {0};
    TrailMark mark;
    bool has_mark = false;
    if (!trail_mark_read(group->trail, &mark, &has_mark, error))
        return false;
    if (has_mark && extract->run->status.source_position.size > 0)
        return fail(error, CHECKPOINT_LOST, group->checkpoint_path);
    if (!extract_check_first_start(group, extract->source, &findings, error) ||
        !findings_report(&findings, error) || !group_forget(group, error))
        return false;

    buffer_set_text(&extract->state.identity, extract->source->identity);
    TrailOptions options = trail_options(extract);
    extract->trail = trail_writer_create(&options, error);
    return extract->trail != NULL && extract_checkpoint(extract, error);
}

static bool resume_source(Extract *extract, const json_t *saved, Error *error)
{
    ExtractState *state = &extract->state;
    SourceResume resume = {buffer_text(&state->position), buffer_text(&state->emitted), saved};
    return extract->driver->resume(extract->source, &resume, error);
}

static bool establish(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    const char *start_at = extract->params->start_at;
    Buffer position = {0};
    bool ok = extract->driver->establish(extract->source, &position, error);
    crash_point("source-established");
    if (ok && start_at != NULL && !extract->driver->reached(start_at, buffer_text(&position)))
        ok = fail(error, START_NOT_HELD, start_at, buffer_text(&position));
    if (ok) {
        buffer_set_text(&state->position, buffer_text(&position));
        buffer_set_text(&state->emitted, buffer_text(&position));
        buffer_set_text(&state->start_at, start_at != NULL ? start_at : "");
    }
    buffer_free(&position);
    return ok && resume_source(extract, NULL, error) && extract_checkpoint(extract, error);
}

bool extract_start(Extract *extract, Error *error)
{
    /* The trail is mended first, so that a replicat need not wait for a source that is down. */
    Run *run = extract->run;
    ExtractState *state = &extract->state;
    if (file_exists(run->group->checkpoint_path) && !recover(extract, error))
        return false;

    extract->source = registry_open_source(&extract->source_options, error);
    if (extract->source == NULL)
        return false;
    const SourceDriver *driver = extract->driver = extract->source->driver;
    if (extract->trail != NULL &&
        !text_equal(buffer_text(&state->identity), extract->source->identity))
        return fail(error, SOURCE_REPLACED, extract->source->identity,
                    buffer_text(&state->identity));

    bool established = state->position.size > 0;
    if (!driver->claim(extract->source, error) ||
        !file_make_directory(run->group->spool_directory, error) ||
        (extract->trail == NULL && !create(extract, error)) ||
        (established && !resume_source(extract, state->source_state, error)))
        return false;

    /* The goal is set before the catalog is read, so that no table older than it is missed. */
    if (run->once && run->once_goal.size == 0 &&
        !driver->mark(extract->source, &run->once_goal, error))
        return false;
    if (!catalog_start(extract, error) || (!established && !establish(extract, error)) ||
        !load_define_tables(extract, error))
        return false;
    log_message(EXTRACT_STARTED, state->table_count, buffer_text(&state->position));
    run_note_working(run);
    return true;
}
