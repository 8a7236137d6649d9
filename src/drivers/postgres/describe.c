#include "drivers/postgres/describe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "drivers/postgres/types.h"

/* Each query's first field is the table's OID. */
typedef bool RowReader(PgCatalog *types, const PGresult *result, int row, TableDef *def,
                       Error *error);

const char *pg_oid_array(const TableDefList *tables, Buffer *out)
{
    buffer_set_text(out, "{");
    for (size_t i = 0; i < tables->count; i++)
        buffer_format(out, "%s%" PRId64, i > 0 ? "," : "", tables->items[i]->id);
    buffer_add_char(out, '}');
    return buffer_text(out);
}

bool pg_next_number(const char **list, int64_t *number)
{
    char *end = NULL;
    *list += strspn(*list, "{, ");
    *number = strtoll(*list, &end, 10);
    bool found = end != *list;
    *list = end;
    return found;
}

static int32_t column_with_id(const TableDef *def, int64_t id)
{
    const Column *column = table_def_column_with_id(def, id);
    return column != NULL ? (int32_t)(column - def->columns) : -1;
}

static const char *keep(TableDef *def, const PGresult *result, int row, int field)
{
    return arena_text(&def->arena, pg_text(result, row, field));
}

enum {
    COLUMN_NUMBER = 1,
    COLUMN_NAME,
    COLUMN_NOT_NULL,
    COLUMN_COLLATION,
    COLUMN_IDENTITY,
    COLUMN_GENERATED,
    COLUMN_EXPRESSION,
    COLUMN_MISSING_VALUE,
    COLUMN_TYPE,
};

#define COLUMN_TYPE_FIELDS PG_TYPE_FIELDS("t", "a.atttypmod")

/* A default names no columns, so printing it needs no lock on its table. What old rows hold in a
 * new column, only a table's partitions know. */
#define COLUMN_QUERY(tables)                                                                             \
    "SELECT a.attrelid, a.attnum, a.attname,"                                                            \
    " a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = a.attrelid"            \
    "  AND k.contype = 'n' AND NOT k.convalidated AND k.conkey = ARRAY[a.attnum]),"                      \
    " (SELECT collname FROM pg_collation WHERE oid = a.attcollation AND oid <> t.typcollation),"         \
    " CASE a.attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END, a.attgenerated,"         \
    " pg_get_expr(d.adbin, CASE WHEN a.attgenerated = '' THEN 0 ELSE a.attrelid END),"                   \
    " coalesce(array_to_string(a.attmissingval, ''), (WITH RECURSIVE tree(o) AS (SELECT partrelid"       \
    "  FROM pg_partitioned_table WHERE partrelid = a.attrelid UNION ALL SELECT inhrelid FROM tree"       \
    "  JOIN pg_inherits ON inhparent = o) SELECT min(array_to_string(l.attmissingval, ''))"              \
    "  FROM tree JOIN pg_attribute l ON l.attrelid = o AND l.attname = a.attname)), " COLUMN_TYPE_FIELDS \
    " FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid"                                          \
    " LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum"                           \
    " WHERE a.attrelid = " tables " AND a.attnum > 0 AND NOT a.attisdropped"                             \
    " ORDER BY a.attrelid, a.attnum"

static bool read_column(PgCatalog *types, const PGresult *result, int row, TableDef *def,
                        Error *error)
{
    Column *column = ARENA_PUSH(&def->arena, def->columns, def->column_count);
    char generated = pg_text(result, row, COLUMN_GENERATED)[0];
    const char *expression = keep(def, result, row, COLUMN_EXPRESSION);
    *column = (Column){
        .id = pg_number(result, row, COLUMN_NUMBER),
        .name = keep(def, result, row, COLUMN_NAME),
        .not_null = pg_flag(result, row, COLUMN_NOT_NULL),
        .unlogged = generated == 'v' || (generated == 's' && types->pg->version < 180000),
        .collation = keep(def, result, row, COLUMN_COLLATION),
        .identity = keep(def, result, row, COLUMN_IDENTITY),
        .default_expression = generated == '\0' ? expression : NULL,
        .generated_expression = generated != '\0' ? expression : NULL,
        .generated_on_read = generated == 'v',
        .missing_value = keep(def, result, row, COLUMN_MISSING_VALUE),
    };
    return pg_type_read(types, result, row, COLUMN_TYPE, def, &column->type, error);
}

enum {
    INDEX_NAME = 1,
    INDEX_METHOD,
    INDEX_PRIMARY,
    INDEX_UNIQUE,
    INDEX_CONSTRAINT,
    INDEX_DEFERRABLE,
    INDEX_DEFERRED,
    INDEX_NULLS_EQUAL,
    INDEX_SPECIAL,
    INDEX_WHOLE, /* of plain columns and all rows */
    INDEX_KEY_COUNT,
    INDEX_COLUMNS,
    INDEX_OPTIONS,
};

