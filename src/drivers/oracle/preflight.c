#include "drivers/oracle/preflight.h"

#include "base/memory.h"
#include "base/text.h"
#include "drivers/oracle/faults.h"
#include "drivers/oracle/logging.h"
#include "drivers/oracle/own_tables.h"
#include "drivers/oracle/server.h"
#include "drivers/oracle/tracking.h"

typedef struct {
    OraSource *source;
    const SourcePurpose *purpose;
    Findings *findings;
    Error *error;
} Checks;

static const char *everywhere(const Ora *ora)
{
    return ora->container_id != 0 ? " CONTAINER = ALL" : "";
}

bool ora_blame_grants(const Ora *ora, Error *error)
{
    if (error->id != MESSAGE_OBJECT_MISSING)
        return false;
    fail(error, PRIVILEGE_MISSING, ora->user, "read", "the dictionary");
    error_add_hint(error, "GRANT SELECT_CATALOG_ROLE TO \"%s\"%s;", ora->user, everywhere(ora));
    return false;
}

bool ora_check_capturable(const OraTable *table, Error *error)
{
    if (table->unsupported != NULL)
        return fail(error, ORACLE_TABLE_UNSUPPORTED, table->def->label, table->unsupported);
    return !table->is_unlogged || fail(error, ORACLE_TABLE_UNLOGGED, table->def->label);
}

static bool check_database(Checks *checks)
{
    Findings *findings = checks->findings;
    OraRows rows =
        ora_query(&checks->source->control, checks->error,
                  "SELECT LOG_MODE, SUPPLEMENTAL_LOG_DATA_MIN, DATABASE_ROLE, FORCE_LOGGING"
                  " FROM V$DATABASE");
    if (!ora_next(&rows))
        return ora_finish(&rows);
    const char *where = checks->source->control.container_id != 0 ? "In the root: " : "";
    if (!ora_is(&rows, 2, "PRIMARY"))
        findings_add(findings, SOURCE_IS_STANDBY);
    if (!ora_is(&rows, 0, "ARCHIVELOG")) {
        findings_add(findings, SETTING_WRONG, "log mode", ora_text(&rows, 0, &findings->arena),
                     "ARCHIVELOG");
        findings_add_mend(findings,
                          "%sSHUTDOWN IMMEDIATE; STARTUP MOUNT; ALTER DATABASE ARCHIVELOG;"
                          " ALTER DATABASE OPEN;",
                          where);
    }
    if (ora_is(&rows, 1, "NO")) {
        findings_add(findings, SETTING_WRONG, "minimal supplemental logging", "off", "on");
        findings_add_mend(findings, "%sALTER DATABASE ADD SUPPLEMENTAL LOG DATA;", where);
    }
    if (ora_is(&rows, 3, "NO") && !checks->purpose->resuming)
        findings_add(findings, ORACLE_LOGGING_NOT_FORCED);
    return ora_finish(&rows);
}

static bool has_privilege(Ora *ora, const char *privilege, bool *has, Error *error)
{
    uint64_t count = 0;
    bool ok = ora_take_number(ora_query(ora, error,
                                        "SELECT COUNT(*) FROM SESSION_PRIVS WHERE PRIVILEGE = :v1",
                                        privilege),
                              &count);
    *has = count > 0;
    return ok;
}

static bool require_privilege(Checks *checks, Ora *ora, const char *privilege)
{
    bool has = false;
    if (!has_privilege(ora, privilege, &has, checks->error))
        return false;
    if (!has) {
        findings_add(checks->findings, PRIVILEGE_MISSING, ora->user, "use the privilege",
                     privilege);
        findings_add_mend(checks->findings, "GRANT %s TO \"%s\"%s;", privilege, ora->user,
                          everywhere(ora));
    }
    return true;
}

