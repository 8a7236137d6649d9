#include "drivers/postgres/inventory.h"

#include "base/text.h"
#include "drivers/postgres/describe.h"
#include "drivers/postgres/source_state.h"

enum {
    OBJECT_KIND,
    OBJECT_SCHEMA,
    OBJECT_NAME,
    OBJECT_WHICH,
    OBJECT_OF_TABLE,
};

/* Each branch yields a kind, a schema's OID, a name, which of that name it is, whether the name is
 * a table's, and the OID by which an extension could own it. */
static const char object_query[] =
    "WITH r AS (SELECT oid, relnamespace s, relname::text t, relkind k, relkind IN ('r', 'p') is_table,"
    "  relpersistence, relacl, relowner, relrowsecurity FROM pg_class WHERE oid >= 16384"
    "  AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND NOT relispartition AND relpersistence <> 't'"
    "  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = oid"
    "   AND deptype = 'e'))"
    " SELECT kind, coalesce(nspname, ''), name, which, is_table FROM ("
    " SELECT CASE k WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table'"
    "  ELSE 'unlogged table' END, s, t, '' COLLATE \"C\", false, 0::oid FROM r"
    "  WHERE k IN ('v', 'm', 'f') OR (k = 'r' AND relpersistence = 'u')"
    " UNION ALL SELECT 'partitioning', s, t, '', true, 0 FROM r WHERE k = 'p'"
    " UNION ALL SELECT 'inheritance', s, t, '', true, 0 FROM r WHERE oid IN (SELECT inhrelid FROM pg_inherits)"
    " UNION ALL SELECT 'row security', s, t, '', true, 0 FROM r WHERE relrowsecurity"
    " UNION ALL SELECT 'owner', s, t, relowner::regrole::text, true, 0 FROM r WHERE is_table"
    " UNION ALL SELECT 'trigger', s, t, tgname, is_table, 0 FROM r JOIN pg_trigger ON tgrelid = r.oid"
    "  WHERE NOT tgisinternal"
    " UNION ALL SELECT 'rule', s, t, rulename, is_table, 0 FROM r JOIN pg_rewrite ON ev_class = r.oid"
    "  WHERE rulename <> '_RETURN'"
    " UNION ALL SELECT 'policy', s, t, polname, true, 0 FROM r JOIN pg_policy ON polrelid = r.oid"
    " UNION ALL SELECT 'grant', s, t, string_agg(privilege_type, ', ' ORDER BY privilege_type) || ' to '"
    "  || coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), is_table, 0 FROM r, aclexplode(relacl)"
    "  WHERE grantee <> relowner AND privilege_type <> 'MAINTAIN' GROUP BY s, t, is_table, grantee"
    " UNION ALL SELECT 'grant', s, t, 'on column ' || attname, is_table, 0 FROM r"
    "  JOIN pg_attribute ON attrelid = r.oid WHERE attacl IS NOT NULL AND NOT attisdropped"
    " UNION ALL SELECT 'grant on schema', oid, '', privilege_type || ' to ' || grantee::regrole, false, 0"
    "  FROM pg_namespace, aclexplode(nspacl) WHERE grantee NOT IN (0, nspowner)"
    " UNION ALL SELECT CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, pronamespace, proname,"
    "  '(' || oidvectortypes(proargtypes) || ')', false, oid FROM pg_proc WHERE oid >= 16384"
    " UNION ALL SELECT 'type', typnamespace, typname, '', false, y.oid FROM pg_type y WHERE y.oid >= 16384"
    "  AND (typtype IN ('e', 'd', 'r') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))"
    " UNION ALL SELECT 'default of domain', typnamespace, typname, '', false, oid FROM pg_type"
    "  WHERE oid >= 16384 AND typdefaultbin IS NOT NULL"
    " UNION ALL SELECT 'check of domain', typnamespace, typname, conname, false, y.oid FROM pg_type y"
    "  JOIN pg_constraint ON contypid = y.oid WHERE y.oid >= 16384 AND contype = 'c'"
    " UNION ALL SELECT 'extension', 0, extname, '', false, 0 FROM pg_extension WHERE oid >= 16384"
    " UNION ALL SELECT 'event trigger', 0, evtname, '', false, oid FROM pg_event_trigger"
    " UNION ALL SELECT 'setting', 0, split_part(setting, '=', 1), coalesce(nullif(setrole, 0)::regrole::text, ''),"
    "  false, 0 FROM pg_db_role_setting, unnest(setconfig) setting"
    "  WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())"
    " UNION ALL SELECT 'large objects', 0, '', '', false, 0 WHERE EXISTS (SELECT FROM pg_largeobject_metadata)"
    " ) o(kind, s, name, which, is_table, id) LEFT JOIN pg_namespace n ON n.oid = s"
    " WHERE NOT EXISTS (SELECT FROM pg_depend WHERE objid = id AND deptype IN ('e', 'i') AND id <> 0)"
    " AND coalesce(nspname, name) !~ '^(tailrace|pg_temp|information_schema$)' ORDER BY 1, 2, 3, 4";

