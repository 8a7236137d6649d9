#include "drivers/postgres/preflight.h"

#include "base/text.h"
#include "drivers/postgres/takeover.h"

enum {
    NEWEST_KNOWN_MAJOR = 18,
};

enum {
    SERVER_USER,
    SERVER_DATABASE,
    SERVER_WAL_LEVEL,
    SERVER_STANDBY,
    SERVER_MAY_REPLICATE,
    SERVER_MAY_CREATE,
    SERVER_SLOT_LIMIT,
    SERVER_SLOTS_USED,
    SERVER_SENDER_LIMIT,
    SERVER_SENDERS_USED,
    SERVER_KEEPS_ALL_WAL,
    SERVER_LARGE_OBJECTS,
    SERVER_ENCODING,
    SERVER_WOULD_WAIT_FOR_US,
    SERVER_HAS_SLOT,
    SERVER_OWNS_PUBLICATION, /* null if there is none */
};

/* Managed services grant replication through roles of their own. What our own slot uses, also in a
 * process that is on its way out, does not count against us. */
static const char server_query[] =
    "SELECT quote_ident(current_user), quote_ident(current_database()),"
    " current_setting('wal_level'), pg_is_in_recovery(),"
    " EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)"
    "  OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')),"
    " has_database_privilege(current_database(), 'CREATE'),"
    " current_setting('max_replication_slots'),"
    " (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1 AND NOT temporary),"
    " current_setting('max_wal_senders'),"
    " (SELECT count(*) FROM pg_stat_replication WHERE pid NOT IN (SELECT active_pid"
    "  FROM pg_replication_slots WHERE active AND starts_with(slot_name, $1::text))),"
    " current_setting('max_slot_wal_keep_size') = '-1',"
    " (SELECT count(*) FROM (SELECT FROM pg_largeobject_metadata LIMIT 1) o) > 0,"
    " current_setting('server_encoding'),"
    " regexp_split_to_array(lower(current_setting('synchronous_standby_names')), '[ ,()\"]+')"
    "  && ARRAY['*', lower(current_setting('application_name'))],"
    " EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1),"
    " (SELECT pg_has_role(pubowner, 'USAGE') FROM pg_publication WHERE pubname = $1)";

void pg_check_version(int version, Findings *findings)
{
    /* The first releases of May 2025, which mend lost changes and bad slot advances. */
    static const int first_sound_minor[] = {[15] = 13, [16] = 9, [17] = 5, [18] = 0};
    int major = version / 10000;
    if (major > NEWEST_KNOWN_MAJOR)
        findings_add(findings, SERVER_UNTESTED, major);
    else if (version % 100 < first_sound_minor[major])
        findings_add(findings, SERVER_MINOR_OLD, major, version % 100, major,
                     first_sound_minor[major]);
}

static void check_capacity(const PGresult *server, const char *setting, int limit_field,
                           int64_t needed, Findings *findings)
{
    int64_t limit = pg_number(server, 0, limit_field);
    int64_t used = pg_number(server, 0, limit_field + 1);
    if (used + needed <= limit)
        return;
    findings_add(findings, SETTING_TOO_LOW, setting, limit, used, needed);
    findings_add_mend(findings, "ALTER SYSTEM SET %s = %" PRId64 "; then restart the server.",
                      setting, used + needed + 8);
}

static void check_server(const PGresult *server, const SourcePurpose *purpose, Findings *findings)
{
    const char *user = pg_text(server, 0, SERVER_USER);
    if (pg_flag(server, 0, SERVER_STANDBY))
        findings_add(findings, SOURCE_IS_STANDBY);
    if (!text_equal(pg_text(server, 0, SERVER_WAL_LEVEL), "logical")) {
        findings_add(findings, SETTING_WRONG, "wal_level", pg_text(server, 0, SERVER_WAL_LEVEL),
                     "logical");
        findings_add_mend(findings,
                          "ALTER SYSTEM SET wal_level = logical; then restart the server.");
    }

    /* A load takes its snapshot from a second, temporary slot. */
    int64_t needed = purpose->loading && !purpose->only_loading ? 2 : 1;
    check_capacity(server, "max_replication_slots", SERVER_SLOT_LIMIT, needed, findings);
    check_capacity(server, "max_wal_senders", SERVER_SENDER_LIMIT, needed, findings);

    if (!pg_flag(server, 0, SERVER_MAY_REPLICATE)) {
        findings_add(findings, PRIVILEGE_MISSING, user, "read the log of", "the source");
        findings_add_mend(findings,
                          "ALTER ROLE %s REPLICATION; (on Amazon RDS: GRANT "
                          "rds_replication TO %s;)",
                          user, user);
    }
    if (!purpose->only_loading && pg_text(server, 0, SERVER_OWNS_PUBLICATION) == NULL &&
        !pg_flag(server, 0, SERVER_MAY_CREATE)) {
        findings_add(findings, PRIVILEGE_MISSING, user, "create a publication in", "the source");
        findings_add_mend(findings, "GRANT CREATE ON DATABASE %s TO %s;",
                          pg_text(server, 0, SERVER_DATABASE), user);
    }
    if (!purpose->only_loading && pg_flag(server, 0, SERVER_WOULD_WAIT_FOR_US)) {
        findings_add(findings, SOURCE_WOULD_WAIT);
        findings_add_mend(findings, "ALTER SYSTEM SET synchronous_standby_names = 'your_standby'; "
                                    "SELECT pg_reload_conf();");
    }
    if (!purpose->only_loading && pg_flag(server, 0, SERVER_KEEPS_ALL_WAL))
        findings_add(findings, LOG_UNLIMITED);
    if (pg_flag(server, 0, SERVER_LARGE_OBJECTS))
        findings_add(findings, LARGE_OBJECTS_NOT_COPIED);
    if (text_equal(pg_text(server, 0, SERVER_ENCODING), "SQL_ASCII"))
        findings_add(findings, ENCODING_UNDECLARED);
}

