#include "path/protocol.h"

#include "syntax/phrase.h"

enum {
    LAST_SEQUENCE = 999999999,
};

void offer_encode(const Offer *offer, Buffer *out)
{
    json_t *json = json_object();
    json_put_number(json, "format", PROTOCOL_FORMAT);
    json_put_text(json, "path", offer->path);
    json_put_number(json, "instance", offer->instance);
    trail_position_put(json, "start", offer->start);
    json_put_flag(json, "purge", offer->purge);
    json_put_flag(json, "asks", offer->asks);
    json_put_text(json, "follows", offer->follows);
    json_move_to_buffer(json, out);
}

bool offer_decode(const char *text, Arena *arena, Offer *offer, Error *error)
{
    json_t *json = text != NULL ? json_loads(text, 0, NULL) : NULL;
    *offer = (Offer){arena_text(arena, json_get_text(json, "path")),
                     json_get_number(json, "instance"),
                     trail_position_get(json, "start"),
                     json_get_flag(json, "purge"),
                     json_get_flag(json, "asks"),
                     arena_text(arena, json_get_text(json, "follows"))};
    bool is_known = json_get_number(json, "format") == PROTOCOL_FORMAT;
    json_decref(json);
    if (!is_known)
        return fail(error, REQUEST_MALFORMED, "has no " PROTOCOL_HEADER " of a known format");
    return (offer->path != NULL && is_group_name(offer->path) &&
            offer->start.sequence < LAST_SEQUENCE) ||
           fail(error, REQUEST_MALFORMED, "has no valid path and position");
}

void protocol_put_error(json_t *reply, const char *name, const Error *error)
{
    json_t *json = json_put_object(reply, name);
    json_put_number(json, "number", message_get(error->id)->number);
    json_put_text(json, "message", error->text);
    json_put_text(json, "hint", error->hint);
    json_put_flag(json, "passes",
                  error_kind(error) == KIND_RETRY || error->id == MESSAGE_DISK_FULL);
}
