/* What a path and a receiver agree on. docs/paths.md is the specification. */
#pragma once

#include "base/arena.h"
#include "trail/trail.h"

#define PROTOCOL_PATH "/services/v2/targets"
#define PROTOCOL_HEADER "Tailrace-Request"
#define TYPE_PLAIN "application/octet-stream"
#define TYPE_COMPRESSED "application/zstd"
#define HEARTBEAT_HEADER "Tailrace-Heartbeat"

/* 53 bits, so that every reader of JSON keeps a digest exactly. */
#define DIGEST_MASK ((UINT64_C(1) << 53) - 1)

enum {
    PROTOCOL_FORMAT = 1,
    LARGEST_PIECE = 4 * 1024 * 1024, /* of trail in one request */
    LARGEST_BODY = LARGEST_PIECE + 64 * 1024,
    LARGEST_REPLY = 16 * 1024 * 1024,
};

/* The head of a request. */
typedef struct {
    const char *path;
    int64_t instance;    /* tells the path from another of its name */
    TrailPosition start; /* of the piece; without one, only the incarnation counts, and may be 0 */
    bool purge;          /* the trail is a load, which may replace one that is not applied */
    bool asks;           /* for feedback */
    const char *follows; /* what trail/lineage.h says of the trail, as JSON; or NULL */
    const char *heartbeat; /* has a header of its own; may be NULL */
} Offer;

void offer_encode(const Offer *offer, Buffer *out);
bool offer_decode(const char *text, Arena *arena, Offer *offer, Error *error);

/* Tells the sender of a fault, and whether to try again. */
void protocol_put_error(json_t *reply, const char *name, const Error *error);
