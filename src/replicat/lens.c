#include "replicat/lens.h"

bool columns_have(Columns columns, int32_t column)
{
    for (size_t i = 0; i < columns.count; i++) {
        if (columns.items[i] == column)
            return true;
    }
    return false;
}

/* Among the columns that the route's MAP makes, or -1. */
static int32_t find_copy(const Route *route, int32_t column)
{
    const Projection *projection = route->binding.projection;
    for (size_t i = 0; i < projection->shaped->column_count; i++) {
        if (projection->origins[i].column == column && projection->origins[i].program == NULL)
            return (int32_t)i;
    }
    return -1;
}

bool lens_fits(const Route *route, Columns columns)
{
    for (size_t i = 0; i < columns.count; i++) {
        int32_t copy = find_copy(route, columns.items[i]);
        if (copy < 0 || !route->binding.table->stored[copy])
            return false;
    }
    return true;
}

bool lens_open(Lens *lens, Target *target, Route *route, Columns columns, size_t key_count,
               Error *error)
{
    const TableDef *shaped = route->binding.projection->shaped;
    TableDef *def = table_def_new(shaped->engine, shaped->id, shaped->name);
    *lens = (Lens){route, NULL, def, columns};
    def->version = arena_text(&def->arena, shaped->version);
    def->user_types = shaped->user_types;
    def->user_type_count = shaped->user_type_count;
    for (size_t i = 0; i < columns.count; i++) {
        *ARENA_PUSH(&def->arena, def->columns, def->column_count) =
            shaped->columns[find_copy(route, columns.items[i])];
        if (i < key_count)
            *ARENA_PUSH(&def->arena, def->key, def->key_count) = (int32_t)i;
    }

    /* The route's own binding has said what there is to warn of. */
    Findings findings = {0};
    lens->table =
        target->driver->bind(target, def, route->destination.placement.name, &findings, error);
    bool ok = lens->table != NULL && findings_check(&findings, error);
    findings_free(&findings);
    if (ok)
        lens->table->matches_many = true;
    return ok;
}

void lens_close(Lens *lens, Target *target)
{
    if (lens->table != NULL)
        target->driver->unbind(target, lens->table);
    table_def_free(lens->def);
    *lens = (Lens){0};
}

/* Another route into the same table may have the latest changes. */
static bool flush(const Lens *lens, Fold *fold, Error *error)
{
    Route *latest = *lens->route->latest_writer;
    return (latest == NULL || fold_flush_table(fold, &latest->folded, error)) &&
           fold_flush_table(fold, &lens->route->folded, error);
}

static const Value *narrow(const Lens *lens, const Value *row, ValueState others, Arena *arena)
{
    if (row == NULL)
        return NULL;
    Value *values = arena_new(arena, lens->columns.count, sizeof(Value));
    for (size_t i = 0; i < lens->columns.count; i++)
        values[i] =
            i < lens->def->key_count ? row[lens->columns.items[i]] : (Value){.state = others};
    return values;
}

typedef struct {
    const Lens *lens;
    Value *row;
    RowTaker *take;
    void *context;
} Widening;

static bool take_widened(void *context, Value *values, Error *error)
{
    const Widening *widening = context;
    for (size_t i = 0; i < widening->lens->columns.count; i++)
        widening->row[widening->lens->columns.items[i]] = values[i];
    return widening->take(widening->context, widening->row, error);
}

bool lens_select(const Lens *lens, Fold *fold, const Value *row, RowTaker *take, void *context,
                 Error *error)
{
    Target *target = fold->target;
    Arena arena = {0};
    size_t width = lens->route->source->column_count;
    Widening widening = {lens, arena_new(&arena, width, sizeof(Value)), take, context};
    for (size_t i = 0; i < width; i++)
        widening.row[i].state = VALUE_ABSENT;
    const Value *key = narrow(lens, row, VALUE_ABSENT, &arena);
    bool ok = flush(lens, fold, error) &&
              target->driver->select(target, lens->table, (RowChoice){{&key, key != NULL}},
                                     take_widened, &widening, error);
    arena_free(&arena);
    return ok;
}

bool lens_change(const Lens *lens, Fold *fold, const Value *row, const Value *after, Error *error)
{
    Target *target = fold->target;
    Arena arena = {0};
    const Value *key = narrow(lens, row, VALUE_ABSENT, &arena);
    bool ok =
        flush(lens, fold, error) &&
        (after == NULL
             ? target->driver->remove(target, lens->table, (RowSet){&key, 1}, error)
             : target->driver->update_one(target, lens->table, key,
                                          narrow(lens, after, VALUE_UNCHANGED, &arena), error));
    arena_free(&arena);
    return ok;
}

bool lens_find(const Lens *lens, Fold *fold, RowSet keys, bool *found, Error *error)
{
    Target *target = fold->target;
    Arena arena = {0};
    const Value **rows = arena_new(&arena, keys.count + 1, sizeof(Value *));
    for (size_t i = 0; i < keys.count; i++) {
        Value *row = arena_new(&arena, lens->columns.count, sizeof(Value));
        memcpy(row, keys.rows[i], lens->def->key_count * sizeof(Value));
        rows[i] = row;
        found[i] = false;
    }
    bool ok =
        keys.count == 0 ||
        (flush(lens, fold, error) &&
         target->driver->find_rows(target, lens->table, (RowSet){rows, keys.count}, found, error));
    arena_free(&arena);
    return ok;
}
