/* Defaults and checks on their way to another database, and values on their way to a comparison. */
#include "base/memory.h"
#include "drivers/fitting.h"
#include "support.h"
#include "verify/form.h"
#include "verify/json_digest.h"

static void add_quoted(Buffer *sql, LogicalType from, const Type *stored, const char *text)
{
    (void)from, (void)stored;
    buffer_add_quoted(sql, text, '\'');
}

/* Over the integers a and b and the text c. Yields "" if it does not translate. */
static void assert_becomes(const char *engine, const char *text, const char *expected)
{
    TableDef *table = make_table(1, "abc", 1);
    table->engine = "like";
    table->columns[0].type.logical = table->columns[1].type.logical = TYPE_INT32;
    table->columns[2].type.logical = TYPE_TEXT;
    const Column *places[] = {&table->columns[0], &table->columns[1], &table->columns[2]};
    Fitting fitting = {FIT_CHECK, .existing = table, .source = table, .places = places};
    RuleDialect dialect = {engine, '`', "len", .add_constant = add_quoted};
    TablePlan plan = {0};
    const char *written = fitting_condition(&fitting, &dialect, text, &plan);
    assert_string_equal(written != NULL ? written : "", expected);
    assert_int_equal(plan.omission_count, written == NULL);
    table_plan_free(&plan);
    table_def_free(table);
}

static void rules_are_read_with_the_usual_precedence(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a+b*2>-1", "((`a` + (`b` * 2)) > (- 1))"},
        {"a - b + 1 = 0", "(((`a` - `b`) + 1) = 0)"},
        {"not a = 1 or b != 2 and A is null",
         "((NOT (`a` = 1)) OR ((`b` <> 2) AND (`a` IS NULL)))"},
        {"a not between 1 and 2 AND `c` IN (_utf8mb4'x', 'it''s')",
         "((`a` NOT BETWEEN 1 AND 2) AND (`c` IN ('x', 'it''s')))"},
        {"(c)::text <> ALL ((ARRAY['x'::text])::text[])", "(`c`::text NOT IN ('x'::text))"},
        {"TRIM(BOTH FROM c) like now(3)", "(trim(`c`) LIKE now(3))"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_becomes("like", cases[i][0], cases[i][1]);
}

static void rules_hold_only_what_is_allowed(void **state)
{
    (void)state;
    static const char *const refused[] = {
        "",
        "d > 0",
        "a --1",
        "a /* */ > 1",
        "a > 1; DROP TABLE t",
        "a > 1) OR (1",
        "sleep(1)",
        "s.abs(a)",
        "a::s.trap",
        "'x'::s.trap",
        "(SELECT 1)",
        "a IN (SELECT 1)",
        "E'\\''",
        "a + 1 || c",
        "a < b < 1",
        "now(a)",
        "c = '\xff'",
        "a NOT 1",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_becomes("like", refused[i], "");
    static const char *const links[] = {"(", "NOT ", "- ", "a + 1 - ", "abs("};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        Buffer deep = {0};
        for (int count = 0; count < 50000; count++)
            buffer_add_text(&deep, links[i]);
        buffer_add_char(&deep, 'a');
        assert_becomes("like", buffer_text(&deep), "");
        buffer_free(&deep);
    }
}

static void another_engine_gets_only_what_means_the_same(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"((a)::numeric > ('-1'::integer)::numeric)", "(`a` > (-1))"},
        {"char_length(c) > 1 AND nvl(a, 0) IN (1, 2)",
         "((len(`c`) > 1) AND (coalesce(`a` , 0) IN (1 , 2)))"},
        {"a / 2 > 1", ""},
        {"c < 'x'", ""},
        {"c = 1", ""},
        {"a", ""},
        {"c || 'x' = 'y'", ""},
        {"lower(c) = c", ""},
        {"c LIKE 'x%'", ""},
        {"(a)::smallint > 0", ""},
        {"(c)::character varying(1) = 'x'", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_becomes("other", cases[i][0], cases[i][1]);
}

static bool are_alike(Form form, const char *one, const char *other)
{
    FormRoom rooms[2];
    return value_equal(form_apply(form, value_of(one, strlen(one)), &rooms[0]),
                       form_apply(form, value_of(other, strlen(other)), &rooms[1]));
}

static void a_form_joins_spellings_and_no_values(void **state)
{
    (void)state;
    static const struct {
        Form form;
        const char *value;
        const char *same;
        const char *other;
    } cases[] = {
        {FORM_DECIMAL, "100", "100.000", "1"},
        {FORM_DECIMAL, "0.10", "0.1", "0.1000000000000000000000000000000000000001"},
        {FORM_FLOAT64, "1e+20", "100000000000000000000", "1.0000000000000002e20"},
        {FORM_DATE, "0044-03-15 BC", "0044-03-15 00:00:00 BC", "0044-03-15"},
        {FORM_PADDED, "a  ", "a", " a"},
        {FORM_TIME, "2024-01-01 00:00:10.500", "2024-01-01 00:00:10.5", "2024-01-01 00:00:10.05"},
        {FORM_JSON, "{\"a\": 1.0, \"b\": [\"\\u00e9\"]}", "{\"b\":[\"é\"],\"a\":1}",
         "{\"a\":1,\"b\":\"é\"}"},
        {FORM_JSON, "[1, 2]", "[1,2e0]", "[2, 1]"},
        {FORM_JSON, "9007199254740993", "9007199254740993.0", "9007199254740992"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(are_alike(cases[i].form, cases[i].value, cases[i].same));
        assert_false(are_alike(cases[i].form, cases[i].value, cases[i].other));
    }
    assert_false(json_digest(value_of("{\"a\": ", 6), &(uint64_t){0}));
}

int run_rule_tests(void)
{
    const struct CMUnitTest rules[] = {
        cmocka_unit_test(rules_are_read_with_the_usual_precedence),
        cmocka_unit_test(rules_hold_only_what_is_allowed),
        cmocka_unit_test(another_engine_gets_only_what_means_the_same),
        cmocka_unit_test(a_form_joins_spellings_and_no_values),
    };
    return cmocka_run_group_tests(rules, NULL, NULL);
}
