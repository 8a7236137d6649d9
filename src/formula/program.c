/* Binds a formula to a table's columns, works out its type, and runs it. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "formula/functions.h"

enum {
    CLOCK_DIGITS = 6,
};

struct Program {
    Step root;
    Run run;
    ProgramFacts facts;
    RangeTest range;
    bool *reads;
    Buffer converted;
    Arena arena; /* holds the steps, but not their bytes */
};

/* Text, for a logical type that has no one standard name. */
static Type standard_type(LogicalType logical)
{
    static const char *const names[LOGICAL_TYPE_COUNT] = {
        [TYPE_BOOLEAN] = "boolean",     [TYPE_INT16] = "smallint",
        [TYPE_INT32] = "integer",       [TYPE_INT64] = "bigint",
        [TYPE_DECIMAL] = "numeric",     [TYPE_FLOAT32] = "real",
        [TYPE_TEXT] = "text",           [TYPE_FLOAT64] = "double precision",
        [TYPE_BINARY] = "bytea",        [TYPE_DATE] = "date",
        [TYPE_TIME] = "time",           [TYPE_TIME_TZ] = "time with time zone",
        [TYPE_TIMESTAMP] = "timestamp", [TYPE_TIMESTAMP_TZ] = "timestamp with time zone",
        [TYPE_INTERVAL] = "interval",   [TYPE_UUID] = "uuid",
        [TYPE_JSON] = "json",           [TYPE_XML] = "xml",
    };
    if (names[logical] == NULL)
        logical = TYPE_TEXT;
    bool has_seconds = logical == TYPE_TIME || logical == TYPE_TIME_TZ ||
                       logical == TYPE_TIMESTAMP || logical == TYPE_TIMESTAMP_TZ;
    return (Type){logical, TYPE_UNBOUNDED, has_seconds ? CLOCK_DIGITS : TYPE_UNBOUNDED,
                  names[logical]};
}

static Type column_type(const TableDef *table, int32_t column)
{
    const Type *type = table_def_base_type(table, &table->columns[column].type);
    return type->user_type == 0 ? *type : standard_type(type->logical);
}

static Type common_type(Type a, Type b)
{
    if (a.name == NULL || b.name == NULL)
        return a.name != NULL ? a : b;
    if (a.logical == b.logical)
        return text_equal(a.name, b.name) && a.length == b.length && a.scale == b.scale
                   ? a
                   : standard_type(a.logical);
    if (type_is_integer(a.logical) && type_is_integer(b.logical))
        return standard_type(TYPE_INT64);
    if (type_is_number(a.logical) && type_is_number(b.logical))
        return standard_type(TYPE_DECIMAL);
    if (is_moment_type(a.logical) && is_moment_type(b.logical))
        return standard_type(a.logical == TYPE_TIMESTAMP_TZ || b.logical == TYPE_TIMESTAMP_TZ
                                 ? TYPE_TIMESTAMP_TZ
                                 : TYPE_TIMESTAMP);
    return standard_type(a.logical == TYPE_BINARY || b.logical == TYPE_BINARY ? TYPE_BINARY
                                                                              : TYPE_TEXT);
}

static Type results_type(const Step *step, size_t first)
{
    Type type = step->arguments[step->argument_count - 1].type;
    for (size_t i = first; i < step->argument_count; i += 2)
        type = common_type(type, step->arguments[i].type);
    return type;
}

static Type call_type(const Step *step)
{
    switch (step->formula->function->typing) {
    case TYPING_STRING:
        for (size_t i = 0; i < step->argument_count; i++) {
            if (step->arguments[i].type.logical == TYPE_BINARY)
                return standard_type(TYPE_BINARY);
        }
        return standard_type(TYPE_TEXT);
    case TYPING_ARGUMENT:
        return step->arguments[0].type;
    case TYPING_NONE:
        return (Type){0};
    case TYPING_RESULTS_FROM_SECOND:
        return results_type(step, 1);
    case TYPING_RESULTS_FROM_THIRD:
        return results_type(step, 2);
    default:
        return standard_type(step->formula->type);
    }
}

static bool read_key(Program *program, const Formula *call, Error *error)
{
    const TableDef *table = program->run.table;
    for (size_t i = 0; i < table->key_count; i++)
        program->reads[table->key[i]] = true;

    /* All of a keyless row would do to find it, but an update would move it to another range. */
    return table->key_count > 0 ||
           fail(error, FORMULA_RANGE_KEYLESS, PLACE_ARGUMENTS(call->place), table->label);
}

