#include "drivers/postgres/target_bind.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/postgres/describe.h"

bool pg_find_table(Target *target, TableName name, TargetPresence *presence, Error *error)
{
    Pg *pg = pg_target_settled(pg_target(target), error);
    Buffer probe = {0};
    *presence = (TargetPresence){0};

    /* What may not be read counts as empty here: binding it names the privilege. */
    bool ok = pg != NULL &&
              pg_take_text(pg_routine(pg, error,
                                      "SELECT CASE WHEN c.relkind IN ('r', 'p')"
                                      " AND has_schema_privilege(n.oid, 'USAGE')"
                                      " AND has_table_privilege(c.oid, 'SELECT')"
                                      " AND NOT row_security_active(c.oid)"
                                      " THEN format('SELECT true FROM %s %s LIMIT 1',"
                                      "  CASE c.relkind WHEN 'r' THEN 'ONLY' END, c.oid::regclass)"
                                      " ELSE 'SELECT false' END" PG_NAMED_RELATION,
                                      name.schema, name.name),
                           &probe);
    presence->exists = probe.size > 0;
    ok = ok && (!presence->exists ||
                pg_take_flag(pg_query(pg, error, buffer_text(&probe)), &presence->has_rows));
    buffer_free(&probe);
    return ok;
}

bool pg_find_names(Target *target, TableName wanted, NameList *found, Error *error)
{
    /* Every spelling lies between the upper and the lower case, which lets the index serve. */
    Pg *pg = pg_target_settled(pg_target(target), error);
    PGresult *names =
        pg == NULL
            ? NULL
            : pg_query(
                  pg, error,
                  "SELECT nspname, relname FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid"
                  " AND relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(relname) = lower($2::name)"
                  " AND relname BETWEEN upper($2::name)::name AND lower($2::name)::name"
                  " WHERE lower(nspname) = lower($1::name) ORDER BY 1, 2",
                  wanted.schema, wanted.name);
    for (int row = 0; row < PQntuples(names); row++)
        name_list_add(found, pg_text(names, row, 0), pg_text(names, row, 1));
    return pg_discard(names);
}

static TableDef *describe(Pg *pg, int64_t oid, TableName name, Error *error)
{
    TableDef *def = table_def_new(PG_ENGINE, oid, name);
    if (pg_describe_one(pg, def, error))
        return def;
    table_def_free(def);
    return NULL;
}

TableDef *pg_describe_table(Target *target, TableName name, Error *error)
{
    Pg *pg = pg_target_settled(pg_target(target), error);
    PGresult *table = pg == NULL ? NULL
                                 : pg_routine(pg, error, "SELECT c.oid" PG_NAMED_RELATION,
                                              name.schema, name.name);
    if (table != NULL && PQntuples(table) == 0)
        fail(error, OBJECT_MISSING, "target", name.name);
    TableDef *def = PQntuples(table) > 0 ? describe(pg, pg_number(table, 0, 0), name, error) : NULL;
    PQclear(table);
    return def;
}

enum {
    TABLE_OID,
    TABLE_KIND,
    TABLE_WRITABLE,
    TABLE_POLICIES,
    TABLE_RULES,
    TABLE_TRIGGERS, /* also those of foreign keys */
    TABLE_REFUSES_TRUNCATE,
};

static const char table_query[] =
    "SELECT c.oid, c.relkind, has_schema_privilege(n.oid, 'USAGE') AND"
    " (SELECT bool_and(has_table_privilege(c.oid, p))"
    "  FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p),"
    " row_security_active(c.oid), c.relhasrules, (SELECT string_agg(DISTINCT tgenabled::text, '')"
    "  FROM pg_trigger WHERE tgfoid <> 'unique_key_recheck'::regproc"
    "  AND tgrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))),"
    " NOT has_table_privilege(c.oid, 'TRUNCATE') OR EXISTS (SELECT FROM pg_constraint"
    "  WHERE oid = ANY " PG_DEPENDANTS("pg_constraint") " AND confrelid = c.oid)" PG_NAMED_RELATION;

/* A replica's session turns off those that are enabled as 'O', and runs those that are 'R'. */
static bool has_trigger(const PGresult *facts, char enabled)
{
    return strchr(PQgetvalue(facts, 0, TABLE_TRIGGERS), enabled) != NULL;
}

