#include "trail/record.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "model/table_def_json.h"

enum {
    HAS_BEFORE = 0x10,
    HAS_AFTER = 0x20,
    CHANGE_KIND_BITS = 0x0f,
    FIELD_TOKENS = 1,
    FIELD_LOG_DISTANCE = 2,
    FIELD_CASCADES = 3,
    FIELD_RETRACTS = 4,
};

const char *record_kind_name(RecordKind kind)
{
    switch (kind) {
#define X(id, number, name)                                                                        \
    case RECORD_##id:                                                                              \
        return name;
        RECORD_KINDS(X)
#undef X
    default:
        return NULL;
    }
}

static void encode_text(const char *text, Buffer *out)
{
    if (text != NULL)
        buffer_add_text(out, text);
    buffer_add_char(out, '\0');
}

static void encode_row(const TableDef *table, const Value *row, Buffer *out)
{
    for (size_t i = 0; row != NULL && i < table->column_count; i++)
        value_encode(row[i], out);
}

static void encode_field(unsigned field, Value bytes, Buffer *out)
{
    if (bytes.size == 0)
        return;
    buffer_add_varint(out, field);
    buffer_add_sized(out, bytes.data, bytes.size);
}

static void encode_log_distance(uint64_t distance, Buffer *out)
{
    if (distance == 0)
        return;
    buffer_add_varint(out, FIELD_LOG_DISTANCE);
    buffer_add_char(out, 0);
    size_t start = out->size;
    buffer_add_varint(out, distance);
    out->data[start - 1] = (char)(out->size - start);
}

static void encode_table_record(const Record *record, Buffer *out)
{
    const Change *change = &record->change;
    buffer_add_varint(out, (uint64_t)record->table->id);
    if (record->kind == RECORD_CHANGE) {
        buffer_add_varint(out, change->kind | (change->before != NULL ? HAS_BEFORE : 0) |
                                   (change->after != NULL ? HAS_AFTER : 0));
        encode_row(record->table, change->before, out);
        encode_row(record->table, change->after, out);
        encode_field(FIELD_TOKENS, change->tokens, out);
        encode_log_distance(change->log_distance, out);
        encode_field(FIELD_CASCADES, change->cascades, out);
        if (change->retracts) {
            buffer_add_varint(out, FIELD_RETRACTS);
            buffer_add_varint(out, 0);
        }
    } else if (record->kind == RECORD_LOAD_ROW) {
        encode_row(record->table, change->after, out);
        encode_field(FIELD_TOKENS, change->tokens, out);
    } else if (record->kind != RECORD_DEFINE && record->kind != RECORD_DROP) {
        buffer_add_varint(out, record->load.id);
        buffer_add_varint(out, record->load.rows);
        encode_text(record->load.snapshot, out);
        value_encode(record->load.next_key, out);
        buffer_add_varint(out, record->load.complete);
        buffer_add_varint(out, record->load.replaces);
        buffer_add_varint(out, record->load.resumes);
    }
}

void record_encode(const Record *record, Buffer *out)
{
    switch (record->kind) {
    case RECORD_HEADER:
    case RECORD_NEXT_FILE:
    case RECORD_ABORT:
        break;
    case RECORD_BEGIN:
    case RECORD_PART:
        encode_text(record->transaction.position, out);
        encode_text(record->transaction.id, out);
        buffer_add_varint(out, (uint64_t)record->transaction.commit_time_us);
        encode_text(record->transaction.origin, out);
        buffer_add_varint(out, record->transaction.thread);
        if (record->transaction.place != NULL && record->transaction.place[0] != '\0')
            encode_text(record->transaction.place, out);
        break;
    case RECORD_COMMIT:
        encode_text(record->position, out);
        if (record->amid_loads)
            buffer_add_varint(out, 1);
        break;
    case RECORD_TABLE:
        json_move_to_buffer(table_def_to_json(record->table), out);
        break;
    default:
        encode_table_record(record, out);
    }
}

void record_decoder_define(RecordDecoder *decoder, const TableDef *table)
{
    map_put_id(&decoder->tables, (uint64_t)table->id, (void *)table);
    decoder->last_used = table;
    if (decoder->value_capacity < 2 * table->column_count + 1) {
        decoder->value_capacity = 2 * table->column_count + 1;
        decoder->values = memory_resize(decoder->values, decoder->value_capacity * sizeof(Value));
    }
}