static bool compile(Program *program, const Formula *formula, Step *step, Error *error)
{
    *step = (Step){.formula = formula, .column = -1, .type = standard_type(formula->type)};
    if (formula->kind == FORMULA_CONSTANT)
        return true;
    if (formula->kind == FORMULA_COLUMN) {
        if (!name_require_column((NamePattern){formula->text, formula->quoted}, formula->place,
                                 program->run.table, &step->column, error))
            return false;
        program->reads[step->column] = true;
        step->type = column_type(program->run.table, step->column);
        return true;
    }

    step->argument_count = formula->argument_count;
    step->arguments = arena_new(&program->arena, step->argument_count, sizeof(Step));
    step->values = arena_new(&program->arena, step->argument_count, sizeof(Datum));
    for (size_t i = 0; i < step->argument_count; i++) {
        if (!compile(program, &formula->arguments[i], &step->arguments[i], error))
            return false;
    }
    step->type = call_type(step);
    program->facts.varies |= formula->function->varies;
    const Function *function = formula->function;
    bool implies_key =
        function->reads_key && step->argument_count == strcspn(function->signature, "*");
    return !implies_key || read_key(program, formula, error);
}

Program *program_compile(const Formula *formula, const TableDef *table, Error *error)
{
    Program *program = memory_new(1, sizeof(Program));
    program->run.table = table;
    decimal_init(&program->run.left);
    decimal_init(&program->run.right);
    program->reads = arena_new(&program->arena, table->column_count, sizeof(bool));
    if (!compile(program, formula, &program->root, error)) {
        program_free(program);
        return NULL;
    }
    ProgramFacts *facts = &program->facts;
    facts->type = program->root.type.name != NULL ? program->root.type : standard_type(TYPE_TEXT);
    facts->plain_column = program->root.column;
    facts->reads = program->reads;
    facts->always_missing = formula_is_omission(formula);
    formula_find_range(formula, &program->range);
    return program;
}

static void free_bytes(Step *step)
{
    buffer_free(&step->bytes);
    for (size_t i = 0; i < step->argument_count; i++)
        free_bytes(&step->arguments[i]);
}

void program_free(Program *program)
{
    if (program == NULL)
        return;
    Run *run = &program->run;
    decimal_free(&run->left);
    decimal_free(&run->right);
    buffer_free(&run->left_text);
    buffer_free(&run->right_text);
    if (run->unicode != NULL)
        freelocale(run->unicode);
    free_bytes(&program->root);
    buffer_free(&program->converted);
    arena_free(&program->arena);
    free(program);
}

const ProgramFacts *program_facts(const Program *program)
{
    return &program->facts;
}

static bool evaluate(Program *program, const ProgramInput *input, const Type *wanted, Datum *datum,
                     Error *error)
{
    Run *run = &program->run;
    run->input = input;
    run->wanted = wanted;
    run->error = error;
    if (!(wanted != NULL ? step_evaluate : step_evaluate_truth)(run, &program->root, datum))
        return false;
    return datum->state != DATUM_INVALID ||
           step_fail(run, &program->root, FAULT_VALUE, FORMULA_INVALID);
}

bool program_run(Program *program, const ProgramInput *input, const Type *wanted,
                 ProgramResult *result, Error *error)
{
    Datum datum;
    if (!evaluate(program, input, wanted, &datum, error))
        return false;
    result->lacking = datum.state == DATUM_LACKING ? datum.column : -1;
    if (datum.state != DATUM_PRESENT) {
        result->value = (Value){.state = datum.state == DATUM_NULL ? VALUE_NULL : VALUE_ABSENT};
        return true;
    }
    if (!step_convert(&program->run, &program->root, &datum, &program->converted))
        return false;
    result->value = value_of(datum.data, datum.size);
    return true;
}

uint32_t program_range(Program *program, const Value *row, int32_t *lacking)
{
    return range_of_row(&program->run, &program->root, row, program->range.count, lacking);
}

bool program_judge(Program *program, const ProgramInput *input, Verdict *verdict, int32_t *lacking,
                   Error *error)
{
    Datum datum;
    if (!evaluate(program, input, NULL, &datum, error))
        return false;
    *lacking = datum.state == DATUM_LACKING ? datum.column : -1;
    if (datum.state == DATUM_LACKING)
        *verdict = VERDICT_LACKS_COLUMN;
    else
        *verdict = datum_is_true(&datum) ? VERDICT_YES : VERDICT_NO;
    return true;
}
