#include "drivers/postgres/publication.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "drivers/postgres/preflight.h"
#include "drivers/postgres/watch.h"

enum {
    COMMENT_FORMAT = 1,
};

/* The application's statements may queue behind a lock that we wait for, so we wait only briefly:
 * just past the time after which the server cancels an autovacuum for us. */
static const char begin_briefly[] =
    "BEGIN; SELECT set_config('lock_timeout', least(500 + 1000 *"
    " extract(epoch FROM current_setting('deadlock_timeout')::interval), 5000)::int::text, true)";

/* Leaves the connection fit for use after a lock timeout. */
static PGresult *query(PgSource *source, Buffer *sql, Error *error)
{
    PGresult *result = pg_query(&source->control, error, buffer_text(sql));
    buffer_free(sql);
    if (result == NULL && error->id == MESSAGE_LOCK_TIMEOUT)
        pg_do(&source->control, error, "ROLLBACK");
    return result;
}

static bool run(PgSource *source, Buffer *sql, Error *error)
{
    return pg_discard(query(source, sql, error));
}

bool pg_alter_briefly(PgSource *source, const char *statement, Error *error)
{
    Buffer sql = {0};
    buffer_format(&sql, "%s; %s; COMMIT", begin_briefly, statement);
    return run(source, &sql, error);
}

static json_t *read_identities(PgSource *source, Error *error)
{
    Buffer text = {0};
    bool ok = pg_take_text(pg_query(&source->control, error,
                                    "SELECT obj_description(oid, 'pg_publication')"
                                    " FROM pg_publication WHERE pubname = $1",
                                    source->object_name),
                           &text);
    json_t *comment = json_loads(buffer_text(&text), 0, NULL);
    json_t *stored = json_object_get(comment, "identities");
    int64_t format = json_get_number(comment, "tailrace");
    ok = ok &&
         (format <= COMMENT_FORMAT || fail(error, FORMAT_UNKNOWN, source->object_name, format));
    json_t *identities = !ok ? NULL : json_is_object(stored) ? json_incref(stored) : json_object();
    json_decref(comment);
    buffer_free(&text);
    return identities;
}

/* Takes over `identities`. */
static void add_comment(const PgSource *source, json_t *identities, Buffer *sql)
{
    Buffer text = {0};
    json_move_to_buffer(
        json_pack("{s:i, s:o}", "tailrace", COMMENT_FORMAT, "identities", identities), &text);
    buffer_format(sql, "COMMENT ON PUBLICATION %s IS ", source->object_name);
    buffer_add_quoted(sql, buffer_text(&text), '\'');
    buffer_free(&text);
}

/* Options that were changed and changed back leave only a new xmin. So does a new owner. */
static bool check_options(PgSource *source, const PGresult *row, Error *error)
{
    bool altered = source->publication_stamp != 0 &&
                   source->publication_stamp != pg_number(row, 0, 1) &&
                   source->publication_owner == pg_number(row, 0, 2);
    if (!pg_flag(row, 0, 0) || altered)
        return fail(error, CAPTURE_TAMPERED, source->object_name,
                    pg_flag(row, 0, 0)
                        ? "its options were changed"
                        : "it does not publish every change of each partition by itself");
    source->publication_stamp = pg_number(row, 0, 1);
    source->publication_owner = pg_number(row, 0, 2);
    return true;
}

bool pg_publication_ensure(PgSource *source, bool may_create, Error *error)
{
    PGresult *row = pg_query(&source->control, error,
                             "SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate"
                             " AND NOT pubviaroot AND NOT puballtables, xmin, pubowner"
                             " FROM pg_publication WHERE pubname = $1",
                             source->object_name);
    bool exists = PQntuples(row) > 0;
    bool ok = row != NULL && (!exists || check_options(source, row, error));
    PQclear(row);
    if (!ok || exists)
        return ok;
    if (!may_create)
        return fail(error, CAPTURE_TAMPERED, source->object_name, "it was dropped");

    /* Unless they are published, generated columns make updates fail under identity FULL. */
    Buffer sql = {0};
    buffer_format(&sql, "CREATE PUBLICATION %s%s;", source->object_name,
                  source->control.version >= 180000 ? " WITH (publish_generated_columns = stored)"
                                                    : "");
    add_comment(source, json_object(), &sql);
    if (!run(source, &sql, error))
        return false;
    log_message(SOURCE_OBJECT_CREATED, "publication", source->object_name);
    return pg_publication_ensure(source, false, error);
}

