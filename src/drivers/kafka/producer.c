#include "drivers/kafka/producer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "drivers/kafka/topics.h"

enum {
    QUEUE_KILOBYTES = 8192,
    CALL_SLICE_MS = 500,
    LAST_ABORT_MS = 1000,
    POLL_EVERY = 256, /* messages, whose memory is given back only then */
};

typedef struct {
    rd_kafka_topic_t *handle;
    int64_t end_offset;

    /* The broker refuses a batch, and does not say for which message. From then on, those as large
     * as the batch's largest go alone. */
    size_t alone_from;
    size_t largest_refused;
} Topic;

struct KafkaProducer {
    KafkaClient client; /* first, for the callbacks */
    const char *transactional_id;
    Map topics;
    Arena arena;
    int64_t timeout_ms;
    bool in_transaction;
    bool is_in_doubt; /* a commit has failed, and may have landed all the same */
    Error doubt;
    int64_t began_ms;
    unsigned unpolled;
    uint64_t delivered;

    rd_kafka_resp_err_t refusal; /* the first, since the transaction began */
    const char *refused_topic;
    Topic *refused;
};

static bool is_too_large(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

static void note_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    KafkaProducer *producer = opaque;
    Topic *topic = message->_private;
    producer->delivered++;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR)
        topic->end_offset = message->offset + 1;
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR ||
        message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
        message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT)
        return;
    if (producer->refusal == RD_KAFKA_RESP_ERR_NO_ERROR) {
        producer->refusal = message->err;
        producer->refused = topic;
        producer->refused_topic = rd_kafka_topic_name(topic->handle);
        topic->largest_refused = 0;
    }
    if (is_too_large(message->err) && message->len + message->key_len > topic->largest_refused)
        topic->largest_refused = message->len + message->key_len;
}

static uint64_t number_of(const KafkaUrl *url, const char *property, uint64_t otherwise)
{
    const char *text = json_get_text(url->properties, property);
    uint64_t number = 0;
    return text != NULL && text_to_number(text, &number) && number <= INT32_MAX ? number
                                                                                : otherwise;
}

static bool connect_producer(KafkaProducer *producer, const KafkaUrl *url, Error *error)
{
    const char *transactional_id = producer->transactional_id;
    Arena *arena = &producer->arena;
    uint64_t queue_size = QUEUE_KILOBYTES + number_of(url, "message.max.bytes", 0) / 1024;

    /* The most that a broker allows unless it is told otherwise. */
    producer->timeout_ms = (int64_t)number_of(url, "transaction.timeout.ms", 900000);
    const KafkaProperty properties[] = {
        {"partitioner", "murmur2_random"},
        {"compression.type", "lz4"},
        {"batch.size", "1000000"}, /* just under what a broker takes */
        {"retry.backoff.ms", "20"},
        {"queue.buffering.max.kbytes", arena_format(arena, "%" PRIu64, queue_size)},
        {"queue.buffering.max.messages", "20000"},
        {"transaction.timeout.ms", arena_format(arena, "%" PRId64, producer->timeout_ms)},
        {"acks", "all", true},
        {"delivery.report.only.error", "false", true},

        /* A broker takes any sequence number as a producer's first. If it refuses one batch, as
         * before it leads a new topic, and takes the next, librdkafka counts both as delivered. */
        {"max.in.flight", "1", true},

        /* Without one the list ends here: that producer writes only what can be repeated. */
        {transactional_id != NULL ? "transactional.id" : NULL, transactional_id, true},
        {NULL},
    };
    return kafka_client_open(&producer->client, url, RD_KAFKA_PRODUCER, properties, note_delivery,
                             error);
}

KafkaProducer *kafka_producer_open(const KafkaUrl *url, const char *transactional_id, Error *error)
{
    KafkaProducer *producer = memory_new(1, sizeof(KafkaProducer));
    producer->transactional_id = arena_text(&producer->arena, transactional_id);
    if (connect_producer(producer, url, error))
        return producer;
    kafka_producer_close(producer);
    return NULL;
}

static void disconnect(KafkaProducer *producer)
{
    rd_kafka_t *handle = producer->client.handle;
    if (handle != NULL) {
        rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(handle, 0);
    }
    size_t index = 0;
    for (Topic *topic; (topic = map_next(&producer->topics, &index)) != NULL;
         topic->handle = NULL) {
        if (topic->handle != NULL)
            rd_kafka_topic_destroy(topic->handle);
    }
    kafka_client_close(&producer->client);
    producer->refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
    producer->in_transaction = false;
}

void kafka_producer_resign(KafkaProducer *producer)
{
    producer->in_transaction = false;
}