static bool require_package(Checks *checks, Ora *ora, const char *package)
{
    uint64_t count = 0;
    if (!ora_take_number(ora_query(ora, checks->error,
                                   "SELECT COUNT(*) FROM ALL_OBJECTS WHERE OWNER = 'SYS'"
                                   " AND OBJECT_TYPE = 'PACKAGE' AND OBJECT_NAME = :v1",
                                   package),
                         &count))
        return false;
    if (count == 0) {
        findings_add(checks->findings, PRIVILEGE_MISSING, ora->user, "use", package);
        findings_add_mend(checks->findings, "GRANT EXECUTE ON SYS.%s TO \"%s\"%s;", package,
                          ora->user, everywhere(ora));
    }
    return true;
}

/* A table gets its space with its first row, so making it would not tell. */
static bool check_own_tables(Checks *checks)
{
    Ora *ora = &checks->source->control;
    Buffer space = {0};
    bool is_unlimited = false;
    bool ok =
        require_privilege(checks, ora, "CREATE TABLE") &&
        has_privilege(ora, "UNLIMITED TABLESPACE", &is_unlimited, checks->error) &&
        (is_unlimited ||
         ora_take_text(
             ora_query(ora, checks->error,
                       "SELECT DEFAULT_TABLESPACE FROM USER_USERS WHERE DEFAULT_TABLESPACE NOT IN"
                       " (SELECT TABLESPACE_NAME FROM USER_TS_QUOTAS WHERE MAX_BYTES <> 0)"),
             &space));
    if (space.size > 0) {
        findings_add(checks->findings, PRIVILEGE_MISSING, ora->user, "use the tablespace",
                     buffer_text(&space));
        findings_add_mend(checks->findings, "ALTER USER \"%s\" QUOTA UNLIMITED ON \"%s\";",
                          ora->user, buffer_text(&space));
    }
    buffer_free(&space);
    return ok;
}

static bool check_mining(Checks *checks)
{
    OraSource *source = checks->source;
    if (!ora_find_hold_tables(source, checks->error) ||
        (!source->has_own_tables && !check_own_tables(checks)))
        return false;
    Ora *root = ora_visit(source, ora_is_in_pdb(source) ? ORA_ROOT : NULL, checks->error);
    if (root == NULL && checks->error->id == MESSAGE_ORACLE_CONTAINER_REFUSED) {
        findings_keep(checks->findings, checks->error);
        return true;
    }
    return root != NULL && require_privilege(checks, root, "LOGMINING") &&
           require_privilege(checks, root, "SELECT ANY TRANSACTION") &&
           require_package(checks, root, "DBMS_LOGMNR");
}

/* Oracle checks privileges before it looks at the SCN, so any other fault is not one of them. */
static bool check_readable(Checks *checks, Ora *ora, const TableDef *def, const char *scn)
{
    Buffer name = {0};
    ora_add_table_name(&name, def->name);
    OraRows rows = ora_query(ora, checks->error,
                             arena_format(&checks->findings->arena,
                                          "SELECT 1 FROM %s AS OF SCN %s WHERE 1 = 0",
                                          buffer_text(&name), scn));
    bool is_readable = ora_finish(&rows);
    if (!is_readable && ora_code_in(ora->code, CODES_NOT_ALLOWED)) {
        findings_add(checks->findings, PRIVILEGE_MISSING, ora->user, "read an earlier state of",
                     def->label);
        findings_add_mend(checks->findings, "GRANT SELECT, FLASHBACK ON %s TO \"%s\";",
                          buffer_text(&name), ora->user);
    }
    buffer_free(&name);
    return is_readable || error_kind(checks->error) == KIND_FATAL;
}

