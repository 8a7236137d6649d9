/* The catalogue of everything that Tailrace reports. The entries are in messages.def. */
#pragma once

#include <inttypes.h>

typedef enum {
    KIND_INFO,
    KIND_WARNING,
    KIND_FATAL,    /* the group stops until a person mends the cause */
    KIND_USAGE,    /* likewise, with exit status 2 */
    KIND_RETRY,    /* passes by itself: the group starts over from its checkpoint */
    KIND_REJECTED, /* the target refused a change: replay row by row to find which */
    KIND_STOPPED,  /* no fault: a stop was asked for */
} MessageKind;

typedef enum {
#define MESSAGE(name, number, kind, format, hint) MESSAGE_##name,
#include "base/messages.def"
#undef MESSAGE
    MESSAGE_COUNT
} MessageId;

/* Constants of their own let the compiler check each use's arguments. */
#define MESSAGE(name, number, kind, format, hint) static const char FORMAT_##name[] = format;
#include "base/messages.def"
#undef MESSAGE

typedef struct {
    int number;
    MessageKind kind;
    const char *format;
    const char *hint;
} Message;

const Message *message_get(MessageId id);

enum {
    MESSAGE_CODE_SIZE = 16,
};

/* "TR-00204". Returns `out`. */
const char *message_code(MessageId id, char out[MESSAGE_CODE_SIZE]);
const char *message_severity(MessageKind kind);
