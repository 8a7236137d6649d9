/* Reads back what base/log.h has written, in either format. */
#pragma once

#include "base/json.h"

/* An array of the messages among the lines, each with "time", "severity", "code", "message" and
 * "hint". `group` is whose report they are from, or NULL. The caller releases it. */
json_t *log_read(const char *lines, const char *group);

/* The first of them that is an error, or NULL. */
json_t *log_first_error(const json_t *messages);
