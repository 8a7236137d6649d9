#include "drivers/kafka/trail_input.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"
#include "drivers/kafka/reader.h"
#include "drivers/kafka/topics.h"
#include "drivers/kafka/trail.h"
#include "drivers/kafka/trail_board.h"
#include "drivers/kafka/trail_place.h"

typedef struct {
    TrailInput base;
    char *trail;
    char *file_name;
    TrailPlace place;
    KafkaReader *reader;

    TrailPosition file;
    int64_t first_offset;

    /* The latest piece, which the reader holds; incarnation 0 if there is none. */
    TrailPosition piece_at;
    Value piece;
    uint64_t piece_file_size; /* of its file, once that is known to have ended */
} TopicInput;

/* It is no gap if the trail has been made anew. */
static bool fail_with_gap(TopicInput *input, const char *cause, Error *error)
{
    TrailMark mark;
    bool found = false;
    input->piece_at.incarnation = 0;
    if (!board_refresh(input->trail, false, error) ||
        !board_read_mark(input->trail, &mark, &found, error))
        return false;
    if (found && input->file.incarnation != 0 &&
        mark.durable.incarnation != input->file.incarnation)
        return fail(error, TRAIL_REPLACED, input->trail);
    return fail(error, KAFKA_TRAIL_GAP, input->trail, input->file.sequence, cause);
}

/* A topic that was made anew may be long enough to be waited at. */
static bool explain_silence(TopicInput *input, bool is_at_end, Error *error)
{
    KafkaClient *client = kafka_reader_client(input->reader);
    int32_t partitions = 0;
    if (!kafka_topic_find(client, input->place.url.topic, &partitions, error))
        return false;
    if (partitions == 0)
        return fail_with_gap(input, "the topic has been deleted", error);
    if (is_at_end)
        return fail_with_gap(input, "the topic ends before the trail does", error);
    return kafka_fail(client, RD_KAFKA_RESP_ERR__TIMED_OUT, "read the trail", NULL, error);
}

/* The mark may come a moment before the pieces that it speaks of. While their transaction is being
 * closed, the topic's end is still beyond us. */
static bool is_at_very_end(TopicInput *input)
{
    int64_t end = -1;
    rd_kafka_get_watermark_offsets(kafka_reader_client(input->reader)->handle,
                                   input->place.url.topic, 0, &(int64_t){0}, &end);
    return end >= 0 && kafka_reader_offset(input->reader) >= end;
}

/* An end that was noted while a broker was down proves nothing, so only one counts that comes in
 * the second round, after a fresh seek. */
static bool await_message(TopicInput *input, KafkaMessage *message, Error *error)
{
    bool is_at_end = false;
    for (int round = 0; round < 2; round++) {
        int64_t deadline = clock_ms() + KAFKA_PATIENCE_MS / 2;
        if (round > 0 &&
            !kafka_reader_seek(input->reader, kafka_reader_offset(input->reader), error))
            return false;
        while (clock_ms() < deadline) {
            KafkaReadResult result =
                kafka_reader_next(input->reader, STOP_POLL_MS, message, &(int64_t){0}, error);
            if (result == KAFKA_READ_MESSAGE)
                return true;
            if (result == KAFKA_READ_GONE)
                return fail_with_gap(
                    input, "the topic's retention has passed it, or it was deleted", error);
            if (result == KAFKA_READ_FAILED || !stop_check(error))
                return false;
            is_at_end |= round > 0 && result == KAFKA_READ_END && is_at_very_end(input);
        }
    }
    return explain_silence(input, is_at_end, error);
}

/* `expected` is where it must begin, unless it begins the next file. */
static bool take_piece(TopicInput *input, TrailPosition expected, Error *error)
{
    KafkaMessage message = {0};
    TrailPosition at;
    TrailPosition next_file = {expected.incarnation, expected.sequence + 1, 0};
    input->piece_at.incarnation = 0;
    if (!await_message(input, &message, error))
        return false;
    if (!trail_key_parse(message.key, &at))
        return fail_with_gap(input, "the topic has a message of another writer in it", error);
    if (!trail_position_equal(at, expected) &&
        (expected.offset == 0 || !trail_position_equal(at, next_file)))
        return fail_with_gap(input, "the topic has other messages in its place", error);
    input->piece_at = at;
    input->piece = message.value;
    return true;
}

