#include "path/receiver.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "path/grants.h"
#include "path/intake.h"

enum {
    /* For each sender, so that none can use up what the others need. */
    MOST_REQUESTS = 32,
    MOST_TRAILS = 64,

    IDLE_TRAIL_MS = 60 * 1000,
};

typedef struct Slot {
    struct Slot *next;
    char *name;
    const char *sender; /* who opened it */
    size_t users;
    int64_t used_ms;
    pthread_mutex_t mutex; /* of the intake */
    Intake *intake;
} Slot;

typedef struct Visit {
    struct Visit *next;
    Slot *slot;
    Delivery delivery;
    Arena arena;
} Visit;

struct Receiver {
    const char *directory;
    Grants grants;

    pthread_mutex_t mutex; /* of what follows */
    Slot *slots;
    Visit *visits;
};

Receiver *receiver_open(const char *directory, const ListenerSettings *settings, Error *error)
{
    Receiver *receiver = memory_new(1, sizeof(Receiver));
    pthread_mutex_init(&receiver->mutex, NULL);
    receiver->directory = directory;
    if (grants_read(&receiver->grants, directory, settings, error))
        return receiver;
    receiver_close(receiver);
    return NULL;
}

static void drop_idle_slots(Receiver *receiver, int64_t used_before_ms)
{
    for (Slot **link = &receiver->slots; *link != NULL;) {
        Slot *slot = *link;
        if (slot->users > 0 || slot->used_ms >= used_before_ms) {
            link = &slot->next;
            continue;
        }
        *link = slot->next;
        intake_free(slot->intake);
        pthread_mutex_destroy(&slot->mutex);
        free(slot->name);
        free(slot);
    }
}

void receiver_close(Receiver *receiver)
{
    if (receiver == NULL)
        return;
    drop_idle_slots(receiver, INT64_MAX);
    pthread_mutex_destroy(&receiver->mutex);
    arena_free(&receiver->grants.arena);
    free(receiver);
}

static unsigned status_of(const Error *error)
{
    switch (error->id) {
    case MESSAGE_SENDER_UNKNOWN:
        return MHD_HTTP_UNAUTHORIZED;
    case MESSAGE_TRAIL_NOT_GRANTED:
        return MHD_HTTP_FORBIDDEN;
    case MESSAGE_REQUEST_MALFORMED:
    case MESSAGE_REQUEST_GARBLED:
    case MESSAGE_FRAME_REFUSED:
        return MHD_HTTP_BAD_REQUEST;
    case MESSAGE_RECEIVER_BUSY:
        return MHD_HTTP_TOO_MANY_REQUESTS;
    case MESSAGE_DISK_FULL:
        return MHD_HTTP_INSUFFICIENT_STORAGE;
    default:
        return MHD_HTTP_CONFLICT;
    }
}

static json_t *new_reply(void)
{
    json_t *reply = json_object();
    json_put_number(reply, "format", PROTOCOL_FORMAT);
    return reply;
}

static void refuse(HttpRequest *request, const Error *error)
{
    http_log_refusal(request, error);
    json_t *reply = new_reply();
    protocol_put_error(reply, "error", error);
    http_reply_json(request, status_of(error), reply);
}

/* Needs the receiver's mutex. */
static bool enter(Receiver *receiver, Visit *visit, const char *trail, Error *error)
{
    const char *sender = visit->delivery.sender;
    size_t requests = 0;
    size_t trails = 0;
    drop_idle_slots(receiver, clock_ms() - IDLE_TRAIL_MS);
    for (const Visit *other = receiver->visits; other != NULL; other = other->next)
        requests += text_equal(other->delivery.sender, sender);
    for (Slot *slot = receiver->slots; slot != NULL; slot = slot->next) {
        trails += text_equal(slot->sender, sender);
        if (text_equal(slot->name, trail))
            visit->slot = slot;
    }
    if (requests >= MOST_REQUESTS || (visit->slot == NULL && trails >= MOST_TRAILS))
        return fail(error, RECEIVER_BUSY, sender);
    if (visit->slot == NULL) {
        visit->slot = memory_new(1, sizeof(Slot));
        *visit->slot = (Slot){receiver->slots, memory_text(trail), sender,
                              .intake = intake_new(receiver->directory, trail)};
        pthread_mutex_init(&visit->slot->mutex, NULL);
        receiver->slots = visit->slot;
    }
    visit->slot->users++;
    visit->next = receiver->visits;
    receiver->visits = visit;
    return true;
}

static void admit(void *context, HttpRequest *request)
{
    Receiver *receiver = context;
    const char *trail = http_argument(request, "trail");
    Visit *visit = memory_new(1, sizeof(Visit));
    visit->delivery =
        (Delivery){.peer = request->peer, .arrived_us = clock_wall_us(), .body = &request->body};
    Error error;
    bool ok =
        grants_find_sender(&receiver->grants, request, trail, &visit->delivery.sender, &error) &&
        offer_decode(http_header(request, PROTOCOL_HEADER), &visit->arena, &visit->delivery.offer,
                     &error);
    pthread_mutex_lock(&receiver->mutex);
    ok = ok && enter(receiver, visit, trail, &error);
    pthread_mutex_unlock(&receiver->mutex);
    if (ok) {
        visit->delivery.is_plain =
            text_equal(http_header(request, MHD_HTTP_HEADER_CONTENT_TYPE), TYPE_PLAIN);
        visit->delivery.offer.heartbeat = http_header(request, HEARTBEAT_HEADER);
        request->state = visit;
        return;
    }
    arena_free(&visit->arena);
    free(visit);
    refuse(request, &error);
}

/* The trail is locked only now that the body is here, so that a slow request holds up no other. */
static void answer(void *context, HttpRequest *request)
{
    (void)context;
    Visit *visit = request->state;
    json_t *reply = new_reply();
    Error error;
    int64_t began_ms = clock_ms();
    pthread_mutex_lock(&visit->slot->mutex);
    bool ok = intake_serve(visit->slot->intake, &visit->delivery, reply, &error);
    pthread_mutex_unlock(&visit->slot->mutex);
    if (ok) {
        json_put_number(reply, "worked_ms", clock_ms() - began_ms);
        http_reply_json(request, MHD_HTTP_OK, reply);
        return;
    }
    json_decref(reply);
    refuse(request, &error);
}

static void release(void *context, HttpRequest *request)
{
    Receiver *receiver = context;
    Visit *visit = request->state;
    pthread_mutex_lock(&receiver->mutex);
    Visit **link = &receiver->visits;
    while (*link != visit)
        link = &(*link)->next;
    *link = visit->next;
    visit->slot->users--;
    visit->slot->used_ms = clock_ms();
    pthread_mutex_unlock(&receiver->mutex);
    arena_free(&visit->arena);
    free(visit);
}

HttpRoute receiver_route(Receiver *receiver)
{
    return (HttpRoute){"POST", PROTOCOL_PATH, LARGEST_BODY, receiver, admit, answer, release};
}
