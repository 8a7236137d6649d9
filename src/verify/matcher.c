#include "verify/matcher.h"

#include "mapping/replacement.h"

enum {
    LONGEST_COPIED_VALUE = 4096,
};

static const Circumstances as_in_a_load = {"verify", "REPLICAT", {"", "", 0, ""}};

static bool open_way(Matcher *matcher, size_t index, Error *error)
{
    const Inflow *inflow = &matcher->pairing->inflows[index];
    Way *way = &matcher->ways[index];
    if (inflow->in_trail != NULL && (way->in_trail = projection_for_trail(
                                         inflow->in_trail->rule, inflow->source, error)) == NULL)
        return false;
    return binding_open(&way->binding, matcher->target,
                        way->in_trail != NULL ? way->in_trail->shaped : inflow->source,
                        &inflow->destination, &matcher->findings, error) &&
           (findings_count(&matcher->findings, MESSAGE_TARGET_NOT_A_TABLE) == 0 ||
            fail(error, TARGET_NOT_A_TABLE, matcher->pairing->label));
}

static const char *align_way(Matcher *matcher, size_t index)
{
    const Inflow *inflow = &matcher->pairing->inflows[index];
    Way *way = &matcher->ways[index];
    const TableDef *shape = matcher->shape;
    const TableDef *own = way->binding.projection->shaped;
    if (!projection_mirrors(way->binding.projection) ||
        (way->in_trail != NULL && !projection_mirrors(way->in_trail)))
        return "its mapping turns changes into others, leaves some out, or filters by more than the row";
    if (way->in_trail != NULL && way->in_trail->rule->predicate != NULL &&
        !inflow->leg->extract->reads_tables)
        return "its SQLPREDICATE holds for its load, but not for its changes";

    bool is_alike = own->column_count == shape->column_count;
    way->places = arena_new(&matcher->arena, shape->column_count, sizeof(int32_t));
    for (size_t i = 0; is_alike && i < shape->column_count; i++) {
        int32_t place = way->places[i] = table_def_find_column(own, shape->columns[i].name);
        is_alike = place >= 0 &&
                   own->columns[place].type.logical == shape->columns[i].type.logical &&
                   table_def_in_key(own, (size_t)place) == table_def_in_key(shape, i);
    }
    return is_alike ? NULL : "its sources differ in their columns or keys";
}

static bool varies(const Matcher *matcher, size_t column)
{
    bool does = false;
    for (size_t i = 0; i < matcher->pairing->inflow_count; i++) {
        const Way *way = &matcher->ways[i];
        does |= projection_varies(way->binding.projection, (size_t)way->places[column]);
    }
    return does;
}

static ColumnMatching match_column(const Matcher *matcher, size_t index, const TableDef *existing,
                                   int32_t found)
{
    const TableDef *shape = matcher->shape;
    const Column *column = &shape->columns[index];
    const TargetDriver *driver = matcher->target->driver;
    const Projection *projection = matcher->ways[0].binding.projection;
    if (found < 0 || !matcher->table->stored[index])
        return (ColumnMatching){
            .why_not = column->generated_expression == NULL ? "the target generates it" : NULL};
    if (varies(matcher, index))
        return (ColumnMatching){.why_not = "its COLMAP goes by more than the row"};

    const Column *stored = &existing->columns[found];
    LogicalType logical = column->type.logical;
    bool is_exact = driver->selects_exactly && text_equal(driver->engine, shape->engine) &&
                    projection_copied(projection, index) >= 0 &&
                    table_def_types_alike(shape, &column->type, existing, &stored->type);
    return (ColumnMatching){
        is_exact ? FORM_BYTES
                 : form_choose(&column->type, table_def_base_type(existing, &stored->type)),
        .is_compared = true,
        .is_exact = is_exact,
        .may_be_replaced = odd_values_at_stake(driver, shape) != 0 &&
                           (type_has_date(logical) || type_may_have_nul(logical)) &&
                           replacement_choice(&projection->rule->replacements, logical) != NULL &&
                           !replacement_is_spared(driver, stored, existing, logical),
    };
}

