#include "verify/crew.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"

typedef struct {
    const Crew *crew;
    atomic_size_t next_task;
    atomic_bool has_failed;
    Error *error; /* written by the first to fail */
} Shift;

typedef struct {
    Shift *shift;
    size_t number;
    pthread_t thread;
} Hand;

static void take_tasks(Shift *shift, size_t hand)
{
    const Crew *crew = shift->crew;
    Error error;
    for (size_t task; (task = atomic_fetch_add(&shift->next_task, 1)) < crew->task_count;) {
        if (stop_check(&error) && crew->work(crew->context, hand, task, &error))
            continue;
        if (!atomic_exchange(&shift->has_failed, true))
            *shift->error = error;
        return;
    }
}

static void *run_hand(void *argument)
{
    Hand *hand = argument;
    stop_watch_flag(&hand->shift->has_failed);
    take_tasks(hand->shift, hand->number);
    return NULL;
}

static void await(const Crew *crew, Hand *hand)
{
    for (;;) {
        int64_t until_us = clock_wall_us() + STOP_POLL_MS * INT64_C(1000);
        struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        if (pthread_timedjoin_np(hand->thread, NULL, &until) == 0)
            return;
        crew->tick(crew->context);
    }
}

bool crew_run(const Crew *crew, Error *error)
{
    Shift shift = {crew, .error = error};
    size_t count = crew->hands < crew->task_count ? crew->hands : crew->task_count;
    Hand *hands = memory_new(count, sizeof(Hand));
    for (size_t i = 0; i < count; i++) {
        hands[i] = (Hand){&shift, i};
        memory_check(pthread_create(&hands[i].thread, NULL, run_hand, &hands[i]) == 0 ? hands
                                                                                      : NULL);
    }
    for (size_t i = 0; i < count; i++)
        await(crew, &hands[i]);
    free(hands);
    crew->tick(crew->context);
    return !atomic_load(&shift.has_failed);
}
