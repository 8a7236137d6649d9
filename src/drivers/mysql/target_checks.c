#include "drivers/mysql/target_checks.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/mysql/faults.h"
#include "drivers/mysql/target_catalog.h"
#include "drivers/mysql/target_own.h"

static bool report_privileges(MyTarget *target, const char *deed, const char *privileges,
                              Findings *findings, Error *error)
{
    Arena arena = {0};
    Buffer user = {0};
    const char *database = my_quoted(&arena, target->base.own_schema);
    bool ok = my_take_text(my_query(&target->my, error, "SELECT CURRENT_USER()"), &user);
    const char *login = buffer_text(&user);
    const char *host = strrchr(login, '@') != NULL ? strrchr(login, '@') : login + user.size;
    findings_add(findings, PRIVILEGE_MISSING, login, deed, database);
    findings_add_mend(findings, "GRANT %s ON %s.* TO %s@%s;", privileges, database,
                      my_quoted(&arena, arena_slice(&arena, login, (size_t)(host - login))),
                      my_quoted(&arena, host + (*host == '@')));
    buffer_free(&user);
    arena_free(&arena);
    return ok;
}

/* The server checks the privileges of a statement that it prepares, roles and wildcards and all. */
static bool may_run(MyTarget *target, const char *statement, bool *may, Error *error)
{
    My *my = &target->my;
    if (my_do(my, error, "PREPARE tailrace_probe FROM ?", statement))
        return my_do(my, error, "DEALLOCATE PREPARE tailrace_probe");
    *may &= !my_code_in(my->code, MY_CODES_NOT_ALLOWED);
    return error_kind(error) == KIND_FATAL || error_kind(error) == KIND_REJECTED;
}

static bool check_server(MyTarget *target, Findings *findings, Error *error)
{
    MyRows row =
        my_query(&target->my, error,
                 "SELECT CONCAT(@@read_only) IN ('0', 'OFF'), @@innodb_flush_log_at_trx_commit,"
                 " @@log_bin AND @@sql_log_bin AND @@binlog_format = 'STATEMENT'");
    if (my_next(&row)) {
        if (!my_is(&row, 0, "1"))
            findings_add(findings, TARGET_READ_ONLY, "read_only is on");
        if (my_number(&row, 1) % 2 == 0)
            findings_add(findings, MYSQL_COMMITS_NOT_DURABLE);
        if (my_is(&row, 2, "1"))
            findings_add(findings, MYSQL_LOGS_STATEMENTS);
    }
    return my_finish(&row);
}

bool my_target_preflight(Target *base, Findings *findings, Error *error)
{
    MyTarget *target = my_target(base);
    bool exist = false;
    bool may = true;
    return check_server(target, findings, error) &&
           my_find_checkpoint_tables(target, &exist, error) &&
           (exist || may_run(target, "CREATE TABLE " MEMORY_TABLE " (a int)", &may, error)) &&
           (may || report_privileges(target, "create tables in",
                                     "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, DROP, "
                                     "TRIGGER",
                                     findings, error));
}

/* With foreign key checks off, the server would drop a table whatever refers to it. */
bool my_target_preflight_drop(Target *base, const TableName *names, size_t count,
                              Findings *findings, Error *error)
{
    MyTarget *target = my_target(base);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        MyRows rows = my_query(&target->my, error,
                               "SELECT CONSTRAINT_SCHEMA, TABLE_NAME"
                               " FROM information_schema.REFERENTIAL_CONSTRAINTS"
                               " WHERE UNIQUE_CONSTRAINT_SCHEMA = ? AND REFERENCED_TABLE_NAME = ?",
                               base->own_schema, names[i].name);
        while (my_next(&rows)) {
            bool goes_too = false;
            for (size_t other = 0; other < count; other++)
                goes_too |= my_is(&rows, 0, base->own_schema) && my_is(&rows, 1, names[other].name);
            if (!goes_too)
                findings_add(findings, TARGET_HAS_DEPENDANT, names[i].name, my_field(&rows, 1));
        }
        ok = my_finish(&rows);
    }
    return ok;
}

