#include "drivers/postgres/takeover.h"

#include <stdlib.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "base/memory.h"
#include "drivers/postgres/slot.h"

#define OF_OTHERS(name) "NOT starts_with(" name ", 'tailrace_')"

static const char *slot_name(PgSource *source)
{
    const char *given = source->options.predecessor;
    return arena_slice(&source->arena, given, strcspn(given, ","));
}

static bool refuse(PgSource *source, const char *cause, Error *error)
{
    return fail(error, TAKEOVER_IMPOSSIBLE, slot_name(source), cause);
}

/* Leaves `position` empty if there is no such slot. */
static bool read_slot(PgSource *source, Buffer *position, Error *error)
{
    PGresult *slot = pg_query(
        &source->control, error,
        "SELECT confirmed_flush_lsn, CASE"
        " WHEN database IS DISTINCT FROM current_database() THEN 'it is not of this database'"
        " WHEN plugin <> 'pgoutput' THEN 'its plugin is not pgoutput'"
        " WHEN NOT " OF_OTHERS(
            "slot_name") " THEN 'it is one of Tailrace''s'"
                         " WHEN active THEN 'its reader is still running'"
                         " WHEN wal_status = 'lost' THEN 'the server has removed the log that it held' END"
                         " FROM pg_replication_slots WHERE slot_name = $1",
        slot_name(source));
    bool exists = PQntuples(slot) > 0;
    buffer_set_text(position, exists ? PQgetvalue(slot, 0, 0) : "");
    bool ok = slot != NULL && (!exists || pg_text(slot, 0, 1) == NULL ||
                               refuse(source, pg_text(slot, 0, 1), error));
    PQclear(slot);
    return ok;
}

/* A slot does not say which publication its reader asks for. */
static bool find_publication(PgSource *source, const char **name, Error *error)
{
    const char *comma = strchr(source->options.predecessor, ',');
    PGresult *found =
        pg_query(&source->control, error,
                 "SELECT pubname, pubinsert AND pubupdate AND pubdelete, pubtruncate"
                 " FROM pg_publication WHERE pubname = $1 OR $1 = '' AND " OF_OTHERS("pubname"),
                 comma != NULL ? comma + 1 : "");
    const char *cause = NULL;
    if (PQntuples(found) == 0)
        cause = "its publication does not exist";
    else if (PQntuples(found) > 1)
        cause = "there are several publications, and its own is not named";
    else if (!pg_flag(found, 0, 1))
        cause = "its publication lacks inserts, updates or deletes";
    else if (!pg_flag(found, 0, 2))
        cause = "its publication lacks truncates: add them, if none is in the slot's backlog";
    else
        *name = arena_text(&source->arena, pg_text(found, 0, 0));
    return pg_discard(found) && (cause == NULL || refuse(source, cause, error));
}

bool pg_check_predecessor(Source *base, Buffer *position, Error *error)
{
    PgSource *source = pg_source(base);
    const char *publication = NULL;
    return read_slot(source, position, error) &&
           (position->size > 0 || refuse(source, "it does not exist", error)) &&
           find_publication(source, &publication, error);
}

static bool is_covered(const PgTable *table, const Map *published)
{
    if (map_get_id(published, (uint64_t)table->oid) != NULL)
        return true;
    for (size_t i = 0; i < table->part_count; i++) {
        if (table->parts[i].holds_rows &&
            map_get_id(published, (uint64_t)table->parts[i].oid) == NULL)
            return false;
    }
    return true;
}

static bool check_coverage(PgSource *source, const char *publication, Findings *findings,
                           Error *error)
{
    PGresult *members = pg_query(
        &source->control, error,
        "SELECT c.oid FROM pg_publication_tables t JOIN pg_namespace n ON nspname = schemaname"
        " JOIN pg_class c ON relnamespace = n.oid AND relname = tablename"
        " WHERE pubname = $1 AND rowfilter IS NULL AND NOT EXISTS (SELECT FROM pg_attribute"
        "  WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"
        "  AND attname <> ALL (attnames))",
        publication);
    Map published = {0};
    for (int row = 0; row < PQntuples(members); row++)
        map_put_id(&published, (uint64_t)pg_number(members, row, 0), members);
    for (size_t i = 0; members != NULL && i < source->survey.count; i++) {
        if (!is_covered(source->survey.ordered[i], &published))
            findings_add(findings, TAKEOVER_LACKS_TABLE, publication,
                         source->survey.ordered[i]->label);
    }
    map_free(&published);
    return pg_discard(members);
}

