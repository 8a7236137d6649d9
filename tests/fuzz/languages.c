#include <stdlib.h>

#include "drivers/fitting.h"
#include "params/params.h"
#include "targets.h"
#include "test_formula_bench.h"
#include "verify/json_digest.h"

void fuzz_parameters(Cursor input)
{
    char *text = fuzz_take_text(&input);
    Params params;
    if (params_parse(text, "fuzz.prm", &params, &(Error){0}))
        params_selects(&params, (TableName){"Schema", "tablé", "container"});
    params_free(&params);
    free(text);
}

void fuzz_formula(Cursor input)
{
    char *text = fuzz_take_text(&input);
    for (char *end = text; (end = strchr(end, '\n')) != NULL;)
        *end = ' '; /* the bench expects each fault on the formula's first line */
    void *state = NULL;
    bench_set_up(&state);
    Bench *bench = state;
    Program *program = bench_try_compile(bench, text);
    for (size_t i = 0; program != NULL && i < BENCH_COLUMNS; i++)
        bench_run(bench, program, &bench->table->columns[i].type);
    if (program != NULL)
        program_free(program);
    bench_tear_down(&state);
    free(text);
}

static void add_constant(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    (void)from, (void)stored;
    buffer_add_quoted(sql, text, '\'');
}

static const char *no_call(Fresh fresh, LogicalType from, const Type *stored, Arena *arena)
{
    (void)fresh, (void)from, (void)stored, (void)arena;
    return NULL;
}

/* What is written has its strings and brackets closed, and nothing that ends a statement. */
static void assert_contained(const char *sql)
{
    char quote = '\0';
    int depth = 0;
    for (const char *at = sql != NULL ? sql : ""; *at != '\0'; at++) {
        if (quote != '\0' || *at == '\'' || *at == '"') {
            quote = (char)(quote == '\0' ? *at : quote == *at ? '\0' : quote);
            continue;
        }
        depth += (*at == '(') - (*at == ')');
        assert_true(depth >= 0 && *at != ';' && strncmp(at, "--", 2) != 0 &&
                    strncmp(at, "/*", 2) != 0);
    }
    assert_true(depth == 0 && quote == '\0');
}

/* A source's SQL expression, and JSON as `verify` reads it. */
void fuzz_expression(Cursor input)
{
    json_digest(value_of(input.next, input.left), &(uint64_t){0});
    char *text = fuzz_take_text(&input);
    void *state = NULL;
    bench_set_up(&state);
    TableDef *table = ((Bench *)state)->table;
    const Column *places[BENCH_COLUMNS];
    for (size_t i = 0; i < BENCH_COLUMNS; i++) {
        places[i] = &table->columns[i];
        table->columns[i].default_expression = text;
    }
    TablePlan plan = {0};
    Buffer sql = {0};
    const Expression *root = expression_parse(text, table, &plan.arena);
    if (root != NULL)
        expression_write(root, '"', &sql);
    assert_contained(buffer_text(&sql));
    for (size_t i = 0; i < 2 * (size_t)BENCH_COLUMNS; i++) {
        RuleDialect dialect = {i % 2 ? table->engine : "other",
                               '"',
                               "length",
                               .knows_letters = true,
                               .add_constant = add_constant,
                               .fresh = no_call};
        Fitting fitting = {.existing = table, .source = table, .places = places, .column = i / 2};
        assert_contained(fitting_default(&fitting, &dialect, &plan));
        if (i < 2)
            assert_contained(fitting_condition(&fitting, &dialect, text, &plan));
    }
    buffer_free(&sql);
    table_plan_free(&plan);
    bench_tear_down(&state);
    free(text);
}