/* The survey may be old. So `sql`, which begins a transaction and locks the part by its name, is
 * committed only if that is still this part, and it has an identity. Otherwise the part counts as
 * locked, and waits for the next survey. */
static bool commit_if_same(PgSource *source, PgPart *part, Buffer *sql, Error *error)
{
    buffer_format(
        sql,
        "; SELECT (SELECT m.oid FROM pg_publication_rel m JOIN pg_publication p"
        " ON p.oid = prpubid WHERE pubname = '%s' AND prrelid = c.oid) FROM pg_class c"
        " WHERE (relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid"
        " AND indimmediate AND CASE WHEN relreplident = 'd' OR relkind = 'p' THEN indisprimary"
        " WHEN relreplident = 'i' THEN indisreplident END)) AND oid = %" PRId64
        " AND oid = to_regclass(",
        source->object_name, part->oid);
    buffer_add_quoted(sql, part->name, '\'');
    buffer_add_char(sql, ')');
    PGresult *result = query(source, sql, error);
    bool is_same = PQntuples(result) > 0;
    if (is_same)
        part->membership = pg_number(result, 0, 0);
    if (!pg_discard(result) && error->id != MESSAGE_OBJECT_MISSING)
        return false;
    return pg_do(&source->control, error, is_same ? "COMMIT" : "ROLLBACK") &&
           (is_same || fail(error, LOCK_TIMEOUT, "source", "a table has just changed"));
}

static bool set_identity(PgSource *source, const PgTable *table, PgPart *part, Error *error)
{
    const char *statement = pg_identity_statement(table, part, &source->survey.arena);
    if (!source->options.may_alter_tables) {
        fail(error, IDENTITY_MISSING, part->name);
        error_add_hint(error, "%s;", statement);
        return false;
    }
    json_t *identities = read_identities(source, error);
    if (identities == NULL)
        return false;
    char oid[24];
    snprintf(oid, sizeof(oid), "%" PRId64, part->oid);
    if (json_object_get(identities, oid) == NULL)
        json_object_set_new(
            identities, oid,
            json_pack("[s#, I]", &part->identity, 1, (json_int_t)part->identity_index));

    Buffer sql = {0};
    buffer_format(&sql, "%s; %s;", begin_briefly, statement);
    add_comment(source, identities, &sql);
    if (!commit_if_same(source, part, &sql, error))
        return false;
    log_message(SOURCE_TABLE_ALTERED, statement);
    part->logs_key = true;
    return true;
}

static bool publish(PgSource *source, PgPart *part, Error *error)
{
    Buffer sql = {0};
    buffer_format(&sql, "%s; ALTER PUBLICATION %s ADD TABLE ONLY %s", begin_briefly,
                  source->object_name, part->name);
    return commit_if_same(source, part, &sql, error);
}

static bool unpublish(PgSource *source, const char *name, Error *error)
{
    Buffer sql = {0};
    buffer_format(&sql, "%s; ALTER PUBLICATION %s DROP TABLE ONLY %s; COMMIT", begin_briefly,
                  source->object_name, name);
    return run(source, &sql, error);
}

bool pg_publication_add_partitions(PgSource *source, PgTable *table, Error *error)
{
    bool ok = true;
    for (size_t i = 1; ok && table->publish_root && i < table->part_count; i++) {
        PgPart *part = &table->parts[i];
        if (part->holds_rows && part->is_owned && part->membership == 0)
            ok = publish(source, part, error);
    }
    return ok;
}

bool pg_publication_add(PgSource *source, PgTable *table, Error *error)
{
    /* The identities come first: a published table without one refuses every update. */
    bool ok = true;
    for (size_t i = 0; ok && i < table->part_count; i++) {
        if (table->parts[i].holds_rows && !table->parts[i].logs_key)
            ok = set_identity(source, table, &table->parts[i], error);
    }
    for (size_t i = 0; ok && i < table->part_count; i++) {
        if (pg_part_is_published(table, &table->parts[i]) && table->parts[i].membership == 0)
            ok = publish(source, &table->parts[i], error);
    }
    ok = ok && pg_publication_add_partitions(source, table, error);
    if (ok && !pg_part_is_published(table, table->parts) && table->parts->membership != 0)
        ok = unpublish(source, table->parts->name, error);
    if (!ok && error->id != MESSAGE_IDENTITY_MISSING)
        error_wrap(error, "publishing %s", table->label);
    return ok;
}