char pg_fitting_identity(const PgTable *table, const PgPart *part)
{
    if (part->logs_key)
        return part->identity;
    if (part == table->parts && table->key_index != NULL)
        return 'i';
    return table->has_primary_key && part->identity != 'd' ? 'd' : 'f';
}

const char *pg_identity_statement(const PgTable *table, const PgPart *part, Arena *arena)
{
    char identity = pg_fitting_identity(table, part);
    return arena_format(arena, "ALTER TABLE %s REPLICA IDENTITY %s%s", part->name,
                        identity == 'i'   ? "USING INDEX "
                        : identity == 'd' ? "DEFAULT"
                                          : "FULL",
                        identity == 'i' ? table->key_index : "");
}

static bool is_published_in_full(const PgTable *table)
{
    for (size_t i = 0; i < table->part_count; i++) {
        if (pg_part_is_published(table, &table->parts[i]) && table->parts[i].membership == 0)
            return false;
    }
    return true;
}

static void check_part(const PgSource *source, const PgTable *table, const PgPart *part,
                       const char *user, bool resuming, Findings *findings)
{
    bool needs_identity = part->holds_rows && !part->logs_key;
    if (!part->is_logged) {
        findings_add(findings, PARTITION_NOT_LOGGED, part->name, table->label);
        return;
    }
    if (!part->is_owned && ((needs_identity && source->options.may_alter_tables) ||
                            (pg_part_is_published(table, part) && part->membership == 0))) {
        findings_add(findings, PRIVILEGE_MISSING, user, "publish", part->name);
        findings_add_mend(findings, "GRANT %s TO %s; or ALTER TABLE %s OWNER TO %s;", part->owner,
                          user, part->name, user);
    }

    const char *statement = pg_identity_statement(table, part, &findings->arena);
    if (part->holds_rows && pg_fitting_identity(table, part) == 'f' && table->has_virtual_column) {
        findings_add(findings, IDENTITY_IMPOSSIBLE, part->name);
    } else if (needs_identity && resuming && part->membership != 0) {
        findings_add(findings, IDENTITY_LOST, part->name);
        findings_add_mend(findings, "%s;", statement);
    } else if (needs_identity && source->options.may_alter_tables) {
        findings_add(findings, IDENTITY_TO_BE_SET, statement);
    } else if (needs_identity) {
        findings_add(findings, IDENTITY_MISSING, part->name);
        findings_ask_consent(findings);
        findings_add_mend(findings, "%s;", statement);
    }
}

static void check_table(const PgSource *source, const PgTable *table, const char *user,
                        const SourcePurpose *purpose, Findings *findings)
{
    const char *name = table->parts[0].name;
    if (!table->has_utf8_names)
        findings_add(findings, NAME_NOT_UTF8, table->label);
    if (!table->schema_is_usable) {
        findings_add(findings, PRIVILEGE_MISSING, user, "use the schema of", name);
        findings_add_mend(findings, "GRANT USAGE ON SCHEMA %s TO %s;", table->schema, user);
    }
    if (purpose->loading && !table->is_readable) {
        findings_add(findings, PRIVILEGE_MISSING, user, "read", name);
        findings_add_mend(findings, "GRANT SELECT ON %s TO %s;", name, user);
    }
    if (purpose->loading && table->has_policies) {
        findings_add(findings, PRIVILEGE_MISSING, user, "see past the row security of", name);
        findings_add_mend(findings, "ALTER ROLE %s BYPASSRLS;", user);
    }
    for (size_t i = 0; !purpose->only_loading && i < table->part_count; i++)
        check_part(source, table, &table->parts[i], user, purpose->resuming, findings);
}

/* A slot that the user made shows a table's changes only from when it was published. */
static void check_adoption(const PgSource *source, Findings *findings)
{
    for (size_t i = 0; i < source->survey.count; i++) {
        const PgTable *table = source->survey.ordered[i];
        if (!is_published_in_full(table))
            findings_add(findings, HOLD_LACKS_TABLE, source->base.holder, table->label);
    }
}

bool pg_preflight(Source *base, const SourcePurpose *purpose, Findings *findings, Error *error)
{
    PgSource *source = pg_source(base);
    PGresult *server = pg_query(&source->control, error, server_query, source->object_name);
    if (server == NULL)
        return false;
    const char *user = pg_text(server, 0, SERVER_USER);

    pg_check_version(source->control.version, findings);
    check_server(server, purpose, findings);
    if (text_equal(pg_text(server, 0, SERVER_OWNS_PUBLICATION), "f")) {
        findings_add(findings, PRIVILEGE_MISSING, user, "alter the publication",
                     source->object_name);
        findings_add_mend(findings, "ALTER PUBLICATION %s OWNER TO %s;", source->object_name, user);
    }
    if (!purpose->resuming && !purpose->loading && pg_flag(server, 0, SERVER_HAS_SLOT))
        check_adoption(source, findings);
    for (size_t i = 0; i < source->survey.count; i++)
        check_table(source, source->survey.ordered[i], user, purpose, findings);
    findings_add_all(findings, &source->survey.not_copied);
    PQclear(server);
    return purpose->resuming || purpose->loading || pg_takeover_preflight(source, findings, error);
}