static bool go_to_file(TopicInput *input, Error *error)
{
    int32_t partitions = 0;
    if (input->reader == NULL) {
        trail_place_free(&input->place);
        if (!trail_place_parse(&input->place, input->trail, error))
            return false;
        const char *topic = input->place.url.topic;
        input->reader = kafka_reader_open(&input->place.url, topic, false, error);
        if (input->reader == NULL ||
            !kafka_topic_find(kafka_reader_client(input->reader), topic, &partitions, error))
            return false;
        if (partitions == 0)
            return fail_with_gap(input, "the topic has been deleted", error);
    }
    input->piece_at.incarnation = 0;
    return kafka_reader_seek(input->reader, input->first_offset, error) &&
           take_piece(input, input->file, error);
}

/* Leaves the piece that has this byte of the file, or else the first of the next file. */
static bool reach(TopicInput *input, uint64_t offset, Error *error)
{
    const TrailPosition *at = &input->piece_at;
    TrailPosition file = input->file;
    bool is_ours = at->incarnation == file.incarnation;
    bool ends_last_file = is_ours && at->sequence + 1 == file.sequence &&
                          at->offset + input->piece.size == input->piece_file_size;
    bool is_on_the_way = is_ours && at->sequence == file.sequence && at->offset <= offset;
    if (!is_on_the_way &&
        !(ends_last_file ? take_piece(input, file, error) : go_to_file(input, error)))
        return false;
    while (at->sequence == file.sequence && at->offset + input->piece.size <= offset) {
        file.offset = at->offset + input->piece.size;
        if (!take_piece(input, file, error))
            return false;
    }
    return true;
}

static bool read_bytes(FrameSource *source, uint64_t offset, char *data, size_t least, size_t most,
                       size_t *got, Error *error)
{
    TopicInput *input = (TopicInput *)source;
    for (*got = 0; *got < least;) {
        if (!reach(input, offset + *got, error))
            return false;
        if (input->piece_at.sequence != input->file.sequence)
            break;
        size_t passed = offset + *got - input->piece_at.offset;
        size_t size = input->piece.size - passed;
        size = size < most - *got ? size : most - *got;
        memcpy(data + *got, input->piece.data + passed, size);
        *got += size;
    }
    return true;
}

static bool find_file(TopicInput *input, BoardFile *file, Error *error)
{
    if (!board_find_file(input->trail, input->file.sequence, file, error))
        return false;
    uint64_t wanted = input->file.incarnation;
    return (file->incarnation != 0 && (wanted == 0 || wanted == file->incarnation)) ||
           fail_with_gap(input, "it has been purged, or has expired", error);
}

static bool read_size(FrameSource *source, uint64_t *size, Error *error)
{
    BoardFile file;
    bool ok = find_file((TopicInput *)source, &file, error);
    *size = file.size;
    return ok;
}

TrailInput *topic_input_new(const char *trail)
{
    TopicInput *input = memory_new(1, sizeof(TopicInput));
    input->base = (TrailInput){{read_bytes, read_size}, &kafka_trail_store};
    input->trail = memory_text(trail);
    return &input->base;
}

void topic_input_free(TrailInput *base)
{
    TopicInput *input = (TopicInput *)base;
    kafka_reader_close(input->reader);
    trail_place_free(&input->place);
    free(input->file_name);
    free(input->trail);
    free(input);
}

bool topic_input_open_file(TrailInput *base, TrailPosition file, bool *found, Error *error)
{
    TopicInput *input = (TopicInput *)base;
    BoardFile entry;
    BoardFile last;
    free(input->file_name);
    base->source.name = input->file_name = trail_file_path(input->trail, file.sequence);
    input->file = (TrailPosition){file.incarnation, file.sequence, 0};
    if (!find_file(input, &entry, error) ||
        !board_find_file(input->trail, input->piece_at.sequence, &last, error))
        return false;
    input->file.incarnation = entry.incarnation;
    input->first_offset = entry.first_offset;
    input->piece_file_size = last.size;
    if (found != NULL)
        *found = true;
    return true;
}

void topic_input_wait(TrailInput *base, const TrailMark *known, int timeout_ms)
{
    board_wait(((TopicInput *)base)->trail, known, timeout_ms);
}
