#include <stdlib.h>

#include "oracle_rows.h"
#include "oracle_schema.h"
#include "oracle_script.h"
#include "targets.h"

static void touch(BuildResult result, const Built *built)
{
    if (result == BUILT_CHANGE || result == BUILT_EARLIER)
        fuzz_touch_change(&built->change);
}

/* Each text is a row, as oracle_script.h writes them. */
void fuzz_sql_redo(Cursor input)
{
    OraTable *table = make_ora_table(
        "K:NUMBER(9):key|A:VARCHAR2(20)|C:CLOB|B:BLOB|N:NUMBER(5,2)|D:DATE|T:TIMESTAMP(9)|"
        "Z:TIMESTAMP(6) WITH TIME ZONE|L:TIMESTAMP(6) WITH LOCAL TIME ZONE|F:BINARY_DOUBLE|"
        "G:BINARY_FLOAT|R:RAW(9)|H:NCHAR(3)|Y:INTERVAL YEAR(2) TO MONTH|I:INTERVAL DAY(2) TO SECOND(6)|"
        "X:NUMBER:default");
    OraBuilder *builder = ora_builder_new();
    Arena arena = {0};
    Built built;
    Error error;
    BuildResult result = BUILT_NOTHING;
    while (input.left > 0 && result != BUILT_FAILED) {
        char *line = fuzz_take_text(&input);
        if (strlen(line) >= 2 && strchr("IUDLWTEX?Niud", line[0]) != NULL) {
            Redo redo = script_row(line, &arena);
            char *exact = memcpy(memory_resize(NULL, redo.sql.size), redo.sql.data, redo.sql.size);
            redo.sql.data = exact;
            do {
                result = ora_builder_feed(builder, table, &UNICODE_DATABASE, &redo, &built, &error);
                touch(result, &built);
            } while (result == BUILT_EARLIER);
            free(exact);
        }
        free(line);
    }
    while (result != BUILT_FAILED &&
           (result = ora_builder_finish(builder, &built, &error)) == BUILT_CHANGE)
        touch(result, &built);
    ora_builder_free(builder);
    ora_table_free(table);
    arena_free(&arena);
}

void fuzz_oracle_ddl(Cursor input)
{
    Schema schema = {0};
    while (input.left > 0 && schema.count + 1 < COUNT_OF(schema.tables)) {
        char *text = fuzz_take_text(&input);
        schema_run(&schema, text);
        if (schema.latest != NULL) {
            schema_show(&schema);
            schema_show_storage(&schema);
        }
        free(text);
    }
    schema_free(&schema);
}
