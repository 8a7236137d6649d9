#include "drivers/oracle/watchdog.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/stop.h"

enum {
    /* What is done on the way out, such as a last checkpoint, gets this long for each call. */
    PATIENCE_POLLS = 5,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static OraWatch *watches;
static bool is_running;

static bool is_overdue(OraWatch *watch)
{
    pthread_mutex_lock(&watch->mutex);
    stop_watch_flag(watch->stop_flag);
    bool overdue = watch->in_call && stop_requested() && watch->polls++ >= PATIENCE_POLLS;
    pthread_mutex_unlock(&watch->mutex);
    return overdue;
}

static void *keep_watch(void *unused)
{
    (void)unused;
    for (bool goes_on = true; goes_on;) {
        clock_sleep_ms(STOP_POLL_MS);
        pthread_mutex_lock(&mutex);
        for (OraWatch *watch = watches; watch != NULL; watch = watch->next) {
            if (is_overdue(watch))
                dpiConn_breakExecution(watch->conn);
        }
        goes_on = is_running = watches != NULL;
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

void ora_watch_add(OraWatch *watch, dpiConn *conn)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    *watch = (OraWatch){conn, PTHREAD_MUTEX_INITIALIZER};
    watch->next = watches;
    watches = watch;
    if (!is_running) {
        memory_check(pthread_create(&thread, NULL, keep_watch, NULL) == 0 ? watch : NULL);
        pthread_detach(thread);
    }
    is_running = true;
    pthread_mutex_unlock(&mutex);
}

void ora_watch_remove(OraWatch *watch)
{
    pthread_mutex_lock(&mutex);
    OraWatch **link = &watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    pthread_mutex_unlock(&mutex);
}

void ora_watch_enter(OraWatch *watch)
{
    pthread_mutex_lock(&watch->mutex);
    watch->stop_flag = stop_watched_flag();
    watch->polls = 0;
    watch->in_call = true;
    pthread_mutex_unlock(&watch->mutex);
}

void ora_watch_leave(OraWatch *watch)
{
    if (!watch->in_call)
        return;
    pthread_mutex_lock(&watch->mutex);
    watch->in_call = false;
    pthread_mutex_unlock(&watch->mutex);
}
