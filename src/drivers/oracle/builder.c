/* A statement that writes LOBs is logged as its row, with those LOBs empty; then calls that write
 * the large ones; then an UPDATE that sets the small ones. Any of the three can be missing, so a
 * change is held until a row comes that is no part of it. */
#include "drivers/oracle/builder.h"

#include <stdlib.h>

#include "base/memory.h"
#include "drivers/oracle/lob.h"
#include "drivers/oracle/row_image.h"

enum {
    LARGEST_LOB = INT32_MAX,
};

struct OraBuilder {
    SqlRedo parsed;
    RowImage incoming;

    const OraTable *held_table; /* NULL if no change is held */
    ChangeKind held_kind;
    RowImage held;
    bool awaits_update;  /* the UPDATE with its small LOBs has not come */
    Buffer held_address; /* its ROW_ID, once a row has given it */
    Lob *lobs;           /* for each column */

    const OraTable *located_table; /* NULL if no locator is selected */
    RowImage located;

    Value *values; /* the rows before and after */
    size_t capacity;
};

OraBuilder *ora_builder_new(void)
{
    return memory_new(1, sizeof(OraBuilder));
}

void ora_builder_free(OraBuilder *builder)
{
    if (builder == NULL)
        return;
    sql_redo_free(&builder->parsed);
    row_image_free(&builder->incoming);
    row_image_free(&builder->held);
    row_image_free(&builder->located);
    buffer_free(&builder->held_address);
    for (size_t i = 0; i < builder->capacity; i++)
        buffer_free(&builder->lobs[i].bytes);
    free(builder->lobs);
    free(builder->values);
    free(builder);
}

static void make_room(OraBuilder *builder, size_t column_count)
{
    if (column_count <= builder->capacity)
        return;
    builder->values = memory_resize(builder->values, 2 * column_count * sizeof(Value));
    builder->lobs = memory_resize(builder->lobs, column_count * sizeof(Lob));
    while (builder->capacity < column_count)
        builder->lobs[builder->capacity++] = (Lob){0};
}

static bool is_lob(const Column *column)
{
    return ora_type_is_lob(&column->type) && !column->unlogged;
}

static bool has_lobs(const TableDef *def)
{
    for (size_t i = 0; i < def->column_count; i++) {
        if (is_lob(&def->columns[i]))
            return true;
    }
    return false;
}

/* A column that was added with a default is not stored in older rows, and shows as NULL there. */
static bool may_be_unstored(const OraTable *table, const Column *column)
{
    if (column->missing_value != NULL || column->not_null)
        return true;
    if (column->default_expression != NULL)
        return table->has_default_marks || table->def->key_count > 0;
    return table->has_default_marks && table->has_lost_default;
}

static void distrust_nulls(const OraTable *table, RowImage *image)
{
    for (size_t i = 0; i < table->def->column_count; i++) {
        if (image->where[i].state == VALUE_NULL && may_be_unstored(table, &table->def->columns[i]))
            image->where[i].state = VALUE_UNCHANGED;
    }
}

static BuildResult check_identity(const RowContext *row, RowImage *image)
{
    const TableDef *def = row->table->def;
    distrust_nulls(row->table, image);
    for (size_t i = 0; i < def->key_count; i++) {
        if (image->where[def->key[i]].state == VALUE_UNCHANGED)
            return row_lost(row, "the log lacks its key column %s", def->columns[def->key[i]].name);
    }
    for (size_t i = 0; def->key_count == 0 && i < def->column_count; i++) {
        if (image->where[i].state == VALUE_UNCHANGED && !def->columns[i].unlogged)
            return row_lost(row,
                            "the table has no key, and the log lacks the old value of column %s",
                            def->columns[i].name);
    }
    return BUILT_NOTHING;
}

