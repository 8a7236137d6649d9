#pragma once

#include "extract/context.h"

/* Recovers or creates the trail and the state, and gets the source ready to be read. */
bool extract_start(Extract *extract, Error *error);