bool pg_publication_prune(PgSource *source, Error *error)
{
    /* A table that is selected but not tracked may be one of which the log is yet to tell. */
    PGresult *members =
        pg_query(&source->control, error,
                 "SELECT c.oid, prrelid::regclass, nspname, relname FROM pg_publication_rel"
                 " JOIN pg_publication p ON p.oid = prpubid"
                 " JOIN pg_class c ON c.oid = coalesce(pg_partition_root(prrelid)::oid, prrelid)"
                 " JOIN pg_namespace n ON n.oid = relnamespace WHERE pubname = $1",
                 source->object_name);
    bool ok = members != NULL;
    for (int row = 0; ok && row < PQntuples(members); row++) {
        int64_t oid = pg_number(members, row, 0);
        TableName name = {pg_text(members, row, 2), pg_text(members, row, 3),
                          PQdb(source->control.conn)};
        if (oid == source->watch_table || map_get_id(&source->tracked, (uint64_t)oid) != NULL ||
            source->options.selects(source->options.selection, name))
            continue;
        ok = unpublish(source, pg_text(members, row, 1), error);
    }
    PQclear(members);
    return ok;
}

/* The comment holds only numbers and letters; the server makes the statement from its catalog. */
static bool restore_identity(PgSource *source, const char *oid, const json_t *old, Error *error)
{
    const char *letter = json_string_value(json_array_get(old, 0));
    char index[24];
    snprintf(index, sizeof(index), "%" PRId64, (int64_t)json_integer_value(json_array_get(old, 1)));
    PGresult *result = pg_query(
        &source->control, error,
        "SELECT format('ALTER TABLE %s REPLICA IDENTITY %s', oid::regclass,"
        " CASE $2 WHEN 'n' THEN 'NOTHING' WHEN 'i' THEN coalesce((SELECT 'USING INDEX ' ||"
        "  quote_ident(relname) FROM pg_class WHERE oid = $3), 'DEFAULT') ELSE 'DEFAULT' END),"
        " " PG_PUBLICATION_THAT_NEEDS_IDENTITY " FROM pg_class c WHERE oid = $1",
        oid, letter != NULL ? letter : "d", index);
    bool ok = result != NULL;
    if (PQntuples(result) > 0 && pg_text(result, 0, 1) != NULL) {
        log_message(IDENTITY_KEPT, pg_text(result, 0, 1), pg_text(result, 0, 0));
    } else if (PQntuples(result) > 0) {
        ok = pg_do(&source->control, error, pg_text(result, 0, 0));
        if (ok)
            log_message(SOURCE_TABLE_ALTERED, pg_text(result, 0, 0));
    }
    PQclear(result);
    return ok;
}

bool pg_publication_drop(PgSource *source, Error *error)
{
    bool exists = false;
    if (!pg_take_flag(pg_query(&source->control, error,
                               "SELECT true FROM pg_publication WHERE pubname = $1",
                               source->object_name),
                      &exists))
        return false;
    json_t *identities = read_identities(source, error);
    if (identities == NULL)
        return false;

    /* One transaction, so that the record is not lost before it has been acted on. */
    Buffer sql = {0};
    buffer_format(&sql, "%s; DROP PUBLICATION IF EXISTS %s", begin_briefly, source->object_name);
    bool ok = run(source, &sql, error) && pg_watch_drop(source, identities, error);
    for (void *at = json_object_iter(identities); ok && at != NULL;
         at = json_object_iter_next(identities, at))
        ok = restore_identity(source, json_object_iter_key(at), json_object_iter_value(at), error);
    json_decref(identities);
    if (!ok || !pg_do(&source->control, error, "COMMIT"))
        return false;
    if (exists)
        log_message(SOURCE_OBJECT_DROPPED, "publication", source->object_name);
    return true;
}

bool pg_publication_retire_watch(PgSource *source, Error *error)
{
    json_t *identities = read_identities(source, error);
    if (identities == NULL)
        return false;
    Buffer sql = {0};
    bool ok = pg_do(&source->control, error, "BEGIN") && pg_watch_drop(source, identities, error);
    add_comment(source, identities, &sql);
    buffer_add_text(&sql, "; COMMIT");
    ok = ok && pg_do(&source->control, error, buffer_text(&sql));
    buffer_free(&sql);
    return ok;
}
