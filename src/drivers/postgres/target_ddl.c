#include "drivers/postgres/target_ddl.h"

#include "base/text.h"
#include "drivers/postgres/types.h"
#include "model/expression.h"
#include "model/table_diff.h"

static void add_creation(PgPlanner *planner, Buffer *sql)
{
    table_plan_add(planner->plan, &planner->plan->creation, &planner->plan->creation_count, sql);
}

static bool is_plain_modifier(const char *text)
{
    return text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,")] ==
           '\0';
}

void pg_plan_type(PgPlanner *planner, Buffer *sql, const Type *type)
{
    if (type->user_type > 0) {
        buffer_add_text(sql, planner->user_type_names[type->user_type - 1]);
        if (type->modifier != NULL && is_plain_modifier(type->modifier))
            buffer_format(sql, "(%s)", type->modifier);
        buffer_add_text(sql, type->user_type_array ? "[]" : "");
    } else if (text_equal(planner->source->engine, PG_ENGINE) &&
               pg_type_name_is_plain(type->name)) {
        buffer_add_text(sql, type->name);
    } else {
        pg_type_add_for_logical(sql, type);
    }
}

void pg_target_lacks_schema(const PgTarget *target, const char *schema, Findings *findings)
{
    findings_add(findings, PRIVILEGE_MISSING, target->user, "create the target's schema", schema);
    findings_add_mend(findings, "GRANT CREATE ON DATABASE %s TO %s;", target->database,
                      target->user);
}

bool pg_plan_schema(PgPlanner *planner, const char *schema)
{
    void **seen = map_place(&planner->schemas, schema, strlen(schema));
    if (*seen != NULL)
        return true;
    *seen = planner;
    PGresult *found = pg_query(planner->pg, planner->error,
                               "SELECT has_schema_privilege(oid, 'CREATE') AND"
                               " has_schema_privilege(oid, 'USAGE') FROM pg_namespace"
                               " WHERE nspname = $1::name",
                               schema);
    if (found == NULL)
        return false;
    const PgTarget *target = planner->target;
    Findings *findings = &planner->plan->findings;
    Buffer name = {0};
    pg_add_name(&name, schema);
    if (PQntuples(found) > 0 && !pg_flag(found, 0, 0)) {
        findings_add(findings, PRIVILEGE_MISSING, target->user,
                     "create tables in the target's schema", schema);
        findings_add_mend(findings, "GRANT USAGE, CREATE ON SCHEMA %s TO %s;", buffer_text(&name),
                          target->user);
    } else if (PQntuples(found) == 0) {
        if (!target->may_create_schemas)
            pg_target_lacks_schema(target, schema, findings);
        Buffer sql = {0};
        buffer_format(&sql, "CREATE SCHEMA %s", buffer_text(&name));
        add_creation(planner, &sql);
    }
    buffer_free(&name);
    return pg_discard(found);
}

static void add_domain(PgPlanner *planner, const UserType *type, Buffer *sql)
{
    pg_plan_type(planner, sql, &type->base);
    buffer_add_text(sql, type->not_null ? " NOT NULL" : "");
    for (size_t i = 0; i < type->member_count; i++) {
        const Expression *check =
            expression_parse(type->members[i].expression, NULL, &planner->plan->arena);
        if (check == NULL) {
            table_plan_omit(planner->plan, "check %s of domain %s", type->members[i].name,
                            type->name);
            continue;
        }
        buffer_add_text(sql, " CONSTRAINT ");
        pg_add_name(sql, type->members[i].name);
        buffer_add_text(sql, " CHECK (");
        expression_write(check, '"', sql);
        buffer_add_char(sql, ')');
    }
}

static void add_members(PgPlanner *planner, const UserType *type, Buffer *sql)
{
    buffer_add_text(sql, type->kind == USER_ENUM ? "ENUM (" : "(");
    for (size_t i = 0; i < type->member_count; i++) {
        buffer_add_text(sql, i > 0 ? ", " : "");
        buffer_add_quoted(sql, type->members[i].name, type->kind == USER_ENUM ? '\'' : '"');
        if (type->kind == USER_COMPOSITE) {
            buffer_add_char(sql, ' ');
            pg_plan_type(planner, sql, &type->members[i].type);
        }
    }
    buffer_add_char(sql, ')');
}

static void create_user_type(PgPlanner *planner, const UserType *type, const char *schema,
                             const char *name)
{
    Buffer sql = {0};
    buffer_format(&sql, "CREATE %s %s AS ", type->kind == USER_DOMAIN ? "DOMAIN" : "TYPE", name);
    if (type->kind == USER_DOMAIN) {
        add_domain(planner, type, &sql);
    } else if (type->kind == USER_RANGE) {
        buffer_add_text(&sql, "RANGE (subtype = ");
        pg_plan_type(planner, &sql, &type->base);
        if (type->companion != NULL) {
            buffer_add_text(&sql, ", multirange_type_name = ");
            pg_add_qualified(&sql, schema, type->companion);
        }
        buffer_add_char(&sql, ')');
    } else {
        add_members(planner, type, &sql);
    }
    add_creation(planner, &sql);
}