/* A policy hides rows or values from a query without any error, while the log has them all. */
static bool check_policies(Checks *checks, Ora *ora, const char *exemption, const char *query)
{
    const OraTableList *survey = &checks->source->survey;
    bool is_exempt = false;
    if (!has_privilege(ora, exemption, &is_exempt, checks->error))
        return false;
    if (is_exempt)
        return true;
    OraRows rows = ora_query(ora, checks->error, query);
    while (ora_next(&rows)) {
        for (size_t i = 0; i < survey->count; i++) {
            const TableDef *def = survey->items[i]->def;
            if (!ora_is(&rows, 1, def->name.name) || !ora_is(&rows, 0, def->name.schema) ||
                !text_equal(def->name.container, ora->container))
                continue;
            findings_add(checks->findings, ORACLE_POLICY_HIDES, def->label, ora->user);
            findings_add_mend(checks->findings, "GRANT %s TO \"%s\";", exemption, ora->user);
        }
    }
    return ora_finish(&rows);
}

static bool check_all_policies(Checks *checks, Ora *ora)
{
    return check_policies(checks, ora, "EXEMPT ACCESS POLICY",
                          "SELECT DISTINCT OBJECT_OWNER, OBJECT_NAME FROM DBA_POLICIES"
                          " WHERE SEL = 'YES' AND ENABLE = 'YES'") &&
           check_policies(checks, ora, "EXEMPT REDACTION POLICY",
                          "SELECT DISTINCT OBJECT_OWNER, OBJECT_NAME FROM REDACTION_POLICIES"
                          " WHERE TRIM(ENABLE) = 'YES'");
}

static bool check_loading(Checks *checks)
{
    const OraTableList *survey = &checks->source->survey;
    const char *container = NULL;
    char scn[ORA_POSITION_SIZE];
    uint64_t now = 0;
    bool reads_any = false;
    bool flashes_any = false;
    bool ok = ora_read_scn(&checks->source->control, &now, checks->error);
    for (size_t i = 0; ok && i < survey->count; i++) {
        const TableDef *def = survey->items[i]->def;
        Ora *ora = ora_visit(checks->source, def->name.container, checks->error);
        ok = ora != NULL &&
             (text_equal(container, def->name.container) ||
              (has_privilege(ora, "SELECT ANY TABLE", &reads_any, checks->error) &&
               has_privilege(ora, "FLASHBACK ANY TABLE", &flashes_any, checks->error) &&
               check_all_policies(checks, ora))) &&
             ((reads_any && flashes_any) ||
              check_readable(checks, ora, def, ora_position_format((OraPosition){now}, scn)));
        container = def->name.container;
    }
    return ok;
}

static void check_table(Checks *checks, const OraTable *table)
{
    Findings *findings = checks->findings;
    Error fault;
    bool is_loadable = true;
    for (size_t i = 0; i < table->def->column_count; i++)
        is_loadable &= table->def->columns[i].unlogged ||
                       ora_type_of(&table->def->columns[i].type) != ORA_TYPE_UNSUPPORTED;
    if (checks->purpose->only_loading && is_loadable)
        return;
    if (!ora_check_capturable(table, &fault)) {
        findings_keep(findings, &fault);
    } else if (!ora_logs_enough(table) && checks->source->options.may_alter_tables) {
        findings_add(findings, IDENTITY_TO_BE_SET, ora_logging_statement(table, &findings->arena));
    } else if (!ora_logs_enough(table)) {
        findings_add(findings, ORACLE_LOGGING_MISSING, table->def->label);
        findings_ask_consent(findings);
        findings_add_mend(findings, "%s;", ora_logging_statement(table, &findings->arena));
    }
}

bool ora_preflight(Source *base, const SourcePurpose *purpose, Findings *findings, Error *error)
{
    OraSource *source = ora_source(base);
    Checks checks = {source, purpose, findings, error};
    if (!require_package(&checks, &source->control, "DBMS_LOCK") ||
        (!purpose->only_loading && !(check_database(&checks) && check_mining(&checks))) ||
        (purpose->loading && !check_loading(&checks)))
        return false;
    findings_add_all(findings, &source->survey.findings);
    for (size_t i = 0; i < source->survey.count; i++)
        check_table(&checks, source->survey.items[i]);
    return true;
}
