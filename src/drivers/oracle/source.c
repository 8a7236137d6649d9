#include <inttypes.h>

#include "base/log.h"
#include "drivers/oracle/delivery.h"
#include "drivers/oracle/events.h"
#include "drivers/oracle/hold.h"
#include "drivers/oracle/inventory.h"
#include "drivers/oracle/logging.h"
#include "drivers/oracle/miner.h"
#include "drivers/oracle/oracle.h"
#include "drivers/oracle/own_tables.h"
#include "drivers/oracle/preflight.h"
#include "drivers/oracle/recording.h"
#include "drivers/oracle/retention.h"
#include "drivers/oracle/server.h"
#include "drivers/oracle/snapshot.h"
#include "drivers/oracle/tracking.h"
#include "drivers/oracle/url.h"
#include "model/table_def_json.h"

static bool find_owner(OraSource *source, const OraContainer *container, int64_t object,
                       int64_t *table_id, Error *error)
{
    int64_t found = 0;
    Ora *ora = ora_visit(source, container->name, error);
    if (ora == NULL || !ora_look_up_object(ora, object, &found, NULL, NULL, error) ||
        (found == 0 && !ora_read_scn(ora, &source->unplaced_until, error)))
        return false;
    *table_id = found != 0 ? ora_table_id(container->id, found) : 0;
    ora_record_owner(source, ora_table_id(container->id, object), *table_id);
    return true;
}

static bool read_lobs(OraSource *source, const TableDef *table, uint64_t scn, Value *row,
                      Arena *arena, Error *error)
{
    Ora *ora = ora_visit(source, table->name.container, error);
    if (ora == NULL || !ora_read_lobs_at(ora, table, scn, row, arena, error))
        return false;
    ora_record_lobs(source, table, scn, row);
    return true;
}

static const OraFeed server_feed = {
    .advance = ora_mine, .find_owner = find_owner, .read_lobs = read_lobs};

static void close_source(Source *base)
{
    OraSource *source = ora_source(base);
    ora_record_close(source);
    ora_miner_free(source);
    ora_close(&source->roaming);
    ora_close(&source->control);
    ora_source_free(source);
}

static bool identify(OraSource *source, Error *error)
{
    Ora *ora = &source->control;
    Buffer text = {0};

    /* A PDB that is cloned anew has the name and the objects of the last, but not its DBID. */
    OraRows rows = ora_query(ora, error, "SELECT DBID, CON_DBID FROM V$DATABASE");
    if (ora_next(&rows))
        source->base.identity = arena_format(
            &source->arena, ORA_ENGINE " database %" PRIu64 " container %s (%" PRIu64 ")",
            ora_number(&rows, 0), ora->container, ora_number(&rows, 1));
    bool ok =
        (ora_finish(&rows) || ora_blame_grants(ora, error)) && ora_read_instance(ora, &text, error);
    source->base.instance = arena_text(&source->arena, buffer_text(&text));
    buffer_free(&text);
    return ok;
}

static Source *open_source(const SourceOptions *options, Error *error)
{
    OraSource *source = ora_source_new(&oracle_source, options, &server_feed);
    OraUrl url = {0};
    source->base.holder = arena_format(&source->arena, "row %s of " ORA_HOLD_TABLE, options->name);
    if (ora_url_parse(options->url, "source", &url, &source->arena, error) &&
        ora_connect(&source->control, &(OraLogin){options->url, "source", NULL, options->quick},
                    error) &&
        identify(source, error)) {
        source->recording_path = url.recording;
        return &source->base;
    }
    close_source(&source->base);
    return NULL;
}

static bool describe(Source *base, TableDefList *tables, Error *error)
{
    OraSource *source = ora_source(base);
    OraTableList list = {0};
    bool ok = (ora_survey(source, &list, error) || ora_blame_grants(&source->control, error)) &&
              ora_take_survey(source, &list, tables, error);
    ora_table_list_free(&list);
    return ok;
}

static bool estimate_rows(Source *base, const TableDef *table, uint64_t *rows, Error *error)
{
    Ora *ora = ora_visit(ora_source(base), table->name.container, error);
    return ora != NULL &&
           ora_take_number(
               ora_query(ora, error,
                         "SELECT NUM_ROWS FROM ALL_TABLES WHERE OWNER = :v1 AND TABLE_NAME = :v2",
                         table->name.schema, table->name.name),
               rows);
}

static bool claim(Source *base, Error *error)
{
    return ora_claim(&ora_source(base)->control, ora_source(base)->options.name, error);
}

static bool prepare(Source *base, Error *error)
{
    return ora_make_hold_tables(ora_source(base), error);
}

static bool capture(Source *base, const TableDef *def, const char *position, Error *error)
{
    (void)position; /* the survey has an SCN of its own, just before it */
    OraSource *source = ora_source(base);
    OraTable *table = ora_surveyed(source, def);
    if (!ora_logs_enough(table) && !source->options.may_alter_tables)
        return fail(error, ORACLE_LOGGING_MISSING, def->label);
    if (!ora_logs_enough(table) && !ora_add_logging(source, table, error))
        return false;
    ora_track_surveyed(source, def);
    return true;
}

/* A table that came by the log logs no more than its database does. Its inserts and deletes are
 * whole all the same, and an update that is not loses it. */
