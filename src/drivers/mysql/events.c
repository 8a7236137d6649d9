/* How events tell of MySQL's log and types. */
#include "drivers/mysql/events.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"
#include "drivers/mysql/types.h"
#include "drivers/target.h"

static ValueForm form_of(const MyType *type)
{
    switch (type->kind) {
    case MY_TINYINT:
        return type->is_unsigned ? FORM_LOGICAL : FORM_INT8;
    case MY_BIGINT:
        return type->is_unsigned ? FORM_UNSIGNED_64 : FORM_LOGICAL;
    case MY_YEAR:
        return FORM_YEAR;
    case MY_SET:
        return FORM_LABEL_SET;
    case MY_POINT:
        return FORM_SRID_POINT;
    default:
        return type->kind >= MY_GEOMETRY ? FORM_SRID_GEOMETRY : FORM_LOGICAL;
    }
}

/* A definition has a constant in its canonical form. An expression is not shown. */
static void describe_default(const Column *column, EventType *event, Arena *arena)
{
    const char *text = column->default_expression;
    event->hides_default = true;
    event->defaults_to_now = text_equal(text, "CURRENT_TIMESTAMP");
    if (text == NULL || (text[0] != '\'' && text[0] != '-' && !isdigit((unsigned char)text[0])))
        return;
    Buffer bytes = {0};
    Column stand_in = *column;
    stand_in.missing_value = text[0] == '\'' ? arena_unquote(arena, text) : text;
    Value value = target_missing_value(&stand_in, &bytes);
    event->constant_default = value_of(arena_slice(arena, value.data, value.size), value.size);
    buffer_free(&bytes);
}

static void describe(const TableDef *table, const Column *column, EventType *event, Arena *arena)
{
    (void)table;
    MyType type;
    if (column->type.source_id == 0 || !my_type_parse(column->type.name, &type, arena))
        return;
    describe_default(column, event, arena);
    event->form = form_of(&type);
    event->labels = type.labels;
    event->label_count = type.label_count;
    event->pads_bits = true;
    event->exceeds_day = type.kind == MY_TIME;
    event->type_name = text_upper(arena_format(arena, "%s%s%s", my_kind_name(type.kind),
                                               type.is_unsigned ? " unsigned" : "",
                                               type.is_zerofill ? " zerofill" : ""));
    if (column->collation != NULL)
        event->charset = arena_slice(arena, column->collation, strcspn(column->collation, "_"));
    if (type.kind == MY_TIME)
        event->type.logical = TYPE_TIME;
    else if (type.kind == MY_ENUM)
        event->type.logical = TYPE_ENUM;
    else if (type.kind == MY_FLOAT && type.scale >= 0)
        event->type.logical = TYPE_FLOAT64;
}

/* The parts of a transaction's place, which has a blank after each but the last. */
typedef enum {
    PLACE_SERVER,
    PLACE_OFFSET,
    PLACE_FILE,
} PlacePart;

/* These fields are required, and a load has no place. */
static bool write_place(const EventFacts *facts, PlacePart part, Buffer *out)
{
    const char *at = facts->transaction->place;
    for (PlacePart passed = 0; passed < part; passed++) {
        at += strcspn(at, " ");
        at += *at == ' ';
    }
    size_t digits = strspn(at, "0123456789");
    if (part == PLACE_FILE)
        buffer_add_text(out, at);
    else
        buffer_add(out, digits > 0 ? at : "0", digits > 0 ? digits : 1);
    return true;
}

static bool write_server(const EventFacts *facts, Buffer *out)
{
    return write_place(facts, PLACE_SERVER, out);
}

static bool write_offset(const EventFacts *facts, Buffer *out)
{
    return write_place(facts, PLACE_OFFSET, out);
}

static bool write_file(const EventFacts *facts, Buffer *out)
{
    return write_place(facts, PLACE_FILE, out);
}

/* All of a transaction's changes have its offset, so this is what orders them. */
static bool write_row(const EventFacts *facts, Buffer *out)
{
    uint64_t row = facts->ordinal > 0 ? facts->ordinal - 1 : 0;
    buffer_add_number(out, row < INT32_MAX ? row : INT32_MAX);
    return true;
}

static bool write_gtid(const EventFacts *facts, Buffer *out)
{
    buffer_add_text(out, facts->transaction->id);
    return facts->transaction->id[0] != '\0';
}

static bool write_gtids(const EventFacts *facts, Buffer *out)
{
    buffer_add_text(out, facts->transaction->position);
    return facts->transaction->position[0] != '\0';
}

static const EventField fields[] = {
    {"table", "string", event_write_table},
    {"server_id", "int64", write_server, true},
    {"gtid", "string", write_gtid},
    {"file", "string", write_file, true},
    {"pos", "int64", write_offset, true},
    {"row", "int32", write_row, true},
    {"thread", "int64"},
    {"query", "string"},
};

const EventDialect my_event_dialect = {
    .connector = "mysql",
    .lacks_schemas = true,
    .fields = fields,
    .field_count = COUNT_OF(fields),
    .position = {"gtids", "string", write_gtids},
    .transaction_id = write_gtid,
    .describe = describe,
};
