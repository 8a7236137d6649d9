#include "oracle_rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

const OraEncoding UNICODE_DATABASE = {"AL32UTF8", "AL16UTF16", "+00:00"};

OraTable *make_ora_table(const char *columns)
{
    OraTable *table = memory_new(1, sizeof(OraTable));
    TableDef *def = table->def = table_def_new("oracle", 1, (TableName){"S", "T"});
    char *rest = arena_text(&def->arena, columns);
    for (char *fields = NULL; (fields = strsep(&rest, "|")) != NULL;) {
        Column *column = ARENA_PUSH(&def->arena, def->columns, def->column_count);
        column->id = 100 + (int64_t)def->column_count;
        column->name = strsep(&fields, ":");
        if (fields == NULL || !ora_type_parse(strsep(&fields, ":"), &column->type, &def->arena))
            abort();
        if (text_equal(fields, "key"))
            *ARENA_PUSH(&def->arena, def->key, def->key_count) = (int32_t)def->column_count - 1;
        column->missing_value = text_equal(fields, "added") ? "7" : NULL;
        bool has_default = text_equal(fields, "default") || text_equal(fields, "marked");
        column->default_expression = has_default ? "7" : column->missing_value;
        column->not_null = text_equal(fields, "required");
        table->has_lost_default |= text_equal(fields, "once-marked");
        table->has_default_marks |= table->has_lost_default || text_equal(fields, "marked");
        column->unlogged = text_equal(fields, "virtual");
        if (!column->unlogged)
            *ARENA_PUSH(&table->arena, table->storage, table->storage_count) = column->id;
    }
    return table;
}

static void describe_row(const TableDef *def, const Value *row, Buffer *out)
{
    static const char *const states[] = {"NULL", "=", "?"};
    for (size_t i = 0; row != NULL && i < def->column_count; i++) {
        buffer_add_text(out, i == 0 ? " (" : ", ");
        if (row[i].state != VALUE_PRESENT)
            buffer_add_text(out, states[row[i].state]);
        else if (def->columns[i].type.logical == TYPE_BINARY)
            buffer_add_hex(out, row[i].data, row[i].size);
        else
            buffer_add(out, row[i].data, row[i].size);
    }
    buffer_add_text(out, row != NULL ? ")" : "");
}

void describe_change(const Built *built, Buffer *out)
{
    buffer_add_text(out, change_kind_name(built->change.kind));
    describe_row(built->change.table, built->change.before, out);
    describe_row(built->change.table, built->change.after, out);
    buffer_add_text(out, built->lacks_lobs ? " lacking" : "");
}
