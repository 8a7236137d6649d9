#include "drivers/kafka/debezium_field.h"

#include <fnmatch.h>

#include "base/text.h"
#include "drivers/target.h"

const Encoding *debezium_choose_encoding(const EventType *event, const DebeziumOptions *options)
{
    const Encoding *encoding = debezium_number_encoding(event, options);
    if (encoding == NULL)
        encoding = debezium_time_encoding(event, options);
    if (encoding == NULL)
        encoding = debezium_shape_encoding(event);
    return encoding != NULL ? encoding : debezium_text_encoding(event, options);
}

static bool is_listed(const char *patterns, const char *name, Arena *arena)
{
    for (const char *at = patterns; *at != '\0'; at += *at == ',') {
        size_t size = strcspn(at, ",");
        if (fnmatch(arena_slice(arena, at, size), name, 0) == 0)
            return true;
        at += size;
    }
    return false;
}

static void take_user_labels(const TableDef *table, EventType *event, Arena *arena)
{
    const UserType *user = table_def_user_type(table, &event->type);
    for (size_t i = 0; user != NULL && user->kind == USER_ENUM && i < user->member_count; i++)
        *ARENA_PUSH(arena, event->labels, event->label_count) = user->members[i].name;
}

static EventType describe(const FieldSetting *setting, const Column *column)
{
    EventType event = {column->type};
    setting->dialect->describe(setting->table, column, &event, setting->arena);
    take_user_labels(setting->table, &event, setting->arena);
    const char *name = arena_format(setting->arena, "%s.%s", setting->table->label, column->name);
    bool as_binary = is_listed(setting->options->binary_columns, name, setting->arena);
    bool as_text = is_listed(setting->options->text_columns, name, setting->arena) &&
                   column->type.logical != TYPE_BINARY;
    if (as_binary || as_text) {
        event.form = as_binary ? FORM_OPAQUE : FORM_TEXT;
        event.separator = '\0';
        event.hides_default = true;
        event.defaults_to_now = false;
        event.constant_default = (Value){0};
    }
    return event;
}

static void add_labels(const EventType *event, Buffer *out)
{
    Buffer labels = {0};
    for (size_t i = 0; i < event->label_count; i++)
        buffer_format(&labels, "%s%s", i > 0 ? "," : "", event->labels[i]);
    buffer_add_text(out, ",\"parameters\":{\"allowed\":");
    debezium_add_text(out, buffer_text(&labels));
    buffer_add_char(out, '}');
    buffer_free(&labels);
}

static void add_parameters(const Coder *coder, Buffer *out)
{
    const Type *type = &coder->event.type;
    if (coder->encoding == &debezium_exact_decimal) {
        buffer_format(out, ",\"parameters\":{\"scale\":\"%d\"", type->scale);
        if (type->length != TYPE_UNBOUNDED)
            buffer_format(out, ",\"connect.decimal.precision\":\"%d\"", type->length);
        buffer_add_char(out, '}');
    } else if (coder->encoding == &debezium_bits) {
        buffer_format(out, ",\"parameters\":{\"length\":\"%d\"}", type->length);
    } else if (coder->encoding == &debezium_label_set ||
               (coder->encoding == &debezium_enum &&
                (type->user_type != 0 || coder->event.labels != NULL))) {
        add_labels(&coder->event, out);
    }
}

/* Leaves the object open. */
static void add_element_schema(const Coder *coder, bool is_optional, Buffer *out)
{
    const Encoding *encoding = coder->encoding;
    buffer_format(out, "{\"type\":\"%s\",", encoding->type);
    if (encoding->parts != NULL)
        buffer_format(out, "%s,", encoding->parts);
    buffer_format(out, "\"optional\":%s", is_optional ? "true" : "false");
    if (encoding->name != NULL)
        buffer_format(out, ",\"name\":\"%s\",%s", encoding->name,
                      encoding->notes != NULL ? encoding->notes : "\"version\":1");
    add_parameters(coder, out);
}

static Value make_schema(const FieldSetting *setting, const Field *field, Value usual, Buffer *out)
{
    bool is_array = field->coder.event.separator != '\0';
    if (is_array)
        buffer_add_text(out, "{\"type\":\"array\",\"items\":");
    add_element_schema(&field->coder, is_array || field->is_optional, out);
    if (is_array)
        buffer_format(out, "},\"optional\":%s", field->is_optional ? "true" : "false");
    if (usual.state == VALUE_PRESENT)
        buffer_format(out, ",\"default\":%s", usual.data);
    buffer_add_text(out, ",\"field\":");
    debezium_add_text(out, field->column->name);
    buffer_add_char(out, '}');
    return debezium_keep(out, setting->arena);
}

static Value encode_constant(const Coder *coder, Value value, Buffer *work, Arena *arena)
{
    if (value.state == VALUE_PRESENT && debezium_encode(coder, value, work))
        return debezium_keep(work, arena);
    buffer_clear(work);
    return (Value){0};
}

static Value constant(const char *text)
{
    return text != NULL ? value_of(text, strlen(text)) : (Value){0};
}

