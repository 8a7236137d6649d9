#include "support.h"

#include <stdlib.h>

#include "base/text.h"
#include "oracle_rows.h"
#include "oracle_script.h"

#define KEYED "K:NUMBER(9):key|A:VARCHAR2(20)|B:NUMBER(5,2)"
#define KEYLESS "K:NUMBER(9)|A:VARCHAR2(20)"
#define LOBS "K:NUMBER(9):key|A:VARCHAR2(20)|C:CLOB|B:BLOB"
#define KEYLESS_LOB "K:NUMBER(9)|C:CLOB"
#define K1 "`K` = '1'"
#define NEW_LOBS "I-" INSERT("`K`,`A`,`C`,`B`", "'1','a',EMPTY_CLOB(),EMPTY_BLOB()")
#define NEW_KEYLESS "I-" INSERT("`K`,`C`", "'1',EMPTY_CLOB()")
#define WITH_A(value) "Ia" INSERT("`K`,`A`", "'1'," value)

typedef struct {
    const char *columns;
    const char *rows[8];
    const char *changes;
} Case;

static const Case plain[] = {
    {KEYED, {"Ia" INSERT("`K`,`A`,`B`", "'1','it''s\n\\',NULL") ";"}, "insert (1, it's\n\\, NULL)"},
    {KEYED,
     {WITH_A("'x' || UNISTR('\\00FC\\\\''\\D83D') || UNISTR('\\DE00')")},
     "insert (1, xü\\'😀, NULL)"},
    {KEYED, {WITH_A("'a||b'',''c'")}, "insert (1, a||b','c, NULL)"},
    {KEYED,
     {"Ia" INSERT("`B`,`K`,`SYS_NC00004$`,`A`", "'.5',1,Unsupported Type,'a'")},
     "insert (1, a, 0.50)"},
    {KEYED,
     {"Ua" UPDATE("`A` = NULL", K1 " and `A` = 'a' and `B` IS NULL and ROWID = 'x'")},
     "update (1, a, NULL) (1, NULL, NULL)"},
    {KEYED,
     {"Ua update `S`.`BIN$x==$0` a set a.`K` = '2' where a.`K` = '1' and a.ROWID = 'x';"},
     "update (1, ?, ?) (2, =, =)"},
    {KEYED,
     {"Da" DELETE(K1 " and `A` = ' and ' and `SYS_C00004_24010112:00:00$` = '1'")},
     "delete (1,  and , ?)"},
    {KEYLESS, {"Ua" UPDATE("`A` = 'b'", K1 " and `A` IS NULL")}, "update (1, NULL) (1, b)"},
    {"K:NUMBER(9)|V:NUMBER:virtual",
     {"Ia" INSERT("`K`,`V`", "'1',NULL"), "Ua" UPDATE("`K` = '2'", K1)},
     "insert (1, ?); update (1, ?) (2, ?)"},

    /* Rows that are older than a DDL. */
    {KEYED,
     {"Ia" INSERT("`COL 1`,`COL 2`", "HEXTORAW('c102'),HEXTORAW('6162')")},
     "insert (1, ab, NULL)"},
    {KEYED,
     {"Ua" UPDATE("`COL 3` = HEXTORAW('c033')", "`COL 1` = HEXTORAW('c102') and `COL 3` IS NULL")},
     "update (1, ?, NULL) (1, =, 0.50)"},
    {KEYED, {"Ia" INSERT("`COL 1`,`COL 4`", "HEXTORAW('c102'),NULL")}, "lost"},
    {KEYED, {"Ia" INSERT("`COL 1`,`COL 3`", "HEXTORAW('c102'),NULL")}, "lost"},
    {KEYED, {"Ia" INSERT("`COL 1`", "HEXTORAW('787b0b08062501')")}, "lost"},

    /* A column with a default may not be stored. */
    {"K:NUMBER(9):key|A:NUMBER:default|B:NUMBER:added",
     {"Ua" UPDATE("`B` = NULL", K1 " and `A` IS NULL and `B` IS NULL")},
     "update (1, ?, ?) (1, =, NULL)"},
    {"K:NUMBER(9)|A:NUMBER:default", {"Da" DELETE(K1 " and `A` IS NULL")}, "delete (1, NULL)"},
    {"K:NUMBER(9)|A:NUMBER:marked", {"Da" DELETE(K1 " and `A` IS NULL")}, "lost"},
    {"K:NUMBER(9)|A:NUMBER:required", {"Da" DELETE(K1 " and `A` IS NULL")}, "lost"},
    {"K:NUMBER(9):key|A:NUMBER:once-marked|B:NUMBER",
     {"Ua" UPDATE("`B` = '2'", K1 " and `A` IS NULL and `B` = '1'")},
     "update (1, ?, 1) (1, =, 2)"},
    {"K:NUMBER(9)|A:NUMBER:added",
     {"Da" DELETE(K1 " and `A` = '7'"), "Da" DELETE(K1 " and `A` IS NULL")},
     "delete (1, 7); lost"},

    {KEYED, {"Ua" UPDATE("`A` = 'b'", "`A` = 'a'"), "Da delete from `S`.`T`;"}, "lost; lost"},
    {KEYLESS, {"Da" DELETE(K1)}, "lost"},
    {KEYED, {"Ia" INSERT("`K`,`Z`", "'1','1'"), "Ia" INSERT("`K`,`B`", "'1','1'")}, "lost; lost"},
    {KEYED, {"Ia" INSERT("`K`,`A`,`SYS_C00003_24010112:00:00$`", "'1','a','2'")}, "lost"},
    {KEYED, {WITH_A("TO_TIMESTAMP('2024-01-01 00:00:00.')")}, "lost"},
    {KEYED, {"da"}, "lost"},

    {KEYED, {WITH_A("'secret's'")}, "failed"},
    {KEYED, {WITH_A("'secret','b'")}, "failed"},
    {KEYED, {"Ua" UPDATE("`A` = 'secret', `A` = 'b'", K1)}, "failed"},
    {KEYED, {WITH_A("Unsupported Type")}, "failed"},
    {KEYED, {WITH_A("UNISTR('secret\\D83D')")}, "failed"},
    {KEYED, {WITH_A("XMLType(:1)")}, "failed"},
    {KEYED, {"Ia" INSERT("`K`", "'secret'")}, "failed"},
    {"D:DATE", {"Ia" INSERT("`D`", "TO_DATE('15-MAY-21', 'DD-MON-RR')")}, "failed"},
    {KEYED,
     {"Ia" DELETE(K1), "Ia", "Xa XML DOC BEGIN:", "?a Unsupported"},
     "failed; failed; failed; failed"},
};

