/* Values, rows and changes. A row is one Value for each column of its table's definition. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "model/table_def.h"

/* The numbers are part of the trail format. */
typedef enum {
    VALUE_NULL = 0,
    VALUE_UNCHANGED = 1, /* as it was before this update */
    VALUE_ABSENT = 2,    /* not logged */
    VALUE_PRESENT = 3,
} ValueState;

/* A view of bytes in canonical form, which whoever made the Value owns. */
typedef struct {
    const char *data;
    uint32_t size;
    ValueState state;
} Value;

typedef enum {
    CHANGE_INSERT,
    CHANGE_UPDATE,
    CHANGE_DELETE,
    CHANGE_TRUNCATE,
    CHANGE_KIND_COUNT
} ChangeKind;

typedef struct {
    ChangeKind kind;
    const TableDef *table;
    /* At least the key, or the whole row of a keyless table. NULL for an insert, and for an
     * update that left the key as it was. */
    const Value *before;
    const Value *after; /* NULL for a delete. Its key is never unchanged. */
    Value tokens; /* what TOKENS stored with it: pairs of a name, ending in a zero byte, and a value
                   */
    /* How far before its transaction's position the log has it, as `position_number` counts. */
    uint64_t log_distance;

    /* A source's driver sets this on an update or delete whose foreign keys have acted, if it has
     * any, without the log showing it. The trail has `cascades` instead: see model/cascade.h. */
    bool hides_cascades;
    Value cascades;

    /* A delete that the source has not made: a resumed load takes back a row that it has given. */
    bool retracts;
} Change;

/* A source position is text that only its driver can order. It stands for everything committed up
 * to some point of the source's log. */
typedef struct {
    const char *position; /* the first position that includes the transaction; "" for a load's */
    const char *id;
    int64_t commit_time_us; /* 0 for a transaction that the extract made up */
    const char *origin;     /* where a replicated transaction first ran, or "" */
    uint32_t thread;        /* the redo thread */
    const char *place;      /* in the log's files, in the driver's own words; "" or NULL if none */
} Transaction;

static inline Value value_of(const char *data, size_t size)
{
    return (Value){data, (uint32_t)size, VALUE_PRESENT};
}

static inline bool value_is_known(Value value)
{
    return value.state == VALUE_PRESENT || value.state == VALUE_NULL;
}

static inline void value_encode(Value value, Buffer *out)
{
    if (value.state != VALUE_PRESENT) {
        buffer_add_char(out, (char)value.state);
        return;
    }
    buffer_add_varint(out, (uint64_t)value.size + VALUE_PRESENT);
    buffer_add(out, value.data, value.size);
}

static inline Value value_decode(Cursor *in)
{
    uint64_t tag = cursor_varint(in);
    if (tag < VALUE_PRESENT)
        return (Value){.state = (ValueState)tag};
    const char *data = cursor_bytes(in, tag - VALUE_PRESENT);
    return data != NULL ? value_of(data, tag - VALUE_PRESENT) : (Value){.state = VALUE_ABSENT};
}

bool value_equal(Value a, Value b);

/* Appends what identifies the row: its key's values, or all of them in a keyless table. */
void row_encode_identity(const TableDef *table, const Value *row, Buffer *out);

/* Fills the key's columns of `row` from such an identity, and marks the others absent. */
bool row_decode_key(const TableDef *table, const char *identity, size_t size, Value *row);

/* Appends its beginning, for a message. */
void value_describe(const Column *column, Value value, Buffer *out);

/* Appends "(a, b)=(1, x)" for a message: the key, or the start of a keyless row. */
void row_describe(const TableDef *table, const Value *row, Buffer *out);

const char *change_kind_name(ChangeKind kind);

/* Puts "update of s.t (id)=(1)" in front of the error's text. */
void change_name_in_error(const Change *change, Error *error);

/* The token of this name, in any case; absent if there is none. */
Value change_token(const Change *change, const char *name);

/* The image that says which row the change is about. */
static inline const Value *change_subject(const Change *change)
{
    return change->before != NULL ? change->before : change->after;
}

/* Whether this update of a keyed table gives the row another key. */
bool change_moves_key(const Change *change);