static bool decode_definition(RecordDecoder *decoder, const Frame *frame, Record *record)
{
    XXH128_hash_t digest = XXH3_128bits(frame->payload, frame->size);
    void **known = map_place(&decoder->by_text, &digest, sizeof(digest));
    if (*known == NULL) {
        json_t *json = json_loadb(frame->payload, frame->size, 0, NULL);
        *known = table_def_from_json(json);
        json_decref(json);
        if (*known == NULL)
            return false;
        table_def_list_add(&decoder->owned, *known);
    }
    record->table = *known;
    record_decoder_define(decoder, record->table);
    return true;
}

static const Value *decode_row(const TableDef *table, Cursor *in, Value *row)
{
    for (size_t i = 0; i < table->column_count; i++)
        row[i] = value_decode(in);
    return row;
}

static bool decode_change(RecordDecoder *decoder, unsigned shape, Cursor *in, Record *record)
{
    const TableDef *table = record->table;
    Change *change = &record->change;
    *change = (Change){.kind = (ChangeKind)(shape & CHANGE_KIND_BITS), .table = table};
    if (shape & HAS_BEFORE)
        change->before = decode_row(table, in, decoder->values);
    if (shape & HAS_AFTER)
        change->after = decode_row(table, in, decoder->values + table->column_count);
    while (in->left > 0) {
        uint64_t field = cursor_varint(in);
        Cursor bytes = cursor_sized(in);
        if (field == FIELD_TOKENS)
            change->tokens = value_of(bytes.next, bytes.left);
        else if (field == FIELD_LOG_DISTANCE)
            change->log_distance = cursor_varint(&bytes);
        else if (field == FIELD_CASCADES)
            change->cascades = value_of(bytes.next, bytes.left);
        else if (field == FIELD_RETRACTS)
            change->retracts = change->kind == CHANGE_DELETE;
    }
    return shape == (CHANGE_INSERT | HAS_AFTER) || shape == (CHANGE_DELETE | HAS_BEFORE) ||
           shape == (CHANGE_UPDATE | HAS_BEFORE | HAS_AFTER) || shape == CHANGE_TRUNCATE ||
           (shape == (CHANGE_UPDATE | HAS_AFTER) && table->key_count > 0);
}

static bool decode_table_record(RecordDecoder *decoder, Cursor *in, Record *record)
{
    uint64_t id = cursor_varint(in);
    if (decoder->last_used == NULL || (uint64_t)decoder->last_used->id != id)
        decoder->last_used = map_get_id(&decoder->tables, id);
    record->table = decoder->last_used;
    if (record->table == NULL)
        return false;
    if (record->kind == RECORD_CHANGE)
        return decode_change(decoder, cursor_byte(in), in, record);
    if (record->kind == RECORD_LOAD_ROW)
        return decode_change(decoder, CHANGE_INSERT | HAS_AFTER, in, record);
    if (record->kind != RECORD_DEFINE && record->kind != RECORD_DROP) {
        record->load.id = cursor_varint(in);
        record->load.rows = cursor_varint(in);
        record->load.snapshot = cursor_text(in);
        record->load.next_key = value_decode(in);
        record->load.complete = cursor_varint(in) != 0;
        record->load.replaces = cursor_varint(in) != 0;
        record->load.resumes = cursor_varint(in) != 0;
    }
    return true;
}

bool record_decode(RecordDecoder *decoder, const Frame *frame, Record *record)
{
    /* Bytes after the known fields are optional fields of a later version. */
    Cursor in = cursor_over(frame->payload, frame->size);
    record->kind = (RecordKind)frame->kind;
    record->table = NULL;
    switch (record->kind) {
    case RECORD_NEXT_FILE:
    case RECORD_ABORT:
        return true;
    case RECORD_BEGIN:
    case RECORD_PART:
        record->transaction.position = cursor_text(&in);
        record->transaction.id = cursor_text(&in);
        record->transaction.commit_time_us = (int64_t)cursor_varint(&in);
        record->transaction.origin = cursor_text(&in);
        record->transaction.thread = (uint32_t)cursor_varint(&in);
        record->transaction.place = in.left > 0 ? cursor_text(&in) : "";
        return !in.failed;
    case RECORD_COMMIT:
        record->position = cursor_text(&in);
        record->amid_loads = in.left > 0 && cursor_varint(&in) != 0;
        return !in.failed;
    case RECORD_TABLE:
        return decode_definition(decoder, frame, record);
    default:
        return record->kind > RECORD_TABLE && record_kind_name(record->kind) != NULL &&
               decode_table_record(decoder, &in, record) && !in.failed;
    }
}

void record_decoder_free(RecordDecoder *decoder)
{
    map_free(&decoder->tables);
    map_free(&decoder->by_text);
    table_def_list_free(&decoder->owned);
    free(decoder->values);
    *decoder = (RecordDecoder){0};
}