static const Case lobs[] = {
    {LOBS, {NEW_LOBS}, "insert (1, a, , )"},
    {LOBS,
     {NEW_LOBS, "Ua" UPDATE("`C` = 'text', `B` = NULL", K1 " and `A` = 'a'")},
     "insert (1, a, text, NULL)"},
    {LOBS,
     {NEW_LOBS, "L-" LOCATE("C", K1), "W-" WRITE("'é😀'", 2, 1), "W-" WRITE("'z'", 1, 3),
      "L-" LOCATE("B", K1), "W-" WRITE("HEXTORAW('00ff')", 2, 1) "END;"},
     "insert (1, a, é😀z, 00ff)"},
    {LOBS,
     {NEW_LOBS, "L-", "W-" LOCATE("C", K1) WRITE("'ab'", 2, 1) "END;",
      "W-" LOCATE("C", K1) WRITE("'c'", 1, 3) "END;", "Ua" UPDATE("`B` = HEXTORAW('01')", K1)},
     "insert (1, a, abc, 01)"},
    {LOBS,
     {NEW_LOBS, "Ua" UPDATE("`C` = 'aé😀de', `B` = NULL", K1), "La" LOCATE("C", K1),
      "Wa" WRITE("'☃x'", 2, 2), "Ta" TRIM(4)},
     "insert (1, a, a☃xd, NULL)"},

    /* What is no part of the held change. */
    {LOBS,
     {NEW_LOBS, "Ub" UPDATE("`C` = 'x'", "`K` = '2'")},
     "insert (1, a, , ); update (2, ?, ?, ?) (2, =, x, =)"},
    {LOBS,
     {NEW_LOBS, "Ua" UPDATE("`A` = 'b'", K1 " and `A` = 'a' and `C` IS NULL")},
     "insert (1, a, , ); update (1, a, ?, ?) (1, b, =, =)"},
    {LOBS,
     {NEW_LOBS, "Ua" UPDATE("`C` = 'x'", K1), "Ua" UPDATE("`C` = 'y'", K1), "Da" DELETE(K1)},
     "insert (1, a, x, ); update (1, ?, ?, ?) (1, =, y, =); delete (1, ?, ?, ?)"},
    {LOBS,
     {"L-" LOCATE("C", K1), "W-" WRITE("'ab'", 2, 1), "T-" TRIM(2), "L-" LOCATE("C", K1),
      "W-" WRITE("'c'", 1, 1), "T-" TRIM(1)},
     "update (1, ?, ?, ?) (1, =, ab, =); update (1, ?, ?, ?) (1, =, c, =)"},

    {LOBS,
     {"U-" UPDATE("`K` = '2', `C` = EMPTY_CLOB()", K1), "L-" LOCATE("C", "`K` = '2'"),
      "W-" WRITE("'ab'", 2, 1), "Ua" UPDATE("`B` = EMPTY_BLOB()", "`K` = '2'")},
     "update (1, ?, ?, ?) (2, =, ab, )"},
    {LOBS, {"La" LOCATE("C", K1)}, ""},
    {LOBS, {"Ta" LOCATE("C", K1) TRIM(0)}, "update (1, ?, ?, ?) (1, =, , =)"},

    /* The log has only a part. */
    {LOBS, {"Wa" LOCATE("C", K1) WRITE("'a'", 1, 1)}, "update (1, ?, ?, ?) (1, =, ?, =) lacking"},
    {LOBS,
     {"Wa" LOCATE("B", K1) WRITE("HEXTORAW('01')", 1, 9) TRIM(9)},
     "update (1, ?, ?, ?) (1, =, =, ?) lacking"},
    {LOBS, {"Ta" LOCATE("C", K1) TRIM(5)}, "update (1, ?, ?, ?) (1, =, ?, =) lacking"},
    {LOBS,
     {"Ea" LOCATE("C", K1) " e_len := 3; dbms_lob.erase(loc_c, e_len, 2);\nEND;"},
     "update (1, ?, ?, ?) (1, =, ?, =) lacking"},
    {LOBS, {NEW_LOBS, "W-" LOCATE("C", K1) WRITE("'😀'", 2, 1)}, "insert (1, a, ?, ) lacking"},
    {LOBS,
     {"Ua" UPDATE("`COL 4` = HEXTORAW('00540001020c8000000200000001000000112233')",
                  "`COL 1` = HEXTORAW('c102')")},
     "update (1, ?, ?, ?) (1, =, =, ?) lacking"},
    {LOBS, {NEW_LOBS, "W-" WRITE("'a'", 1, 1)}, "lost"},
    {LOBS, {"W-" LOCATE("C", "`A` = 'a'") WRITE("'a'", 1, 1)}, "lost"},
    {LOBS, {"L-" LOCATE("C", K1), "W-" WRITE("'secret's'", 8, 1)}, "failed"},
    {LOBS, {"L-" LOCATE("C", K1), "W- buf_c := 'secret';"}, "failed"},

    {KEYLESS_LOB,
     {NEW_KEYLESS, "Ua" UPDATE("`C` = 'x'", K1), NEW_KEYLESS, "Ub" UPDATE("`C` = NULL", K1)},
     "insert (1, x); insert (1, NULL)"},
    {KEYLESS_LOB,
     {NEW_KEYLESS, "L-" LOCATE("C", K1), "W-" WRITE("'a'", 1, 1), "W-" WRITE("'b'", 1, 2)},
     "insert (1, ab)"},
    {KEYLESS_LOB,
     {NEW_KEYLESS, "Ua" UPDATE("`C` = NULL", K1), "Ub" UPDATE("`C` = 'y'", K1)},
     "insert (1, NULL); lost"},
    {KEYLESS_LOB, {NEW_KEYLESS, "W-" LOCATE("C", K1) WRITE("'a'", 2, 1)}, "lost"},
    {KEYLESS_LOB, {"Da" DELETE(K1), "Wa" LOCATE("C", K1) TRIM(0)}, "lost; lost"},
};

