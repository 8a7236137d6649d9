#include "replicat/staging.h"

#include <inttypes.h>
#include <xxhash.h>

#include "mapping/replacement.h"
#include "replicat/ddl.h"
#include "replicat/single.h"

/* Its table has a column of text or bytes for each of the source's, and one for the tokens. */
typedef struct Staging {
    TableDef *def;
    FoldedTable folded;
    Value *before;
    Value *after;
} Staging;

/* The name differs by version, so that rows of another shape can never get into it. */
static const char *name_of(const Routes *routes, Feed *feed)
{
    const char *identity =
        arena_format(&feed->arena, "%s %s", routes->target->name, feed->source->version);
    return arena_format(&feed->arena, STAGING_TABLE_PREFIX "%" PRIu64 "_%016" PRIx64,
                        (uint64_t)feed->source->id, XXH3_64bits(identity, strlen(identity)));
}

static TableDef *define(const Routes *routes, Feed *feed)
{
    const TableDef *source = feed->source;
    TableDef *def = table_def_new("", source->id,
                                  (TableName){routes->target->own_schema, name_of(routes, feed)});
    bool lacks_nuls = odd_values_at_stake(routes->target->driver, source) & ODD_NULS;
    for (size_t i = 0; i <= source->column_count; i++) {
        LogicalType type = i < source->column_count ? source->columns[i].type.logical : TYPE_BINARY;
        bool binary = type == TYPE_BINARY || (lacks_nuls && type_may_have_nul(type));
        *ARENA_PUSH(&def->arena, def->columns, def->column_count) = (Column){
            .name = arena_format(&def->arena, "c%zu", i + 1),
            .type = {binary ? TYPE_BINARY : TYPE_TEXT, TYPE_UNBOUNDED, TYPE_UNBOUNDED, ""},
        };
    }
    def->key = source->key;
    def->key_count = source->key_count;
    return def;
}

bool staging_drop(Routes *routes, const char *name, StepTiming timing, Error *error)
{
    Target *target = routes->target;
    TableName table = {target->own_schema, name};
    TargetPresence presence = {0};
    return (name[0] == '\0' || target->driver->find_table(target, table, &presence, error)) &&
           (!presence.exists || ddl_drop_anyway(routes, table, timing, error));
}

static bool create(Routes *routes, const TableDef *def, Error *error)
{
    Target *target = routes->target;
    TablePlan plan = {0};
    bool ok = staging_drop(routes, def->name.name, STEP_IN_PLACE, error) &&
              target->driver->plan_table(target, def, &(Placement){def->name}, &plan, error) &&
              findings_check(&plan.findings, error);
    for (size_t i = 0; i < plan.completion_count; i++)
        table_plan_run(&plan, "%s", plan.completion[i]);
    Series series = {def->name, .statements = plan.creation, .count = plan.creation_count};
    ok = ok && steps_take(&routes->steps, &series, STEP_IN_PLACE, error);
    table_plan_free(&plan);
    return ok;
}

bool staging_create(Routes *routes, Feed *feed, const char **name, Error *error)
{
    TableDef *def = define(routes, feed);
    TargetPresence presence;
    *name = arena_text(&feed->arena, def->name.name);
    bool ok = routes->target->driver->find_table(routes->target, def->name, &presence, error) &&
              ((presence.exists && !presence.has_rows && steps_repeat_record(&routes->steps)) ||
               create(routes, def, error));
    table_def_free(def);
    return ok;
}

void staging_close(Routes *routes, Feed *feed)
{
    Staging *staging = feed->staging;
    if (staging == NULL)
        return;
    if (staging->folded.table != NULL)
        routes->target->driver->unbind(routes->target, staging->folded.table);
    table_def_free(staging->def);
    feed->staging = NULL;
}

static bool open_staging(Routes *routes, Feed *feed, Error *error)
{
    Target *target = routes->target;
    if (feed->staging != NULL)
        return true;
    Staging *staging = feed->staging = arena_new(&feed->arena, 1, sizeof(Staging));
    TableDef *def = staging->def = define(routes, feed);
    staging->before = arena_new(&def->arena, def->column_count, sizeof(Value));
    staging->after = arena_new(&def->arena, def->column_count, sizeof(Value));
    staging->folded.stats = feed->first->folded.stats;

    TargetPresence presence;
    if (!target->driver->find_table(target, def->name, &presence, error))
        return false;
    if (!presence.exists)
        return fail(error, STAGING_MISSING, def->name.name, feed->source->label);
    Findings findings = {0};
    staging->folded.table = target->driver->bind(target, def, def->name, &findings, error);
    bool ok = staging->folded.table != NULL && findings_check(&findings, error);
    findings_free(&findings);
    return ok;
}

static const Value *stage_row(const Change *change, const Value *row, Value *staged)
{
    const TableDef *source = change->table;
    if (row == NULL)
        return NULL;
    for (size_t i = 0; i < source->column_count; i++)
        staged[i] = source->columns[i].unlogged ? (Value){.state = VALUE_NULL} : row[i];

    /* A row without a key is found by all its values, and a change has tokens of its own. */
    bool has_tokens = source->key_count > 0 && change->tokens.size > 0;
    staged[source->column_count] = has_tokens ? value_of(change->tokens.data, change->tokens.size)
                                              : (Value){.state = VALUE_NULL};
    return staged;
}

bool staging_add(Routes *routes, Feed *feed, Fold *fold, const Record *record, Error *error)
{
    Target *target = routes->target;
    if (!open_staging(routes, feed, error))
        return false;
    Staging *staging = feed->staging;
    FoldedTable *folded = &staging->folded;
    const Change *change = &record->change;
    Change staged = {change->kind, staging->def, stage_row(change, change->before, staging->before),
                     stage_row(change, change->after, staging->after)};
    if (record->kind == RECORD_CHANGE && fold_accepts(folded, &staged))
        return fold_add(fold, folded, &staged, error);
    return fold_flush_table(fold, folded, error) &&
           (record->kind == RECORD_LOAD_ROW
                ? target->driver->load(target, folded->table, staged.after, error)
                : single_apply(target, folded, &staged, &(Tally){0}, error));
}

typedef struct {
    const TableDef *source;
    StagedRowTaker *take;
    void *context;
} Replay;

static bool replay_row(void *context, Value *row, Error *error)
{
    const Replay *replay = context;
    const TableDef *source = replay->source;
    for (size_t i = 0; i < source->column_count; i++) {
        if (source->columns[i].unlogged)
            row[i].state = VALUE_ABSENT;
    }
    Record record = {RECORD_LOAD_ROW, source,
                     .change = {CHANGE_INSERT, source, NULL, row, row[source->column_count]}};
    return replay->take(replay->context, &record, error);
}

bool staging_replay(Routes *routes, Feed *feed, StagedRowTaker *take, void *context, Error *error)
{
    Target *target = routes->target;
    return open_staging(routes, feed, error) &&
           target->driver->scan(target, feed->staging->folded.table, replay_row,
                                &(Replay){feed->source, take, context}, error);
}
