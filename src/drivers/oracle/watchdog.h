/* Calls into Oracle's client block. A thread breaks those whose caller has been asked to stop. */
#pragma once

#include <dpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct OraWatch {
    dpiConn *conn;
    pthread_mutex_t mutex; /* guards the next three */
    bool in_call;
    int polls;                    /* that this call has outlasted a request to stop */
    const atomic_bool *stop_flag; /* the calling thread's; it may be gone once the call is over */
    struct OraWatch *next;
} OraWatch;

void ora_watch_add(OraWatch *watch, dpiConn *conn);
void ora_watch_remove(OraWatch *watch);

/* Around each call that can wait for the server. */
void ora_watch_enter(OraWatch *watch);
void ora_watch_leave(OraWatch *watch);