bool pg_list_objects(Pg *pg, Inventory *inventory, Error *error)
{
    PGresult *objects = pg_query(pg, error, object_query);
    for (int row = 0; row < PQntuples(objects); row++) {
        const char *kind = pg_text(objects, row, OBJECT_KIND);
        inventory_add_object(inventory,
                             (SchemaObject){kind,
                                            {pg_text(objects, row, OBJECT_SCHEMA),
                                             pg_text(objects, row, OBJECT_NAME)},
                                            pg_text(objects, row, OBJECT_WHICH),
                                            pg_flag(objects, row, OBJECT_OF_TABLE),
                                            text_is_one_of(kind, "owner extension setting")});
    }
    return pg_discard(objects);
}

static const char *keep(Inventory *inventory, const PGresult *result, int row, int field)
{
    return arena_text(&inventory->arena, pg_text(result, row, field));
}

enum {
    SEQUENCE_SCHEMA,
    SEQUENCE_NAME,
    SEQUENCE_QUOTED,
    SEQUENCE_READER, /* our login, if it may not */
    SEQUENCE_INCREMENT,
    SEQUENCE_LOWEST,
    SEQUENCE_HIGHEST,
    SEQUENCE_CACHE,
    SEQUENCE_START,
    SEQUENCE_CYCLES,
    SEQUENCE_TABLE,
    SEQUENCE_COLUMN,
    SEQUENCE_IS_IDENTITY,
    SEQUENCE_IS_OWNED,
    SEQUENCE_IS_NEEDED,
};

/* A sequence numbers a column whose identity it is, or whose default is nothing but its next value.
 * One that belongs to a table that is not selected is left out, unless it does. */
static const char sequence_query[] =
    "WITH uses AS (SELECT p.refobjid seq, adrelid rel, adnum att, d.oid AS def FROM pg_attrdef d"
    "  JOIN pg_depend p ON classid = 'pg_attrdef'::regclass AND objid = d.oid"
    "  AND refclassid = 'pg_class'::regclass JOIN pg_sequence ON seqrelid = p.refobjid"
    "  WHERE adrelid = ANY ($1::oid[])),"
    " numbered AS (SELECT seq, rel, att FROM uses JOIN pg_attrdef d ON d.oid = def"
    "  WHERE pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', seq::regclass)"
    "  UNION ALL SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass"
    "  AND deptype = 'i' AND refobjsubid > 0 AND refobjid = ANY ($1::oid[]))"
    " SELECT nspname, relname, s.oid::regclass, CASE WHEN NOT has_schema_privilege(n.oid, 'USAGE')"
    "  OR NOT has_sequence_privilege(s.oid, 'SELECT') THEN quote_ident(current_user) END,"
    " seqincrement, seqmin, seqmax, seqcache, seqstart, seqcycle, u.rel, attname, o.deptype = 'i',"
    " (o.refobjid, o.refobjsubid) = (u.rel, u.att),"
    " u.rel IS NOT NULL OR o.refobjid IS NOT NULL OR s.oid IN (SELECT seq FROM uses)"
    " FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace"
    " LEFT JOIN pg_depend o ON o.classid = 'pg_class'::regclass AND o.objid = s.oid"
    "  AND o.deptype IN ('a', 'i', 'e') LEFT JOIN numbered u ON u.seq = s.oid"
    " LEFT JOIN pg_attribute ON attrelid = u.rel AND attnum = u.att"
    " WHERE relpersistence <> 't' AND nspname NOT LIKE 'tailrace%' AND (o.objid IS NULL"
    "  OR o.refobjid = ANY ($1::oid[]) OR s.oid IN (SELECT seq FROM uses)) ORDER BY 1, 2, u.rel, u.att";