#define INDEX_QUERY(tables)                                                                        \
    "SELECT i.indrelid, c.relname, nullif(m.amname, 'btree'), i.indisprimary, i.indisunique,"      \
    " k.oid IS NOT NULL, NOT i.indimmediate, k.condeferred, i.indnullsnotdistinct,"                \
    " CASE WHEN i.indpred IS NOT NULL THEN 'it is partial'"                                        \
    "  WHEN i.indexprs IS NOT NULL THEN 'it has an expression'"                                    \
    "  WHEN i.indisexclusion THEN 'it is an exclusion constraint'"                                 \
    "  WHEN EXISTS (SELECT FROM generate_series(0, i.indnkeyatts - 1) p"                           \
    "   JOIN pg_opclass o ON o.oid = i.indclass[p]"                                                \
    "   JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[p]"                 \
    "   WHERE NOT o.opcdefault OR i.indcollation[p] <> a.attcollation"                             \
    "    OR (m.amname <> 'btree' AND o.opcnamespace <> 'pg_catalog'::regnamespace))"               \
    "  THEN 'it has its own operator class or collation' END,"                                     \
    " i.indpred IS NULL AND i.indexprs IS NULL, i.indnkeyatts, i.indkey, i.indoption"              \
    " FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am m ON m.oid = c.relam"     \
    " LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.conrelid = i.indrelid"          \
    "  AND k.contype IN ('p', 'u')"                                                                \
    " WHERE i.indrelid = " tables " AND i.indisvalid AND i.indislive"                              \
    " ORDER BY i.indrelid, i.indisreplident DESC, i.indisprimary DESC, i.indkey::text, c.relname"

static void consider_as_key(TableDef *def, const Index *index)
{
    if (def->key_count > 0 || !index->unique || index->deferrable)
        return;
    for (size_t i = 0; i < index->part_count && !index->parts[i].included; i++) {
        const Column *column = &def->columns[index->parts[i].column];
        if (!column->not_null || column->unlogged)
            return;
    }
    for (size_t i = 0; i < index->part_count && !index->parts[i].included; i++) {
        if (!table_def_in_key(def, (size_t)index->parts[i].column))
            *ARENA_PUSH(&def->arena, def->key, def->key_count) = index->parts[i].column;
    }
}

static bool read_index(PgCatalog *types, const PGresult *result, int row, TableDef *def,
                       Error *error)
{
    (void)types;
    (void)error;
    Index *index = ARENA_PUSH(&def->arena, def->indexes, def->index_count);
    *index = (Index){
        .name = keep(def, result, row, INDEX_NAME),
        .method = keep(def, result, row, INDEX_METHOD),
        .primary = pg_flag(result, row, INDEX_PRIMARY),
        .unique = pg_flag(result, row, INDEX_UNIQUE),
        .constraint = pg_flag(result, row, INDEX_CONSTRAINT),
        .deferrable = pg_flag(result, row, INDEX_DEFERRABLE),
        .initially_deferred = pg_flag(result, row, INDEX_DEFERRED),
        .nulls_equal = pg_flag(result, row, INDEX_NULLS_EQUAL),
        .special = keep(def, result, row, INDEX_SPECIAL),
    };
    if (!pg_flag(result, row, INDEX_WHOLE))
        return true;

    const char *columns = pg_text(result, row, INDEX_COLUMNS);
    const char *options = pg_text(result, row, INDEX_OPTIONS);
    for (int64_t id, option; pg_next_number(&columns, &id);) {
        pg_next_number(&options, &option);
        bool included = (int64_t)index->part_count >= pg_number(result, row, INDEX_KEY_COUNT);
        *ARENA_PUSH(&def->arena, index->parts, index->part_count) =
            (IndexPart){column_with_id(def, id), option & 1, option & 2, included};
    }
    consider_as_key(def, index);
    if (index->special != NULL)
        index->part_count = 0;
    return true;
}

enum {
    CONSTRAINT_NAME = 1,
    CONSTRAINT_CHECK,
    CONSTRAINT_SCHEMA,
    CONSTRAINT_TABLE,
    CONSTRAINT_ON_UPDATE,
    CONSTRAINT_ON_DELETE,
    CONSTRAINT_DEFERRABLE,
    CONSTRAINT_COLUMN,
    CONSTRAINT_REFERENCED,
};

/* A row for each check, and for each column of each foreign key. */
#define CONSTRAINT_QUERY(tables)                                                                   \
    "SELECT k.conrelid, k.conname, pg_get_expr(k.conbin, k.conrelid), n.nspname, c.relname,"       \
    " k.confupdtype, k.confdeltype, k.condeferrable, k.conkey[p], a.attname"                       \
    " FROM pg_constraint k LEFT JOIN pg_class c ON c.oid = k.confrelid"                            \
    " LEFT JOIN pg_namespace n ON n.oid = c.relnamespace"                                          \
    " LEFT JOIN generate_subscripts(k.confkey, 1) p ON true"                                       \
    " LEFT JOIN pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = k.confkey[p]"            \
    " WHERE k.conrelid = " tables " AND k.contype IN ('c', 'f') AND k.conparentid = 0"             \
    " ORDER BY k.conrelid, k.conname, p"

