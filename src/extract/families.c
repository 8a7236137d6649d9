#include "extract/families.h"

#include "base/log.h"
#include "base/text.h"
#include "extract/definitions.h"
#include "extract/spool.h"
#include "model/cascade.h"

/* A foreign key that refers to a table. */
typedef struct {
    const ForeignKey *key;
    CapturedTable *child;
} Tie;

typedef struct Kin {
    Tie *ties;
    size_t tie_count;
    CapturedTable *elder; /* leads to the one table that stands for the family */
    CapturedTable **descendants;
    size_t descendant_count;
    Value ids; /* theirs */
} Kin;

static bool is_captured(const Params *params, const Source *source, size_t trail, TableName name)
{
    if (source->only_schema != NULL && !text_equal(source->only_schema, name.schema))
        return false;
    for (size_t i = 0; i < params->rule_count; i++) {
        if (params->rules[i]->trail == trail && params_rule_takes(params, params->rules[i], name))
            return true;
    }
    return false;
}

static bool check_parent(const Params *params, const Source *source, const TableRule *rule,
                         const TableDef *child, const ForeignKey *key, Error *error)
{
    if (is_captured(params, source, rule->trail, key->referenced))
        return true;
    Buffer reason = {0};
    buffer_format(&reason, "its parent %s.%s is not captured with it", key->referenced.schema,
                  key->referenced.name);
    fail(error, CASCADE_UNSEEN, key->name, child->label, buffer_text(&reason));
    buffer_free(&reason);
    return false;
}

static bool is_heeded(const TableRule *rule, const ForeignKey *key)
{
    return !(rule->toggles & TOGGLE_IGNORE_CASCADES) && cascade_ever_acts(key);
}

void families_check(const Params *params, const Source *source, const TableDefList *tables,
                    Findings *findings)
{
    for (size_t i = 0; source->driver->hides_cascades && i < tables->count * params->rule_count;
         i++) {
        const TableDef *table = tables->items[i / params->rule_count];
        const TableRule *rule = params->rules[i % params->rule_count];
        Error fault;
        for (size_t j = 0; j < table->foreign_key_count; j++) {
            const ForeignKey *key = &table->foreign_keys[j];
            if (is_heeded(rule, key) && params_rule_takes(params, rule, table->name) &&
                !check_parent(params, source, rule, table, key, &fault))
                findings_keep(findings, &fault);
        }
    }
}

static bool keeps_key(const CapturedTable *table, const ForeignKey *key)
{
    const TableDef *shaped = table->projection->shaped;
    for (size_t i = 0; i < shaped->foreign_key_count; i++) {
        if (text_equal(shaped->foreign_keys[i].name, key->name))
            return true;
    }
    return false;
}

static bool check_rules(const CapturedTable *parent, const CapturedTable *child,
                        const ForeignKey *key, Error *error)
{
    const TableRule *rule = parent->projection->rule;
    if (rule->filter_count > 0 || rule->predicate != NULL ||
        (rule->toggles & TOGGLES_AT_FIRST) != TOGGLES_AT_FIRST)
        return fail(error, CASCADE_UNSEEN, key->name, child->def->label,
                    "its parent's TABLE leaves rows or changes out");
    return keeps_key(child, key) || fail(error, CASCADE_UNSEEN, key->name, child->def->label,
                                         "its TABLE leaves a column of the key out");
}

static CapturedTable *eldest(Arena *arena, CapturedTable *table)
{
    if (table->kin == NULL)
        table->kin = arena_new(arena, 1, sizeof(Kin));
    CapturedTable *found = table;
    while (found->kin->elder != NULL)
        found = found->kin->elder;
    if (found != table)
        table->kin->elder = found;
    return found;
}

static void **place_by_name(Map *tables, const Outlet *outlet, TableName name)
{
    Buffer key = {0};
    buffer_format(&key, "%zu %zu %s%s", outlet->index, strlen(name.schema), name.schema, name.name);
    void **place = map_place(tables, key.data, key.size);
    buffer_free(&key);
    return place;
}

