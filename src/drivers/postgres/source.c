#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"
#include "drivers/postgres/events.h"
#include "drivers/postgres/inventory.h"
#include "drivers/postgres/log_reader.h"
#include "drivers/postgres/logging.h"
#include "drivers/postgres/news.h"
#include "drivers/postgres/notes.h"
#include "drivers/postgres/postgres.h"
#include "drivers/postgres/preflight.h"
#include "drivers/postgres/publication.h"
#include "drivers/postgres/slot.h"
#include "drivers/postgres/snapshot.h"
#include "drivers/postgres/survey.h"
#include "drivers/postgres/takeover.h"
#include "drivers/postgres/tracking.h"

static void close_source(Source *base)
{
    PgSource *source = pg_source(base);
    pg_log_close(source);
    pg_close(&source->control);
    pg_survey_free(&source->survey);
    buffer_free(&source->catalog_digest);
    pg_tracking_free(source);
    pg_news_free(source);
    arena_free(&source->arena);
    free(source);
}

static bool identify(PgSource *source, Error *error)
{
    Pg *pg = &source->control;
    Buffer text = {0};
    bool ok = pg_take_text(pg_query(pg, error,
                                    "SET synchronous_commit = local;" /* we wait for no standby */
                                    "SELECT format('" PG_ENGINE " system %s database %s',"
                                    " system_identifier, d.oid) FROM pg_control_system(),"
                                    " pg_database d WHERE datname = current_database()"),
                           &text);
    source->base.identity = arena_text(&source->arena, buffer_text(&text));
    ok = ok && pg_read_instance(pg, &text, error);
    source->base.instance = arena_text(&source->arena, buffer_text(&text));
    buffer_free(&text);
    return ok;
}

static Source *open_source(const SourceOptions *options, Error *error)
{
    PgSource *source = memory_new(1, sizeof(PgSource));
    source->base.driver = &postgres_source;
    source->options = *options;
    source->object_name = arena_format(&source->arena, "tailrace_%s", options->name);
    source->base.holder = arena_format(&source->arena, "replication slot %s", source->object_name);
    if (pg_connect(&source->control, options->url, "source",
                   options->quick ? PG_QUICK : PG_ORDINARY, error) &&
        identify(source, error))
        return &source->base;
    close_source(&source->base);
    return NULL;
}

static bool reached(const char *position, const char *other)
{
    return pg_lsn(position) >= pg_lsn(other);
}

static bool is_position(const char *text)
{
    uint64_t lsn = 0;
    return pg_lsn_parse(text, &lsn);
}

/* A copy that has lost the lock may still have the slot, until its keepalives run out. Its session
 * may block on its last words, and so need telling twice. */
static bool evict_former_reader(PgSource *source, Error *error)
{
    enum {
        MOST_TRIES = 20,
        PAUSE_MS = 50,
    };
    bool was_there = true;
    for (int tries = 0; was_there && tries < MOST_TRIES; tries++) {
        if ((tries > 0 && !stop_sleep_ms(PAUSE_MS, error)) ||
            !pg_take_flag(
                pg_query(&source->control, error,
                         "SELECT count(pg_terminate_backend(a.pid)) > 0 FROM pg_replication_slots s"
                         " JOIN pg_stat_activity a ON a.pid = s.active_pid WHERE s.slot_name = $1"
                         " AND a.usename = current_user"
                         " AND a.application_name = current_setting('application_name')",
                         source->object_name),
                &was_there))
            return false;
    }
    return true;
}

static bool claim(Source *base, Error *error)
{
    PgSource *source = pg_source(base);
    Pg *pg = &source->control;
    if (!source->options.has_standby)
        return pg_claim(pg, source->options.name, error);
    return pg_shorten_keepalives(pg, error) && pg_claim(pg, source->options.name, error) &&
           evict_former_reader(source, error);
}

/* The end of the log will not do: an asynchronous commit may lie beyond what is flushed, and so
 * beyond what can be read. A commit of our own flushes all before it. */
static bool mark(Source *base, Buffer *position, Error *error)
{
    Pg *pg = &pg_source(base)->control;
    return pg_take_text(pg_query(pg, error,

                                 "SELECT pg_logical_emit_message(true, 'tailrace', ''::text)"),
                        position);
}

static bool drop_hold(Source *base, Error *error)
{
    return pg_slot_drop(pg_source(base), error);
}

/* The slot goes first: it is what can harm the source, and it is useless without the rest. */
static bool drop(Source *base, Error *error)
{
    return drop_hold(base, error) && pg_notes_drop(base, error) &&
           pg_publication_drop(pg_source(base), error);
}

static bool names(Source *base, Buffer *list, Error *error)
{
    return pg_take_text(pg_query(&pg_source(base)->control, error,
                                 "SELECT string_agg(substr(n, 10), ' ' ORDER BY n) FROM ("
                                 " SELECT slot_name::text FROM pg_replication_slots"
                                 " WHERE database = current_database() AND NOT temporary"
                                 " UNION SELECT pubname::text FROM pg_publication UNION SELECT"
                                 " substring(nspname FROM '^(.*)[$]notes$') FROM pg_namespace) o(n)"
                                 " WHERE n ~ '^tailrace_[a-z0-9_]+$'"),
                        list);
}

const SourceDriver postgres_source = {
    .engine = PG_ENGINE,
    .events = &pg_event_dialect,
    .open = open_source,
    .close = close_source,
    .reached = reached,
    .is_position = is_position,
    .position_number = pg_lsn,
    .describe = pg_survey,
    .preflight = pg_preflight,
    .estimate_rows = pg_estimate_rows,
    .retention = pg_retention,
    .take_inventory = pg_take_inventory,
    .find_writer = pg_find_writer,
    .catalog_changed = pg_catalog_changed,
    .logging = pg_logging,
    .set_logging = pg_set_logging,
    .claim = claim,
    .resume = pg_resume,
    .follow = pg_follow,
    .forget = pg_forget,
    .prepare = pg_prepare,
    .capture = pg_capture,
    .examine = pg_examine,
    .find_renamed = pg_find_renamed,
    .tidy = pg_tidy,
    .establish = pg_establish,
    .check_predecessor = pg_check_predecessor,
    .take_over = pg_take_over,
    .save = pg_save,
    .mark = mark,
    .read = pg_log_read,
    .release = pg_log_release,
    .read_notes = pg_notes_read,
    .write_notes = pg_notes_write,
    .drop_notes = pg_notes_drop,
    .drop_hold = drop_hold,
    .drop = drop,
    .names = names,
    .snapshot_open = pg_snapshot_open,
    .snapshot_close = pg_snapshot_close,
    .plan_chunks = pg_plan_chunks,
    .read_chunk = pg_read_chunk,
    .keys_below = pg_keys_below,
    .read_keys = pg_read_keys,
};