static void note(BuildResult result, const Built *built, const Error *error, Buffer *out)
{
    if (result == BUILT_NOTHING)
        return;
    buffer_add_text(out, out->size > 0 ? "; " : "");
    if (result == BUILT_CHANGE || result == BUILT_EARLIER) {
        describe_change(built, out);
        return;
    }
    buffer_add_text(out, result == BUILT_LOST ? "lost" : "failed");
    assert_contains(error->text, result == BUILT_LOST ? "at SCN 77" : "of S.T at SCN 77");
    assert_null(strstr(error->text, "secret"));
    assert_true(result == BUILT_LOST || error->id == MESSAGE_ORACLE_CHANGE_UNREADABLE);
}

static void feed(OraBuilder *builder, const OraTable *table, const Redo *redo, Buffer *out)
{
    Built built;
    Error error;
    BuildResult result = BUILT_EARLIER;
    for (int turn = 0; result == BUILT_EARLIER; turn++) {
        assert_true(turn < 2);
        result = ora_builder_feed(builder, table, &UNICODE_DATABASE, redo, &built, &error);
        note(result, &built, &error, out);
    }
}

static void finish(OraBuilder *builder, Buffer *out)
{
    Built built;
    Error error;
    note(ora_builder_finish(builder, &built, &error), &built, &error, out);
    assert_int_equal(ora_builder_finish(builder, &built, &error), BUILT_NOTHING);
}

