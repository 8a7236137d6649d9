#include "cli/checks.h"

#include "base/map.h"
#include "base/text.h"
#include "drivers/registry.h"
#include "extract/families.h"
#include "extract/terms.h"
#include "mapping/binding.h"
#include "mapping/type_map.h"
#include "model/cascade.h"
#include "replicat/control.h"

typedef struct {
    const Job *job;
    Source *source;
    Target *target;
    TableDefList tables;
    Findings *findings;
    TableReporter *reporter;
    void *context;

    Map placed; /* by a target's table: the source's table that goes there */
    TableName *dropped;
    size_t dropped_count;
    Arena arena;
} Checker;

static bool check_source(Checker *checker, Error *error)
{
    const Job *job = checker->job;
    Source *source = checker->source;
    SourcePurpose purpose = extract_source_purpose(&job->extract, job->resuming);
    if (!source->driver->describe(source, &checker->tables, error) ||
        !source->driver->preflight(source, &purpose, checker->findings, error))
        return false;
    extract_check_selection(&job->extract.params, &checker->tables, job->resuming,
                            checker->findings);
    families_check(&job->extract.params, source, &checker->tables, checker->findings);
    return job->resuming ||
           extract_check_first_start(&job->extract, source, checker->findings, error);
}

/* The binding has refused those that could change a value unnoticed. */
static void find_narrower_columns(Checker *checker, const TargetTable *bound,
                                  const TableDef *existing)
{
    const TableDef *shaped = bound->source;
    for (size_t i = 0; i < shaped->column_count; i++) {
        const Column *column = &shaped->columns[i];
        int32_t found = name_find_column((NamePattern){column->name}, existing);
        if (found < 0 || !bound->stored[i])
            continue;
        const Type *type = table_def_base_type(existing, &existing->columns[found].type);
        if (registry_judge_type(checker->job->replicat.url, &column->type, type->name) ==
            TYPE_KEEPS_SOME)
            findings_add(checker->findings, TYPE_NARROWER, column->name, shaped->label,
                         column->type.name, type->name);
    }
}

static bool report_existing(Checker *checker, const Binding *binding,
                            const Destination *destination, Error *error)
{
    Target *target = checker->target;
    TableDef *existing = target->driver->describe_table(target, destination->placement.name, error);
    if (existing == NULL)
        return false;
    find_narrower_columns(checker, binding->table, existing);
    checker->reporter(checker->context,
                      &(TableOutlook){destination->key, binding->projection,
                                      .bound = binding->table, .existing = existing});
    table_def_free(existing);
    return true;
}

static bool check_existing(Checker *checker, const TableDef *table, const Destination *destination,
                           Error *error)
{
    Binding binding = {0};
    bool ok = binding_open(&binding, checker->target, table, destination, checker->findings, error);
    if (ok && table->key_count > 0 && !binding.table->key_is_indexed)
        findings_add(checker->findings, TARGET_KEY_NOT_INDEXED, destination->key);
    if (ok && checker->reporter != NULL)
        ok = report_existing(checker, &binding, destination, error);
    binding_close(&binding, checker->target);
    if (!ok && error->id == MESSAGE_TARGET_KEY_COLUMN_MISSING)
        findings_keep(checker->findings, error);
    return ok || error->id == MESSAGE_TARGET_KEY_COLUMN_MISSING;
}

static void judge_mapped_type(Checker *checker, const char *table, const Column *column)
{
    Findings *findings = checker->findings;
    const char *from = column->type.name;
    const char *to = column->target_type;
    TypeVerdict verdict = registry_judge_type(checker->job->replicat.url, &column->type, to);
    if (verdict == TYPE_KEEPS_SOME)
        findings_add(findings, TYPE_NARROWER, column->name, table, from, to);
    else if (verdict == TYPE_WOULD_ALTER)
        findings_add(findings, TYPE_MAP_UNFIT, column->name, table, from, to);
    else if (verdict == TYPE_NOT_KNOWN)
        findings_add(findings, TYPE_MAP_UNJUDGED, column->name, table, from, to);
}

/* A target's own choice holds every value, unless it counts time less finely than the source. */
static void judge_fractions(Checker *checker, const char *table, const Column *column,
                            const char *made)
{
    const Type *type = &column->type;
    bool has_seconds = type->logical == TYPE_TIMESTAMP || type->logical == TYPE_TIMESTAMP_TZ ||
                       type->logical == TYPE_INTERVAL;
    if (has_seconds && type->scale != TYPE_UNBOUNDED && type->scale > TYPE_MICROSECOND_DIGITS &&
        registry_judge_type(checker->job->replicat.url, type, made) == TYPE_KEEPS_SOME)
        findings_add(checker->findings, TYPE_NARROWER, column->name, table, type->name, made);
}

