/* What a command may not do when it comes over the network: run a program, reach a file outside the
 * deployment, or show a stored password or a trail to a server of the caller's choice. */
#pragma once

#include "admin/commands.h"

/* Takes a request that has been parsed. It fails through the request's phrase. */
bool remote_allows(Request *request);
