/* Messages go to standard error, and to the group's report file once it has one. Any thread may
 * log. Nothing here allocates. */
#pragma once

#include "base/error.h"

#define LOG_HINT_START "    hint: "

/* From now on, names the group in each line and appends the lines to `report_path` too. */
void log_start_report(const char *group, const char *report_path);

/* Takes "text", "json", or NULL for what the environment says. The processes that this one starts
 * inherit the choice. Call it before there are threads. */
bool log_choose_format(const char *format, Error *error);
bool log_is_json(void);

void log_write(MessageId id, const char *text, const char *hint);
void log_error(const Error *error);

/* Appends lines to the report alone: as they are, or in JSON as messages without a code. */
void log_add_to_report(const char *text);

#define log_message(name, ...)                                                                     \
    log_error(error_set(&(Error){0}, MESSAGE_##name, FORMAT_##name, ##__VA_ARGS__))