/* `lobs` is NULL unless they were assembled apart from the image. */
static void compose(OraBuilder *builder, const TableDef *def, ChangeKind kind,
                    const RowImage *image, const Lob *lobs, Built *built)
{
    Value *before = builder->values;
    Value *after = before + def->column_count;
    bool lacks_lobs = false;
    for (size_t i = 0; i < def->column_count; i++) {
        const Column *column = &def->columns[i];
        before[i] = row_image_value(image, image->where[i]);
        after[i] = lobs != NULL && is_lob(column) ? lob_value(&lobs[i])
                                                  : row_image_value(image, image->set[i]);
        lacks_lobs |= after[i].state == VALUE_ABSENT;
        if (after[i].state == VALUE_UNCHANGED)
            after[i] = column->unlogged ? (Value){.state = VALUE_ABSENT} : before[i];
        if (before[i].state == VALUE_UNCHANGED)
            before[i].state = VALUE_ABSENT;
    }
    after = kind != CHANGE_DELETE ? after : NULL;
    *built = (Built){
        .change = {kind, def, kind != CHANGE_INSERT ? before : NULL, after},
        .lacks_lobs = lacks_lobs,
        .after = after,
    };
}

static BuildResult release(OraBuilder *builder, BuildResult result, Built *built)
{
    compose(builder, builder->held_table->def, builder->held_kind, &builder->held, builder->lobs,
            built);
    builder->held_table = NULL;
    return result;
}

static void assign_lobs(OraBuilder *builder, const RowImage *image)
{
    const TableDef *def = builder->held_table->def;
    for (size_t i = 0; i < def->column_count; i++) {
        if (is_lob(&def->columns[i]) && image->set[i].state != VALUE_UNCHANGED)
            lob_assign(&builder->lobs[i], row_image_value(image, image->set[i]));
    }
}

static void note_address(OraBuilder *builder, const Redo *redo)
{
    if (builder->held_address.size == 0 && !redo_has_placeholder(redo))
        buffer_add(&builder->held_address, redo->row_id.data, redo->row_id.size);
}

/* Holds the incoming row. */
static void hold(OraBuilder *builder, const RowContext *row, ChangeKind kind)
{
    RowImage spare = builder->held;
    builder->held = builder->incoming;
    builder->incoming = spare;
    builder->held_table = row->table;
    builder->held_kind = kind;
    builder->awaits_update = true;
    builder->held_address.size = 0;
    note_address(builder, row->redo);
    const TableDef *def = row->table->def;
    for (size_t i = 0; i < builder->capacity; i++)
        lob_reset(&builder->lobs[i],
                  i < def->column_count && ora_type_of(&def->columns[i].type) == ORA_TYPE_BLOB);
    assign_lobs(builder, &builder->held);
}

/* Whether the image's WHERE selects the held row, as it is after its change or else before. */
static bool selects(const OraBuilder *builder, const RowImage *image, bool as_before)
{
    const TableDef *def = builder->held_table->def;
    const RowImage *held = &builder->held;
    for (size_t i = 0; i < (def->key_count > 0 ? def->key_count : def->column_count); i++) {
        size_t column = def->key_count > 0 ? (size_t)def->key[i] : i;
        if (def->key_count == 0 && image->where[column].state == VALUE_UNCHANGED)
            continue;
        Cell cell = held->set[column];
        if (as_before || cell.state == VALUE_UNCHANGED)
            cell = held->where[column];
        if (!value_equal(row_image_value(held, cell), row_image_value(image, image->where[column])))
            return false;
    }
    return true;
}

static bool is_of_held_row(const OraBuilder *builder, const RowImage *image, const Redo *redo)
{
    if (builder->held_table == NULL)
        return false;
    const Buffer *address = &builder->held_address;
    if (address->size > 0 && !redo_has_placeholder(redo) && redo->row_id.size > 0 &&
        !value_equal(value_of(address->data, address->size), redo->row_id))
        return false;
    return selects(builder, image, false) ||
           (builder->held_kind == CHANGE_UPDATE && selects(builder, image, true));
}

/* Whether the incoming UPDATE sets nothing but LOBs that the held change has yet to fill. */
static bool completes_held(const OraBuilder *builder, const Redo *redo)
{
    if (!builder->awaits_update || !is_of_held_row(builder, &builder->incoming, redo))
        return false;
    const TableDef *def = builder->held_table->def;
    for (size_t i = 0; i < def->column_count; i++) {
        if (builder->incoming.set[i].state != VALUE_UNCHANGED &&
            (!is_lob(&def->columns[i]) || builder->lobs[i].length > 0))
            return false;
    }
    return true;
}

