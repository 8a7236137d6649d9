#include "base/message.h"

#include <stdio.h>

static const Message catalogue[] = {
#define MESSAGE(name, number, kind, format, hint) {number, KIND_##kind, FORMAT_##name, hint},
#include "base/messages.def"
#undef MESSAGE
};

const Message *message_get(MessageId id)
{
    return &catalogue[id];
}

const char *message_code(MessageId id, char out[MESSAGE_CODE_SIZE])
{
    snprintf(out, MESSAGE_CODE_SIZE, "TR-%05d", catalogue[id].number);
    return out;
}

const char *message_severity(MessageKind kind)
{
    switch (kind) {
    case KIND_INFO:
    case KIND_STOPPED:
        return "INFO";
    case KIND_WARNING:
    case KIND_RETRY:
        return "WARNING";
    default:
        return "ERROR";
    }
}
