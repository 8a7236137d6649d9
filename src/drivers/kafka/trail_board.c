#include "drivers/kafka/trail_board.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "drivers/kafka/reader.h"
#include "drivers/kafka/topics.h"
#include "drivers/kafka/trail_place.h"

enum {
    /* Whoever only looks must not be held up for long by a silent broker, nor often. */
    LOOKING_PATIENCE_MS = 3000,
    SHORTEST_REST_MS = 1000,
    REST_FACTOR = 8,
    ABSENT_REST_MS = 200,

    /* Sooner than the broker forgets that a note was removed. */
    REREAD_MS = 4 * 60 * 1000,

    /* A topic that is made anew may grow past our offset unseen, and we would miss its first notes.
     * Only a mark that goes on from the last shows that it is still the same. */
    TRUST_MS = 20 * 1000,
};

typedef struct {
    KafkaClient client; /* first, for the callback */
    rd_kafka_topic_t *topic;
    rd_kafka_resp_err_t outcome; /* of the latest note */
} Poster;

typedef struct Board {
    struct Board *next;
    char *trail;
    TrailPlace place;
    KafkaReader *reader;
    json_t *notes; /* empty unless it `follows` the topic */
    bool follows;
    int64_t due_ms; /* when to read it anew, or to try again */
    int64_t trusted_until_ms;
    bool has_failed;
    Error failure;
    Poster poster;
} Board;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Board *boards;