static bool check_creation(Checker *checker, const TableDef *table, const Destination *destination,
                           Error *error)
{
    Target *target = checker->target;
    TablePlan plan = {0};
    Projection *projection =
        projection_for_new_table(destination->rule, table, target->driver, error);
    bool ok =
        projection != NULL && target->driver->plan_table(target, projection->shaped,
                                                         &destination->placement, &plan, error);
    findings_add_all(checker->findings, &plan.findings);
    for (size_t i = 0; ok && i < projection->shaped->column_count; i++) {
        const Column *column = &projection->shaped->columns[i];
        if (column->target_type != NULL && plan.column_types[i] != NULL)
            judge_mapped_type(checker, table->label, column);
        else if (plan.column_types[i] != NULL)
            judge_fractions(checker, table->label, column, plan.column_types[i]);
    }
    if (ok && checker->reporter != NULL)
        checker->reporter(checker->context, &(TableOutlook){destination->key, projection, &plan});
    table_plan_free(&plan);
    projection_free(projection);
    return ok;
}

static void report_stream(Checker *checker, const Projection *projection, const StreamTable *bound)
{
    size_t count = projection->shaped->column_count;
    TablePlan plan = {0};
    plan.column_types = arena_new(&plan.arena, count, sizeof(char *));
    for (size_t i = 0; i < count; i++)
        plan.column_types[i] = checker->target->driver->stream->column_type(bound, i, &plan.arena);
    checker->reporter(checker->context,
                      &(TableOutlook){bound->label, projection, &plan, .is_stream = true});
    table_plan_free(&plan);
}

static void check_rival(Checker *checker, const TableDef *table, const char *key, const char *label)
{
    void **rival = map_place(&checker->placed, key, strlen(key));
    if (*rival != NULL)
        findings_add(checker->findings, NAMES_COLLIDE, (const char *)*rival, table->label, label);
    *rival = (void *)table->label;
}

static bool check_stream(Checker *checker, const TableDef *table, const Destination *destination,
                         Error *error)
{
    const Job *job = checker->job;
    Target *target = checker->target;
    const StreamDriver *stream = target->driver->stream;
    TableName name = destination->placement.name;
    Projection *projection =
        projection_for_new_table(destination->rule, table, target->driver, error);
    if (projection == NULL)
        return false;
    size_t problems = checker->findings->problem_count;
    StreamTable *bound = stream->bind(target, projection->shaped, name, checker->findings);
    check_rival(checker, table, bound->channel, bound->label);
    if (checker->source->driver->hides_cascades && cascade_first_key(table) != NULL)
        findings_add(checker->findings, CASCADES_NOT_PUBLISHED, cascade_first_key(table)->name,
                     table->label);
    bool has_events = false;
    bool ok = job->resuming || job->extract.params.autoload != AUTOLOAD_ALL ||
              checker->findings->problem_count > problems ||
              schema_rules_recreate(&job->replicat.params.schema, name) ||
              stream->has_events(target, bound, &has_events, error);
    if (has_events)
        findings_add(checker->findings, STREAM_NOT_EMPTY, bound->label);
    if (ok && checker->reporter != NULL)
        report_stream(checker, projection, bound);
    stream->unbind(target, bound);
    projection_free(projection);
    return ok;
}

/* A target without schemas has all its tables in its own. */
static bool is_captured(const Checker *checker, TableName name)
{
    const Source *source = checker->source;
    const Target *target = checker->target;
    name.schema = target->driver->has_schemas ? name.schema : target->own_schema;
    return text_equal(source->instance, target->instance) &&
           (source->only_schema == NULL || text_equal(source->only_schema, name.schema)) &&
           params_selects(&checker->job->extract.params, name);
}

static bool check_placement(Checker *checker, const TableDef *table, const Destination *destination,
                            Error *error)
{
    const Job *job = checker->job;
    Target *target = checker->target;
    const Placement *placement = &destination->placement;
    const char *key = destination->key;
    check_rival(checker, table, key, key);
    if (is_captured(checker, placement->name)) {
        findings_add(checker->findings, TARGET_IS_CAPTURED, key);
        return true;
    }

    /* Once it runs, the replicat checks each table as the trail defines it, not as it is now. */
    TargetPresence presence;
    if (job->resuming && checker->reporter == NULL)
        return true;
    if (!target->driver->find_table(target, placement->name, &presence, error))
        return false;
    bool loads = job->extract.params.autoload == AUTOLOAD_ALL && !job->resuming;
    bool dropped = presence.exists && loads &&
                   schema_rules_recreate(&job->replicat.params.schema, placement->name);
    if (dropped) {
        findings_add(checker->findings, TABLE_TO_BE_DROPPED, key);
        *ARENA_PUSH(&checker->arena, checker->dropped, checker->dropped_count) = placement->name;
    } else if (presence.has_rows && loads) {
        findings_add(checker->findings, TARGET_NOT_EMPTY, key);
    }
    return presence.exists && !dropped ? check_existing(checker, table, destination, error)
                                       : check_creation(checker, table, destination, error);
}

