/* The latest warnings and errors, from the ends of the groups' and the manager's reports. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* Adds "messages" to `answer`, the newest first. */
bool messages_describe(const char *directory, json_t *answer, Error *error);
