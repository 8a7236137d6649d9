#include "replicat/team.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define ROW_KEY "@RANGE" /* the destination of a team's row and of a badge */

static bool recall_as(Target *target, const char *name, int64_t source_id, TableMemoryList *list,
                      Error *error)
{
    const char *own = target->name;
    target->name = name;
    bool ok = target->driver->recall_tables(target, NULL, source_id, list, error);
    target->name = own;
    return ok;
}

static bool write_as(Target *target, const char *name, const TableMemory *row, bool keeps,
                     Error *error)
{
    const char *own = target->name;
    target->name = name;
    bool ok =
        (keeps ? target->driver->remember_table : target->driver->forget_table)(target, row, error);
    target->name = own;
    return ok;
}

bool team_find_position(Target *target, const char *member, TrailPosition *position, Error *error)
{
    const char *own = target->name;
    TargetCheckpoint checkpoint = {0};
    target->name = member;
    bool ok = target->driver->settle(target, error) &&
              target->driver->read_checkpoint(target, &checkpoint, error);
    target->name = own;
    *position = checkpoint.trail;
    buffer_free(&checkpoint.source_position);
    return ok;
}

static const TableMemory *find_row(const TableMemoryList *list, TableState state)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].state == state)
            return &list->items[i];
    }
    return NULL;
}

static const TableMemory *find_memory(const TableMemoryList *list)
{
    static const TableState states[] = {TABLE_FED, TABLE_ASIDE, TABLE_ORPHANED};
    const TableMemory *found = NULL;
    for (size_t i = 0; found == NULL && i < COUNT_OF(states); i++)
        found = find_row(list, states[i]);
    return found;
}

static json_t *read_notes(const TableMemory *row)
{
    json_t *notes = row != NULL ? json_loads(row->notes, 0, NULL) : NULL;
    if (json_is_object(notes))
        return notes;
    json_decref(notes);
    return json_object();
}

static bool write_notes(const Team *team, Target *target, const char *name, TableState state,
                        const json_t *notes, Error *error)
{
    Buffer text = {0};
    json_move_to_buffer(json_deep_copy(notes), &text);
    TableMemory row = {team->source->id,           ROW_KEY, team->name,
                       team->source->label,        "",      .state = state,
                       .notes = buffer_text(&text)};
    bool ok = write_as(target, name, &row, true, error);
    buffer_free(&text);
    return ok;
}

static json_t *members_of(json_t *state)
{
    json_t *members = json_object_get(state, "members");
    return json_is_object(members) ? members : json_put_object(state, "members");
}

static bool is_same_row(const TableMemory *a, const TableMemory *b)
{
    return a == NULL || b == NULL ? a == b
                                  : text_equal(a->target_table, b->target_table) &&
                                        text_equal(a->notes, b->notes) && a->load == b->load;
}

bool team_read(Team *team, Target *target, bool *changed, Error *error)
{
    TableMemoryList rows = {0};
    arena_free(&team->own_rows.arena);
    team->own_rows = (TableMemoryList){0};
    bool ok = recall_as(target, team->name, team->source->id, &rows, error) &&
              recall_as(target, target->name, team->source->id, &team->own_rows, error);
    *changed = !is_same_row(find_row(&rows, TABLE_TEAM), find_row(&team->rows, TABLE_TEAM)) ||
               !is_same_row(find_memory(&rows), team->memory);
    arena_free(&team->rows.arena);
    team->rows = rows;
    team->memory = find_memory(&rows);
    team->badge = find_row(&team->own_rows, TABLE_BADGE);
    json_decref(team->state);
    team->state = read_notes(find_row(&rows, TABLE_TEAM));

    const json_t *self = json_object_get(members_of(team->state), target->name);
    json_t *badge = read_notes(team->badge);
    team->latest = trail_position_get(team->state, "latest");
    team->emptied = trail_position_get(team->state, "emptied");
    team->done = trail_position_get(self, "done");
    team->seen = trail_position_get(badge, "seen");
    team->is_member = team->badge != NULL && text_equal(team->badge->map, team->name) &&
                      json_equal(json_object_get(self, "share"), team->share);
    json_decref(badge);
    return ok;
}

void team_free(Team *team)
{
    program_free(team->range);
    json_decref(team->share);
    json_decref(team->state);
    json_decref(team->taken);
    arena_free(&team->own_rows.arena);
    arena_free(&team->rows.arena);
    arena_free(&team->arena);
    free(team);
}

