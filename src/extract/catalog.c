#include "extract/catalog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/log.h"
#include "base/text.h"
#include "extract/definitions.h"
#include "extract/emit.h"
#include "extract/release.h"
#include "extract/resync.h"
#include "extract/terms.h"
#include "mapping/placement.h"
#include "model/table_change.h"

enum {
    CATALOG_INTERVAL_MS = 1000,
};

static bool is_first_start(const Extract *extract)
{
    return extract->state.position.size == 0;
}

static void digest_selection(const Params *params, Buffer *digest)
{
    Arena arena = {0};
    Buffer text = {0};
    for (size_t i = 0; i < params->rule_count; i++)
        buffer_format(&text, "%zu %s\n", params->rules[i]->trail,
                      table_pattern_spell(params->rules[i]->source, &arena));
    for (size_t i = 0; i < params->exclusion_count; i++)
        buffer_format(&text, "- %s\n", table_pattern_spell(params->exclusions[i], &arena));
    for (size_t i = 0; i < params->trail_count; i++)
        buffer_format(&text, "%s\n", state_trail_name(params->trails[i].path));
    buffer_clear(digest);
    buffer_format(digest, "%016" PRIx64, XXH3_64bits(text.data, text.size));
    buffer_free(&text);
    arena_free(&arena);
}

