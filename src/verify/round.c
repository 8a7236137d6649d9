#include "verify/round.h"

#include "base/crash_point.h"
#include "base/stop.h"
#include "drivers/registry.h"

enum {
    FIRST_DELAY_MS = 200,
    FIRST_HALT_MS = 1000,
    MOST_TRIES = 6, /* each with twice the times of the one before */
    LOADING_PAUSE_MS = 500,
};

static void close_connections(Round *round)
{
    for (size_t i = 0; i < PARAMS_MOST_CONNECTIONS; i++) {
        if (round->views[i] != NULL)
            round->source->driver->snapshot_close(round->views[i]);
        registry_close_target(round->readers[i]);
        round->views[i] = NULL;
        round->readers[i] = NULL;
    }
}

void round_close(Round *round)
{
    pairings_free(&round->pairings);
    close_connections(round);

    /* What the writer has not committed must be gone before the replicats go on. */
    registry_close_target(round->writer);
    if (round->options.host != NULL)
        host_release(round->options.host, &(Error){0});
    registry_close_source(round->source);
    table_def_list_free(&round->tables);
    *round = (Round){0};
}

static bool open_readers(Round *round, Error *error)
{
    TargetOptions options = scope_target_options(round->options.scope, true);
    bool ok = true;
    for (size_t i = 0; ok && (i == 0 || i < round->options.connections); i++)
        ok = (round->readers[i] = registry_open_target(&options, error)) != NULL;
    return ok;
}

static bool freeze_readers(Round *round, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < round->options.connections; i++)
        ok = round->readers[i]->driver->freeze(round->readers[i], error);
    return ok;
}

static bool describe(Round *round, Error *error)
{
    table_def_list_free(&round->tables);
    return round->source->driver->describe(round->source, &round->tables, error);
}

static bool take_snapshot(Round *round, Error *error)
{
    const Map *only = round->options.only;
    SourceOptions options = scope_source_options(round->options.scope);
    Arena arena = {0};
    TableName *names = NULL;
    for (size_t i = 0; only != NULL && i < round->tables.count; i++) {
        const TableDef *table = round->tables.items[i];
        if (map_get(only, table->label, strlen(table->label)) != NULL)
            *ARENA_PUSH(&arena, names, options.loaded_count) = table->name;
    }
    options.loaded = names;
    options.needs_no_position = round->options.host == NULL;
    bool ok = round->source->driver->snapshot_open(&options, round->views,
                                                   round->options.connections, error);
    arena_free(&arena);
    return ok;
}

static bool check_place(Round *round, Error *error)
{
    const Host *host = round->options.host;
    Target *target = round->readers[0];
    TargetCheckpoint checkpoint = {0};
    bool ok = target->driver->read_checkpoint(target, &checkpoint, error);
    buffer_free(&checkpoint.source_position);

    /* A login that may not read the checkpoint sees none. */
    return ok && (checkpoint.trail.incarnation == 0 ||
                  trail_position_equal(checkpoint.trail, host->halts[0]) ||
                  fail(error, MEETING_ELSEWHERE, host->scope->legs[0].replicat->name));
}

/* Else the first to arrive would wait for the slowest's whole backlog. */
static bool gather(Round *round, Error *error)
{
    Buffer mark = {0};
    bool ok = round->options.scope->leg_count == 1 ||
              host_drain(round->options.host, round->source, 1, &mark, error);
    buffer_free(&mark);
    return ok;
}

static bool try_to_meet(Round *round, int attempt, MeetingAnswer *answer, Error *error)
{
    Host *host = round->options.host;
    bool writes = round->options.writes;
    close_connections(round);
    if (!gather(round, error) || !open_readers(round, error) || !describe(round, error) ||
        !host_invite(host, FIRST_DELAY_MS << attempt, writes ? 0 : FIRST_HALT_MS << attempt,
                     error) ||
        !take_snapshot(round, error))
        return false;
    crash_point("verify-snapshot-taken");
    if (!host_meet(host, round->views[0]->position, answer, error))
        return false;
    crash_point("verify-met");
    if (*answer == ANSWER_MET && !freeze_readers(round, error))
        return false;
    if (*answer == ANSWER_MET && !host_is_still_met(host))
        *answer = ANSWER_LEFT;
    return ((*answer == ANSWER_MET && writes) || host_release(host, error)) &&
           (*answer != ANSWER_MET || check_place(round, error));
}

static bool meet(Round *round, Error *error)
{
    for (int attempt = 0; attempt < MOST_TRIES;) {
        MeetingAnswer answer = ANSWER_NONE;
        if (!try_to_meet(round, attempt, &answer, error))
            return false;
        if (answer == ANSWER_MET)
            return true;
        if (answer != ANSWER_LOADING)
            attempt++;
        else if (!stop_sleep_ms(LOADING_PAUSE_MS, error))
            return false;
    }
    return fail(error, MEETING_MISSED, round->options.scope->legs[0].replicat->name, MOST_TRIES);
}

static bool look(Round *round, Error *error)
{
    return open_readers(round, error) && describe(round, error) &&
           (round->options.connections == 0 ||
            (take_snapshot(round, error) && freeze_readers(round, error)));
}

bool round_open(Round *round, const RoundOptions *options, Error *error)
{
    *round = (Round){*options};
    SourceOptions source = scope_source_options(options->scope);
    TargetOptions target = scope_target_options(options->scope, false);
    return (round->source = registry_open_source(&source, error)) != NULL &&
           (!options->writes || (round->writer = registry_open_target(&target, error)) != NULL) &&
           (options->host != NULL ? meet(round, error) : look(round, error)) &&
           pairings_find(&round->pairings, options->scope, &round->tables, options->only,
                         round->readers[0], error);
}