static bool point_out_idle_slots(PgSource *source, Findings *findings, Error *error)
{
    PGresult *slots = pg_query(&source->control, error,
                               "SELECT slot_name FROM pg_replication_slots WHERE NOT active"
                               " AND plugin = 'pgoutput' AND database = current_database()"
                               " AND " OF_OTHERS("slot_name"));
    for (int row = 0; row < PQntuples(slots); row++)
        findings_add(findings, TAKEOVER_POSSIBLE, pg_text(slots, row, 0));
    return pg_discard(slots);
}

/* What is wrong with the slot or the publication themselves, `pg_check_predecessor` says. */
bool pg_takeover_preflight(PgSource *source, Findings *findings, Error *error)
{
    if (source->options.predecessor == NULL)
        return point_out_idle_slots(source, findings, error);
    Buffer position = {0};
    const char *publication = NULL;
    bool is_due = read_slot(source, &position, error) &&
                  (position.size == 0 || find_publication(source, &publication, error));
    buffer_free(&position);
    if (!is_due)
        return error->id == MESSAGE_TAKEOVER_IMPOSSIBLE;
    return publication == NULL || check_coverage(source, publication, findings, error);
}

/* A new slot begins only where no transaction is left that began before it was asked for. */
static bool find_switch_point(PgSource *source, Error *error)
{
    Buffer lsn = {0};
    char *name =
        memory_format("%s_%u", source->object_name, (unsigned)PQbackendPID(source->control.conn));
    log_message(HOLD_BEING_CREATED, source->base.holder);
    bool ok =
        pg_take_text(
            pg_query(&source->control, error,
                     "SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput', true)",
                     name),
            &lsn) &&
        pg_do(&source->control, error, "SELECT pg_drop_replication_slot($1)", name);
    source->former_until = pg_lsn(buffer_text(&lsn));
    buffer_free(&lsn);
    free(name);
    return ok;
}

/* A copy is never a failover slot by itself. */
static bool allow_failover(PgSource *source, Error *error)
{
    Pg pg;
    if (!pg_connect(&pg, source->options.url, "source", PG_REPLICATION, error))
        return false;
    char *command = memory_format("ALTER_REPLICATION_SLOT %s (FAILOVER)", source->object_name);
    bool ok = pg_do(&pg, error, command);
    free(command);
    pg_close(&pg);
    return ok;
}

/* A slot cannot be renamed. A copy from a start that was cut short may be behind by now. */
static bool move_slot(PgSource *source, Error *error)
{
    const char *name = slot_name(source);
    if (!pg_slot_drop(source, error) ||
        !pg_do(&source->control, error, "SELECT pg_copy_logical_replication_slot($1, $2, false)",
               name, source->object_name))
        return false;
    crash_point("slot-copied");
    return pg_do(&source->control, error, "SELECT pg_drop_replication_slot($1)", name);
}

bool pg_take_over(Source *base, Buffer *position, Error *error)
{
    PgSource *source = pg_source(base);
    SourceRetention ours = {0};
    if (!find_publication(source, &source->former_publication, error) ||
        !find_switch_point(source, error) || !read_slot(source, position, error) ||
        (position->size > 0 && !move_slot(source, error)) || !pg_retention(base, &ours, error))
        return false;
    if (!ours.held)
        return refuse(source, "it does not exist", error);
    buffer_set_text(position, ours.position);
    log_message(SLOT_TAKEN_OVER, slot_name(source), base->holder, ours.position,
                source->former_publication);
    return source->control.version < 170000 || allow_failover(source, error);
}
