#include "deployment/room.h"

#include <stdlib.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    REPEAT_MS = 60 * 60 * 1000,
    OVER_BELOW_PERCENT = 35,
};

Room room_of(uint64_t held_bytes, uint64_t free_bytes)
{
    double whole = (double)held_bytes + (double)free_bytes;
    return (Room){held_bytes, free_bytes,
                  whole > 0 ? (unsigned)(100 * (double)held_bytes / whole) : 0};
}

/* The trail's files from `first` on, and what is free on their disk. */
static Room room_of_trail(const char *trail, uint64_t first)
{
    TrailMark mark = {0};
    bool found = false;
    trail_mark_read(trail, &mark, &found, &(Error){0});
    uint64_t bytes = 0;
    for (uint64_t sequence = mark.durable.sequence + 1; found && sequence-- > first;) {
        uint64_t size = 0;
        found = trail_find_file(trail, sequence, &size);
        bytes += size;
    }
    struct statvfs disk;
    char *path = trail_mark_path(trail);
    bool is_known = statvfs(path, &disk) == 0 && disk.f_blocks > 0;
    free(path);
    return is_known ? room_of(bytes, (uint64_t)disk.f_bavail * disk.f_frsize) : (Room){bytes};
}

/* `holder` is NULL for a trail that is kept for no consumer. */
static void room_word_trail(const char *trail, Room room, const char *holder, Error *warning)
{
    char held[TEXT_QUANTITY_SIZE];
    char left[TEXT_QUANTITY_SIZE];
    text_of_bytes(room.held_bytes, held);
    text_of_bytes(room.free_bytes, left);
    if (holder != NULL)
        fail(warning, TRAIL_DISK_FILLING, trail, held, holder, left);
    else
        fail(warning, TRAIL_DISK_UNPURGED, trail, held, left);
}

void room_word_log(Room room, const char *holder, Error *warning)
{
    char held[TEXT_QUANTITY_SIZE];
    char left[TEXT_QUANTITY_SIZE];
    fail(warning, SOURCE_LOG_FILLING, text_of_bytes(room.held_bytes, held), holder,
         text_of_bytes(room.free_bytes, left));
}

bool room_judge_trail(const char *trail, const ConsumerList *consumers, Room *room, Error *warning)
{
    /* A consumer is not blamed for files that are mostly there for want of purging. */
    const Consumer *slowest = consumers_slowest(consumers);
    *room = room_of_trail(trail, 0);
    Room needed = slowest != NULL ? room_of_trail(trail, slowest->needed.sequence) : (Room){0};
    if (slowest != NULL && needed.held_bytes >= room->held_bytes / 2) {
        Arena arena = {0};
        room_word_trail(trail, needed, consumers_describe(slowest, &arena), warning);
        arena_free(&arena);
    } else {
        room_word_trail(trail, *room, NULL, warning);
    }
    return room->percent >= ROOM_WARNING_PERCENT;
}

RoomNews room_alarm_update(RoomAlarm *alarm, unsigned percent, int64_t now_ms)
{
    unsigned step = (percent >= ROOM_WARNING_PERCENT) + (percent >= 75) + (percent >= 90);
    if (step > alarm->step || (step > 0 && now_ms >= alarm->repeat_ms)) {
        *alarm = (RoomAlarm){step, now_ms + REPEAT_MS};
        return ROOM_FILLS;
    }
    if (alarm->step == 0 || percent >= OVER_BELOW_PERCENT)
        return ROOM_NO_NEWS;
    *alarm = (RoomAlarm){0};
    return ROOM_IS_BACK;
}

void room_watch(RoomWatch *watch, const char *subject, Room room, const Error *warning)
{
    void **place = map_place(&watch->alarms, subject, strlen(subject));
    if (*place == NULL)
        *place = arena_new(&watch->alarms.keys, 1, sizeof(RoomAlarm));
    RoomNews news = room_alarm_update(*place, room.percent, clock_ms());
    if (news == ROOM_FILLS)
        log_error(warning);
    else if (news == ROOM_IS_BACK)
        log_message(ROOM_REGAINED, subject);
}

void room_watch_trail(RoomWatch *watch, const char *directory, const char *trail)
{
    ConsumerList consumers = {0};
    Error warning = {0};
    Room room = room_of_trail(trail, 0);
    if (room.percent >= ROOM_WARNING_PERCENT) {
        consumers_list(&consumers, directory, trail, &warning);
        room_judge_trail(trail, &consumers, &room, &warning);
    }
    room_watch(watch, trail, room, &warning);
    consumers_free(&consumers);
}

void room_watch_free(RoomWatch *watch)
{
    map_free(&watch->alarms);
}
