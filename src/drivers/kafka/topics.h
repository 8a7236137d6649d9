/* Looks at topics, and makes them. Any client will do. */
#pragma once

#include "drivers/kafka/client.h"

/* `*partitions` is 0 if there is no such topic. Never makes the broker create one. */
bool kafka_topic_find(KafkaClient *client, const char *topic, int32_t *partitions, Error *error);

/* Creates it unless it exists, and waits until it can be written. One with `settings` is our own:
 * it gets those and one partition; and if it exists, it must have the fixed ones. Any other gets
 * what the URL says. */
bool kafka_topic_ensure(KafkaClient *client, const char *topic, const KafkaProperty *settings,
                        Error *error);

/* Adds them to `settings`, as texts. */
bool kafka_topic_read_settings(KafkaClient *client, const char *topic, json_t *settings,
                               Error *error);

/* Those of aborted transactions count. The topic need not exist. */
bool kafka_topic_has_messages(KafkaClient *client, const char *topic, bool *found, Error *error);

/* The rest are of partition 0. For a client that reads only what is committed, `*end` is where the
 * oldest open transaction begins. */
bool kafka_topic_offsets(KafkaClient *client, const char *topic, int64_t *first, int64_t *end,
                         Error *error);
bool kafka_topic_trim(KafkaClient *client, const char *topic, int64_t before_offset, Error *error);
