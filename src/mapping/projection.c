/* Runs projections. */
#include "mapping/projection.h"

static bool refuse_unlogged(const Projection *projection, int32_t column, Error *error)
{
    fail(error, VALUE_NOT_LOGGED, projection->source->columns[column].name);
    return error_number(error, NUMBER_NOT_LOGGED);
}

static bool judge(Projection *projection, ProgramInput input, Verdict *verdict, Error *error)
{
    const Change *change = input.change;
    *verdict = VERDICT_YES;
    for (size_t i = 0; i < projection->rule->filter_count && *verdict == VERDICT_YES; i++) {
        const RowFilter *filter = &projection->rule->filters[i];
        int32_t lacking = -1;
        if (!(filter->kinds & 1U << change->kind))
            continue;
        if (!program_judge(projection->filters[i], &input, verdict, &lacking, error))
            return false;
        if (*verdict == VERDICT_LACKS_COLUMN)
            fail(error, FILTER_LACKS_COLUMN, change_kind_name(change->kind), change->table->label,
                 lacking >= 0 ? change->table->columns[lacking].name : "a value",
                 filter->place.line);
        if (*verdict == VERDICT_NO && filter->raises != NULL) {
            fail(error, FILTER_RAISED, filter->place.line, filter->raises);
            return error_number(error, filter->raises);
        }
    }
    return true;
}

bool projection_judge(Projection *projection, const Circumstances *circumstances,
                      const Change *change, Verdict *verdict, Error *error)
{
    return judge(projection, (ProgramInput){circumstances, change, change_image(change)}, verdict,
                 error);
}

bool projection_judge_rest(Projection *projection, const Circumstances *circumstances,
                           const Change *change, Verdict *verdict, Error *error)
{
    const Formula *granted = projection->range != NULL ? projection->range_test.call : NULL;
    return judge(projection, (ProgramInput){circumstances, change, change_image(change), granted},
                 verdict, error);
}

bool projection_reads(const Projection *projection, size_t column)
{
    for (size_t i = 0; i < projection->own->column_count; i++) {
        const Origin *origin = &projection->origins[i];
        if (origin->program != NULL ? program_facts(origin->program)->reads[column]
                                    : origin->column == (int32_t)column)
            return true;
    }
    return false;
}

bool projection_mirrors(const Projection *projection)
{
    const TableRule *rule = projection->rule;
    bool mirrors = (rule->toggles & TOGGLES_AT_FIRST) == TOGGLES_AT_FIRST && !rule_appends(rule) &&
                   !(rule->toggles & (TOGGLE_UPDATE_DELETES | TOGGLE_UPDATE_INSERTS));
    for (size_t i = 0; i < rule->filter_count; i++)
        mirrors &= (rule->filters[i].kinds & TOGGLES_AT_FIRST) == TOGGLES_AT_FIRST &&
                   !program_facts(projection->filters[i])->varies;
    return mirrors;
}

int32_t projection_copied(const Projection *projection, size_t column)
{
    return projection->origins[column].column;
}

bool projection_varies(const Projection *projection, size_t column)
{
    const Program *program = projection->origins[column].program;
    return program != NULL && program_facts(program)->varies;
}

static bool compute(Projection *projection, size_t index, const ProgramInput *input,
                    ProgramResult *result, Error *error)
{
    const Origin *origin = &projection->origins[index];
    const Column *column = &projection->own->columns[index];
    if (origin->program == NULL) {
        Value value =
            input->row != NULL ? input->row[origin->column] : (Value){.state = VALUE_ABSENT};
        *result =
            (ProgramResult){value, value_is_known(value) || column->unlogged ? -1 : origin->column};
        return true;
    }
    if (program_run(origin->program, input, &column->type, result, error))
        return true;
    error_wrap(error, "column %s", column->name);
    return false;
}

/* A history cannot have what a delete did not log. But NULL for a value that the row still has
 * would be a lie. */
static bool map_insert(Projection *projection, const ProgramInput *input, Error *error)
{
    for (size_t i = 0; i < projection->own->column_count; i++) {
        ProgramResult result;
        if (!compute(projection, i, input, &result, error))
            return false;
        if (result.lacking >= 0 && input->row != NULL) {
            if (input->row[result.lacking].state == VALUE_UNCHANGED &&
                !projection->rule->exceptions_only)
                return refuse_unlogged(projection, result.lacking, error);
            projection->filled_null = true;
        }
        projection->after[i] = value_is_known(result.value) ? result.value : (Value){0};
    }
    return true;
}

static bool inputs_are_unchanged(const Projection *projection, const Origin *origin,
                                 const Change *change)
{
    if (origin->program == NULL || change->kind == CHANGE_DELETE)
        return true;
    const ProgramFacts *facts = program_facts(origin->program);
    for (size_t i = 0; i < projection->source->column_count; i++) {
        bool same = change->after[i].state == VALUE_UNCHANGED ||
                    (change->before != NULL ? value_equal(change->before[i], change->after[i])
                                            : table_def_in_key(change->table, i));
        if (facts->reads[i] && !same)
            return false;
    }
    return !facts->varies;
}