static void match_columns(Matcher *matcher, const TableDef *existing)
{
    const TableDef *shape = matcher->shape;
    for (size_t i = 0; i < shape->column_count; i++) {
        const char *name = shape->columns[i].name;
        int32_t found = table_def_find_column(existing, name);
        found = found >= 0 ? found : name_find_column((NamePattern){name}, existing);
        matcher->columns[i] = match_column(matcher, i, existing, found);
        matcher->columns[i].place = found >= 0 ? found : -1;
    }
    for (size_t i = 0; i < shape->key_count; i++) {
        matcher->order[matcher->compared_count++] = (size_t)shape->key[i];
        if (!matcher->columns[shape->key[i]].is_compared)
            matcher->obstacle = "its key does not follow from the source's row";
    }
    for (size_t i = 0; i < shape->column_count; i++) {
        if (matcher->columns[i].is_compared && !table_def_in_key(shape, i))
            matcher->order[matcher->compared_count++] = i;
    }
}

bool matcher_open(Matcher *matcher, const Pairing *pairing, const TableDef *existing,
                  Target *target, Error *error)
{
    *matcher = (Matcher){pairing, target};
    Arena *arena = &matcher->arena;
    matcher->ways = arena_new(arena, pairing->inflow_count, sizeof(Way));
    for (size_t i = 0; i < pairing->inflow_count; i++) {
        if (!open_way(matcher, i, error))
            return false;
    }
    matcher->table = matcher->ways[0].binding.table;
    matcher->shape = matcher->table->source;
    size_t count = matcher->shape->column_count;
    matcher->columns = arena_new(arena, count, sizeof(ColumnMatching));
    matcher->order = arena_new(arena, count, sizeof(size_t));
    matcher->row = arena_new(arena, count, sizeof(Value));
    for (size_t i = 0; matcher->obstacle == NULL && i < pairing->inflow_count; i++)
        matcher->obstacle = align_way(matcher, i);
    if (matcher->obstacle == NULL)
        match_columns(matcher, existing);
    return true;
}

void matcher_close(Matcher *matcher)
{
    for (size_t i = 0; matcher->ways != NULL && i < matcher->pairing->inflow_count; i++) {
        binding_close(&matcher->ways[i].binding, matcher->target);
        projection_free(matcher->ways[i].in_trail);
    }
    findings_free(&matcher->findings);
    buffer_free(&matcher->bytes);
    arena_free(&matcher->row_arena);
    arena_free(&matcher->arena);
    *matcher = (Matcher){0};
}

/* Leaves `*passes` false for a row that is filtered out, or that a REPERROR has set aside. */
static bool project(Projection *projection, Change *change, bool *passes, Error *error)
{
    Verdict verdict = VERDICT_YES;
    Change taken = *change;
    ProgramInput input = {&as_in_a_load, &taken, change_image(&taken)};
    bool ok =
        (taken.kind == CHANGE_DELETE || projection->rule->filter_count == 0 ||
         projection_judge(projection, &as_in_a_load, &taken, &verdict, error)) &&
        (verdict != VERDICT_YES || projection_map(projection, &input, taken.kind, change, error));
    *passes = ok && verdict == VERDICT_YES;
    if (ok || (error->numbers[0] != '\0' &&
               error_rule_find(projection->rule->errors, error->numbers) != NULL))
        return true;
    change_name_in_error(&taken, error);
    return false;
}

static bool expect(Matcher *matcher, size_t inflow, Change change, const Value **row, Error *error)
{
    const Way *way = &matcher->ways[inflow];
    Projection *projection = way->binding.projection;
    bool passes = true;
    *row = NULL;
    if ((way->in_trail != NULL && !project(way->in_trail, &change, &passes, error)) ||
        (passes && !project(projection, &change, &passes, error)))
        return false;
    if (!passes)
        return true;
    if (matcher->row_arena.size > 0)
        arena_free(&matcher->row_arena);
    for (size_t i = 0; i < matcher->shape->column_count; i++) {
        Value value = change_image(&change)[way->places[i]];
        LogicalType type = matcher->shape->columns[i].type.logical;
        const char *choice = matcher->columns[i].may_be_replaced
                                 ? replacement_choice(&projection->rule->replacements, type)
                                 : NULL;
        if (choice != NULL && replacement_is_needed(matcher->target->driver->lacks, type, value))
            value = replacement_for(type, value, choice, &matcher->row_arena);
        matcher->row[i] = value;
    }
    *row = matcher->row;
    return true;
}

bool matcher_expect(Matcher *matcher, size_t inflow, const Value *source_row, const Value **row,
                    Error *error)
{
    const TableDef *source = matcher->pairing->inflows[inflow].source;
    return expect(matcher, inflow, (Change){CHANGE_INSERT, source, .after = source_row}, row,
                  error);
}