static bool has_range(const json_t *ranges, json_int_t range)
{
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        if (json_integer_value(json_array_get(ranges, i)) == range)
            return true;
    }
    return false;
}

static json_t *ranges_of(const json_t *member)
{
    return json_object_get(json_object_get(member, "share"), "ranges");
}

bool team_has_taken(const Team *team, const Splits *splits, uint32_t range)
{
    return trail_position_equal(team->meeting, splits->transaction) &&
           has_range(team->taken, range);
}

bool team_holds(const Team *team, const Splits *splits, uint32_t range)
{
    return has_range(json_object_get(team->share, "ranges"), range) ||
           team_has_taken(team, splits, range);
}

bool team_covers(const Team *team, uint32_t range)
{
    const char *name;
    json_t *member;
    json_object_foreach(members_of(team->state), name, member)
    {
        if (has_range(ranges_of(member), range))
            return true;
    }
    return false;
}

/* The incarnation is 0 if the member has been deleted, or has left. */
static bool find_member(Target *target, const char *team, int64_t source_id, const char *member,
                        TrailPosition *position, Error *error)
{
    TableMemoryList rows = {0};
    bool ok = recall_as(target, member, source_id, &rows, error);
    const TableMemory *badge = find_row(&rows, TABLE_BADGE);
    *position = (TrailPosition){0};
    ok = ok && (badge == NULL || !text_equal(badge->map, team) ||
                team_find_position(target, member, position, error));
    arena_free(&rows.arena);
    return ok;
}

/* This replicat has met nothing of the table since it started, or it would have joined or left. */
static bool stands_here(const Splits *splits, TrailPosition position)
{
    return position.incarnation == splits->transaction.incarnation &&
           trail_position_compare(position, splits->started) >= 0 &&
           trail_position_compare(position, splits->transaction) <= 0;
}

static bool fits(const json_t *share, const json_t *member)
{
    const json_t *ranges = json_object_get(share, "ranges");
    bool ok = text_equal(json_get_text(share, "way"),
                         json_get_text(json_object_get(member, "share"), "way"));
    for (size_t i = 0; ok && i < json_array_size(ranges); i++)
        ok = !has_range(ranges_of(member), json_integer_value(json_array_get(ranges, i)));
    return ok;
}

/* Strikes out those that are gone, and those that stand here with a share that does not fit, which
 * are about to be started with a new one. A NULL `share` fits none. */
static bool make_room(json_t *state, const TableMemory *badge, const json_t *share,
                      const Splits *splits, Target *target, bool *found_any, Error *error)
{
    const char *name;
    json_t *member;
    void *next;
    json_object_foreach_safe(members_of(state), next, name, member)
    {
        TrailPosition position;
        if (text_equal(name, target->name))
            continue;
        if (!find_member(target, badge->map, badge->source_id, name, &position, error))
            return false;
        bool exists = position.incarnation != 0;
        *found_any |= exists;
        if (exists && position.incarnation != splits->transaction.incarnation)
            return fail(error, SPLIT_OTHER_TRAIL, name, badge->source_table);
        if (exists && share != NULL && fits(share, member))
            continue;
        if (exists && !stands_here(splits, position))
            return fail(error, SPLIT_DIFFERS, name, badge->source_table);
        json_object_del(members_of(state), name);
    }
    return true;
}

static bool forget_all(Target *target, const char *name, const TableMemoryList *rows, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < rows->count; i++)
        ok = write_as(target, name, &rows->items[i], false, error);
    return ok;
}

bool team_leave(const TableMemory *badge, const char *label, const Splits *splits, Target *target,
                Error *error)
{
    TableMemoryList rows = {0};
    bool ok = target->driver->lock(target, splits->source, true, error) &&
              recall_as(target, badge->map, badge->source_id, &rows, error);
    const TableMemory *memory = find_memory(&rows);
    json_t *state = read_notes(find_row(&rows, TABLE_TEAM));
    if (ok && memory != NULL && !text_equal(memory->source_table, label))
        ok = fail(error, SPLIT_RENAMED, label, memory->source_table);
    ok = ok && make_room(state, badge, NULL, splits, target, &(bool){false}, error) &&
         forget_all(target, badge->map, &rows, error) &&
         write_as(target, target->name, badge, false, error) &&
         (memory == NULL || write_as(target, target->name, memory, true, error));
    json_decref(state);
    arena_free(&rows.arena);
    return ok;
}

