#include "drivers/postgres/target_select.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/stop.h"

bool pg_freeze(Target *base, Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    target->is_frozen = true;
    return pg != NULL &&
           pg_do(pg, error,
                 "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT; SAVEPOINT unlocked");
}

/* Parts are ranges of pages, of all partitions alike. */
bool pg_plan_parts(Target *base, TargetTable *table, uint64_t bytes, PartList *parts, Error *error)
{
    Pg *pg = pg_target_settled(pg_target(base), error);
    PgExtent extent;
    if (pg == NULL || !pg_measure(pg, ((const PgBoundTable *)table)->name, bytes, &extent, error))
        return false;
    int64_t step = extent.most_pages / extent.chunks + 1;
    for (int64_t page = 0; page < extent.most_pages; page += step) {
        const char *from = arena_format(&parts->arena, "t.ctid >= '(%" PRId64 ",0)'", page);
        *ARENA_PUSH(&parts->arena, parts->items, parts->count) =
            page + step >= extent.most_pages
                ? from
                : arena_format(&parts->arena, "%s AND t.ctid < '(%" PRId64 ",0)'", from,
                               page + step);
    }
    return true;
}

static void add_keys(Buffer *sql, const PgBoundTable *table, RowSet keys)
{
    const TableDef *source = table->base.source;
    buffer_add_text(sql, "EXISTS (SELECT FROM (VALUES ");
    for (size_t row = 0; row < keys.count; row++) {
        for (size_t i = 0; i < source->key_count; i++) {
            Value value = keys.rows[row][source->key[i]];
            buffer_add_text(sql, i > 0 ? ", " : row > 0 ? ", (" : "(");
            if (value.state == VALUE_PRESENT)
                pg_add_literal(sql, &source->columns[source->key[i]].type, value);
            else
                buffer_add_text(sql, "NULL");
            buffer_format(sql, "::%s", table->columns[source->key[i]].bare_type);
        }
        buffer_add_char(sql, ')');
    }
    buffer_add_text(sql, ") k WHERE true");
    for (size_t i = 0; i < source->key_count; i++) {
        const PgColumn *column = &table->columns[source->key[i]];
        buffer_format(sql, " AND t.%s%s%s%sk.column%zu", column->name,
                      column->is_domain ? "::" : "", column->is_domain ? column->bare_type : "",
                      column->equals, i + 1);
    }
    buffer_add_char(sql, ')');
}

static void write_select(Buffer *sql, const PgBoundTable *table, RowChoice choice)
{
    const TableDef *source = table->base.source;
    buffer_set_text(sql, "COPY (SELECT");
    for (size_t i = 0, listed = 0; i < source->column_count; i++) {
        if (!source->columns[i].unlogged)
            buffer_format(sql, "%s t.%s", listed++ > 0 ? "," : "", table->columns[i].name);
    }
    buffer_format(sql, " FROM %s t WHERE ", table->only);
    if (choice.keys.count > 0)
        add_keys(sql, table, choice.keys);
    else
        buffer_add_text(sql, choice.part != NULL ? choice.part : "true");
    buffer_add_text(sql, ") TO STDOUT");
}

bool pg_select(Target *base, TargetTable *table, RowChoice choice, RowTaker *take, void *context,
               Error *error)
{
    PgTarget *target = pg_target(base);
    Pg *pg = pg_target_settled(target, error);
    write_select(&target->sql, (const PgBoundTable *)table, choice);
    if (pg == NULL || !pg_do(pg, error, buffer_text(&target->sql)))
        return false;
    Value *values = memory_new(table->source->column_count, sizeof(Value));
    bool ok = true;
    for (int size = 0; ok && size >= 0;) {
        char *line = NULL;
        size = pg_copy_poll(pg, &line);
        if (size < 0)
            ok = pg_discard(pg_finish(pg, error));
        else if (size == 0)
            ok = stop_check(error) && pg_receive(pg, STOP_POLL_MS, error);
        else if (pg_copy_parse(line, (size_t)size, table->source, values))
            ok = take(context, values, error);
        else
            ok = fail(error, DATABASE_FAILED, "target", "it sent a malformed row");
        PQfreemem(line);
    }
    free(values);
    return ok && (!target->is_frozen || pg_do(pg, error, "ROLLBACK TO unlocked"));
}