static bool examine(Source *base, const TableDef *def, Error *error)
{
    OraSource *source = ora_source(base);
    OraTable *table = ora_surveyed(source, def);
    if (!ora_check_capturable(table, error) || !ora_compare_with_log(source, def, error))
        return false;
    if (!ora_logs_enough(table) && source->options.may_alter_tables) {
        if (!ora_add_logging(source, table, error) && error->id != MESSAGE_LOCK_TIMEOUT)
            return false;
        source->has_news |= !ora_logs_enough(table);
    } else if (!ora_logs_enough(table) && map_get_id(&source->warned, (uint64_t)def->id) == NULL) {
        log_message(ORACLE_LOGGING_LACKING, def->label);
        map_put_id(&source->warned, (uint64_t)def->id, source);
    }
    ora_track_surveyed(source, def);
    return true;
}

static bool find_renamed(Source *base, const TableDef *table, TableDef **renamed, Error *error)
{
    OraSource *source = ora_source(base);
    Arena arena = {0};
    TableName name = {0};
    int64_t object = 0;
    Ora *ora = ora_visit(source, table->name.container, error);
    bool ok = ora != NULL &&
              ora_look_up_object(ora, table->id & UINT32_MAX, &object, &name, &arena, error);
    *renamed = ok && object != 0 && !ora_table_list_ignores(&source->survey, name)
                   ? table_def_copy(table)
                   : NULL;
    if (*renamed != NULL)
        table_def_rename(*renamed, name.schema, name.name);
    arena_free(&arena);
    return ok;
}

/* Supplemental logging stays until `drop`, since other replications may rely on it. */
static bool tidy(Source *base, Error *error)
{
    return ora_record_flush(ora_source(base), error);
}

static bool mark(Source *base, Buffer *position, Error *error)
{
    char text[ORA_POSITION_SIZE];
    uint64_t scn = 0;
    bool ok = ora_read_scn(&ora_source(base)->control, &scn, error);
    buffer_set_text(position, ora_position_format((OraPosition){scn}, text));
    ora_miner_hurry(ora_source(base));
    return ok;
}

static bool read_notes(Source *base, const char *prefix, json_t **notes, Error *error)
{
    return ora_notes_read(ora_source(base), ora_source(base)->options.name, prefix, notes, error);
}

static bool write_notes(Source *base, const json_t *changes, Error *error)
{
    return ora_notes_write(ora_source(base), ora_source(base)->options.name, changes, error);
}

static bool drop_notes(Source *base, Error *error)
{
    return ora_notes_drop(ora_source(base), ora_source(base)->options.name, error);
}

static bool names(Source *base, Buffer *list, Error *error)
{
    OraSource *source = ora_source(base);
    if (!ora_find_hold_tables(source, error))
        return false;
    if (!source->has_own_tables)
        return true;
    OraRows rows = ora_query(&source->control, error,
                             "SELECT NAME FROM " ORA_HOLD_TABLE
                             " UNION SELECT REPLICATION FROM " ORA_NOTES_TABLE
                             " WHERE REPLICATION <> '" ORA_ALL_REPLICATIONS "' ORDER BY 1");
    while (ora_next(&rows)) {
        buffer_add_text(list, list->size > 0 ? " " : "");
        buffer_add(list, rows.values[0].data, rows.values[0].size);
    }
    return ora_finish(&rows);
}

/* What the replications of a login share goes with the last of them. */
static bool drop(Source *base, Error *error)
{
    OraSource *source = ora_source(base);
    Buffer others = {0};
    bool ok = ora_drop_hold(base, error) && drop_notes(base, error) &&
              names(base, &others, error) &&
              (others.size > 0 ||
               (ora_restore_logging(source, error) && ora_drop_hold_tables(source, error)));
    buffer_free(&others);
    return ok;
}

const SourceDriver oracle_source = {
    .engine = ORA_ENGINE,
    .odd_values = ODD_NULS,
    .events = &ora_event_dialect,
    .open = open_source,
    .close = close_source,
    .reached = ora_reached,
    .is_position = ora_is_position,
    .position_number = ora_position_scn,
    .describe = describe,
    .preflight = ora_preflight,
    .estimate_rows = estimate_rows,
    .retention = ora_retention,
    .take_inventory = ora_take_inventory,
    .catalog_changed = ora_catalog_changed,
    .logging = ora_logging,
    .set_logging = ora_set_logging,
    .claim = claim,
    .resume = ora_resume,
    .follow = ora_follow,
    .forget = ora_forget,
    .prepare = prepare,
    .capture = capture,
    .examine = examine,
    .inherit = ora_inherit,
    .find_renamed = find_renamed,
    .tidy = tidy,
    .establish = ora_establish,
    .save = ora_save_and_remember,
    .mark = mark,
    .read = ora_read,
    .release = ora_release,
    .read_notes = read_notes,
    .write_notes = write_notes,
    .drop_notes = drop_notes,
    .drop_hold = ora_drop_hold,
    .drop = drop,
    .names = names,
    .snapshot_open = ora_snapshot_open,
    .snapshot_close = ora_snapshot_close,
    .plan_chunks = ora_plan_chunks,
    .read_chunk = ora_read_chunk,
    .keys_below = ora_keys_below,
    .read_keys = ora_read_keys,
};