/* What cannot be computed may stay as it is only if nothing that it depends on has changed. */
static bool map_update(Projection *projection, const ProgramInput *input, Error *error)
{
    const TableDef *own = projection->own;
    for (size_t i = 0; i < own->column_count; i++) {
        ProgramResult result;
        if (!compute(projection, i, input, &result, error))
            return false;
        if (result.lacking >= 0 &&
            (table_def_in_key(own, i) ||
             !inputs_are_unchanged(projection, &projection->origins[i], input->change)))
            return refuse_unlogged(projection, result.lacking, error);
        projection->after[i] = result.value;
        if (!value_is_known(result.value) && !own->columns[i].unlogged)
            projection->after[i] = (Value){.state = VALUE_UNCHANGED};
    }
    return true;
}

/* Of the row before, only what finds it is computed. The rest passes where it is a mere copy. */
static bool map_before(Projection *projection, const ProgramInput *input, Error *error)
{
    const TableDef *own = projection->own;
    if (projection->cannot_match)
        return fail(error, ROW_CANNOT_BE_FOUND, PLACE_ARGUMENTS(projection->rule->place));
    for (size_t i = 0; i < own->column_count; i++) {
        Origin *origin = &projection->origins[i];
        bool finds = own->key_count == 0 || table_def_in_key(own, i);
        ProgramResult result = {{.state = VALUE_ABSENT}, -1};
        if ((finds || origin->program == NULL) && !compute(projection, i, input, &result, error))
            return false;
        if (finds && result.lacking >= 0)
            return refuse_unlogged(projection, result.lacking, error);
        if (origin->program != NULL && result.value.state == VALUE_PRESENT) {
            buffer_clear(&origin->old_value);
            buffer_add(&origin->old_value, result.value.data, result.value.size);
            result.value.data = origin->old_value.data;
        }
        projection->before[i] = result.value;
    }
    return true;
}

static bool add_tokens(Projection *projection, const ProgramInput *input, Change *out, Error *error)
{
    static const Type as_it_is = {TYPE_OTHER, TYPE_UNBOUNDED, TYPE_UNBOUNDED, "text"};
    const ColumnList *tokens = &projection->rule->tokens;
    Buffer *bytes = &projection->token_bytes;
    buffer_clear(bytes);
    for (size_t i = 0; i < tokens->count; i++) {
        const char *name = tokens->items[i].name.text;
        ProgramResult result;
        if (!program_run(projection->tokens[i], input, &as_it_is, &result, error)) {
            error_wrap(error, "token %s", name);
            return false;
        }
        buffer_add(bytes, name, strlen(name) + 1);
        value_encode(result.value, bytes);
    }
    out->tokens = value_of(bytes->data, bytes->size);
    return true;
}

static bool map_rows(Projection *projection, const ProgramInput *input, Change *out, Error *error)
{
    const Change *change = input->change;
    bool keyed = projection->own->key_count > 0;
    const Value *before = change->before;
    if (change->kind == CHANGE_INSERT && !keyed)
        before = change->after;
    if (out->kind == CHANGE_UPDATE && change->kind == CHANGE_UPDATE && before == NULL &&
        projection->key_input >= 0)
        return refuse_unlogged(projection, projection->key_input, error);

    out->before = out->kind != CHANGE_INSERT && before != NULL ? projection->before : NULL;
    out->after = out->kind != CHANGE_DELETE ? projection->after : NULL;
    if (out->before != NULL &&
        !map_before(projection, &(ProgramInput){input->circumstances, change, before}, error))
        return false;
    return out->after == NULL ||
           (out->kind == CHANGE_INSERT ? map_insert : map_update)(projection, input, error);
}

bool projection_map(Projection *projection, const ProgramInput *input, ChangeKind as, Change *out,
                    Error *error)
{
    *out = *input->change;
    out->table = projection->shaped;
    out->kind = as;
    bool as_it_is = as == CHANGE_TRUNCATE || (projection->same_rows && as == input->change->kind);
    return (as_it_is || map_rows(projection, input, out, error)) &&
           (projection->rule->tokens.count == 0 || add_tokens(projection, input, out, error));
}

ChangeKind rule_converts(const TableRule *rule, ChangeKind kind)
{
    unsigned toggles = rule->toggles;
    if (toggles & TOGGLE_INSERT_ALL)
        return CHANGE_INSERT;
    switch (kind) {
    case CHANGE_INSERT:
        return toggles & TOGGLE_UPDATE_INSERTS ? CHANGE_UPDATE : kind;
    case CHANGE_UPDATE:
        return toggles & TOGGLE_INSERT_UPDATES ? CHANGE_INSERT : kind;
    case CHANGE_DELETE:
        if (toggles & TOGGLE_INSERT_DELETES)
            return CHANGE_INSERT;
        return toggles & TOGGLE_UPDATE_DELETES ? CHANGE_UPDATE : kind;
    default:
        return kind;
    }
}