void kafka_producer_close(KafkaProducer *producer)
{
    if (producer == NULL)
        return;
    if (producer->in_transaction)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(producer->client.handle, LAST_ABORT_MS));
    disconnect(producer);
    map_free(&producer->topics);
    arena_free(&producer->arena);
    free(producer);
}

KafkaClient *kafka_producer_client(KafkaProducer *producer)
{
    return &producer->client;
}

static bool fail_too_large(const char *topic, size_t size, const char *whose, Error *error)
{
    fail(error, KAFKA_MESSAGE_TOO_LARGE, size, topic, whose);
    return false;
}

/* What lies behind a call's failure is better known than what the call says. */
static bool explain(KafkaProducer *producer, rd_kafka_resp_err_t code, const char *doing,
                    const char *detail, Error *error)
{
    char text[512];
    KafkaClient *client = &producer->client;
    rd_kafka_poll(client->handle, 0);
    rd_kafka_resp_err_t fatal = rd_kafka_fatal_error(client->handle, text, sizeof(text));
    if (fatal != RD_KAFKA_RESP_ERR_NO_ERROR)
        return kafka_fail(client, fatal, doing, text, error);
    if (producer->refusal == RD_KAFKA_RESP_ERR_NO_ERROR)
        return kafka_fail(client, code, doing, detail, error);
    if (is_too_large(producer->refusal)) {
        Topic *topic = producer->refused;
        size_t half = topic->alone_from / 2;
        topic->alone_from = topic->largest_refused < half ? topic->largest_refused : half;
        return fail(error, STREAM_BATCH_REFUSED, producer->refused_topic);
    }
    snprintf(text, sizeof(text), "write to the topic %s", producer->refused_topic);
    return kafka_fail(client, producer->refusal, text, NULL, error);
}

typedef struct {
    uint64_t delivered;
    int64_t deadline_ms;
} Patience;

/* It lasts for as long as the broker takes some messages. */
static bool bear(KafkaProducer *producer, Patience *patience, const char *doing, Error *error)
{
    if (patience->deadline_ms == 0 || patience->delivered != producer->delivered)
        *patience = (Patience){producer->delivered, clock_ms() + KAFKA_PATIENCE_MS};
    if (producer->refusal != RD_KAFKA_RESP_ERR_NO_ERROR || clock_ms() >= patience->deadline_ms)
        return explain(producer, RD_KAFKA_RESP_ERR__TIMED_OUT, doing, NULL, error);
    return stop_check(error);
}

/* Each of these calls, after a timeout, takes up where it was. */
static bool call(KafkaProducer *producer, rd_kafka_error_t *(*function)(rd_kafka_t *, int),
                 const char *doing, Error *error)
{
    Patience patience = {0};
    for (;;) {
        rd_kafka_error_t *fault = function(producer->client.handle, CALL_SLICE_MS);
        if (fault == NULL)
            return true;
        bool again = rd_kafka_error_is_retriable(fault);
        if (!again)
            explain(producer, rd_kafka_error_code(fault), doing, rd_kafka_error_string(fault),
                    error);
        rd_kafka_error_destroy(fault);
        rd_kafka_poll(producer->client.handle, 0);
        if (!again || !bear(producer, &patience, doing, error))
            return false;
    }
}

bool kafka_producer_fence(KafkaProducer *producer, Error *error)
{
    return call(producer, rd_kafka_init_transactions, "take over the transactional id", error);
}

static rd_kafka_error_t *begin(rd_kafka_t *handle, int timeout_ms)
{
    (void)timeout_ms;
    return rd_kafka_begin_transaction(handle);
}

bool kafka_producer_begin(KafkaProducer *producer, Error *error)
{
    producer->began_ms = clock_ms();
    producer->in_transaction = call(producer, begin, "begin a transaction", error);
    return producer->in_transaction;
}

bool kafka_producer_commit(KafkaProducer *producer, Error *error)
{
    if (!kafka_producer_flush(producer, error))
        return false;
    producer->is_in_doubt = !call(producer, rd_kafka_commit_transaction, "commit", error);
    if (producer->is_in_doubt)
        producer->doubt = *error;
    producer->in_transaction = producer->is_in_doubt;
    return !producer->is_in_doubt;
}

/* Messages that were dropped or refused leave a gap in their partition's sequence numbers, which
 * librdkafka does not always get over. A new producer has none, and aborts what the old one left.
 */
bool kafka_producer_abort(KafkaProducer *producer, Error *error)
{
    if (!producer->in_transaction)
        return true;
    if (producer->is_in_doubt) {
        *error = producer->doubt;
        return false;
    }
    const KafkaUrl *url = producer->client.url;
    disconnect(producer);
    return connect_producer(producer, url, error) && kafka_producer_fence(producer, error);
}

