/* What Oracle's errors mean for a group. */
#pragma once

#include <dpi.h>

#include "base/error.h"

/* What Oracle says to one who lacks a privilege on a table or view. */
#define CODES_NOT_ALLOWED "942 1031 41900"

/* Fills `error`, and yields false. */
bool ora_sort_fault(const dpiErrorInfo *fault, const char *role, bool connecting, Error *error);

/* Whether `code` is one of the numbers of `list`, which has blanks between them. */
bool ora_code_in(int code, const char *list);