/* The extension may be in any schema of the target. */
static bool find_extension_type(PgPlanner *planner, const UserType *type, const char **name)
{
    TablePlan *plan = planner->plan;
    Buffer schema = {0};
    bool ok = pg_take_text(pg_query(planner->pg, planner->error,
                                    "SELECT nspname FROM pg_type JOIN pg_namespace n"
                                    " ON n.oid = typnamespace WHERE typname = $1::name"
                                    " AND typtype = 'b' ORDER BY nspname <> $2::name",
                                    type->name, type->schema),
                           &schema);
    *name = pg_qualified(&plan->arena, schema.size > 0 ? buffer_text(&schema) : type->schema,
                         type->name);
    if (ok && schema.size == 0) {
        findings_add(&plan->findings, TARGET_TYPE_MISSING, type->name, planner->source->label);
        if (type->companion != NULL) {
            pg_add_name(&schema, type->companion);
            findings_add_mend(&plan->findings, "CREATE EXTENSION %s;", buffer_text(&schema));
        }
    }
    buffer_free(&schema);
    return ok;
}

static void check_labels(PgPlanner *planner, const UserType *type, const char *name,
                         const PGresult *labels)
{
    for (size_t i = 0; i < type->member_count; i++) {
        int row = 0;
        while (row < PQntuples(labels) &&
               !text_equal(pg_text(labels, row, 0), type->members[i].name))
            row++;
        if (row < PQntuples(labels))
            continue;
        Buffer label = {0};
        buffer_add_quoted(&label, type->members[i].name, '\'');
        findings_add(&planner->plan->findings, TARGET_LABEL_MISSING, name, buffer_text(&label));
        findings_add_mend(&planner->plan->findings, "ALTER TYPE %s ADD VALUE %s;", name,
                          buffer_text(&label));
        buffer_free(&label);
    }
}

const char *pg_user_type_name(const UserType *type, Arena *arena)
{
    /* The table itself may come too, and need its name. */
    return type->of_table ? arena_format(arena, "%.58s_row", type->name) : type->name;
}

bool pg_plan_user_type(PgPlanner *planner, size_t index)
{
    const UserType *type = &planner->source->user_types[index];
    Arena *arena = &planner->plan->arena;
    if (type->kind == USER_EXTENSION)
        return find_extension_type(planner, type, &planner->user_type_names[index]);

    const char *schema = planner->placement->map_schema(planner->placement->context, type->schema);
    const char *bare = pg_user_type_name(type, arena);
    const char *name = planner->user_type_names[index] = pg_qualified(arena, schema, bare);
    if (type->kind == USER_MULTIRANGE)
        return true; /* it comes with its range */

    PGresult *found = pg_query(planner->pg, planner->error,
                               "SELECT enumlabel, typtype = 'e' FROM pg_type t JOIN pg_namespace n"
                               " ON n.oid = typnamespace LEFT JOIN pg_enum ON enumtypid = t.oid"
                               " WHERE nspname = $1::name AND typname = $2::name",
                               schema, bare);
    bool exists = PQntuples(found) > 0;
    if (exists && type->kind == USER_ENUM && !pg_flag(found, 0, 1))
        findings_add(&planner->plan->findings, TARGET_NOT_AN_ENUM, name);
    else if (exists && type->kind == USER_ENUM)
        check_labels(planner, type, name, found);
    if (!pg_discard(found) || (!exists && !pg_plan_schema(planner, schema)))
        return false;
    if (!exists)
        create_user_type(planner, type, schema, name);
    return true;
}

bool pg_plan_collation(PgPlanner *planner, const Column *column, Buffer *sql)
{
    Buffer name = {0};
    bool ok = column->collation == NULL ||
              pg_take_text(pg_query(planner->pg, planner->error,
                                    "SELECT to_regcollation(quote_ident($1))", column->collation),
                           &name);
    if (name.size > 0)
        buffer_format(sql, " COLLATE %s", buffer_text(&name));
    else if (column->collation != NULL)
        table_plan_omit(planner->plan, "collation of column %s", column->name);
    buffer_free(&name);
    return ok;
}

bool pg_plan_column(PgPlanner *planner, size_t index, Buffer *sql)
{
    TablePlan *plan = planner->plan;
    const Column *column = &planner->source->columns[index];
    const Expression *generated = NULL;
    if (column->generated_expression != NULL) {
        generated = expression_parse(column->generated_expression, planner->source, &plan->arena);
        if (generated == NULL && !table_plan_omit_expression(plan, planner->source, column))
            return true;
    }
    Buffer type = {0};
    if (column->target_type != NULL)
        buffer_add_text(&type, column->target_type);
    else
        pg_plan_type(planner, &type, &column->type);
    plan->column_types[index] = arena_text(&plan->arena, buffer_text(&type));
    buffer_free(&type);

    buffer_add_text(sql, sql->size == 0 || sql->data[sql->size - 1] == '(' ? "" : ", ");
    pg_add_name(sql, column->name);
    buffer_format(sql, " %s", plan->column_types[index]);
    if (column->target_type == NULL && !pg_plan_collation(planner, column, sql))
        return false;
    if (generated != NULL) {
        buffer_add_text(sql, " GENERATED ALWAYS AS (");
        expression_write(generated, '"', sql);
        bool virtual = column->generated_on_read && planner->pg->version >= 180000;
        buffer_add_text(sql, virtual ? ") VIRTUAL" : ") STORED");
    }
    buffer_add_text(sql, column->not_null ? " NOT NULL" : "");
    return true;
}

