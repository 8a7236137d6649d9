/* Warns while there is still time: of a trail's disk that fills, and of a source's log that nears
 * the limit at which the source gives it up. */
#pragma once

#include "base/map.h"
#include "deployment/consumers.h"

typedef struct {
    uint64_t held_bytes;
    uint64_t free_bytes;
    unsigned percent; /* of the two together that is held; 0 where there is no limit */
} Room;

enum {
    ROOM_WARNING_PERCENT = 50,
};

Room room_of(uint64_t held_bytes, uint64_t free_bytes);

/* Fills in the warning. */
void room_word_log(Room room, const char *holder, Error *warning);

/* Of one trail's disk as it is now: whether there is cause for a warning. */
bool room_judge_trail(const char *trail, const ConsumerList *consumers, Room *room, Error *warning);

/* What has been said of one disk or log. A zeroed one has said nothing. */
typedef struct {
    unsigned step; /* the highest that has been warned of */
    int64_t repeat_ms;
} RoomAlarm;

typedef enum {
    ROOM_NO_NEWS,
    ROOM_FILLS, /* at 50, 75 and 90 per cent, and again each hour */
    ROOM_IS_BACK,
} RoomNews;

RoomNews room_alarm_update(RoomAlarm *alarm, unsigned percent, int64_t now_ms);

/* The warnings that have been logged. A zeroed one is ready. */
typedef struct {
    Map alarms;
} RoomWatch;

/* Logs the warning, or that it is over, if that is news. */
void room_watch(RoomWatch *watch, const char *subject, Room room, const Error *warning);
void room_watch_trail(RoomWatch *watch, const char *directory, const char *trail);
void room_watch_free(RoomWatch *watch);
