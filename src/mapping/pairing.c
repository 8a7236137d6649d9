/* Builds a MAP's projection, by pairing the source's columns with the target's. */
#include <strings.h>

#include "base/text.h"
#include "mapping/shape.h"
#include "mapping/type_map.h"

/* A MAP's columns, while they are being paired with the target's. */
typedef struct {
    Projection *projection;
    const TableDef *existing;   /* or NULL */
    const TargetDriver *driver; /* without `existing`: the one that is to make the table */
    Program **programs;         /* for each entry of COLMAP, until a column takes it over */
    const char **names;         /* likewise: the column that it is for */
    Map taken;                  /* those names, and the ones paired by default */
    bool *read;                 /* for each of the source's columns: whether an entry reads it */
    bool *renamed;              /* or takes it as it is */
} Pairing;

static bool take_name(Pairing *pairing, const char *name)
{
    void **taken = map_place(&pairing->taken, name, strlen(name));
    bool was_free = *taken == NULL;
    *taken = pairing;
    return was_free;
}

static bool resolve_entry(Pairing *pairing, size_t index, Error *error)
{
    Projection *projection = pairing->projection;
    const TableDef *source = projection->source;
    const ColumnEntry *entry = &projection->rule->mapped_columns.items[index];
    const TableDef *known = pairing->existing != NULL ? pairing->existing : source;
    int32_t column = name_find_column(entry->name, known);
    if (column < 0 && pairing->existing != NULL)
        return name_require_column(entry->name, entry->place, known, &column, error);

    char *spelled = arena_text(&projection->arena, entry->name.text);
    if (column < 0 && !entry->name.quoted && pairing->driver != NULL)
        (pairing->driver->own_case != NULL ? pairing->driver->own_case : text_lower)(spelled);
    pairing->names[index] = column >= 0 ? known->columns[column].name : spelled;
    if (!take_name(pairing, pairing->names[index]))
        return fail(error, PARAMETER_WRONG, PLACE_ARGUMENTS(entry->place),
                    "the column is listed twice");
    Program *program = pairing->programs[index] =
        shape_compile(projection, entry->formula, entry->place, error);
    for (size_t i = 0; program != NULL && i < source->column_count; i++) {
        pairing->read[i] |= program_facts(program)->reads[i];
        pairing->renamed[i] |= program_facts(program)->plain_column == (int32_t)i;
    }
    return program != NULL;
}

static bool differs_by_affix(const ColumnMatch *match, const char *longer, const char *shorter)
{
    const char *affix = match->prefix != NULL ? match->prefix : match->suffix;
    size_t size = strlen(shorter);
    if (affix == NULL || strlen(longer) != size + strlen(affix))
        return false;
    return strncasecmp(longer + (match->prefix != NULL ? strlen(affix) : 0), shorter, size) == 0 &&
           strncasecmp(longer + (match->prefix != NULL ? 0 : size), affix, strlen(affix)) == 0;
}

/* The target's column that the default mapping gives a source's, or NULL. */
static const char *find_partner(const Pairing *pairing, const char *name)
{
    const TableDef *existing = pairing->existing;
    const TableRule *rule = pairing->projection->rule;
    for (const ColumnMatch *match = rule->matches; match != NULL; match = match->earlier) {
        int32_t column = match->source.text != NULL && name_pattern_matches(match->source, name)
                             ? name_find_column(match->target, existing)
                             : -1;
        if (column >= 0)
            return existing->columns[column].name;
    }
    /* A column that is spelled exactly like another of the source's is that one's. */
    const TableDef *source = pairing->projection->source;
    int32_t column = name_find_column((NamePattern){name}, existing);
    if (column >= 0 && (text_equal(existing->columns[column].name, name) ||
                        table_def_find_column(source, existing->columns[column].name) < 0))
        return existing->columns[column].name;

    for (const ColumnMatch *match = rule->matches; match != NULL; match = match->earlier) {
        for (size_t i = 0; i < existing->column_count; i++) {
            const char *other = existing->columns[i].name;
            if ((differs_by_affix(match, other, name) || differs_by_affix(match, name, other)) &&
                name_find_column((NamePattern){other}, source) == NO_SUCH_COLUMN)
                return other;
        }
    }
    return NULL;
}

