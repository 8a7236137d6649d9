/* Each parser, as a function of any bytes. A sanitizer or a failed assertion is a finding. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "model/change.h"

#define FUZZ_TARGETS(X)                                                                            \
    X(trail);                                                                                      \
    X(receiver);                                                                                   \
    X(parameters);                                                                                 \
    X(formula);                                                                                    \
    X(expression);                                                                                 \
    X(pgoutput);                                                                                   \
    X(binlog);                                                                                     \
    X(mysql_ddl);                                                                                  \
    X(sql_redo);                                                                                   \
    X(oracle_ddl)

#define X(name) void fuzz_##name(Cursor input)
FUZZ_TARGETS(X);
#undef X

/* Each takes a piece off, and yields a copy of just its size, for the caller to free. The first has
 * two bytes of size before it, and the second ends at a form feed and gets a zero byte. */
Cursor fuzz_take_piece(Cursor *input);
char *fuzz_take_text(Cursor *input);

/* Reads every byte of its rows, and has them go through the trail's encoding. */
void fuzz_touch_change(const Change *change);