static bool may_go_on(const RowContext *row, ChangeKind kind, const RowImage *image)
{
    const TableDef *def = row->table->def;
    if (kind == CHANGE_DELETE || !has_lobs(def))
        return false;
    for (size_t i = 0; i < def->column_count; i++) {
        if (image->set[i].state == VALUE_PRESENT && image->set[i].size == 0)
            return true;
    }
    return kind == CHANGE_INSERT || redo_has_placeholder(row->redo);
}

/* Only by its key can a row's LOBs be read from the table. */
static BuildResult check_lobs(const OraBuilder *builder, const RowContext *row)
{
    const TableDef *def = row->table->def;
    for (size_t i = 0; def->key_count == 0 && i < def->column_count; i++) {
        if (lob_value(&builder->lobs[i]).state == VALUE_ABSENT)
            return row_lost(row, "the table has no key, and the log has only a part of column %s",
                            def->columns[i].name);
    }
    return BUILT_NOTHING;
}

static BuildResult refuse_statement(const OraBuilder *builder, const RowContext *row)
{
    return row_unreadable(row, "at byte %zu of its SQL_REDO, %s", builder->parsed.fault_offset + 1,
                          builder->parsed.fault);
}

static BuildResult feed_change(OraBuilder *builder, const RowContext *row, ChangeKind kind,
                               Built *built)
{
    if (builder->held_table != NULL && kind != CHANGE_UPDATE)
        return release(builder, BUILT_EARLIER, built);
    if (!sql_redo_parse_change(&builder->parsed, row->redo->sql))
        return refuse_statement(builder, row);
    if (builder->parsed.kind != kind)
        return row_unreadable(row, "its SQL_REDO is no %s", change_kind_name(kind));
    if (builder->located_table == row->table)
        builder->located_table = NULL;
    RowImage *image = &builder->incoming;
    BuildResult result = row_image_read(image, row, &builder->parsed);
    if (result != BUILT_NOTHING)
        return result;

    if (builder->held_table != NULL) {
        if (!completes_held(builder, row->redo))
            return release(builder, BUILT_EARLIER, built);
        assign_lobs(builder, image);
        note_address(builder, row->redo);
        builder->awaits_update = false;
        return check_lobs(builder, row);
    }
    if (kind != CHANGE_INSERT && (result = check_identity(row, image)) != BUILT_NOTHING)
        return result;
    if (may_go_on(row, kind, image)) {
        hold(builder, row, kind);
        return check_lobs(builder, row);
    }
    compose(builder, row->table->def, kind, image, NULL, built);
    return BUILT_CHANGE;
}

/* A write at the start of a value that has one already is a later statement's. In a keyless table,
 * all but an append might be that of another row which looks the same. */
static bool continues_held(const OraBuilder *builder, const LobCall *call, const Redo *redo)
{
    if (!is_of_held_row(builder, &builder->located, redo))
        return false;
    const Lob *lob = &builder->lobs[builder->located.lob_column];
    if (builder->held_table->def->key_count == 0)
        return call->kind == LOB_WRITE ? call->offset == lob->length + 1
                                       : call->kind == LOB_TRIM && call->amount == lob->length;
    return call->kind != LOB_WRITE || call->offset != 1 || lob->length == 0;
}

static BuildResult apply_call(OraBuilder *builder, const RowContext *row, const LobCall *call)
{
    const Column *column = &row->table->def->columns[builder->located.lob_column];
    Lob *lob = &builder->lobs[builder->located.lob_column];
    if (call->kind == LOB_TRIM) {
        lob_trim(lob, call->amount);
        return BUILT_NOTHING;
    }
    if (call->kind == LOB_ERASE) {
        lob_assign(lob, (Value){.state = VALUE_ABSENT});
        return BUILT_NOTHING;
    }
    Cell cell;
    buffer_clear(&builder->incoming.bytes);
    BuildResult result = row_image_convert(&builder->incoming, row, column, &call->data, &cell);
    if (result != BUILT_NOTHING)
        return result;
    if (lob->bytes.size + cell.size > LARGEST_LOB)
        return row_unreadable(row, "column %s holds more than 2 GB", column->name);
    lob_write(lob, call->offset, call->amount, row_image_value(&builder->incoming, cell));
    return BUILT_NOTHING;
}

