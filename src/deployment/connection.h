/* Turns a login into the URL by which its database is opened. */
#pragma once

#include "params/login.h"

/* Whether a login's user or database is a whole URL. False for NULL. */
bool connection_is_url(const char *text);

/* The URL has the password in it. An alias is looked up in the deployment's credential store. */
bool connection_url(const char *directory, const Login *login, Arena *arena, const char **url,
                    Error *error);