static bool read_counter(Pg *pg, const PGresult *found, int row, Inventory *inventory, Error *error)
{
    Arena *arena = &inventory->arena;
    const char *quoted = pg_text(found, row, SEQUENCE_QUOTED);
    const char *reader = pg_text(found, row, SEQUENCE_READER);
    if (reader != NULL) {
        fail(error, PRIVILEGE_MISSING, reader, "read the sequence", quoted);
        error_add_hint(error, "GRANT SELECT ON ALL SEQUENCES IN SCHEMA %.*s TO %s;",
                       (int)(strrchr(quoted, '.') - quoted), quoted, reader);
        return false;
    }
    Buffer next = {0};
    bool ok = pg_take_text(
        pg_query(
            pg, error,
            arena_format(arena, "SELECT last_value + is_called::int * $1::numeric FROM %s", quoted),
            pg_text(found, row, SEQUENCE_INCREMENT)),
        &next);
    Counter *counter = ARENA_PUSH(arena, inventory->counters, inventory->counter_count);
    *counter = (Counter){
        .table_id = pg_number(found, row, SEQUENCE_TABLE),
        .column = keep(inventory, found, row, SEQUENCE_COLUMN),
        .next = arena_text(arena, buffer_text(&next)),
        .increment = keep(inventory, found, row, SEQUENCE_INCREMENT),
        .lowest = keep(inventory, found, row, SEQUENCE_LOWEST),
        .highest = keep(inventory, found, row, SEQUENCE_HIGHEST),
        .cache = keep(inventory, found, row, SEQUENCE_CACHE),
        .start = keep(inventory, found, row, SEQUENCE_START),
        .cycles = pg_flag(found, row, SEQUENCE_CYCLES),
        .is_owned = pg_flag(found, row, SEQUENCE_IS_OWNED),
    };
    if (!pg_flag(found, row, SEQUENCE_IS_IDENTITY) || !counter->is_owned)
        counter->sequence = (TableName){keep(inventory, found, row, SEQUENCE_SCHEMA),
                                        keep(inventory, found, row, SEQUENCE_NAME)};
    buffer_free(&next);
    return ok;
}

static bool read_counters(PgSource *source, const char *oids, Inventory *inventory, Error *error)
{
    PGresult *found = pg_query(&source->control, error, sequence_query, oids);
    bool ok = found != NULL;
    for (int row = 0; ok && row < PQntuples(found); row++) {
        TableName name = {pg_text(found, row, SEQUENCE_SCHEMA), pg_text(found, row, SEQUENCE_NAME),
                          PQdb(source->control.conn)};
        if (pg_flag(found, row, SEQUENCE_IS_NEEDED) ||
            source->options.selects(source->options.selection, name))
            ok = read_counter(&source->control, found, row, inventory, error);
    }
    PQclear(found);
    return ok;
}

enum {
    PART_TABLE,
    PART_INDEX,
    PART_METHOD,
    PART_PREDICATE,
    PART_EXPRESSION,
    PART_CLASS,
    PART_COLLATION,
    PART_EXCLUDER,
    PART_OPTIONS,
    PART_INCLUDED,
};