/* Forgets the tables that the parameters take no more, and prepares the others. */
static bool review_known(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    for (size_t i = state->table_count; i-- > 0;) {
        CapturedTable *table = state->tables[i];
        const TableRule *rule = NULL;

        /* Nothing has come of a first start that was cut short, so it begins with a clean slate. */
        if (!is_first_start(extract) &&
            !placement_in_trail(extract->params, table->outlet->index, table->def, &rule, error))
            return false;
        if (rule == NULL && !release_doubt(extract, table->def->id, error))
            return false;
        if (rule == NULL && !is_first_start(extract))
            log_message(TABLE_LEFT, table->def->label);
        if (rule == NULL)
            state_remove_table(state, table);
        else if (!emit_prepare(extract, table, error))
            return false;
        else if (table->stage != STAGE_LOST)
            extract->driver->follow(extract->source, table->def);
    }
    return true;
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

void catalog_close_look(Extract *extract)
{
    CatalogLook *look = &extract->look;
    table_def_list_free(&look->tables);
    map_free(&look->touched);
    buffer_free(&look->position);
    *look = (CatalogLook){0};
}

/* A table that the application has locked for long must not hold up the others. */
static bool open_look(Extract *extract, Error *error)
{
    CatalogLook *look = &extract->look;
    look->is_open = extract->driver->describe(extract->source, &look->tables, error) &&
                    extract->driver->mark(extract->source, &look->position, error);
    extract->catalog_is_due = !look->is_open;
    if (!look->is_open)
        catalog_close_look(extract);
    return look->is_open;
}

/* Makes the log carry the table's changes. One that is locked is left for a later look. */
static bool capture(Extract *extract, const TableDef *def, bool *captured, Error *error)
{
    CatalogLook *look = &extract->look;
    if (!look->is_checked && !passes_preflight(extract, error))
        return false;
    look->is_checked = true;
    *captured = extract->driver->capture(extract->source, def, buffer_text(&look->position), error);
    if (*captured || error->id != MESSAGE_LOCK_TIMEOUT || is_first_start(extract))
        return *captured;
    log_message(TABLE_LOCKED, def->label);
    extract->catalog_is_due = extract->table_was_locked = true;
    return true;
}

static bool join(Extract *extract, const TableDef *def, Error *error)
{
    AutoLoad autoload = extract->params->autoload;
    bool later = !is_first_start(extract);
    bool load = autoload == AUTOLOAD_ALL ||
                (later && (autoload == AUTOLOAD_NEW ||
                           (autoload == AUTOLOAD_CREATED && !extract->selection_changed)));

    /* A further trail gets it as the log has it so far. */
    const CapturedTable *known = state_find_table(&extract->state, def->id);
    size_t count = extract->state.table_count;
    bool captured = known != NULL && known->stage != STAGE_LOST;
    if (known == NULL && !capture(extract, def, &captured, error))
        return false;
    if (captured && !definitions_admit(extract, known != NULL ? known->def : def,
                                       known != NULL ? known->def->version
                                                     : buffer_text(&extract->look.position),
                                       load ? STAGE_PENDING : STAGE_UNDEFINED, error))
        return false;
    if (later && extract->state.table_count > count && load)
        log_message(TABLE_JOINED, def->label);
    else if (later && extract->state.table_count > count)
        log_message(TABLE_NOT_LOADED, def->label);
    return true;
}

/* Takes a table as the look has it, which the log has been read up to. */
static bool settle_known(Extract *extract, TableDef *def, Error *error)
{
    const char *position = buffer_text(&extract->look.position);
    const CapturedTable *known = state_find_table(&extract->state, def->id);
    if (extract->driver->inherit != NULL)
        extract->driver->inherit(extract->source, def, known->def);
    if (known->stage != STAGE_LOST && !extract->driver->examine(extract->source, def, error)) {
        Error change = *error;
        if (error->id != MESSAGE_DEFINITION_CHANGED ||
            !definitions_lose(extract, def->id, change.text, error))
            return false;
    }
    bool differs = !table_def_equal(known->def, def);
    if (known->stage == STAGE_LOST && !capture(extract, def, &differs, error))
        return false;
    if (!differs)
        return true;
    if (known->stage != STAGE_LOST)
        log_message(DEFINITION_FOLLOWED, def->label, position);
    extract->driver->follow(extract->source, def);
    return definitions_replace(extract, def, position, error);
}

/* One that the look lacks was dropped, or renamed out of the selection: the catalog says which. */
static bool settle_missing(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    CatalogLook *look = &extract->look;
    Map listed = {0};
    for (size_t i = 0; i < look->tables.count; i++)
        map_put_id(&listed, (uint64_t)look->tables.items[i]->id, look);
    bool ok = true;
    for (size_t i = state->table_count; ok && i-- > 0;) {
        const CapturedTable *table = i < state->table_count ? state->tables[i] : NULL;
        int64_t id = table != NULL ? table->def->id : 0;
        if (table == NULL || map_get_id(&listed, (uint64_t)id) != NULL ||
            map_get_id(&look->touched, (uint64_t)id) != NULL)
            continue;
        TableDef *renamed = NULL;
        ok = extract->driver->find_renamed(extract->source, table->def, &renamed, error);
        if (ok && renamed == NULL)
            ok = definitions_drop(extract, id, error);
        else if (ok && !params_selects(extract->params, renamed->name))
            ok = definitions_replace(extract, renamed, buffer_text(&look->position), error);
        else
            extract->catalog_is_due = true;
        table_def_free(renamed);
    }
    map_free(&listed);
    return ok;
}

/* A table is in the log before it is in the checkpoint, and there before it is in the trail. */
static bool conclude(Extract *extract, Error *error)
{
    crash_point("tables-captured");
    if (!extract->table_was_locked) {
        digest_selection(extract->params, &extract->state.selection);
        extract->selection_changed = false;
    }
    return extract_checkpoint(extract, error);
}

static bool settle_look(Extract *extract, Error *error)
{
    CatalogLook *look = &extract->look;
    extract->table_was_locked = false;
    crash_point("catalog-settling");
    bool ok = extract->driver->prepare(extract->source, error) && settle_missing(extract, error);
    for (size_t i = 0; ok && i < look->tables.count; i++) {
        TableDef *def = look->tables.items[i];
        bool is_known = state_find_table(&extract->state, def->id) != NULL;
        if (map_get_id(&look->touched, (uint64_t)def->id) == NULL)
            ok = (!is_known || settle_known(extract, def, error)) && join(extract, def, error);
        else
            look->leaves_table_out |= !is_known;
    }
    extract->catalog_is_due |= look->touched.count > 0;
    extract->catalog_is_settled |=
        !look->leaves_table_out && (look->touched.count == 0 || extract->has_settled_look);
    extract->has_settled_look = true;
    catalog_close_look(extract);
    return ok && extract->driver->tidy(extract->source, error) && conclude(extract, error);
}

static bool take_requests(Extract *extract, Error *error)
{
    const Group *group = extract->run->group;
    if (!extract->holds_only && resync_all_is_waiting(group))
        return fail(error, START_OVER_DUE);
    FileList requests = {0};
    bool ok = resync_list_requests(group, &requests, error);
    for (size_t i = 0; ok && i < requests.count; i++)
        ok = definitions_lose(extract, strtoll(requests.names[i], NULL, 10), NULL, error);

    /* A request goes only once the checkpoint has it. */
    ok = ok && (requests.count == 0 || (extract_checkpoint(extract, error) &&
                                        resync_remove_requests(group, &requests, error)));
    arena_free(&requests.arena);
    return ok;
}

bool catalog_start(Extract *extract, Error *error)
{
    CatalogLook *look = &extract->look;
    bool changed = false;
    Buffer selection = {0};
    digest_selection(extract->params, &selection);
    extract->selection_changed =
        !text_equal(buffer_text(&selection), buffer_text(&extract->state.selection));
    buffer_free(&selection);
    extract->next_catalog_check_ms = clock_ms() + CATALOG_INTERVAL_MS;
    if (!review_known(extract, error) ||
        !extract->driver->catalog_changed(extract->source, &changed, error) ||
        !open_look(extract, error))
        return false;

    bool takes_in = extract->selection_changed || is_first_start(extract);
    Findings findings = {0};
    if (takes_in)
        extract_check_selection(extract->params, &look->tables, !is_first_start(extract),
                                &findings);
    look->is_checked = is_first_start(extract);
    bool ok = findings_report(&findings, error) &&
              (!look->is_checked || passes_preflight(extract, error)) &&
              extract->driver->prepare(extract->source, error);
    for (size_t i = 0; ok && takes_in && i < look->tables.count; i++)
        ok = join(extract, look->tables.items[i], error);
    if (!ok || !is_first_start(extract))
        return ok && conclude(extract, error) && take_requests(extract, error);

    /* What changes between this look and the start of the log is found by the next. */
    catalog_close_look(extract);
    extract->catalog_is_settled = true;
    return extract->driver->tidy(extract->source, error) && conclude(extract, error);
}

bool catalog_advance(Extract *extract, Error *error)
{
    CatalogLook *look = &extract->look;
    if (look->is_open && extract_has_reached(extract, buffer_text(&look->position)) &&
        !settle_look(extract, error))
        return false;
    int64_t started = clock_ms();
    bool hurried = extract->catalog_is_due && !extract->table_was_locked && !look->is_open &&
                   started >= extract->earliest_catalog_check_ms;
    if (started < extract->next_catalog_check_ms && !hurried)
        return true;

    bool changed = false;
    bool ok = take_requests(extract, error) &&
              (look->is_open || extract->driver->catalog_changed(extract->source, &changed, error));
    if (ok && !look->is_open && (changed || extract->catalog_is_due))
        ok = open_look(extract, error) || error->id == MESSAGE_LOCK_TIMEOUT;
    extract->next_catalog_check_ms = extract_next_due(started, CATALOG_INTERVAL_MS);
    extract->earliest_catalog_check_ms = clock_ms() + 5 * (clock_ms() - started);
    return ok;
}

bool catalog_list_for_copy(Extract *extract, const char *version, Error *error)
{
    TableDefList described = {0};
    bool ok = extract->driver->describe(extract->source, &described, error);
    for (size_t i = 0; ok && i < described.count; i++)
        ok = definitions_admit(extract, described.items[i], version, STAGE_PENDING, error);
    table_def_list_free(&described);
    return ok;
}
