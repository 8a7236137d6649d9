#pragma once

#include "base/error.h"

/* The URL without its password and without any query parameter whose name holds "password" or
 * "secret": the only form that is shown or stored. The caller frees it. */
char *url_without_secrets(const char *url);

/* Refuses a URL in which an unescaped character makes it unclear where the password ends, since
 * part of it would be taken for a host's or database's name and shown in messages. */
bool url_check(const char *url, Error *error);