static void check_table(const PgTarget *target, const PGresult *facts, PgBoundTable *table,
                        Findings *findings)
{
    if (!pg_flag(facts, 0, TABLE_WRITABLE)) {
        findings_add(findings, PRIVILEGE_MISSING, target->user, "write to", table->name);
        findings_add_mend(
            findings, "GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s; and USAGE on its schema.",
            table->name, target->user);
    }
    if (pg_flag(facts, 0, TABLE_POLICIES)) {
        findings_add(findings, PRIVILEGE_MISSING, target->user, "write past the row security of",
                     table->name);
        findings_add_mend(findings, "ALTER ROLE %s BYPASSRLS;", target->user);
    }
    if ((pg_flag(facts, 0, TABLE_RULES) || has_trigger(facts, 'O')) && !target->as_replica) {
        findings_add(findings, TARGET_WOULD_ACT_TWICE, table->name);
        findings_add_mend(findings, "GRANT SET ON PARAMETER session_replication_role TO %s;",
                          target->user);
    }
    table->base.has_triggers =
        has_trigger(facts, 'A') || (target->as_replica && has_trigger(facts, 'R'));
    table->refuses_truncate = pg_flag(facts, 0, TABLE_REFUSES_TRUNCATE);
}

static int probe_rank(const TableDef *existing, int32_t column)
{
    const Type *type = &existing->columns[column].type;
    int rank = 0;
    if (type_is_integer(type->logical) || type->logical == TYPE_UUID)
        rank = 2;
    else if (type_is_text(type->logical) || type->logical == TYPE_DECIMAL ||
             type->logical == TYPE_DATE || type->logical == TYPE_TIMESTAMP ||
             type->logical == TYPE_TIMESTAMP_TZ)
        rank = 1;
    for (size_t i = 0; rank > 0 && i < existing->index_count; i++) {
        const Index *index = &existing->indexes[i];
        if (index->part_count > 0 && index->method == NULL && index->parts[0].column == column)
            return index->unique ? 4 : 3;
    }
    return rank;
}

static void check_column(PgBoundTable *table, size_t index, const TableDef *existing,
                         const Column *column, Findings *findings)
{
    TargetTable *base = &table->base;
    const Column *source = &base->source->columns[index];
    TypeLimit limit = TYPE_NO_LIMIT;
    if (target_table_pair(base, index, column->generated_expression != NULL, findings) &&
        !table_def_types_alike(base->source, &source->type, existing, &column->type) &&
        !type_fit(&source->type, &column->type, &limit))
        findings_add(findings, TARGET_TYPE_UNFIT, column->name, base->label, column->type.name,
                     source->type.name);

    target_table_set_limit(base, index, limit);
}

static void bind_column(PgBoundTable *table, size_t index, const TableDef *existing, int32_t found,
                        const char *bare_type)
{
    Arena *arena = &table->base.arena;
    const Column *column = &existing->columns[found];
    Buffer text = {0};
    PgColumn *bound = &table->columns[index];
    pg_add_name(&text, column->name);
    bound->name = arena_text(arena, buffer_text(&text));
    buffer_clear(&text);
    pg_add_operator(&text, existing, &column->type, "=");
    bound->equals = arena_text(arena, buffer_text(&text));
    buffer_free(&text);

    /* The cast from text to regclass alone does not take all that the type prints. */
    bool regclass = text_equal(bare_type, "regclass");
    bound->bare_type = regclass ? "bpchar::regclass" : arena_text(arena, bare_type);
    bound->full_type = regclass ? bound->bare_type : arena_text(arena, column->type.name);
    bound->is_domain = table_def_base_type(existing, &column->type) != &column->type;
    bound->pads = column->type.logical == TYPE_CHAR && column->type.length != TYPE_UNBOUNDED;
    bound->always_identity = text_equal(column->identity, "always");
    bound->probe_rank = table->base.stored[index] ? probe_rank(existing, found) : 0;
    table->has_always_identity |= bound->always_identity;
}

static bool is_key_column(const TableDef *source, const TableDef *existing, const IndexPart *part)
{
    int32_t column = table_def_find_column(source, existing->columns[part->column].name);
    return !part->included && column >= 0 && table_def_in_key(source, (size_t)column);
}

static bool is_filled(const TargetTable *table, const TableDef *existing, const Index *index)
{
    for (size_t i = 0; i < index_key_part_count(index); i++) {
        const Column *column = &existing->columns[index->parts[i].column];
        int32_t filled = table_def_find_column(table->source, column->name);
        if (filled < 0 || !(column->not_null || table->source->columns[filled].not_null))
            return false;
    }
    return true;
}