static void add_defaults(Pairing *pairing, Findings *findings)
{
    Projection *projection = pairing->projection;
    const TableDef *source = projection->source;
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        const char *name = column->name;
        if (pairing->existing != NULL)
            name = find_partner(pairing, name);
        else if (pairing->renamed[i])
            continue;

        if (name != NULL && take_name(pairing, name))
            shape_copy_column(projection, i, name);
        else if (pairing->existing != NULL && !pairing->read[i] && !column->unlogged &&
                 (name == NULL || strcasecmp(name, column->name) != 0 ||
                  projection->rule->mapped_columns.count == 0))
            findings_add(findings, TARGET_COLUMN_MISSING, pairing->existing->label, column->name);
    }
}

/* A computed value is made to fit the column that it goes to. */
static Type type_of_computed(const Pairing *pairing, const char *name, const Program *program)
{
    const TableDef *existing = pairing->existing;
    Type type = program_facts(program)->type;
    if (existing != NULL) {
        const Type *wanted = table_def_base_type(
            existing, &existing->columns[table_def_find_column(existing, name)].type);
        if (wanted->user_type != 0)
            type = (Type){TYPE_TEXT, TYPE_UNBOUNDED, TYPE_UNBOUNDED, "text"};
        else if (wanted->logical != TYPE_OTHER || wanted->source_id != 0)
            type = *wanted;
    }
    type.name = arena_text(&pairing->projection->own->arena, type.name);
    type.modifier = NULL;
    return type;
}

static void add_entries(Pairing *pairing)
{
    Projection *projection = pairing->projection;
    for (size_t i = 0; i < projection->rule->mapped_columns.count; i++) {
        const ProgramFacts *facts = program_facts(pairing->programs[i]);
        if (facts->plain_column >= 0) {
            shape_copy_column(projection, (size_t)facts->plain_column, pairing->names[i]);
        } else if (!facts->always_missing) {
            Column model = {.type =
                                type_of_computed(pairing, pairing->names[i], pairing->programs[i])};
            shape_add_column(projection, &model, pairing->names[i],
                             (Origin){-1, pairing->programs[i]});
            pairing->programs[i] = NULL;
        }
    }
}

/* The target's key takes over where the source's is lost. Otherwise it adds only what follows from
 * the source's, such as a constant that tells several sources in one table apart. */
static bool choose_key(Projection *projection, const TableDef *existing, Error *error)
{
    const TableRule *rule = projection->rule;
    TableDef *own = projection->own;
    if (rule->toggles & TOGGLE_INSERT_ALL)
        return true;
    if (rule->key_columns.count > 0)
        return shape_key_by_names(projection, error);

    const Column *lost = shape_key_by_source(projection);
    bool replace = own->key_count == 0;
    bool complete = existing != NULL;
    for (size_t i = 0; complete && i < existing->key_count; i++)
        complete = table_def_find_column(own, existing->columns[existing->key[i]].name) >= 0;
    for (size_t i = 0; complete && i < existing->key_count; i++) {
        int32_t column = table_def_find_column(own, existing->columns[existing->key[i]].name);
        const Program *program = projection->origins[column].program;
        if (!replace && shape_input_beyond_key(projection, column) >= 0)
            continue;

        /* With a value such as a time in it, no row would be found, and nothing would say so. */
        if (program != NULL && program_facts(program)->varies &&
            (rule->toggles & TOGGLE_COLLISIONS))
            return fail(error, KEY_MAY_VARY, PLACE_ARGUMENTS(rule->place),
                        own->columns[column].name);
        shape_add_to_key(own, column);
    }
    if (lost == NULL || own->key_count > 0)
        return true;
    return fail(error, TARGET_KEY_COLUMN_MISSING, existing != NULL ? existing->label : own->label,
                lost->name);
}

