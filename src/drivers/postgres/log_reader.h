/* Reads the slot in one of two ways. A walsender's stream is prompt, but pays a system call for
 * each message. So when far behind we read slices in bulk instead, by COPY from a peek, and advance
 * the slot once they are safe. Both always start where a slot stands, and the decoder skips what
 * it has seen. */
#pragma once

#include "drivers/postgres/source_state.h"

bool pg_log_read(Source *source, int timeout_ms, SourceEvent *event, Error *error);
bool pg_log_release(Source *source, const char *position, Error *error);
void pg_log_close(PgSource *source);