static BuildResult feed_lob(OraBuilder *builder, const RowContext *row, Built *built)
{
    const SqlRedo *parsed = &builder->parsed;
    if (!sql_redo_parse_lob(&builder->parsed, row->redo->sql))
        return refuse_statement(builder, row);
    BuildResult result = BUILT_NOTHING;
    if (parsed->lob_column.state == VALUE_PRESENT) {
        builder->located_table = row->table;
        result = row_image_read(&builder->located, row, parsed);
    } else if (parsed->call_count == 0 && row->redo->operation == REDO_LOB_LOCATOR) {
        builder->located_table = NULL;
    } else if (row->redo->sql.size == 0 || builder->located_table != row->table) {
        return row_lost(row, "the log does not say which LOB it writes");
    }
    if (result != BUILT_NOTHING || parsed->call_count == 0)
        return result;

    if (builder->held_table == NULL) {
        row_image_copy_where(&builder->incoming, &builder->located, row->table->def->column_count);
        if ((result = check_identity(row, &builder->incoming)) != BUILT_NOTHING)
            return result;
        hold(builder, row, CHANGE_UPDATE);
    } else if (!continues_held(builder, &parsed->calls[0], row->redo)) {
        return release(builder, BUILT_EARLIER, built);
    }
    for (size_t i = 0; i < parsed->call_count && result == BUILT_NOTHING; i++)
        result = apply_call(builder, row, &parsed->calls[i]);
    return result != BUILT_NOTHING ? result : check_lobs(builder, row);
}

static const char *unsupported_kind(int operation)
{
    if (operation == REDO_LONG_WRITE)
        return "it writes a LONG";
    if (operation >= REDO_XML_BEGIN && operation <= REDO_XML_END)
        return "it writes an XMLTYPE";
    if (operation >= REDO_LONG_STRING_BEGIN && operation <= REDO_LONG_STRING_END)
        return "it writes a string of more than 4000 bytes";
    return operation == REDO_UNSUPPORTED ? "LogMiner does not support it" : "its kind is not known";
}

static BuildResult feed(OraBuilder *builder, const RowContext *row, Built *built)
{
    const Redo *redo = row->redo;
    if (redo->is_undo)
        return row_lost(row, "it is not clear which change a rollback to a savepoint has undone");
    if (redo->operation <= REDO_UPDATE && redo->status > REDO_NOT_GUARANTEED)
        return row_unreadable(row, "LogMiner gives it the status %d", redo->status);
    if (redo->operation <= REDO_UPDATE && redo->status == REDO_NOT_GUARANTEED)
        return row_lost(row, "LogMiner does not vouch for its SQL_REDO");
    if (redo_is_of_lob(redo))
        return feed_lob(builder, row, built);
    switch (redo->operation) {
    case REDO_INSERT:
        return feed_change(builder, row, CHANGE_INSERT, built);
    case REDO_UPDATE:
        return feed_change(builder, row, CHANGE_UPDATE, built);
    case REDO_DELETE:
        return feed_change(builder, row, CHANGE_DELETE, built);
    default:
        return row_unreadable(row, "%s (operation %d)", unsupported_kind(redo->operation),
                              redo->operation);
    }
}

BuildResult ora_builder_feed(OraBuilder *builder, const OraTable *table,
                             const OraEncoding *encoding, const Redo *redo, Built *built,
                             Error *error)
{
    if (redo_changes_nothing(redo))
        return BUILT_NOTHING;
    if (builder->held_table != NULL && builder->held_table != table)
        return release(builder, BUILT_EARLIER, built);
    make_room(builder, table->def->column_count);
    RowContext row = {table, encoding, redo, error};
    BuildResult result = feed(builder, &row, built);
    if (result == BUILT_LOST || result == BUILT_FAILED) {
        builder->held_table = builder->located_table = NULL;
        *built = (Built){.change.table = table->def};
    }
    return result;
}

BuildResult ora_builder_finish(OraBuilder *builder, Built *built, Error *error)
{
    (void)error;
    builder->located_table = NULL;
    return builder->held_table != NULL ? release(builder, BUILT_CHANGE, built) : BUILT_NOTHING;
}