static void mutate(Buffer *sql, uint64_t *seed)
{
    static const char telling[] = "'\"\\(),;|= 09\0\xff";
    size_t at = random_below(seed, (uint32_t)sql->size);
    size_t span = 1 + random_below(seed, (uint32_t)(sql->size - at));
    uint32_t way = random_below(seed, 4);
    if (way == 0) {
        sql->size = at;
    } else if (way == 1) {
        memmove(sql->data + at, sql->data + at + span, sql->size - at - span);
        sql->size -= span;
    } else {
        sql->data[at] = telling[random_below(seed, sizeof(telling) - 1)];
    }
}

/* With a seed, it damages some rows. Each lies in memory of its exact size, and only while it is
 * fed. */
static void run(OraBuilder *builder, const Case *each, uint64_t *seed, Buffer *out)
{
    OraTable *table = make_ora_table(each->columns);
    Buffer sql = {0};
    for (const char *const *line = each->rows; *line != NULL; line++) {
        Redo redo = script_row(*line, &table->arena);
        buffer_set_text(&sql, redo.sql.data);
        while (seed != NULL && sql.size > 0 && random_below(seed, 2) == 0)
            mutate(&sql, seed);
        char *exact = memory_new(sql.size, 1);
        redo.sql = value_of(memcpy(exact, sql.data, sql.size), sql.size);
        feed(builder, table, &redo, out);
        free(exact);
    }
    finish(builder, out);
    buffer_free(&sql);
    ora_table_free(table);
}

static void check_all(const Case *cases, size_t count)
{
    OraBuilder *builder = ora_builder_new();
    Buffer out = {0};
    for (size_t i = 0; i < count; i++) {
        out.size = 0;
        run(builder, &cases[i], NULL, &out);
        if (strcmp(buffer_text(&out), cases[i].changes) != 0)
            print_error("the case that starts with %s\n", cases[i].rows[0]);
        assert_string_equal(out.data, cases[i].changes);
    }
    buffer_free(&out);
    ora_builder_free(builder);
}

