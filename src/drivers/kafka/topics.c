#include "drivers/kafka/topics.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"

enum {
    WORDS_SIZE = 320,
};

typedef struct {
    const char *topic;
    bool must_exist;
    int32_t partitions;
    int32_t partition;
    int64_t first;
    int64_t end;
} Inquiry;

static rd_kafka_resp_err_t ask_for_partitions(KafkaClient *client, int timeout_ms, void *context)
{
    Inquiry *inquiry = context;
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, inquiry->topic, NULL);
    if (topic == NULL)
        return rd_kafka_last_error();
    rd_kafka_resp_err_t code = rd_kafka_metadata(client->handle, 0, topic, &metadata, timeout_ms);
    rd_kafka_topic_destroy(topic);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return code;

    const struct rd_kafka_metadata_topic *found = metadata->topic_cnt > 0 ? metadata->topics : NULL;
    code = found != NULL ? found->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    inquiry->partitions = code == RD_KAFKA_RESP_ERR_NO_ERROR ? found->partition_cnt : 0;
    for (int32_t i = 0; inquiry->must_exist && i < inquiry->partitions; i++) {
        if (found->partitions[i].leader < 0)
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    rd_kafka_metadata_destroy(metadata);
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && !inquiry->must_exist
               ? RD_KAFKA_RESP_ERR_NO_ERROR
               : code;
}

static const char *words(char out[WORDS_SIZE], const char *verb, const char *topic)
{
    snprintf(out, WORDS_SIZE, "%s the topic %s", verb, topic);
    return out;
}

static bool inquire(KafkaClient *client, KafkaQuestion *question, Inquiry *inquiry, Error *error)
{
    char doing[WORDS_SIZE];
    return kafka_client_ask(client, question, inquiry, words(doing, "describe", inquiry->topic),
                            error);
}

bool kafka_topic_find(KafkaClient *client, const char *topic, int32_t *partitions, Error *error)
{
    Inquiry inquiry = {topic};
    bool ok = inquire(client, ask_for_partitions, &inquiry, error);
    *partitions = inquiry.partitions;
    return ok;
}

/* One call of the admin API. */
typedef struct {
    KafkaClient *client;
    char doing[WORDS_SIZE];
    rd_kafka_queue_t *queue;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_event_t *answer;
} Request;

static void request_open(Request *request, KafkaClient *client, const char *verb, const char *topic)
{
    *request =
        (Request){client, .queue = rd_kafka_queue_new(client->handle),
                  .options = rd_kafka_AdminOptions_new(client->handle, RD_KAFKA_ADMIN_OP_ANY)};
    words(request->doing, verb, topic);
    rd_kafka_AdminOptions_set_request_timeout(request->options, KAFKA_PATIENCE_MS, NULL, 0);
}

static bool request_check(const Request *request, rd_kafka_resp_err_t code, const char *detail,
                          Error *error)
{
    return code == RD_KAFKA_RESP_ERR_NO_ERROR ||
           kafka_fail(request->client, code, request->doing, detail, error);
}

static bool request_wait(Request *request, Error *error)
{
    while ((request->answer = rd_kafka_queue_poll(request->queue, STOP_POLL_MS)) == NULL) {
        if (!stop_check(error))
            return false;
    }
    return request_check(request, rd_kafka_event_error(request->answer),
                         rd_kafka_event_error_string(request->answer), error);
}

static void request_close(Request *request)
{
    rd_kafka_event_destroy(request->answer);
    rd_kafka_AdminOptions_destroy(request->options);
    rd_kafka_queue_destroy(request->queue);
}

static rd_kafka_NewTopic_t *describe_new(const KafkaUrl *url, const char *topic,
                                         const KafkaProperty *settings)
{
    char reason[WORDS_SIZE];
    rd_kafka_NewTopic_t *wanted = memory_check(rd_kafka_NewTopic_new(
        topic, settings != NULL ? 1 : url->partitions, url->replicas, reason, sizeof(reason)));
    json_t *all = json_copy(url->topic_settings);
    for (const KafkaProperty *at = settings; at != NULL && at->name != NULL; at++) {
        if (at->is_fixed || json_object_get(all, at->name) == NULL)
            json_put_text(all, at->name, at->value);
    }
    const char *name;
    json_t *value;
    json_object_foreach(all, name, value)
    {
        rd_kafka_NewTopic_set_config(wanted, name, json_string_value(value));
    }
    json_decref(all);
    return wanted;
}

static bool create(KafkaClient *client, const char *topic, const KafkaProperty *settings,
                   bool *created, Error *error)
{
    Request request;
    rd_kafka_NewTopic_t *wanted = describe_new(client->url, topic, settings);
    request_open(&request, client, "create", topic);
    rd_kafka_CreateTopics(client->handle, &wanted, 1, request.options, request.queue);
    bool ok = request_wait(&request, error);
    if (ok) {
        const rd_kafka_topic_result_t *result = rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(request.answer), &(size_t){0})[0];
        rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
        *created = code == RD_KAFKA_RESP_ERR_NO_ERROR;
        ok = code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
             request_check(&request, code, rd_kafka_topic_result_error_string(result), error);
    }
    request_close(&request);
    rd_kafka_NewTopic_destroy(wanted);
    return ok;
}