/* A hold and a checkpoint of this name, both not ours, are another deployment at work. */
static bool check_name(Checker *checker, Error *error)
{
    const Job *job = checker->job;
    TargetCheckpoint checkpoint = {0};
    SourceRetention retention = {0};
    if (job->resuming || job->extract.params.autoload == AUTOLOAD_ALL)
        return true;
    bool ok = checker->target->driver->read_checkpoint(checker->target, &checkpoint, error) &&
              checker->source->driver->retention(checker->source, &retention, error);
    if (ok && retention.held && checkpoint.trail.incarnation != 0)
        findings_add(checker->findings, NAME_TAKEN, checker->source->holder,
                     job->extract.params.name);
    buffer_free(&checkpoint.source_position);
    return ok;
}

static bool is_used(const Checker *checker, const TypeMap *map)
{
    for (size_t i = 0; i < checker->tables.count; i++) {
        const TableDef *table = checker->tables.items[i];
        for (size_t j = 0; j < table->column_count; j++) {
            if (type_map_matches(map, table->name, &table->columns[j]))
                return true;
        }
    }
    return false;
}

static void find_unused_type_maps(Checker *checker)
{
    /* A job has one MAP. */
    const TypeMapList *maps = &checker->job->replicat.params.rules[0]->type_maps;
    for (size_t i = 0; i < maps->count; i++) {
        if (!is_used(checker, &maps->items[i]))
            findings_add(checker->findings, TYPE_MAP_UNUSED, maps->items[i].subject);
    }
}

static void foresee(Checker *checker, const char *what, const char *choice, const char *nothing,
                    const char *option)
{
    findings_add(checker->findings, ODD_VALUES_FORESEEN, what,
                 choice == NULL
                     ? arena_format(&checker->arena, "without %s, one stops the replicat", option)
                     : arena_format(&checker->arena, "each is replaced by %s",
                                    choice[0] != '\0' ? choice : nothing));
}

static void foresee_odd_values(Checker *checker)
{
    const Replacements *choices = &checker->job->replicat.params.rules[0]->replacements;
    unsigned possible = 0;
    for (size_t i = 0; i < checker->tables.count; i++) {
        const TableDef *table = checker->tables.items[i];
        for (size_t j = 0; j < table->column_count; j++) {
            LogicalType type = table->columns[j].type.logical;
            possible |= type_has_date(type) ? ODD_DATES : type_may_have_nul(type) ? ODD_NULS : 0;
        }
    }
    possible &= checker->source->driver->odd_values & checker->target->driver->lacks;
    if (possible & ODD_DATES)
        foresee(checker, "zero dates", choices->zero_date, "NULL", "--zero-dates");
    if (possible & ODD_NULS)
        foresee(checker, "NUL characters", choices->nul, "nothing", "--nul-chars");
}

static bool check_target(Checker *checker, Error *error)
{
    Target *target = checker->target;
    bool is_stream = target->driver->stream != NULL;
    bool ok =
        target->driver->preflight(target, checker->findings, error) && check_name(checker, error);
    for (size_t i = 0; ok && i < checker->tables.count; i++) {
        const TableDef *table = checker->tables.items[i];
        DestinationList list = {0};
        ok = placement_list(target, &checker->job->replicat.params, table, &checker->arena, &list,
                            error);
        for (size_t j = 0; ok && j < list.count; j++)
            ok =
                (is_stream ? check_stream : check_placement)(checker, table, &list.items[j], error);
    }
    find_unused_type_maps(checker);
    if (checker->reporter != NULL)
        foresee_odd_values(checker);
    return ok && (is_stream ||
                  target->driver->preflight_drop(target, checker->dropped, checker->dropped_count,
                                                 checker->findings, error));
}

bool checks_run(const Job *job, TableReporter *reporter, void *context, Findings *findings,
                Error *error)
{
    Checker checker = {.job = job, .findings = findings, .reporter = reporter, .context = context};
    SourceOptions source = extract_source_options(&job->extract);
    TargetOptions target = replicat_target_options(&job->replicat);
    target.read_only = true;
    checker.source = registry_open_source(&source, error);
    bool ok = checker.source != NULL && check_source(&checker, error);
    checker.target = ok ? registry_open_target(&target, error) : NULL;
    ok = checker.target != NULL && check_target(&checker, error);

    registry_close_target(checker.target);
    registry_close_source(checker.source);
    table_def_list_free(&checker.tables);
    map_free(&checker.placed);
    arena_free(&checker.arena);
    return ok;
}
