#include "replicat/apply.h"

#include "base/crash_point.h"

void applier_init(Applier *applier, Target *target, const Params *params)
{
    *applier = (Applier){.routes = {target, params}, .fold = {.target = target}};
}

void applier_forget(Applier *applier)
{
    fold_discard(&applier->fold);
    routes_forget(&applier->routes);
    applier->counts = (Counts){0};
}

void applier_free(Applier *applier)
{
    fold_discard(&applier->fold);
    routes_free(&applier->routes);
}

static bool check_limits(const TargetTable *table, const Value *row, Error *error)
{
    for (size_t i = 0; i < table->source->column_count; i++) {
        if (row[i].state == VALUE_PRESENT &&
            !type_limit_admits(table->limits[i], row[i].data, row[i].size))
            return fail(error, VALUE_DOES_NOT_FIT, table->source->columns[i].name, table->label);
    }
    return true;
}

static bool apply_one(Target *target, TargetTable *table, const Change *change, Error *error)
{
    switch (change->kind) {
    case CHANGE_INSERT:
        return target->driver->insert(target, table, (RowSet){&change->after, 1}, error);
    case CHANGE_UPDATE:
        return target->driver->update_one(target, table, change_subject(change), change->after,
                                          error);
    case CHANGE_DELETE:
        return target->driver->remove(target, table, (RowSet){&change->before, 1}, error);
    default:
        return target->driver->clear(target, table, false, error);
    }
}

static bool name_the_row(const Change *change, Error *error)
{
    Buffer row = {0};
    if (change->kind != CHANGE_TRUNCATE) {
        buffer_add_char(&row, ' ');
        row_describe(change->table, change_subject(change), &row);
    }
    if (error_kind(error) == KIND_REJECTED || error->id == MESSAGE_VALUE_DOES_NOT_FIT)
        error_wrap(error, "%s of %s%s", change_kind_name(change->kind), change->table->label,
                   buffer_text(&row));
    buffer_free(&row);
    return false;
}

static bool apply_change(Applier *applier, Route *route, const Record *record, Error *error)
{
    Target *target = applier->routes.target;
    TargetTable *table = route->folded.table;
    const Change *change = &record->change;
    if (table->limits != NULL && change->after != NULL &&
        !check_limits(table, change->after, error))
        return name_the_row(change, error);

    if (applier->mode == APPLY_ROWS)
        return (apply_one(target, table, change, error) && target->driver->settle(target, error)) ||
               name_the_row(change, error);

    /* A trigger may look at any table, so all that came before must be there. */
    if (table->has_triggers)
        return fold_flush(&applier->fold, error) && apply_one(target, table, change, error);
    if (record->kind == RECORD_LOAD_ROW)
        return fold_flush_table(&applier->fold, &route->folded, error) &&
               target->driver->load(target, table, change->after, error);

    bool in_order = applier->mode == APPLY_UNIQUE_IN_ORDER && table->has_other_unique_keys;
    if (in_order || change->kind == CHANGE_TRUNCATE || !fold_accepts(table, change))
        return fold_flush_table(&applier->fold, &route->folded, error) &&
               apply_one(target, table, change, error);
    applier->folded_unique_keys |= table->has_other_unique_keys;
    return fold_add(&applier->fold, &route->folded, change, error);
}

static bool take(Applier *applier, Route *route, const Record *record, Error *error)
{
    switch (record->kind) {
    case RECORD_CHANGE:
        applier->counts.changes[record->change.kind]++;
        crash_point("change-applied");
        break;
    case RECORD_LOAD_ROW:
        applier->counts.loaded_rows++;
        break;
    case RECORD_TABLE:
    case RECORD_LOAD_CHUNK:
        return true;
    default:
        return fold_flush(&applier->fold, error) &&
               route_follow_stage(&applier->routes, route, record, error);
    }
    return (route->folded.table != NULL || route_bind(&applier->routes, route, error)) &&
           apply_change(applier, route, record, error);
}

bool applier_take(Applier *applier, const Record *record, Error *error)
{
    for (Route *route = routes_of(&applier->routes, record->table); route != NULL;
         route = route->next) {
        if (!take(applier, route, record, error))
            return false;
    }
    return true;
}
