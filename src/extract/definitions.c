#include "extract/definitions.h"

#include <stdio.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "extract/emit.h"
#include "extract/families.h"
#include "extract/release.h"
#include "mapping/placement.h"
#include "model/table_def_json.h"

void definitions_record(Extract *extract, HistoryEvent event, const CapturedTable *table)
{
    history_encode(event, table->projection->shaped, &extract->state.history);
}

static void note_change(Extract *extract)
{
    extract->definitions_changed = true;
    extract->knows_families = false;
}

static TableDef *copy_as(const TableDef *def, const char *version, Error *error)
{
    TableDef *copy = table_def_copy(def);
    if (copy == NULL)
        fail(error, NAME_NOT_UTF8, def->label);
    else
        copy->version = arena_text(&copy->arena, version);
    return copy;
}

/* Writes a DEFINE or a DROP into the source's transaction, or else into one of our own. */
static bool publish(Extract *extract, RecordKind kind, CapturedTable *table, Error *error)
{
    Outlet *outlet = table->outlet;
    bool own = !extract->in_source_transaction;
    definitions_record(extract, kind == RECORD_DROP ? HISTORY_DROPPED : HISTORY_DEFINED, table);
    if (!own && outlet->replaying) {
        if (kind == RECORD_DEFINE && state_found_defined(table))
            state_apply(&extract->state, outlet, &(Record){.kind = kind, .table = table->def});
        return true;
    }
    if (!(own ? extract_begin_own(extract, outlet, error) : emit_begin(extract, outlet, error)) ||
        !extract_write_stage(extract, kind, table, &(LoadProgress){0}, error))
        return false;
    crash_point("definition-written");
    return !own || extract_commit_own(extract, outlet, error);
}

/* Within a transaction it waits for what comes next, so that a run of statements on one table gives
 * one new version. */
static void await_publishing(Extract *extract, CapturedTable *table)
{
    state_set_stage(&extract->state, table, STAGE_UNDEFINED);
    extract->unpublished_table = extract->in_source_transaction ? table->def->id : 0;
}

/* A transaction that is passed over may not be in the trail at all, if it is before the start. Its
 * definition is then published later. */
bool definitions_publish(Extract *extract, Error *error)
{
    CapturedTable *table = state_find_table(&extract->state, extract->unpublished_table);
    extract->unpublished_table = 0;
    for (; table != NULL; table = table->next_copy) {
        if (table->stage == STAGE_UNDEFINED && !publish(extract, RECORD_DEFINE, table, error))
            return false;
    }
    return true;
}

/* The loader's threads read the definition. The others of its round resume from a new snapshot. */
static void end_load(Extract *extract, CapturedTable *table)
{
    if (table->in_round && extract->loader != NULL) {
        loader_free(extract->loader);
        extract->loader = NULL;
    }
    state_forget_load(table);
}

static void remove_copy(Extract *extract, CapturedTable *table)
{
    end_load(extract, table);
    trail_writer_forget(table->outlet->writer, table->def->id);
    state_remove_table(&extract->state, table);
    note_change(extract);
}

bool definitions_admit(Extract *extract, const TableDef *def, const char *version, TableStage stage,
                       Error *error)
{
    ExtractState *state = &extract->state;
    for (Outlet *outlet = state->outlets; outlet < state->outlets + state->outlet_count; outlet++) {
        const TableRule *rule = NULL;
        if (state_find_copy(state, def->id, outlet) != NULL)
            continue;
        if (!placement_in_trail(extract->params, outlet->index, def, &rule, error))
            return false;
        if (rule == NULL)
            continue;
        TableDef *copy = copy_as(def, version, error);
        if (copy == NULL)
            return false;
        CapturedTable *table = state_add_table(state, outlet, copy, stage);
        note_change(extract);
        if (stage == STAGE_PENDING && !extract->run->group->reads_tables) {
            state_open_spool(state, table, NULL, 0);
            table->replaces = state->position.size > 0; /* it may have been captured before */
        }
        if (stage != STAGE_PENDING)
            await_publishing(extract, table);
        if (!emit_prepare(extract, table, error) || !release_doubt(extract, def->id, error) ||
            (stage == STAGE_PENDING && !extract->driver->estimate_rows(
                                           extract->source, copy, &table->expected_rows, error))) {
            /* A stop writes a checkpoint, which must not have a table whose doubt is not noted. */
            remove_copy(extract, table);
            return false;
        }
    }
    return true;
}

/* A column that COLSEXCEPT left out by its old name has no values in the target, and may be secret.
 */
static bool check_none_revealed(const TableDef *older, const TableDef *older_shaped,
                                const TableDef *shaped, Error *error)
{
    for (size_t i = 0; i < shaped->column_count; i++) {
        int64_t id = shaped->columns[i].id;
        if (table_def_column_with_id(older, id) != NULL &&
            table_def_column_with_id(older_shaped, id) == NULL)
            return fail(error, COLUMN_REVEALED, table_def_column_with_id(older, id)->name,
                        older->label, shaped->columns[i].name);
    }
    return true;
}

/* The source forgets what an added column holds in old rows once it has rewritten them. */
static void keep_missing_values(TableDef *def, const TableDef *unpublished)
{
    for (Column *column = def->columns; column < def->columns + def->column_count; column++) {
        const Column *earlier = table_def_column_with_id(unpublished, column->id);
        if (column->missing_value == NULL && earlier != NULL)
            column->missing_value = arena_text(&def->arena, earlier->missing_value);
    }
}