static void close_poster(Poster *poster)
{
    if (poster->topic != NULL) {
        rd_kafka_purge(poster->client.handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(poster->client.handle, 0);
        rd_kafka_topic_destroy(poster->topic);
    }
    poster->topic = NULL;
    kafka_client_close(&poster->client);
}

/* librdkafka's threads must not outlive the libraries that they use. */
static void close_boards(void)
{
    pthread_mutex_lock(&lock);
    while (boards != NULL) {
        Board *board = boards;
        boards = board->next;
        close_poster(&board->poster);
        kafka_reader_close(board->reader);
        trail_place_free(&board->place);
        json_decref(board->notes);
        free(board->trail);
        free(board);
    }
    pthread_mutex_unlock(&lock);
}

static void close_boards_at_exit(void)
{
    static bool is_arranged;
    is_arranged = is_arranged || atexit(close_boards) == 0;
}

static Board *enter(const char *trail)
{
    pthread_mutex_lock(&lock);
    Board *board = boards;
    while (board != NULL && !text_equal(board->trail, trail))
        board = board->next;
    if (board == NULL) {
        board = memory_new(1, sizeof(Board));
        *board = (Board){boards, memory_text(trail), .notes = json_object()};
        boards = board;
    }
    return board;
}

static bool leave(bool result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static bool know_place(Board *board, Error *error)
{
    if (board->place.trail != NULL)
        return true;
    trail_place_free(&board->place);
    return trail_place_parse(&board->place, board->trail, error);
}

static TrailMark mark_of(const Board *board)
{
    const json_t *json = json_object_get(board->notes, BOARD_MARK);
    return (TrailMark){trail_position_get(json, "durable"), trail_position_get(json, "boundary")};
}

static bool take_note(void *context, const KafkaMessage *message, Error *error)
{
    Board *board = context;
    char *name = memory_format("%.*s", (int)message->key.size,
                               message->key.size > 0 ? message->key.data : "");
    json_t *note = message->value.size > 0
                       ? json_loadb(message->value.data, message->value.size, 0, NULL)
                       : NULL;
    bool is_mark = text_equal(name, BOARD_MARK);
    int64_t format = is_mark ? json_get_number(note, "format") : TRAIL_FORMAT;
    bool ok = note == NULL || format == TRAIL_FORMAT ||
              fail(error, FORMAT_UNKNOWN, board->place.board_topic, format);
    if (is_mark) {
        bool goes_on =
            trail_position_get(note, "durable").incarnation == mark_of(board).durable.incarnation;
        if (!goes_on)
            board->trusted_until_ms = 0;
        else if (board->trusted_until_ms > 0)
            board->trusted_until_ms = clock_ms() + TRUST_MS;
    }
    if (json_is_object(note))
        json_object_set(board->notes, name, note);
    else
        json_object_del(board->notes, name);
    json_decref(note);
    free(name);
    return ok;
}

static KafkaReadResult take_next(Board *board, int timeout_ms, Error *error)
{
    KafkaMessage message;
    KafkaReadResult result =
        kafka_reader_next(board->reader, timeout_ms, &message, &(int64_t){0}, error);
    if (result == KAFKA_READ_MESSAGE && !take_note(board, &message, error))
        return KAFKA_READ_FAILED;
    return result;
}

static bool start_anew(Board *board, Error *error)
{
    const char *topic = board->place.board_topic;
    int32_t partitions = 0;
    json_object_clear(board->notes);
    board->follows = false;
    if (board->reader == NULL)
        board->reader = kafka_reader_open(&board->place.url, topic, false, error);
    close_boards_at_exit();
    if (board->reader == NULL ||
        !kafka_topic_find(kafka_reader_client(board->reader), topic, &partitions, error))
        return false;
    board->due_ms = clock_ms() + (partitions > 0 ? REREAD_MS : ABSENT_REST_MS);
    board->follows = partitions > 0;
    return !board->follows || kafka_reader_seek(board->reader, RD_KAFKA_OFFSET_BEGINNING, error);
}

static bool read_settled(Board *board, Error *error)
{
    return !board->follows || kafka_reader_read_settled(board->reader, take_note, board, error);
}

static bool take_report(void *board, const KafkaMessage *message, Error *error)
{
    size_t size = strlen(TRAIL_READER_NOTE);
    return message->key.size < size || memcmp(message->key.data, TRAIL_READER_NOTE, size) != 0 ||
           take_note(board, message, error);
}

/* The transaction of a writer that was killed hides all that follows it, until it is aborted. The
 * readers' notes are in no transaction, and so can be read around it. */
static bool read_past_open_transaction(Board *board, Error *error)
{
    const char *topic = board->place.board_topic;
    int64_t end = 0;
    rd_kafka_get_watermark_offsets(kafka_reader_client(board->reader)->handle, topic, 0,
                                   &(int64_t){0}, &end);
    for (int64_t last = -1; kafka_reader_offset(board->reader) != last;) {
        last = kafka_reader_offset(board->reader);
        if (last >= end)
            return true;
        if (!read_settled(board, error))
            return false;
    }
    KafkaReader *reader = kafka_reader_open(&board->place.url, topic, true, error);
    bool ok = reader != NULL &&
              kafka_reader_seek(reader, kafka_reader_offset(board->reader), error) &&
              kafka_reader_catch_up(reader, take_report, board, error);
    kafka_reader_close(reader);
    return ok;
}

/* False if the copy is of no further use, as when the topic was deleted. */
static bool take_news(Board *board, int timeout_ms)
{
    KafkaReadResult result = take_next(board, timeout_ms, &(Error){0});
    while (result == KAFKA_READ_MESSAGE || result == KAFKA_READ_END)
        result = take_next(board, 0, &(Error){0});
    return result == KAFKA_READ_NOTHING;
}

static void drop_reader(Board *board)
{
    kafka_reader_close(board->reader);
    board->reader = NULL;
    board->follows = false;
    board->due_ms = 0;
    json_object_clear(board->notes);
}

static bool settle(Board *board, bool ok, int64_t started_ms, const Error *error)
{
    int64_t rest = (clock_ms() - started_ms) * REST_FACTOR;
    int64_t longest = LOOKING_PATIENCE_MS * REST_FACTOR;
    board->has_failed = !ok;
    if (ok)
        return true;
    drop_reader(board);
    board->failure = *error;
    if (error_kind(error) != KIND_STOPPED)
        board->due_ms = clock_ms() + SHORTEST_REST_MS + (rest < longest ? rest : longest);
    return false;
}

static void keep_up(Board *board, int64_t now)
{
    if (board->follows && now < board->due_ms && !take_news(board, 0))
        drop_reader(board);
    if (board->follows && now >= board->trusted_until_ms)
        board->due_ms = 0;
}

static bool read_anew(Board *board, Error *error)
{
    bool ok = start_anew(board, error) && read_settled(board, error);
    board->trusted_until_ms = clock_ms() + TRUST_MS;
    return ok;
}

static bool look(Board *board, Error *error)
{
    int64_t now = clock_ms();
    keep_up(board, now);
    if (now < board->due_ms && board->has_failed)
        *error = board->failure;
    if (now < board->due_ms)
        return !board->has_failed;
    bool ok = know_place(board, error);
    board->place.url.patience_ms = LOOKING_PATIENCE_MS;
    ok = ok && read_anew(board, error);
    board->place.url.patience_ms = KAFKA_PATIENCE_MS;
    return settle(board, ok, now, error);
}

bool board_refresh(const char *trail, bool awaits_commit, Error *error)
{
    Board *board = enter(trail);
    int64_t now = clock_ms();
    keep_up(board, now);
    bool is_current = board->follows && now < board->due_ms;
    bool ok = is_current ? awaits_commit || read_settled(board, error)
                         : know_place(board, error) && read_anew(board, error);
    if (ok && board->follows)
        ok = awaits_commit ? kafka_reader_catch_up(board->reader, take_note, board, error)
                           : read_past_open_transaction(board, error);
    return leave(settle(board, ok, now, error));
}

json_t *board_mark_to_json(const TrailMark *mark)
{
    json_t *json = json_object();
    json_put_number(json, "format", TRAIL_FORMAT);
    trail_position_put(json, "durable", mark->durable);
    trail_position_put(json, "boundary", mark->boundary);
    return json;
}

bool board_read_mark(const char *trail, TrailMark *mark, bool *found, Error *error)
{
    Board *board = enter(trail);
    bool ok = look(board, error);
    *mark = mark_of(board);
    *found = mark->durable.incarnation != 0;
    return leave(ok);
}

void board_wait(const char *trail, const TrailMark *known, int timeout_ms)
{
    Board *board = enter(trail);
    TrailPosition seen = known != NULL ? known->durable : (TrailPosition){0};
    int64_t deadline = clock_ms() + timeout_ms;
    for (int64_t left = timeout_ms;
         board->follows && left > 0 && trail_position_equal(mark_of(board).durable, seen);
         left = deadline - clock_ms()) {
        if (!take_news(board, (int)left))
            drop_reader(board);
    }
    if (leave(mark_of(board).durable.incarnation == 0) && clock_ms() < deadline)
        clock_sleep_ms((int)(deadline - clock_ms()));
}

json_t *board_file_to_json(const BoardFile *file)
{
    json_t *json = json_object();
    json_put_number(json, "incarnation", (int64_t)file->incarnation);
    json_put_number(json, "first_offset", file->first_offset);
    json_put_number(json, "size", (int64_t)file->size);
    json_put_number(json, "begun_us", file->begun_us);
    return json;
}

bool board_find_file(const char *trail, uint64_t sequence, BoardFile *file, Error *error)
{
    char name[TRAIL_KEY_SIZE];
    snprintf(name, sizeof(name), BOARD_FILE "%" PRIu64, sequence);
    Board *board = enter(trail);
    bool ok = look(board, error);
    TrailPosition end = mark_of(board).durable;
    const json_t *json = json_object_get(board->notes, name);
    *file = (BoardFile){
        (uint64_t)json_get_number(json, "incarnation"), json_get_number(json, "first_offset"),
        sequence == end.sequence ? end.offset : (uint64_t)json_get_number(json, "size"),
        json_get_number(json, "begun_us")};
    if (file->incarnation != end.incarnation || sequence > end.sequence)
        *file = (BoardFile){0};
    return leave(ok);
}

bool board_read_notes(const char *trail, const char *prefix, json_t *notes, Error *error)
{
    Board *board = enter(trail);
    bool ok = look(board, error);
    json_t *all = board->notes;
    for (void *at = json_object_iter(all); at != NULL; at = json_object_iter_next(all, at)) {
        if (text_starts_with(json_object_iter_key(at), prefix))
            json_object_set(notes, json_object_iter_key(at), json_object_iter_value(at));
    }
    return leave(ok);
}

static void note_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *client)
{
    (void)handle;
    ((Poster *)client)->outcome = message->err;
}

/* A KafkaProducer would wait for a silent broker, and be of no use after it. */
static bool open_poster(Board *board, Error *error)
{
    static const KafkaProperty properties[] = {
        {"linger.ms", "0"},
        {"message.timeout.ms", "15000"},
        {"queue.buffering.max.messages", "32"},
        {"max.in.flight", "1", true},
        {"delivery.report.only.error", "false", true},
        {NULL},
    };
    Poster *poster = &board->poster;
    close_poster(poster);
    bool ok = kafka_client_open(&poster->client, &board->place.url, RD_KAFKA_PRODUCER, properties,
                                note_delivery, error);
    close_boards_at_exit();
    if (ok)
        poster->topic =
            memory_check(rd_kafka_topic_new(poster->client.handle, board->place.board_topic, NULL));
    return ok && trail_place_ensure_board(&board->place, &poster->client, error);
}

static void post(Poster *poster, const char *name, const json_t *note)
{
    char *text = note != NULL ? json_dumps(note, JSON_COMPACT) : NULL;
    rd_kafka_poll(poster->client.handle, 0);
    if (rd_kafka_produce(poster->topic, 0, RD_KAFKA_MSG_F_COPY, text,
                         text != NULL ? strlen(text) : 0, name, strlen(name), NULL) != 0)
        poster->outcome = rd_kafka_last_error();
    free(text);
}

bool board_write_note(const char *trail, const char *name, const json_t *note, Error *error)
{
    /* An earlier note that is still on its way must not be taken for this one. */
    Board *board = enter(trail);
    Poster *poster = &board->poster;
    bool is_ready = poster->topic != NULL && poster->outcome == RD_KAFKA_RESP_ERR_NO_ERROR &&
                    rd_kafka_flush(poster->client.handle, STOP_POLL_MS) == 0;
    bool ok = is_ready || (know_place(board, error) && open_poster(board, error));
    if (ok)
        post(poster, name, note);
    while (ok && rd_kafka_flush(poster->client.handle, STOP_POLL_MS) != 0)
        ok = stop_check(error);
    ok = ok && (poster->outcome == RD_KAFKA_RESP_ERR_NO_ERROR ||
                kafka_fail(&poster->client, poster->outcome, "report to the trail", NULL, error));
    if (!ok)
        close_poster(poster);
    return leave(ok);
}

void board_offer_note(const char *trail, const char *name, const json_t *note, int wait_ms)
{
    Poster *poster = &enter(trail)->poster;
    if (poster->topic != NULL)
        post(poster, name, note);
    if (poster->topic != NULL && wait_ms > 0)
        rd_kafka_flush(poster->client.handle, wait_ms);
    leave(true);
}