static Value encode_blank(Coder coder, Buffer *work, Arena *arena)
{
    if (coder.event.type.logical == TYPE_TIMESTAMP_TZ)
        coder.event.type.scale = 0;
    return encode_constant(&coder,
                           constant(coder.event.separator != '\0' ? "{}" : coder.encoding->blank),
                           work, arena);
}

static Value make_usual(const Field *field, Buffer *work, Arena *arena)
{
    const Coder *coder = &field->coder;
    if (coder->event.defaults_to_now)
        return encode_blank(*coder, work, arena);
    Value value = coder->event.constant_default;
    if (value.state != VALUE_PRESENT)
        value = constant(debezium_default_of(field->column, coder, arena));
    return encode_constant(coder, value, work, arena);
}

/* Debezium has placeholders for some types only, and writes null for the others. We have one for
 * all in which it cannot be taken for a value. */
static Value make_unavailable(const Coder *coder, Arena *arena)
{
    const Encoding *encoding = coder->encoding;
    const char *json = encoding->unavailable;
    if (json == NULL && text_equal(encoding->type, "string"))
        json = UNAVAILABLE_STRING;
    if (json == NULL && text_equal(encoding->type, "bytes"))
        json = UNAVAILABLE_BYTES;
    if (coder->event.separator == '\0')
        return constant(json);
    if (json != NULL)
        return constant(arena_format(arena, "[%s]", json));
    bool is_number =
        text_in_list(encoding->type, strlen(encoding->type), "int16 int32 int64 float double");
    return constant(is_number ? UNAVAILABLE_NUMBERS : NULL);
}

/* A consumer may refuse null in a required field. */
static Value make_unknown(const Field *field, Value usual, Buffer *work, Arena *arena)
{
    if (field->coder.event.is_large && field->unavailable.state == VALUE_PRESENT)
        return field->unavailable;
    if (field->is_optional)
        return constant("null");
    return usual.state == VALUE_PRESENT ? usual : encode_blank(field->coder, work, arena);
}

Field debezium_field_of(const FieldSetting *setting, size_t column)
{
    Arena *arena = setting->arena;
    Buffer work = {0};
    Field field = {&setting->table->columns[column], column};
    EventType event = describe(setting, field.column);
    field.coder = (Coder){debezium_choose_encoding(&event, setting->options), event,
                          setting->options, setting->scratch};
    field.is_optional = !field.column->not_null && !event.not_null;

    debezium_add_text(&work, field.column->name);
    buffer_add_char(&work, ':');
    field.label = debezium_keep(&work, arena);
    Value usual = make_usual(&field, &work, arena);
    field.schema = make_schema(setting, &field, usual, &work);
    field.unavailable = make_unavailable(&field.coder, arena);
    field.unknown = make_unknown(&field, usual, &work, arena);
    if (field.unavailable.state != VALUE_PRESENT && setting->options->unavailable_as_null)
        field.unavailable = field.unknown;
    buffer_free(&work);
    return field;
}

const char *debezium_field_type(const Field *field, Arena *arena)
{
    const Encoding *encoding = field->coder.encoding;
    const char *type = arena_format(
        arena, "%s%s", field->coder.event.separator != '\0' ? "array of " : "", encoding->type);
    return encoding->name != NULL ? arena_format(arena, "%s (%s)", type, encoding->name) : type;
}

static bool refuse(const Field *field, const TableDef *table, Value value, Error *error)
{
    const char *name = field->column->name;
    const char *remedy = field->coder.encoding->remedy;
    bool is_array = field->coder.event.separator != '\0';
    Arena arena = {0};
    const char *column = arena_format(&arena, "%s.%s", table->label, name);
    if (!text_is_utf8(value.data, value.size))
        fail(error, DEBEZIUM_TEXT_INVALID, name, column);
    else if (is_array && value.size >= 2 && (value.data[0] == '[' || value.data[1] == '{'))
        fail(error, DEBEZIUM_ARRAY_NOT_FLAT, name, column);
    else
        fail(error, DEBEZIUM_VALUE_UNFIT, name, debezium_field_type(field, &arena),
             remedy != NULL ? arena_format(&arena, "%s or ", remedy) : "", column);
    arena_free(&arena);
    return error_number(error, NUMBER_TOO_MANY_DIGITS);
}

bool debezium_field_add(const Field *field, const TableDef *table, Value value, bool is_new,
                        Buffer *out, Error *error)
{
    debezium_add_value(out, field->label);
    if (value.state == VALUE_PRESENT)
        return debezium_encode(&field->coder, value, out) || refuse(field, table, value, error);
    if (value.state == VALUE_NULL) {
        buffer_add_text(out, "null");
        return true;
    }
    Value json = is_new ? field->unavailable : field->unknown;
    debezium_add_value(out, json);
    if (json.state == VALUE_PRESENT)
        return true;
    fail(error, DEBEZIUM_VALUE_UNAVAILABLE, field->column->name);
    return error_number(error, NUMBER_NOT_LOGGED);
}