static bool replace_in_copy(Extract *extract, CapturedTable *table, const TableDef *def,
                            const char *version, Error *error)
{
    const TableRule *rule = NULL;
    if (!placement_in_trail(extract->params, table->outlet->index, def, &rule, error))
        return false;
    TableDef *copy = copy_as(def, version, error);
    if (copy != NULL && table->stage == STAGE_UNDEFINED)
        keep_missing_values(copy, table->def);
    Projection *projection =
        copy != NULL
            ? projection_for_trail(rule != NULL ? rule : table->projection->rule, copy, error)
            : NULL;
    if (projection == NULL ||
        !check_none_revealed(table->def, table->projection->shaped, projection->shaped, error)) {
        projection_free(projection);
        table_def_free(copy);
        return false;
    }
    bool is_loaded = table->stage == STAGE_LIVE || table->stage == STAGE_UNDEFINED;
    end_load(extract, table);
    trail_writer_forget(table->outlet->writer, def->id);
    state_redefine(table, copy, projection);
    table->stats = stats_of_table(&extract->run->status.stats, copy->label, table->outlet->name);
    note_change(extract);

    /* A replicat learns of the new name, so that the old one is free for another table. */
    if (rule == NULL) {
        log_message(TABLE_LEFT, copy->label);
        bool ok = !is_loaded || publish(extract, RECORD_DEFINE, table, error);
        remove_copy(extract, table);
        return ok;
    }
    if (is_loaded) {
        await_publishing(extract, table);
        return true;
    }
    state_set_stage(&extract->state, table, STAGE_PENDING);
    state_open_spool(&extract->state, table, NULL, 0);
    return true;
}

bool definitions_replace(Extract *extract, const TableDef *def, const char *version, Error *error)
{
    if (!release_doubt(extract, def->id, error))
        return false;
    CapturedTable *next = state_find_table(&extract->state, def->id);
    for (CapturedTable *table = next; table != NULL; table = next) {
        next = table->next_copy;
        if (!replace_in_copy(extract, table, def, version, error))
            return false;
    }
    if (state_find_table(&extract->state, def->id) == NULL)
        extract->driver->forget(extract->source, def->id);
    return true;
}

bool definitions_drop(Extract *extract, int64_t id, Error *error)
{
    if (!release_doubt(extract, id, error) || !families_part_with(extract, id, error))
        return false;
    extract->driver->forget(extract->source, id);
    for (CapturedTable *table; (table = state_find_table(&extract->state, id)) != NULL;) {
        log_message(TABLE_GONE, table->def->label);
        bool is_published = table->stage == STAGE_LIVE || table->stage == STAGE_UNDEFINED ||
                            table->load_id > 0 || table->replaces;
        if (is_published && !publish(extract, RECORD_DROP, table, error))
            return false;
        remove_copy(extract, table);
    }
    return true;
}

bool definitions_lose(Extract *extract, int64_t id, const char *reason, Error *error)
{
    CapturedTable *first = state_find_table(&extract->state, id);
    if (first != NULL && reason != NULL && extract->params->autoload == AUTOLOAD_NONE)
        return fail(error, RELOAD_FORBIDDEN, first->def->label, reason);
    if (!release_doubt(extract, id, error))
        return false;
    if (first != NULL)
        log_message(RELOAD_NEEDED, first->def->label,
                    reason != NULL ? reason : "that was asked for");
    extract->driver->forget(extract->source, id);
    for (CapturedTable *table = first; table != NULL; table = table->next_copy) {
        table->replaces |= table->stage == STAGE_LIVE || table->stage == STAGE_UNDEFINED;
        end_load(extract, table);
        state_set_stage(&extract->state, table, STAGE_LOST);
    }
    note_change(extract);
    extract->catalog_is_due = true;
    return true;
}

bool definitions_take_event(Extract *extract, const SourceEvent *event, Error *error)
{
    /* A transaction that is read again gives its definitions the same versions. */
    char version[ERROR_TEXT_SIZE];
    bool defines = event->kind == SOURCE_CREATE || event->kind == SOURCE_DEFINE;
    snprintf(version, sizeof(version), "%s#%u", extract->circumstances.transaction.position,
             defines ? ++extract->definition_count : 0);
    if (extract->look.is_open)
        map_put_id(&extract->look.touched, (uint64_t)event->table_id, extract);
    extract->changed_since_checkpoint = true;
    bool goes_on = event->kind == SOURCE_TOUCH ||
                   (event->kind == SOURCE_DEFINE && event->table_id == extract->unpublished_table);
    if (!goes_on && !definitions_publish(extract, error))
        return false;
    switch (event->kind) {
    case SOURCE_CREATE:
        log_message(TABLE_JOINED, event->definition->label);
        return definitions_admit(extract, event->definition, version, STAGE_UNDEFINED, error);
    case SOURCE_DEFINE:
        log_message(DEFINITION_FOLLOWED, event->definition->label, version);
        return definitions_replace(extract, event->definition, version, error);
    case SOURCE_DROP:
        return definitions_drop(extract, event->table_id, error);
    case SOURCE_LOST:
        return definitions_lose(extract, event->table_id, event->reason, error);
    default:
        return true;
    }
}