/* A replicat that has had the whole table until now brings what it knows of it. */
static bool hand_over_memory(const Team *team, Target *target, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < team->own_rows.count; i++) {
        const TableMemory *row = &team->own_rows.items[i];
        ok = !text_equal(row->destination, team->destination) ||
             (write_as(target, target->name, row, false, error) &&
              (team->memory != NULL || write_as(target, team->name, row, true, error)));
    }
    return ok;
}

bool team_join(Team *team, const Splits *splits, Target *target, Error *error)
{
    bool changed;
    if (team->badge != NULL && !text_equal(team->badge->map, team->name) &&
        !(team_leave(team->badge, team->source->label, splits, target, error) &&
          team_read(team, target, &changed, error)))
        return false;

    TableMemory badge = {team->source->id, .map = team->name, .source_table = team->source->label};
    bool goes_on = team->badge != NULL;
    if (!make_room(team->state, &badge, team->share, splits, target, &goes_on, error) ||
        (!goes_on && !(forget_all(target, team->name, &team->rows, error) &&
                       team_read(team, target, &changed, error))))
        return false;

    json_t *self = json_put_object(members_of(team->state), target->name);
    json_object_set(self, "share", team->share);
    if (team->badge != NULL)
        trail_position_put(self, "done", team->done);
    log_message(SPLIT_JOINED, json_get_text(team->share, "label"), team->source->label);
    return hand_over_memory(team, target, error) &&
           write_notes(team, target, team->name, TABLE_TEAM, team->state, error) &&
           (team->badge != NULL || team_note_seen(team, target, splits->transaction, error));
}

bool team_note_seen(Team *team, Target *target, TrailPosition at, Error *error)
{
    json_t *notes = json_object();
    team->seen = at;
    trail_position_put(notes, "seen", at);
    bool ok = write_notes(team, target, target->name, TABLE_BADGE, notes, error);
    json_decref(notes);
    return ok;
}

bool team_was_followed(const Team *team)
{
    TrailPosition last = team->latest.incarnation == team->seen.incarnation
                             ? team->latest
                             : trail_position_get(team->state, "former");
    return last.incarnation != team->seen.incarnation ||
           trail_position_compare(team->seen, last) >= 0;
}

bool team_note_taken(Team *team, Target *target, TrailPosition at, bool emptied, Error *error)
{
    if (team->latest.incarnation != at.incarnation)
        trail_position_put(team->state, "former", team->latest);
    if (team->latest.incarnation != at.incarnation || trail_position_compare(at, team->latest) > 0)
        team->latest = at;
    trail_position_put(team->state, "latest", team->latest);
    if (emptied)
        trail_position_put(team->state, "emptied", at);
    return write_notes(team, target, team->name, TABLE_TEAM, team->state, error) &&
           team_note_seen(team, target, at, error);
}

bool team_look_around(Team *team, Splits *splits, Target *target, bool takes_over, Error *error)
{
    const char *name;
    json_t *member;
    team->meeting = splits->transaction;
    team->is_passed = false;
    json_decref(team->taken);
    team->taken = json_array();
    json_object_foreach(members_of(team->state), name, member)
    {
        TrailPosition position;
        if (text_equal(name, target->name) ||
            trail_position_equal(trail_position_get(member, "done"), splits->transaction))
            continue;
        if (!find_member(target, team->name, team->source->id, name, &position, error))
            return false;
        if (position.incarnation == 0)
            continue;
        if (position.incarnation != splits->transaction.incarnation ||
            trail_position_compare(position, splits->committed) < 0) {
            Arena *arena = &splits->appointment_arena;
            if (splits->mode == SPLIT_MEETING)
                *ARENA_PUSH(arena, splits->awaited, splits->awaited_count) =
                    (Awaited){arena_text(arena, name), arena_text(arena, team->source->label)};
        } else if (trail_position_compare(position, splits->transaction) > 0) {
            team->is_passed = true;
        } else if (takes_over) {
            json_array_extend(team->taken, ranges_of(member));
            trail_position_put(member, "done", splits->transaction);
        }
    }
    return true;
}