static void a_statement_becomes_a_change_or_says_why_not(void **state)
{
    (void)state;
    check_all(plain, COUNT_OF(plain));
}

static void the_rows_of_lobs_become_one_change(void **state)
{
    (void)state;
    check_all(lobs, COUNT_OF(lobs));
}

static void stored_columns_are_placed_by_the_order_of_storage(void **state)
{
    (void)state;
    OraTable *table = make_ora_table(KEYED);
    table->storage = (int64_t[]){103, 0, 101, 102};
    table->storage_count = 4;
    Redo redo = script_row(
        "Ia" INSERT("`COL 1`,`COL 2`,`COL 3`", "HEXTORAW('c104'),HEXTORAW('ff'),HEXTORAW('c102')"),
        &table->arena);
    OraBuilder *builder = ora_builder_new();
    Buffer out = {0};
    feed(builder, table, &redo, &out);
    table->storage = NULL;
    feed(builder, table, &redo, &out);
    assert_string_equal(buffer_text(&out), "insert (1, NULL, 3.00); lost");
    buffer_free(&out);
    ora_builder_free(builder);
    ora_table_free(table);
}

static void a_status_of_doubt_or_damage_is_heeded(void **state)
{
    (void)state;
    static const int statuses[] = {0, REDO_NOT_GUARANTEED, 1343};
    OraTable *table = make_ora_table(KEYLESS);
    Redo redo = script_row(WITH_A("'a'"), &table->arena);
    OraBuilder *builder = ora_builder_new();
    Buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        redo.status = statuses[i];
        feed(builder, table, &redo, &out);
    }
    assert_string_equal(buffer_text(&out), "insert (1, a); lost; failed");
    buffer_free(&out);
    ora_builder_free(builder);
    ora_table_free(table);
}

static void another_tables_loss_spares_the_held_change(void **state)
{
    (void)state;
    OraTable *tables[] = {make_ora_table(LOBS), make_ora_table(KEYED)};
    Redo rows[] = {script_row(NEW_LOBS, &tables[0]->arena), script_row("da", &tables[0]->arena)};
    OraBuilder *builder = ora_builder_new();
    Buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        feed(builder, tables[i], &rows[i], &out);
    finish(builder, &out);
    assert_string_equal(buffer_text(&out), "insert (1, a, , ); lost");
    buffer_free(&out);
    ora_builder_free(builder);
    ora_table_free(tables[0]);
    ora_table_free(tables[1]);
}

static void damaged_statements_yield_valid_text_or_an_error(void **state)
{
    (void)state;
    uint64_t seed = 4;
    OraBuilder *builder = ora_builder_new();
    Buffer out = {0};
    int failures = 0;
    for (int round = 0; round < 40000; round++) {
        const Case *each = round % 2 ? &plain[random_below(&seed, COUNT_OF(plain))]
                                     : &lobs[random_below(&seed, COUNT_OF(lobs))];
        if (strstr(each->changes, "failed") != NULL)
            continue; /* their secrets could become names, which errors do show */
        out.size = 0;
        run(builder, each, &seed, &out);
        assert_true(text_is_utf8(out.data, out.size));
        failures += strstr(buffer_text(&out), "failed") != NULL;
    }
    assert_in_range(failures, 10000, 30000);
    buffer_free(&out);
    ora_builder_free(builder);
}

int run_oracle_builder_tests(void)
{
    const struct CMUnitTest oracle_builder[] = {
        cmocka_unit_test(a_statement_becomes_a_change_or_says_why_not),
        cmocka_unit_test(the_rows_of_lobs_become_one_change),
        cmocka_unit_test(stored_columns_are_placed_by_the_order_of_storage),
        cmocka_unit_test(a_status_of_doubt_or_damage_is_heeded),
        cmocka_unit_test(another_tables_loss_spares_the_held_change),
        cmocka_unit_test(damaged_statements_yield_valid_text_or_an_error),
    };
    return cmocka_run_group_tests(oracle_builder, NULL, NULL);
}