/* In a table that is to be made, a generated column's expression may no longer mean the same, and a
 * history lacks the values that were not logged. */
static void loosen(Projection *projection, const TargetDriver *driver)
{
    const TableRule *rule = projection->rule;
    bool nulls_dates = text_equal(rule->replacements.zero_date, "") &&
                       (driver->lacks & ODD_DATES) &&
                       !text_equal(driver->engine, projection->source->engine);
    for (size_t i = 0; i < projection->own->column_count; i++) {
        Column *column = &projection->own->columns[i];
        column->not_null &=
            !rule_appends(rule) && !(nulls_dates && type_has_date(column->type.logical));
        if (column->generated_expression != NULL && rule->mapped_columns.count > 0)
            column->generated_expression = "";
    }
}

static bool takes_own_case(const TargetDriver *driver, const TableDef *source)
{
    return driver != NULL && driver->own_case != NULL &&
           !text_equal(driver->engine, source->engine);
}

/* Whether COLMAP has it in quotes, or another column's name differs only in case. */
static bool keeps_spelling(const Projection *projection, const Column *column)
{
    const TableDef *own = projection->own;
    bool keeps = false;
    for (size_t i = 0; i < projection->rule->mapped_columns.count; i++) {
        NamePattern name = projection->rule->mapped_columns.items[i].name;
        keeps |= name.quoted && text_equal(name.text, column->name);
    }
    for (const Column *other = own->columns; other < own->columns + own->column_count; other++)
        keeps |= other != column && strcasecmp(other->name, column->name) == 0;
    return keeps;
}

static Projection *pair_columns(const TableRule *rule, const TableDef *source,
                                const TableDef *existing, const TargetDriver *driver,
                                Findings *findings, Error *error)
{
    Projection *projection = shape_start(rule, source);
    Arena *arena = &projection->arena;
    size_t entries = rule->mapped_columns.count;
    Pairing pairing = {
        .projection = projection,
        .existing = existing,
        .driver = driver,
        .programs = arena_new(arena, entries, sizeof(Program *)),
        .names = arena_new(arena, entries, sizeof(char *)),
        .read = arena_new(arena, source->column_count, sizeof(bool)),
        .renamed = arena_new(arena, source->column_count, sizeof(bool)),
    };
    bool ok = true;
    for (size_t i = 0; ok && i < entries; i++)
        ok = resolve_entry(&pairing, i, error);
    if (ok && !rule->only_mapped_columns)
        add_defaults(&pairing, findings);
    if (ok)
        add_entries(&pairing);
    if (existing == NULL) {
        projection->is_for_new_table = true;
        loosen(projection, driver);
        type_map_apply(projection);
    }
    for (size_t i = 0; i < entries; i++)
        program_free(pairing.programs[i]);
    map_free(&pairing.taken);
    TableDef *own = projection->own;
    for (size_t i = 0; takes_own_case(driver, source) && i < own->column_count; i++) {
        if (!keeps_spelling(projection, &own->columns[i]))
            own->columns[i].name = driver->own_case(arena_text(&own->arena, own->columns[i].name));
    }
    return shape_finish(projection, ok && choose_key(projection, existing, error), error);
}

Projection *projection_for_target(const TableRule *rule, const TableDef *source,
                                  const TableDef *existing, Findings *findings, Error *error)
{
    return pair_columns(rule, source, existing, NULL, findings, error);
}

Projection *projection_for_new_table(const TableRule *rule, const TableDef *source,
                                     const TargetDriver *driver, Error *error)
{
    Projection *projection = pair_columns(rule, source, NULL, driver, NULL, error);
    TableDef *own = projection != NULL ? projection->own : NULL;
    for (size_t i = 0; own != NULL && takes_own_case(driver, source) && i < own->index_count; i++) {
        if (own->indexes[i].name != NULL)
            own->indexes[i].name = driver->own_case(arena_text(&own->arena, own->indexes[i].name));
    }
    return projection;
}
