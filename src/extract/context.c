#include "extract/context.h"

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/stop.h"
#include "extract/checkpoint.h"

enum {
    SYNC_INTERVAL_MS = 50,
    CHECKPOINT_INTERVAL_MS = 1000,
    LONGEST_INTERVAL_MS = 15000,
};

bool extract_has_reached(Extract *extract, const char *position)
{
    return extract->driver->reached(buffer_text(&extract->state.position), position);
}

bool extract_begin_own(Extract *extract, Error *error)
{
    extract->in_trail_transaction = true;
    extract->changed_since_checkpoint = true;
    return trail_writer_append(extract->trail, &(Record){.kind = RECORD_BEGIN}, error);
}

bool extract_commit_own(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    if (extract_has_reached(extract, buffer_text(&state->emitted)))
        buffer_set_text(&state->emitted, buffer_text(&state->position));
    Record commit = {.kind = RECORD_COMMIT, .position = buffer_text(&state->emitted)};
    if (!trail_writer_append(extract->trail, &commit, error))
        return false;
    extract->in_trail_transaction = false;
    return true;
}

bool extract_write_stage(Extract *extract, RecordKind kind, CapturedTable *table,
                         const LoadProgress *progress, Error *error)
{
    Record record = {.kind = kind, .table = table->def, .load = *progress};
    if (!trail_writer_append(extract->trail, &record, error))
        return false;
    state_apply(&extract->state, &record);
    return true;
}

bool extract_sync(Extract *extract, Error *error)
{
    GroupStatus *status = &extract->run->status;
    if (!trail_writer_sync(extract->trail, error))
        return false;
    extract->synced_at_ms = clock_ms();
    status->trail = trail_writer_position(extract->trail);
    buffer_set_text(&status->source_position, buffer_text(&extract->state.position));
    status_refresh(status, extract->run->group);
    return true;
}

bool extract_keep_flowing(Extract *extract, Error *error)
{
    return clock_ms() - extract->synced_at_ms < SYNC_INTERVAL_MS ||
           (extract_sync(extract, error) && stop_check(error));
}

int64_t extract_next_due(int64_t started_ms, int interval_ms)
{
    int64_t now = clock_ms();
    int64_t rest = (now - started_ms) * 50;
    if (rest > LONGEST_INTERVAL_MS)
        rest = LONGEST_INTERVAL_MS;
    return now + (rest > interval_ms ? rest : interval_ms);
}

bool extract_checkpoint(Extract *extract, Error *error)
{
    /* The order: the trail and the spools, then the checkpoint that points into them. Only then
     * may the source be told that it can forget. */
    ExtractState *state = &extract->state;
    if (!extract_sync(extract, error) || !trail_writer_sync_mark(extract->trail, error))
        return false;
    int64_t started = clock_ms();
    state->trail = trail_writer_position(extract->trail);
    json_decref(state->source_state);
    state->source_state = extract->driver->save(extract->source);
    if (!checkpoint_write(state, error))
        return false;
    crash_point("after-checkpoint");
    extract->changed_since_checkpoint = false;
    extract->next_checkpoint_ms = extract_next_due(started, CHECKPOINT_INTERVAL_MS);
    return true;
}