/* A parent that is selected but not there does not exist yet, or is about to join. */
static bool tie(Extract *extract, Map *by_name, CapturedTable *child, const ForeignKey *key,
                Error *error)
{
    Arena *arena = &extract->families;
    CapturedTable *parent = *place_by_name(by_name, child->outlet, key->referenced);
    if (parent == NULL)
        return check_parent(extract->params, extract->source, child->projection->rule, child->def,
                            key, error);
    CapturedTable *first = eldest(arena, parent);
    CapturedTable *second = eldest(arena, child);
    if (first != second)
        second->kin->elder = first;
    *ARENA_PUSH(arena, parent->kin->ties, parent->kin->tie_count) = (Tie){key, child};
    return check_rules(parent, child, key, error);
}

static bool tie_all(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    Map by_name = {0};
    for (size_t i = 0; i < state->table_count; i++) {
        CapturedTable *table = state->tables[i];
        table->kin = NULL;
        table->family = NULL;
        *place_by_name(&by_name, table->outlet, table->def->name) = table;
    }
    families_free(extract);
    bool ok = true;
    for (size_t i = 0; ok && i < state->table_count; i++) {
        CapturedTable *child = state->tables[i];
        for (size_t j = 0; ok && j < child->def->foreign_key_count; j++) {
            const ForeignKey *key = &child->def->foreign_keys[j];
            ok = !is_heeded(child->projection->rule, key) ||
                 tie(extract, &by_name, child, key, error);
        }
    }
    map_free(&by_name);
    return ok;
}

static void gather(Extract *extract)
{
    Arena *arena = &extract->families;
    for (size_t i = 0; i < extract->state.table_count; i++) {
        CapturedTable *table = extract->state.tables[i];
        if (table->kin == NULL)
            continue;
        CapturedTable *head = eldest(arena, table);
        if (head->family == NULL)
            head->family = arena_new(arena, 1, sizeof(Family));
        Family *family = table->family = head->family;
        family->arena = arena;
        *ARENA_PUSH(arena, family->members, family->count) = table;
    }
}

static bool leads_family(const CapturedTable *table)
{
    return table->family != NULL && table->family->members[0] == table;
}

static bool needs_load(const CapturedTable *table)
{
    return table_is_spooled(table) || table->stage == STAGE_LOST;
}

/* Where loads are forbidden, one is under way only because the user has asked for it. */
static bool reload_with(Extract *extract, const CapturedTable *table, const CapturedTable *cause,
                        Error *error)
{
    const char *reason = arena_format(
        &extract->families, "cascading foreign keys tie it to %s, and the log does not show those",
        cause->def->label);
    return definitions_lose(extract, table->def->id,
                            extract->params->autoload != AUTOLOAD_NONE ? reason : NULL, error);
}

static bool align(Extract *extract, const Family *family, Error *error)
{
    const CapturedTable *cause = NULL;
    for (size_t i = 0; cause == NULL && i < family->count; i++)
        cause = needs_load(family->members[i]) ? family->members[i] : NULL;
    bool ok = true;
    for (size_t i = 0; ok && cause != NULL && i < family->count; i++)
        ok = needs_load(family->members[i]) ||
             reload_with(extract, family->members[i], cause, error);
    return ok;
}

/* A table that is lost is lost in all trails, and so in other families too. */
bool families_refresh(Extract *extract, Error *error)
{
    ExtractState *state = &extract->state;
    extract->knows_families |= !extract->driver->hides_cascades;
    while (!extract->knows_families) {
        extract->knows_families = true;
        if (!tie_all(extract, error))
            return false;
        gather(extract);
        for (size_t i = 0; i < state->table_count; i++) {
            if (leads_family(state->tables[i]) && !align(extract, state->tables[i]->family, error))
                return false;
        }
    }
    return true;
}

void families_free(Extract *extract)
{
    arena_free(&extract->families);
}

static void add_children(Arena *arena, Kin *kin, const Kin *of, Map *seen, Buffer *ids)
{
    for (const Tie *at = of->ties; at < of->ties + of->tie_count; at++) {
        uint64_t id = (uint64_t)at->child->def->id;
        if (map_get_id(seen, id) != NULL)
            continue;
        map_put_id(seen, id, at->child);
        buffer_add_varint(ids, id);
        *ARENA_PUSH(arena, kin->descendants, kin->descendant_count) = at->child;
    }
}