bool my_check_engine(MyTarget *target, const char *name, Findings *findings, Error *error)
{
    Arena arena = {0};
    MyRows rows = my_query(&target->my, error,
                           "SELECT ENGINE FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?"
                           " AND TABLE_NAME = ? AND ENGINE NOT IN ('InnoDB', 'ROCKSDB')",
                           target->base.own_schema, name);
    if (my_next(&rows)) {
        const char *table = my_quoted(&arena, name);
        findings_add(findings, MYSQL_NOT_TRANSACTIONAL, table, my_field(&rows, 0));
        findings_add_mend(findings, "ALTER TABLE %s ENGINE=InnoDB;", table);
    }
    arena_free(&arena);
    return my_finish(&rows);
}

/* A database's name in a grant is in quotes, and may have the wildcards of LIKE. */
static bool names_database(const char *scope, const char *database)
{
    char quote = *scope++;
    Buffer pattern = {0};
    for (; *scope != '\0' && (*scope != quote || *++scope == quote); scope++) {
        bool is_escaped = *scope == '\\' && scope[1] != '\0';
        scope += is_escaped;
        if (!is_escaped && (*scope == '%' || *scope == '_'))
            buffer_add_char(&pattern, *scope == '%' ? '*' : '?');
        else
            buffer_format(&pattern, "\\%c", *scope);
    }
    bool matches =
        text_starts_with(scope, ".* ") && fnmatch(buffer_text(&pattern), database, 0) == 0;
    buffer_free(&pattern);
    return matches;
}

static bool grants_triggers(const char *grant, const char *database)
{
    const char *on = strstr(grant, " ON ");
    const char *trigger = strstr(grant, " TRIGGER");
    if (on == NULL || !text_starts_with(grant, "GRANT ") ||
        !(text_starts_with(grant, "GRANT ALL PRIVILEGES") || (trigger != NULL && trigger < on)))
        return false;
    const char *scope = on + strlen(" ON ");
    return text_starts_with(scope, "*.* ") || (*scope != '\0' && names_database(scope, database));
}

/* Only with the privilege does the catalog show triggers and their bodies. */
static bool check_sight(MyTarget *target, Findings *findings, Error *error)
{
    MyRows grants = my_query(&target->my, error, "SHOW GRANTS");
    while (my_next(&grants))
        target->sees_triggers |= grants_triggers(my_field(&grants, 0), target->base.own_schema);
    return my_finish(&grants) &&
           (target->sees_triggers ||
            report_privileges(target, "see the triggers in", "TRIGGER", findings, error));
}

static bool check_triggers(MyTarget *target, const char *name, TargetTable *table,
                           Findings *findings, Error *error)
{
    MyRows rows = my_query(&target->my, error,
                           "SELECT TRIGGER_NAME, ACTION_STATEMENT FROM information_schema.TRIGGERS"
                           " WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?",
                           target->base.own_schema, name);
    while (my_next(&rows)) {
        table->has_triggers = true;
        if (strcasestr(my_field(&rows, 1), "@tailrace_replicat") == NULL)
            findings_add(findings, MYSQL_TRIGGER_WOULD_FIRE, my_field(&rows, 0), table->label);
    }
    return my_finish(&rows);
}

static bool check_access(MyTarget *target, const TargetTable *table, Findings *findings,
                         Error *error)
{
    static const char *const probes[][2] = {
        {"SELECT * FROM", ""}, {"DELETE FROM", ""}, {"INSERT INTO", "() VALUES ()"}};
    bool ok = true;
    bool may = true;
    for (size_t i = 0; ok && i < COUNT_OF(probes); i++)
        ok = may_run(target,
                     my_target_sql(target, "%s %s %s", probes[i][0], table->label, probes[i][1]),
                     &may, error);
    return ok && (may || report_privileges(target, "write to the tables in",
                                           "SELECT, INSERT, UPDATE, DELETE", findings, error));
}

bool my_check_target_table(MyTarget *target, const char *name, TargetTable *table,
                           Findings *findings, Error *error)
{
    return my_check_engine(target, name, findings, error) &&
           (!target->read_only || target->is_frozen ||
            check_access(target, table, findings, error)) &&
           (target->sees_triggers || check_sight(target, findings, error)) &&
           check_triggers(target, name, table, findings, error);
}