static void note_indexes(PgBoundTable *table, const TableDef *existing)
{
    const TableDef *source = table->base.source;
    table->base.sums_counts = true;
    for (size_t i = 0; i < existing->index_count; i++) {
        const Index *index = &existing->indexes[i];
        size_t key_parts = 0;
        for (size_t part = 0; part < index->part_count; part++)
            key_parts += is_key_column(source, existing, &index->parts[part]);
        table->base.key_is_indexed |= index->part_count > 0 && index->method == NULL &&
                                      is_key_column(source, existing, &index->parts[0]);

        /* A replica's session does not check a deferrable key. */
        bool enforced = index->unique && !index->deferrable && index->part_count > 0;
        table->base.has_unique_key |= enforced && is_filled(&table->base, existing, index);
        table->base.sums_counts &= !enforced || key_parts < index_key_part_count(index);

        /* An exclusion constraint is among the special ones. */
        bool holds_key = source->key_count > 0 && key_parts >= source->key_count;
        table->base.has_other_unique_keys |=
            (index->unique || index->special != NULL) && !holds_key;
    }
}

static void note_own_columns(PgBoundTable *table, const TableDef *existing)
{
    Buffer list = {0};
    for (size_t i = 0; i < existing->column_count; i++) {
        const Column *column = &existing->columns[i];
        if (column->generated_expression != NULL ||
            table_def_find_column(table->base.source, column->name) >= 0)
            continue;
        table->base.has_own_columns = true;
        buffer_add_text(&list, ", ");
        pg_add_name(&list, column->name);
    }
    table->own_columns = arena_text(&table->base.arena, buffer_text(&list));
    buffer_free(&list);
}

static bool bind_columns(Pg *pg, PgBoundTable *table, const TableDef *existing, Findings *findings,
                         Error *error)
{
    const TableDef *source = table->base.source;
    Buffer oids = {0};
    for (size_t i = 0; i < existing->column_count; i++)
        buffer_format(&oids, "%s%" PRId64, i > 0 ? "," : "",
                      table_def_base_type(existing, &existing->columns[i].type)->source_id);
    PGresult *bare_types =
        pg_query(pg, error, "SELECT format_type(unnest(string_to_array($1, ',')::oid[]), -1)",
                 buffer_text(&oids));
    buffer_free(&oids);

    for (size_t i = 0; bare_types != NULL && i < source->column_count; i++) {
        int32_t found = table_def_find_column(existing, source->columns[i].name);
        if (found < 0) {
            target_table_lacks(&table->base, i, findings);
            continue;
        }
        check_column(table, i, existing, &existing->columns[found], findings);
        bind_column(table, i, existing, found, pg_text(bare_types, found, 0));
    }
    note_indexes(table, existing);
    note_own_columns(table, existing);
    return pg_discard(bare_types);
}

static bool bind_existing(PgTarget *target, const PGresult *facts, TableName name,
                          PgBoundTable *table, Findings *findings, Error *error)
{
    const char *kind = PQntuples(facts) > 0 ? pg_text(facts, 0, TABLE_KIND) : "";
    if (!text_in_list(kind, strlen(kind), "r p")) {
        findings_add(findings, TARGET_NOT_A_TABLE, table->name);
        return true;
    }
    table->only =
        arena_format(&table->base.arena, "%s%s", kind[0] == 'r' ? "ONLY " : "", table->name);
    check_table(target, facts, table, findings);

    TableDef *existing =
        describe(&target->pipeline.pg, pg_number(facts, 0, TABLE_OID), name, error);
    bool ok =
        existing != NULL && bind_columns(&target->pipeline.pg, table, existing, findings, error);
    table_def_free(existing);
    return ok;
}

TargetTable *pg_bind(Target *base, const TableDef *source, TableName name, Findings *findings,
                     Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    PGresult *facts =
        pg != NULL ? pg_routine(pg, error, table_query, name.schema, name.name) : NULL;
    if (facts == NULL)
        return NULL;

    PgBoundTable *table = memory_new(1, sizeof(PgBoundTable));
    table->name = pg_qualified(&table->base.arena, name.schema, name.name);
    target_table_init(&table->base, source, table->name);
    table->columns = arena_new(&table->base.arena, source->column_count, sizeof(PgColumn));
    bool ok = bind_existing(target, facts, name, table, findings, error);
    PQclear(facts);
    if (ok)
        return &table->base;
    pg_unbind(base, &table->base);
    return NULL;
}

void pg_unbind(Target *target, TargetTable *table)
{
    (void)target;
    arena_free(&table->arena);
    free(table);
}
