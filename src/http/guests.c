#include "http/guests.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"

struct Guest {
    Guest *next;
    int socket;
    int64_t deadline_ms;
    bool is_known;
    bool is_cut;
};

struct Guests {
    pthread_mutex_t mutex;
    pthread_t watcher;
    atomic_bool stopping;
    Guest *newest;
    int64_t patience_ms;
    size_t most;
};

static void cut(Guest *guest)
{
    shutdown(guest->socket, SHUT_RDWR);
    guest->is_cut = true;
}

static void *watch(void *argument)
{
    Guests *guests = argument;
    while (!atomic_load(&guests->stopping)) {
        clock_sleep_ms(STOP_POLL_MS);
        pthread_mutex_lock(&guests->mutex);
        for (Guest *guest = guests->newest; guest != NULL; guest = guest->next) {
            if (!guest->is_cut && clock_ms() >= guest->deadline_ms)
                cut(guest);
        }
        pthread_mutex_unlock(&guests->mutex);
    }
    return NULL;
}

Guests *guests_start(int64_t patience_ms, size_t most)
{
    Guests *guests = memory_new(1, sizeof(Guests));
    pthread_mutex_init(&guests->mutex, NULL);
    guests->patience_ms = patience_ms;
    guests->most = most;
    memory_check(pthread_create(&guests->watcher, NULL, watch, guests) == 0 ? guests : NULL);
    return guests;
}

void guests_stop(Guests *guests)
{
    if (guests == NULL)
        return;
    atomic_store(&guests->stopping, true);
    pthread_join(guests->watcher, NULL);
    pthread_mutex_destroy(&guests->mutex);
    free(guests);
}

/* Idle connections must not keep a sender out. Strangers go first, and the slowest of those. */
static void make_room(Guests *guests)
{
    Guest *victim = NULL;
    size_t count = 0;
    for (Guest *guest = guests->newest; guest != NULL; guest = guest->next) {
        if (guest->is_cut)
            continue;
        count++;
        if (victim == NULL || guest->is_known < victim->is_known ||
            (guest->is_known == victim->is_known && guest->deadline_ms <= victim->deadline_ms))
            victim = guest;
    }
    if (victim != NULL && count >= guests->most)
        cut(victim);
}

Guest *guests_add(Guests *guests, int socket)
{
    Guest *guest = memory_new(1, sizeof(Guest));
    pthread_mutex_lock(&guests->mutex);
    make_room(guests);
    *guest = (Guest){guests->newest, socket, clock_ms() + guests->patience_ms};
    guests->newest = guest;
    pthread_mutex_unlock(&guests->mutex);
    return guest;
}

void guests_remove(Guests *guests, Guest *guest)
{
    pthread_mutex_lock(&guests->mutex);
    Guest **link = &guests->newest;
    while (*link != guest)
        link = &(*link)->next;
    *link = guest->next;
    pthread_mutex_unlock(&guests->mutex);
    free(guest);
}

static void set_deadline(Guests *guests, Guest *guest, int64_t deadline_ms)
{
    pthread_mutex_lock(&guests->mutex);
    guest->deadline_ms = deadline_ms;
    pthread_mutex_unlock(&guests->mutex);
}

void guests_trust(Guests *guests, Guest *guest)
{
    pthread_mutex_lock(&guests->mutex);
    guest->is_known = true;
    pthread_mutex_unlock(&guests->mutex);
}

void guests_await(Guests *guests, Guest *guest)
{
    set_deadline(guests, guest, clock_ms() + guests->patience_ms);
}

void guests_serve(Guests *guests, Guest *guest)
{
    set_deadline(guests, guest, INT64_MAX);
}