static Value descendants_of(CapturedTable *table)
{
    Kin *kin = table->kin;
    if (kin == NULL || kin->tie_count == 0)
        return (Value){0};
    if (kin->ids.size > 0)
        return kin->ids;
    Arena *arena = table->family->arena;
    Map seen = {0};
    Buffer ids = {0};
    add_children(arena, kin, kin, &seen, &ids);
    for (size_t i = 0; i < kin->descendant_count; i++)
        add_children(arena, kin, kin->descendants[i]->kin, &seen, &ids);
    kin->ids = value_of(arena_copy(arena, ids.data, ids.size), ids.size);
    buffer_free(&ids);
    map_free(&seen);
    return kin->ids;
}

void families_mark(CapturedTable *table, Change *change)
{
    const Kin *kin = table->kin;
    change->cascades = (Value){0};
    for (size_t i = 0; change->hides_cascades && kin != NULL && i < kin->tie_count; i++) {
        if (cascade_is_set_off(kin->ties[i].key, change)) {
            change->cascades = descendants_of(table);
            return;
        }
    }
}

bool families_introduce(CapturedTable *table, Change *change, Error *error)
{
    change->cascades = descendants_of(table);
    bool ok = true;
    for (size_t i = 0; ok && table->kin != NULL && i < table->kin->descendant_count; i++)
        ok = trail_writer_introduce(table->outlet->writer,
                                    table->kin->descendants[i]->projection->shaped, error);
    return ok;
}

bool families_part_with(Extract *extract, int64_t id, Error *error)
{
    const CapturedTable *table = state_find_table(&extract->state, id);
    if (table == NULL || !needs_load(table))
        return true;
    bool ok = families_refresh(extract, error);
    for (; ok && table != NULL; table = table->next_copy) {
        const Kin *kin = table->kin;
        for (size_t i = 0; ok && kin != NULL && i < kin->tie_count; i++)
            ok = kin->ties[i].child == table || kin->ties[i].child->stage != STAGE_LOADING ||
                 reload_with(extract, kin->ties[i].child, table, error);
    }
    return ok;
}

bool family_is_ready(const CapturedTable *table)
{
    for (size_t i = 0; table->family != NULL && i < table->family->count; i++) {
        if (!table_is_spooled(table->family->members[i]))
            return false;
    }
    return true;
}

static bool note_cascade(void *found, CapturedTable *table, const Record *record, Error *error)
{
    (void)table;
    (void)error;
    *(bool *)found |= record->change.cascades.size > 0;
    return true;
}

/* One that has yet to begin may have lost a spool, and with it cascades. */
static bool must_start_over(Extract *extract, const Family *family, const char *snapshot,
                            bool *must, Error *error)
{
    *must = false;
    for (size_t i = 0; i < family->count; i++)
        *must |= family->members[i]->stage == STAGE_PENDING;
    bool ok = true;
    for (size_t i = 0; ok && !*must && i < family->count; i++)
        ok = spool_visit(extract, &family->members[i], 1, snapshot, note_cascade, must, error);
    return ok;
}

static bool join_round(Extract *extract, const Family *family, const char *snapshot,
                       bool *has_changed, Error *error)
{
    bool takes_part = false;
    bool is_late = false; /* a member was captured after the snapshot may have been taken */
    for (size_t i = 0; i < family->count; i++) {
        const CapturedTable *member = family->members[i];
        takes_part |= member->in_round;
        is_late |= !member->in_round && !member->all_read;
    }
    bool starts_over = false;
    if (takes_part && !is_late && !must_start_over(extract, family, snapshot, &starts_over, error))
        return false;
    for (size_t i = 0; takes_part && i < family->count; i++) {
        CapturedTable *member = family->members[i];
        member->in_round = !is_late && (starts_over || member->in_round);
        if (!starts_over || (!member->all_read && member->next_key.size == 0))
            continue;
        log_message(FAMILY_LOAD_RESTARTS, member->def->label);
        member->all_read = false;
        buffer_clear(&member->next_key);
        *has_changed = true;
    }
    return true;
}

/* Once one member has begun anew, its spool no longer shows why the others must. So the checkpoint
 * has that first. */
bool families_join_round(Extract *extract, const char *snapshot, Error *error)
{
    ExtractState *state = &extract->state;
    bool has_changed = false;
    for (size_t i = 0; i < state->table_count; i++) {
        if (leads_family(state->tables[i]) &&
            !join_round(extract, state->tables[i]->family, snapshot, &has_changed, error))
            return false;
    }
    return !has_changed || extract_checkpoint(extract, error);
}