bool matcher_expect_key(Matcher *matcher, size_t inflow, const Value *source_row, const Value **row,
                        Error *error)
{
    const TableDef *source = matcher->pairing->inflows[inflow].source;
    return expect(matcher, inflow, (Change){CHANGE_DELETE, source, .before = source_row}, row,
                  error);
}

static int32_t find_origin(const Way *way, size_t column)
{
    int32_t origin = projection_copied(way->binding.projection, (size_t)way->places[column]);
    return origin >= 0 && way->in_trail != NULL ? projection_copied(way->in_trail, (size_t)origin)
                                                : origin;
}

int32_t matcher_origin(const Matcher *matcher, size_t column)
{
    return find_origin(matcher->ways, column);
}

/* The column of the shape's key that has the values of a source's column as they are, or -1. */
static int32_t find_in_key(const Matcher *matcher, const Way *way, int32_t source_column)
{
    for (size_t i = 0; i < matcher->shape->key_count; i++) {
        int32_t column = matcher->shape->key[i];
        if (find_origin(way, (size_t)column) == source_column)
            return column;
    }
    return -1;
}

bool matcher_follows_keys(const Matcher *matcher)
{
    const TableDef *source = matcher->pairing->inflows[0].source;
    bool does = source->key_count > 0;
    for (size_t i = 0; does && i < matcher->pairing->inflow_count; i++) {
        const Way *way = &matcher->ways[i];
        does = matcher->pairing->inflows[i].source == source &&
               way->binding.projection->key_input < 0 &&
               (way->in_trail == NULL || way->in_trail->key_input < 0);
        for (size_t part = 0; does && part < source->key_count; part++) {
            int32_t column = find_in_key(matcher, way, source->key[part]);
            does = column >= 0 && column == find_in_key(matcher, matcher->ways, source->key[part]);
        }
    }
    return does;
}

bool matcher_trace_key(const Matcher *matcher, const Value *row, Buffer *key)
{
    const TableDef *source = matcher->pairing->inflows[0].source;
    for (size_t part = 0; part < source->key_count; part++) {
        int32_t column = find_in_key(matcher, matcher->ways, source->key[part]);
        const ColumnMatching *matching = &matcher->columns[column];
        FormRoom room;
        bool is_spelled_alike = matching->form == FORM_BYTES || matching->form == FORM_DECIMAL;
        if (!is_spelled_alike || matching->may_be_replaced || row[column].state != VALUE_PRESENT)
            return false;
        value_encode(form_apply(matching->form, row[column], &room), key);
    }
    return true;
}

static void add_value(Matcher *matcher, const Value *row, size_t column)
{
    FormRoom room;
    Value value = row[column];
    if (matcher->columns[column].form != FORM_BYTES)
        value = form_apply(matcher->columns[column].form, value, &room);
    if (value.size == 0 && matcher->target->driver->empty_is_null)
        value.state = VALUE_NULL;
    if (value.state != VALUE_PRESENT || value.size <= LONGEST_COPIED_VALUE) {
        value_encode(value, &matcher->bytes);
        return;
    }
    XXH128_hash_t digest = XXH3_128bits(value.data, value.size);
    buffer_add_varint(&matcher->bytes, (uint64_t)value.size + VALUE_PRESENT);
    buffer_add(&matcher->bytes, &digest, sizeof(digest));
}

static XXH128_hash_t digest_more(Matcher *matcher, const Value *row, size_t from, size_t until)
{
    for (size_t i = from; i < until; i++)
        add_value(matcher, row, matcher->order[i]);
    return XXH3_128bits(matcher->bytes.data, matcher->bytes.size);
}

XXH128_hash_t matcher_digest_key(Matcher *matcher, const Value *row)
{
    size_t count = matcher->shape->key_count;
    matcher->bytes.size = 0;
    return digest_more(matcher, row, 0, count > 0 ? count : matcher->compared_count);
}

RowDigest matcher_digest(Matcher *matcher, const Value *row)
{
    size_t count = matcher->shape->key_count;
    XXH128_hash_t key = matcher_digest_key(matcher, row);
    return (RowDigest){key,
                       count > 0 ? digest_more(matcher, row, count, matcher->compared_count) : key};
}

uint64_t matcher_digest_column(Matcher *matcher, const Value *row, size_t column)
{
    matcher->bytes.size = 0;
    add_value(matcher, row, column);
    return XXH3_64bits(matcher->bytes.data, matcher->bytes.size);
}