static const char part_query[] =
    "SELECT indrelid, c.relname, nullif(amname, 'btree'), pg_get_expr(indpred, indrelid),"
    " pg_get_indexdef(indexrelid, p + 1, false), CASE WHEN NOT opcdefault THEN opcname END,"
    " (SELECT collname FROM pg_collation l WHERE l.oid = indcollation[p] AND collname <> 'default'"
    "  AND l.oid IS DISTINCT FROM a.attcollation), (SELECT oprname FROM pg_constraint, pg_operator x"
    "  WHERE conindid = indexrelid AND contype = 'x' AND x.oid = conexclop[p + 1]),"
    " indoption[p], p >= indnkeyatts FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
    " JOIN pg_am m ON m.oid = relam CROSS JOIN generate_series(0, indnatts - 1) p"
    " LEFT JOIN pg_opclass o ON o.oid = indclass[p]"
    " LEFT JOIN pg_attribute a ON attrelid = indrelid AND attnum = indkey[p]"
    " WHERE indrelid = ANY ($1::oid[]) AND indisvalid AND NOT indisprimary ORDER BY 1, 2, p";

static bool read_indexes(Pg *pg, const char *oids, Inventory *inventory, Error *error)
{
    PGresult *parts = pg_query(pg, error, part_query, oids);
    for (int row = 0; row < PQntuples(parts); row++) {
        SpecialIndex *index = &inventory_note(inventory, pg_number(parts, row, PART_TABLE),
                                              pg_text(parts, row, PART_INDEX))
                                   ->index;
        index->method = keep(inventory, parts, row, PART_METHOD);
        index->predicate = keep(inventory, parts, row, PART_PREDICATE);
        *ARENA_PUSH(&inventory->arena, index->parts, index->part_count) = (SpecialPart){
            keep(inventory, parts, row, PART_EXPRESSION),
            keep(inventory, parts, row, PART_CLASS),
            keep(inventory, parts, row, PART_COLLATION),
            keep(inventory, parts, row, PART_EXCLUDER),
            .descending = pg_number(parts, row, PART_OPTIONS) & 1,
            .nulls_first = pg_number(parts, row, PART_OPTIONS) & 2,
            .included = pg_flag(parts, row, PART_INCLUDED),
        };
    }
    return pg_discard(parts);
}

static bool read_constraints(Pg *pg, const char *oids, Inventory *inventory, Error *error)
{
    PGresult *found = pg_query(pg, error,
                               "SELECT conrelid, conname, NOT convalidated, condeferred,"
                               " confmatchtype = 'f', confdelsetcols IS NOT NULL FROM pg_constraint"
                               " WHERE conrelid = ANY ($1::oid[]) AND contype IN ('c', 'f')",
                               oids);
    for (int row = 0; row < PQntuples(found); row++) {
        Particulars *noted =
            inventory_note(inventory, pg_number(found, row, 0), pg_text(found, row, 1));
        noted->is_unvalidated = pg_flag(found, row, 2);
        noted->initially_deferred = pg_flag(found, row, 3);
        noted->matches_full = pg_flag(found, row, 4);
        noted->sets_some_columns = pg_flag(found, row, 5);
    }
    return pg_discard(found);
}

bool pg_take_inventory(Source *base, const TableDefList *tables, Inventory *inventory, Error *error)
{
    PgSource *source = pg_source(base);
    Pg *pg = &source->control;
    Buffer array = {0};
    const char *oids = pg_oid_array(tables, &array);
    bool ok =
        pg_list_objects(pg, inventory, error) && read_counters(source, oids, inventory, error) &&
        read_indexes(pg, oids, inventory, error) && read_constraints(pg, oids, inventory, error);
    buffer_free(&array);
    return ok;
}

/* Only a transaction that has written has an id. A prepared one has no process. */
bool pg_find_writer(Source *base, const TableDefList *tables, Buffer *writer, Error *error)
{
    Buffer array = {0};
    bool ok = pg_take_text(
        pg_query(&pg_source(base)->control, error,
                 "WITH l AS MATERIALIZED (SELECT * FROM pg_locks)"
                 " SELECT coalesce('process ' || pid, 'a prepared transaction') FROM l"
                 " WHERE mode = 'RowExclusiveLock' AND granted"
                 " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                 " AND coalesce(pg_partition_root(relation)::oid, relation) = ANY ($1::oid[])"
                 " AND virtualtransaction IN (SELECT virtualtransaction FROM l"
                 "  WHERE locktype = 'transactionid' AND granted)",
                 pg_oid_array(tables, &array)),
        writer);
    buffer_free(&array);
    return ok;
}