int64_t kafka_producer_time_left_ms(const KafkaProducer *producer)
{
    return producer->began_ms + producer->timeout_ms - clock_ms();
}

bool kafka_producer_flush(KafkaProducer *producer, Error *error)
{
    Patience patience = {0};
    while (rd_kafka_flush(producer->client.handle, STOP_POLL_MS) != RD_KAFKA_RESP_ERR_NO_ERROR) {
        if (!bear(producer, &patience, "send messages", error))
            return false;
    }
    return producer->refusal == RD_KAFKA_RESP_ERR_NO_ERROR ||
           explain(producer, producer->refusal, "send messages", NULL, error);
}

static Topic *find_topic(KafkaProducer *producer, const char *name, Error *error)
{
    Topic *topic = map_get(&producer->topics, name, strlen(name));
    if (topic != NULL && topic->handle != NULL)
        return topic;
    rd_kafka_topic_t *handle = rd_kafka_topic_new(producer->client.handle, name, NULL);
    if (handle == NULL) {
        explain(producer, rd_kafka_last_error(), "open a topic", NULL, error);
        return NULL;
    }
    if (!kafka_topic_ensure(&producer->client, name, NULL, error)) {
        rd_kafka_topic_destroy(handle);
        return NULL;
    }
    if (topic == NULL) {
        topic = arena_new(&producer->arena, 1, sizeof(Topic));
        topic->alone_from = SIZE_MAX;
        *map_place(&producer->topics, name, strlen(name)) = topic;
    }
    topic->handle = handle;
    return topic;
}

static void *bytes_of(Value value)
{
    return value.state == VALUE_PRESENT ? (void *)value.data : NULL;
}

static rd_kafka_resp_err_t enqueue(KafkaProducer *producer, Topic *topic,
                                   const KafkaMessage *message)
{
    rd_kafka_headers_t *headers =
        message->header_count > 0 ? rd_kafka_headers_new(message->header_count) : NULL;
    for (size_t i = 0; i < message->header_count; i++) {
        const KafkaHeader *header = &message->headers[i];
        rd_kafka_header_add(headers, header->name, -1, bytes_of(header->value), header->value.size);
    }
    const rd_kafka_vu_t parts[] = {
        {RD_KAFKA_VTYPE_RKT, .u.rkt = topic->handle},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {bytes_of(message->key), message->key.size}},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {bytes_of(message->value), message->value.size}},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = topic},
        {RD_KAFKA_VTYPE_HEADERS, .u.headers = headers},
    };
    rd_kafka_error_t *fault = rd_kafka_produceva(producer->client.handle, parts, COUNT_OF(parts));
    if (fault == NULL)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_resp_err_t code = rd_kafka_error_code(fault);
    rd_kafka_error_destroy(fault);
    if (headers != NULL)
        rd_kafka_headers_destroy(headers);
    return code;
}

static bool send_when_room(KafkaProducer *producer, Topic *topic, const KafkaMessage *message,
                           Error *error)
{
    rd_kafka_t *handle = producer->client.handle;
    size_t size = (size_t)message->key.size + message->value.size;
    Patience patience = {0};
    rd_kafka_resp_err_t code;
    while ((code = enqueue(producer, topic, message)) == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        if (rd_kafka_outq_len(handle) == 0)
            return fail_too_large(message->topic, size, "queue.buffering.max.kbytes", error);
        rd_kafka_poll(handle, STOP_POLL_MS);
        if (!bear(producer, &patience, "send messages", error))
            return false;
    }
    if (is_too_large(code))
        return fail_too_large(message->topic, size, "message.max.bytes", error);
    if (++producer->unpolled % POLL_EVERY == 0)
        rd_kafka_poll(handle, 0);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
        return true;

    /* The report that says why may still be on its way. */
    return kafka_producer_flush(producer, error) &&
           explain(producer, code, "send messages", NULL, error);
}

bool kafka_producer_send(KafkaProducer *producer, const KafkaMessage *message, Error *error)
{
    Topic *topic = find_topic(producer, message->topic, error);
    size_t size = (size_t)message->key.size + message->value.size;
    if (topic == NULL)
        return false;
    if (size < topic->alone_from)
        return send_when_room(producer, topic, message, error);
    if (!kafka_producer_flush(producer, error) || !send_when_room(producer, topic, message, error))
        return false;
    if (kafka_producer_flush(producer, error))
        return true;
    return error->id == MESSAGE_STREAM_BATCH_REFUSED &&
           fail_too_large(message->topic, size, "the topic's max.message.bytes", error);
}

int64_t kafka_producer_end_offset(const KafkaProducer *producer, const char *topic)
{
    const Topic *found = map_get(&producer->topics, topic, strlen(topic));
    return found != NULL ? found->end_offset : 0;
}
