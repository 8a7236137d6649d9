#include "extract/catalog.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "extract/extract.h"
#include "model/table_def_json.h"

enum {
    CATALOG_INTERVAL_MS = 1000,
};

static bool is_first_start(const Extract *extract)
{
    return extract->state.position.size == 0;
}

static bool forget_deselected(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (size_t i = state->table_count; i-- > 0;) {
        const TableDef *def = state->tables[i]->def;
        /* Nothing has come of a first start that was cut short, so it begins with a clean slate. */
        if (!is_first_start(extract) && params_selects(extract->params, def->name))
            continue;
        if (!is_first_start(extract))
            log_message(TABLE_LEFT, def->label);
        if (!state_remove_table(state, i, error))
            return false;
    }
    return true;
}

static void warn_of_details(CapturedTable *table, TableDef *current)
{
    Buffer text = {0};
    current->version = table->def->version;
    json_move_to_buffer(table_def_to_json(current), &text);
    if (!table->warned_of_details && !text_equal(buffer_text(&text), table->def_text)) {
        table->warned_of_details = true;
        log_message(DEFINITION_DETAILS_CHANGED, table->def->label);
    }
    buffer_free(&text);
}

/* Fails with the first change that alters a known table's rows. */
static bool compare_known(Extract *extract, const TableDefList *described, Error *error)
{
    Map by_id = {0};
    for (size_t i = 0; i < described->count; i++)
        map_put_id(&by_id, (uint64_t)described->items[i]->id, described->items[i]);

    Buffer difference = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        TableDef *current = map_get_id(&by_id, (uint64_t)table->def->id);
        if (current == NULL)
            ok = fail(error, DEFINITION_CHANGED, table->def->label,
                      "it was dropped, renamed or made unlogged");
        else if (!table_def_same_rows(table->def, current, &difference))
            ok = fail(error, DEFINITION_CHANGED, table->def->label, buffer_text(&difference));
        else
            warn_of_details(table, current);
    }
    buffer_free(&difference);
    map_free(&by_id);
    return ok;
}

static bool passes_preflight(Extract *extract, Error *error)
{
    Findings findings = {0};
    SourcePurpose purpose = extract_source_purpose(extract->run->group, !is_first_start(extract));
    bool ok = extract->driver->preflight(extract->source, &purpose, &findings, error) &&
              (findings.problem_count == 0 || findings_report(&findings, error));
    findings_free(&findings);
    return ok;
}

static bool admit(Extract *extract, TableDef *def, const char *version, Error *error)
{
    AutoLoad autoload = extract->params->autoload;
    bool load = autoload == AUTOLOAD_ALL || (autoload == AUTOLOAD_NEW && !is_first_start(extract));
    def->version = arena_text(&def->arena, version);
    CapturedTable *table =
        state_add_table(&extract->state, def, load ? STAGE_PENDING : STAGE_UNDEFINED);

    if (!load)
        return true;
    state_open_spool(&extract->state, table, 0);
    return extract->driver->estimate_rows(extract->source, def, &table->expected_rows, error);
}

/* Takes the definitions of new tables out of `described`. */
static bool admit_new(Extract *extract, TableDefList *described, Error *error)
{
    Buffer version = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < described->count; i++) {
        TableDef *def = described->items[i];
        if (state_find_table(&extract->state, def->id) != NULL)
            continue;
        if (version.size == 0)
            ok = passes_preflight(extract, error) &&
                 extract->driver->mark(extract->source, &version, error);
        if (ok) {
            described->items[i] = NULL;
            ok = admit(extract, def, buffer_text(&version), error);
        }
    }
    buffer_free(&version);
    return ok;
}

/* The tables from `first_new` on have just been admitted. One that is locked is let go again, to
 * join at a later check, so that it holds up no other. */
static bool capture_all(Extract *extract, size_t first_new, Error *error)
{
    ExtractState *state = &extract->state;
    const TableDef **defs = memory_new(state->table_count, sizeof(TableDef *));
    bool *locked = memory_new(state->table_count, sizeof(bool));
    for (size_t i = 0; i < state->table_count; i++)
        defs[i] = state->tables[i]->def;
    bool ok = extract->driver->capture(extract->source, defs, state->table_count, locked, error);

    extract->table_was_locked = false;
    for (size_t i = state->table_count; i-- > 0;) {
        if (locked[i] && is_first_start(extract)) {
            ok = ok && fail(error, LOCK_TIMEOUT, "source", defs[i]->label);
        } else if (locked[i]) {
            log_message(TABLE_LOCKED, defs[i]->label);
            extract->table_was_locked = true;
            ok &= state_remove_table(state, i, error);
        } else if (ok && i >= first_new && !is_first_start(extract)) {
            log_message(TABLE_JOINED, defs[i]->label);
        }
    }
    free(defs);
    free(locked);
    return ok;
}

static bool stop_later(Extract *extract, const Error *reason, Error *error)
{
    extract->stop_reason = *reason;
    return extract->driver->mark(extract->source, &extract->stop_position, error);
}

static bool refresh(Extract *extract, Error *error)
{
    TableDefList described = {0};
    Error change;
    size_t known = extract->state.table_count;
    bool ok = extract->driver->describe(extract->source, &described, error);
    extract->catalog_was_locked = !ok && error->id == MESSAGE_LOCK_TIMEOUT;
    bool unchanged = ok && compare_known(extract, &described, &change);
    ok = ok && (!unchanged || admit_new(extract, &described, error));
    table_def_list_free(&described);
    if (!ok)
        return false;

    if (!capture_all(extract, known, error)) {
        if (error->id != MESSAGE_DEFINITION_CHANGED)
            return false;
        if (unchanged)
            change = *error;
        unchanged = false;
    }
    if (!unchanged)
        return stop_later(extract, &change, error);

    /* A table is in the log before it is in the checkpoint, and there before it is in the trail. */
    crash_point("tables-captured");
    return extract_checkpoint(extract, error);
}

bool catalog_start(Extract *extract, Error *error)
{
    bool changed = false;
    extract->next_catalog_check_ms = clock_ms() + CATALOG_INTERVAL_MS;
    return extract->driver->catalog_changed(extract->source, &changed, error) &&
           forget_deselected(extract, error) && refresh(extract, error);
}

bool catalog_check(Extract *extract, Error *error)
{
    int64_t started = clock_ms();
    bool changed = false;
    bool ok = extract->driver->catalog_changed(extract->source, &changed, error);

    /* A table that the application has locked for long must not hold up the others. */
    if (ok && (changed || extract->catalog_was_locked || extract->table_was_locked) &&
        extract->stop_position.size == 0)
        ok = refresh(extract, error) || extract->catalog_was_locked;
    extract->next_catalog_check_ms = extract_next_due(started, CATALOG_INTERVAL_MS);
    return ok;
}