static void take_settings(const rd_kafka_ConfigResource_t *found, json_t *settings)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(found, &count);
    for (size_t i = 0; i < count; i++)
        json_put_text(settings, rd_kafka_ConfigEntry_name(entries[i]),
                      rd_kafka_ConfigEntry_value(entries[i]));
}

bool kafka_topic_read_settings(KafkaClient *client, const char *topic, json_t *settings,
                               Error *error)
{
    Request request;
    rd_kafka_ConfigResource_t *wanted = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    request_open(&request, client, "read the settings of", topic);
    rd_kafka_DescribeConfigs(client->handle, &wanted, 1, request.options, request.queue);
    bool ok = request_wait(&request, error);
    if (ok) {
        const rd_kafka_ConfigResource_t *found = rd_kafka_DescribeConfigs_result_resources(
            rd_kafka_event_DescribeConfigs_result(request.answer), &(size_t){0})[0];
        ok = request_check(&request, rd_kafka_ConfigResource_error(found),
                           rd_kafka_ConfigResource_error_string(found), error);
        take_settings(found, settings);
    }
    request_close(&request);
    rd_kafka_ConfigResource_destroy(wanted);
    return ok;
}

static bool check_fixed_settings(KafkaClient *client, const char *topic,
                                 const KafkaProperty *settings, Error *error)
{
    json_t *found = json_object();
    bool ok = kafka_topic_read_settings(client, topic, found, error);
    for (const KafkaProperty *at = settings; ok && at->name != NULL; at++) {
        const char *value = json_get_text(found, at->name);
        ok = !at->is_fixed || value == NULL || text_equal(at->value, value) ||
             fail(error, KAFKA_TOPIC_UNFIT, topic, at->name, value, at->value);
    }
    json_decref(found);
    return ok;
}

bool kafka_topic_ensure(KafkaClient *client, const char *topic, const KafkaProperty *settings,
                        Error *error)
{
    Inquiry inquiry = {topic};
    bool created = false;
    if (!inquire(client, ask_for_partitions, &inquiry, error) ||
        (inquiry.partitions == 0 && !create(client, topic, settings, &created, error)))
        return false;
    if (created)
        log_message(KAFKA_TOPIC_CREATED, topic);
    inquiry.must_exist = true;
    if (!inquire(client, ask_for_partitions, &inquiry, error))
        return false;
    if (settings == NULL || created)
        return true;
    char count[16];
    snprintf(count, sizeof(count), "%d", inquiry.partitions);
    return (inquiry.partitions == 1 ||
            fail(error, KAFKA_TOPIC_UNFIT, topic, "partitions", count, "1")) &&
           check_fixed_settings(client, topic, settings, error);
}

static rd_kafka_resp_err_t ask_for_offsets(KafkaClient *client, int timeout_ms, void *context)
{
    Inquiry *inquiry = context;
    return rd_kafka_query_watermark_offsets(client->handle, inquiry->topic, inquiry->partition,
                                            &inquiry->first, &inquiry->end, timeout_ms);
}

bool kafka_topic_has_messages(KafkaClient *client, const char *topic, bool *found, Error *error)
{
    Inquiry inquiry = {topic};
    bool ok = inquire(client, ask_for_partitions, &inquiry, error);
    for (*found = false; ok && !*found && inquiry.partition < inquiry.partitions;
         inquiry.partition++) {
        ok = inquire(client, ask_for_offsets, &inquiry, error);
        *found = inquiry.end > inquiry.first;
    }
    return ok;
}

bool kafka_topic_offsets(KafkaClient *client, const char *topic, int64_t *first, int64_t *end,
                         Error *error)
{
    Inquiry inquiry = {topic};
    bool ok = inquire(client, ask_for_offsets, &inquiry, error);
    *first = inquiry.first;
    *end = inquiry.end;
    return ok;
}

bool kafka_topic_trim(KafkaClient *client, const char *topic, int64_t before_offset, Error *error)
{
    Request request;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(offsets, topic, 0)->offset = before_offset;
    rd_kafka_DeleteRecords_t *wanted = rd_kafka_DeleteRecords_new(offsets);
    request_open(&request, client, "delete messages of", topic);
    rd_kafka_DeleteRecords(client->handle, &wanted, 1, request.options, request.queue);
    bool ok = request_wait(&request, error) &&
              request_check(&request,
                            rd_kafka_DeleteRecords_result_offsets(
                                rd_kafka_event_DeleteRecords_result(request.answer))
                                ->elems[0]
                                .err,
                            NULL, error);
    request_close(&request);
    rd_kafka_DeleteRecords_destroy(wanted);
    rd_kafka_topic_partition_list_destroy(offsets);
    return ok;
}