static const char *action_name(const char *letter)
{
    static const char letters[] = "rcnd";
    static const char *const names[] = {"restrict", "cascade", "set null", "set default"};
    const char *found = letter[0] != '\0' ? strchr(letters, letter[0]) : NULL;
    return found != NULL ? names[found - letters] : "no action";
}

static bool read_constraint(PgCatalog *types, const PGresult *result, int row, TableDef *def,
                            Error *error)
{
    (void)types;
    (void)error;
    const char *name = keep(def, result, row, CONSTRAINT_NAME);
    if (pg_text(result, row, CONSTRAINT_CHECK) != NULL)
        *ARENA_PUSH(&def->arena, def->checks, def->check_count) =
            (Check){name, keep(def, result, row, CONSTRAINT_CHECK)};
    if (pg_text(result, row, CONSTRAINT_TABLE) == NULL)
        return true;

    if (def->foreign_key_count == 0 ||
        !text_equal(def->foreign_keys[def->foreign_key_count - 1].name, name))
        *ARENA_PUSH(&def->arena, def->foreign_keys, def->foreign_key_count) = (ForeignKey){
            .name = name,
            .referenced = {keep(def, result, row, CONSTRAINT_SCHEMA),
                           keep(def, result, row, CONSTRAINT_TABLE)},
            .on_update = action_name(pg_text(result, row, CONSTRAINT_ON_UPDATE)),
            .on_delete = action_name(pg_text(result, row, CONSTRAINT_ON_DELETE)),
            .deferrable = pg_flag(result, row, CONSTRAINT_DEFERRABLE),
        };
    ForeignKey *key = &def->foreign_keys[def->foreign_key_count - 1];
    *ARENA_PUSH(&def->arena, key->parts, key->part_count) =
        (ForeignKeyPart){column_with_id(def, pg_number(result, row, CONSTRAINT_COLUMN)),
                         keep(def, result, row, CONSTRAINT_REFERENCED)};
    return true;
}

#define ANY_OF_THEM "ANY ($1::oid[])"
#define JUST_ONE "(SELECT ($1::oid[])[1])" /* so that no plan for one value looks better */

const PgQuestion pg_columns_question = {"columns", COLUMN_QUERY(ANY_OF_THEM),
                                        COLUMN_QUERY(JUST_ONE)};
const PgQuestion pg_indexes_question = {"indexes", INDEX_QUERY(ANY_OF_THEM), INDEX_QUERY(JUST_ONE)};
const PgQuestion pg_constraints_question = {"constraints", CONSTRAINT_QUERY(ANY_OF_THEM),
                                            CONSTRAINT_QUERY(JUST_ONE)};

static bool read_all(PgCatalog *types, const PgQuestion *question, const char *oids,
                     const Map *by_oid, RowReader *read_row, Error *error)
{
    PGresult *result = pg_catalog_ask(types, question, oids, NULL, error);
    bool ok = result != NULL;
    for (int row = 0; ok && row < PQntuples(result); row++)
        ok = read_row(types, result, row, map_get_id(by_oid, (uint64_t)pg_number(result, row, 0)),
                      error);
    PQclear(result);
    return ok;
}

static bool describe_slice(PgCatalog *catalog, const TableDefList *tables, Error *error)
{
    Buffer array = {0};
    Map by_oid = {0};
    for (size_t i = 0; i < tables->count; i++)
        map_put_id(&by_oid, (uint64_t)tables->items[i]->id, tables->items[i]);

    const char *oids = pg_oid_array(tables, &array);
    bool ok = read_all(catalog, &pg_columns_question, oids, &by_oid, read_column, error) &&
              read_all(catalog, &pg_indexes_question, oids, &by_oid, read_index, error) &&
              read_all(catalog, &pg_constraints_question, oids, &by_oid, read_constraint, error);
    buffer_free(&array);
    map_free(&by_oid);
    return ok;
}

/* In slices, since libpq holds each answer whole. */
bool pg_describe_from(PgCatalog *catalog, const TableDefList *tables, Error *error)
{
    enum {
        SLICE_TABLES = 500,
    };
    bool ok = true;
    for (size_t done = 0; ok && done < tables->count; done += SLICE_TABLES) {
        size_t left = tables->count - done;
        TableDefList slice = {tables->items + done, left < SLICE_TABLES ? left : SLICE_TABLES};
        ok = describe_slice(catalog, &slice, error);
    }
    return ok;
}

bool pg_describe_one(Pg *pg, TableDef *def, Error *error)
{
    PgCatalog catalog = {.pg = pg, .asks_of_one = true};
    bool ok = describe_slice(&catalog, &(TableDefList){&def, 1}, error);
    pg_catalog_free(&catalog);
    return ok;
}