static void add_index_parts(const PgPlanner *planner, const Index *index, Buffer *sql)
{
    for (size_t i = 0; i < index->part_count; i++) {
        const IndexPart *part = &index->parts[i];
        bool first_included = part->included && (i == 0 || !index->parts[i - 1].included);
        buffer_add_text(sql, i == 0 ? " (" : first_included ? ") INCLUDE (" : ", ");
        pg_add_name(sql, planner->source->columns[part->column].name);
        buffer_add_text(sql, part->descending ? " DESC" : "");
        if (part->nulls_first != part->descending)
            buffer_add_text(sql, part->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_add_char(sql, ')');
}

static void add_index(const PgPlanner *planner, const Index *index, const char *table, bool named,
                      Buffer *sql)
{
    const char *nulls = index->nulls_equal ? " NULLS NOT DISTINCT" : "";
    if (index->constraint)
        buffer_format(sql, "ALTER TABLE %s ADD%s", table, named ? " CONSTRAINT" : "");
    else
        buffer_format(sql, "CREATE%s INDEX", index->unique ? " UNIQUE" : "");
    if (named) {
        buffer_add_char(sql, ' ');
        pg_add_name(sql, index->name);
    }
    if (index->constraint)
        buffer_format(sql, " %s%s", index->primary ? "PRIMARY KEY" : "UNIQUE", nulls);
    else
        buffer_format(sql, " ON %s%s%s", table, index->method != NULL ? " USING " : "",
                      index->method != NULL ? index->method : "");
    add_index_parts(planner, index, sql);
    buffer_format(sql, "%s%s%s", index->constraint ? "" : nulls,
                  index->deferrable ? " DEFERRABLE" : "",
                  index->initially_deferred ? " INITIALLY DEFERRED" : "");
}

bool pg_plan_index(PgPlanner *planner, const Index *index, const char *table)
{
    TablePlan *plan = planner->plan;
    if (!table_plan_keeps_index(plan, index, "hash gin gist spgist brin"))
        return true;

    /* Where its name is another table's index, the server chooses one. */
    bool taken = index->name == NULL;
    TableName place = planner->placement->name;
    if (!taken &&
        !pg_take_flag(
            pg_routine(
                planner->pg, planner->error,
                "SELECT NOT EXISTS (SELECT FROM pg_index JOIN pg_class t ON t.oid ="
                " indrelid WHERE indexrelid = c.oid AND t.relname = $3::name)" PG_NAMED_RELATION,
                place.schema, index->name, planner->alters ? "" : place.name),
            &taken))
        return false;
    Buffer sql = {0};
    add_index(planner, index, table, !taken, &sql);
    table_plan_add(plan, &plan->completion, &plan->completion_count, &sql);
    return true;
}

/* A type is not made for columns that are left out, or get another. */
static bool is_needed(const TableDef *source, const UserType *type)
{
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        if (column->target_type == NULL && table_diff_type_holds(source, &column->type, type))
            return true;
    }
    return false;
}

static bool plan_all(PgPlanner *planner)
{
    const TableDef *source = planner->source;
    TablePlan *plan = planner->plan;
    TableName name = planner->placement->name;
    const char *table = pg_qualified(&plan->arena, name.schema, name.name);
    bool ok = pg_plan_schema(planner, name.schema);
    for (size_t i = 0; ok && i < source->user_type_count; i++)
        ok = !is_needed(source, &source->user_types[i]) || pg_plan_user_type(planner, i);

    Buffer sql = {0};
    buffer_format(&sql, "CREATE TABLE %s (", table);
    for (size_t i = 0; ok && i < source->column_count; i++)
        ok = pg_plan_column(planner, i, &sql);
    buffer_add_char(&sql, ')');
    add_creation(planner, &sql);

    for (size_t i = 0; ok && i < source->index_count; i++)
        ok = pg_plan_index(planner, &source->indexes[i], table);
    Index key_index;
    return ok && (!table_plan_needs_key_index(plan, source, &key_index) ||
                  pg_plan_index(planner, &key_index, table));
}

bool pg_plan_table(Target *base, const TableDef *source, const Placement *placement,
                   TablePlan *plan, Error *error)
{
    PgTarget *target = pg_target(base);
    table_plan_start(plan, source);
    PgPlanner planner = {
        .target = target,
        .pg = pg_target_settled(target, error),
        .source = source,
        .placement = placement,
        .plan = plan,
        .user_type_names = arena_new(&plan->arena, source->user_type_count, sizeof(char *)),
        .error = error,
    };
    bool ok = planner.pg != NULL && plan_all(&planner);
    map_free(&planner.schemas);
    return ok;
}
