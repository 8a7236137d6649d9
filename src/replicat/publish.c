#include "replicat/publish.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "replicat/publisher.h"

enum {
    LONGEST_HOLD_MS = 5000,
};

static void warn_of_unheeded(Routes *routes)
{
    for (size_t i = 0; i < routes->params->rule_count; i++) {
        const TableRule *rule = routes->params->rules[i];
        for (const ErrorRule *each = rule->errors; each != NULL; each = each->earlier) {
            if (each->response != RESPONSE_ABEND)
                routes_say(routes, STREAM_DOES_NOT_HEED, "REPERROR",
                           "a change that it cannot take stops the replicat");
        }
        if (rule->type_maps.count > 0)
            routes_say(routes, STREAM_DOES_NOT_HEED, "TYPEMAP",
                       "the options of its URL say how types are encoded");
    }
}

Publisher *publisher_new(Applier *applier, bool (*commit_part)(void *context, Error *error),
                         void *context)
{
    Target *target = applier->routes.target;
    if (target->driver->stream == NULL)
        return NULL;
    Publisher *publisher = memory_new(1, sizeof(Publisher));
    *publisher = (Publisher){applier,     target,  target->driver->stream,
                             commit_part, context, .committed_ms = clock_ms()};
    warn_of_unheeded(&applier->routes);
    return publisher;
}

void publisher_forget(Publisher *publisher)
{
    if (publisher == NULL)
        return;
    published_forget(publisher);
    publisher->held.table = publisher->catching_up = NULL;
    publisher->origin_load = NULL;
    publisher->staged_is_between = false;
    publisher->committed_ms = clock_ms();
}

void publisher_free(Publisher *publisher)
{
    if (publisher == NULL)
        return;
    published_forget(publisher);
    trail_reader_free(publisher->staged);
    buffer_free(&publisher->position);
    buffer_free(&publisher->part_position);
    buffer_free(&publisher->held.bytes);
    free(publisher->held.values);
    free(publisher);
}

bool publisher_begin(Publisher *publisher, TrailPosition start, const char *position, Error *error)
{
    if (publisher == NULL)
        return true;
    const Transaction *transaction = &publisher->applier->circumstances.transaction;
    bool is_own = transaction->commit_time_us == 0;
    publisher->transaction_start = start;
    if ((!publisher->has_notes && !published_read_notes(publisher, error)) ||
        (!is_own && !publish_held_row(publisher, error)))
        return false;
    buffer_set_text(&publisher->position, position);
    publisher->origin = (EventOrigin){*transaction, buffer_text(&publisher->position), !is_own};
    if (is_own)
        publisher->origin.transaction.position = publisher->origin.previous_position;
    publisher->stream->set_origin(publisher->target, &publisher->origin);
    publisher->origin_load = NULL;
    publish_end_of_parts(publisher);
    return true;
}

/* A row that is held is of the version that was bound before. */
static bool meet_table(Publisher *publisher, PublishedTable *table, const TableDef *source,
                       Error *error)
{
    return table->source == source ||
           ((publisher->held.table != table || publish_held_row(publisher, error)) &&
            published_bind(publisher, table, source, error));
}

bool publisher_take(Publisher *publisher, const Record *record, Error *error)
{
    if (record->kind == RECORD_TABLE)
        return true;
    if (publisher->stream->time_left_ms(publisher->target) <= 0)
        return fail(error, STREAM_TRANSACTION_OVERDUE);
    if (record->kind == RECORD_PART)
        return publish_part(publisher, &record->transaction, error);
    PublishedTable *table = published_find(publisher, record->table->id);
    if (!meet_table(publisher, table, record->table, error))
        return false;
    switch (record->kind) {
    case RECORD_CHANGE:
        return table->part_is_repeat ||
               (publish_held_row(publisher, error) &&
                publish_row(publisher, table, &record->change, LOAD_MARK_NONE, error));
    case RECORD_DEFINE:
        return publish_held_row(publisher, error) && published_announce(publisher, table, error);
    case RECORD_DROP:
        return publish_held_row(publisher, error) && published_drop(publisher, table, error);
    default:
        return publish_load_record(publisher, table, record, error);
    }
}

bool publisher_end(Publisher *publisher, const Record *commit, Error *error)
{
    if (publisher == NULL)
        return true;
    if (publisher->loading_count > 0 && !commit->amid_loads &&
        !publisher->applier->routes.in_load_trail)
        publish_end_of_loads(publisher);
    return !publisher->origin.is_whole ||
           publisher->stream->end_transaction(publisher->target, commit->position, error);
}

bool publisher_awaits_more(const Publisher *publisher)
{
    return publisher != NULL && publisher->held.table != NULL &&
           clock_ms() - publisher->held.since_ms < LONGEST_HOLD_MS &&
           publisher->stream->time_left_ms(publisher->target) > LONGEST_HOLD_MS;
}

bool publisher_flush(Publisher *publisher, TargetCheckpoint *checkpoint, Error *error)
{
    if (publisher == NULL || !publisher->has_notes)
        return true;
    checkpoint->needed = (TrailPosition){0};
    size_t index = 0;
    for (const PublishedTable *table;
         publisher->loading_count > 0 && (table = map_next(&publisher->tables, &index)) != NULL;) {
        TrailPosition from = table->load.staged_from;
        if (from.incarnation == publisher->transaction_start.incarnation &&
            (checkpoint->needed.incarnation == 0 ||
             trail_position_compare(from, checkpoint->needed) < 0))
            checkpoint->needed = from;
    }
    publisher->committed_ms = clock_ms();
    return publish_held_row(publisher, error);
}
