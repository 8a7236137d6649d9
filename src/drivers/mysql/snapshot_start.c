/* No connection can take over another's snapshot, so all begin theirs together, again and again,
 * until no commit has come in between. FLUSH TABLES WITH READ LOCK is never used: even once it has
 * timed out, it leaves the application waiting for a long query. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/stop.h"
#include "base/text.h"
#include "drivers/mysql/faults.h"
#include "drivers/mysql/position.h"
#include "drivers/mysql/snapshot_state.h"

enum {
    UNLOCKED_TRIES_MS = 1000,
    LOCKED_TRIES_MS = 100,
    SHORTEST_LOCK_WAIT_MS = 200,
    LONGEST_LOCK_WAIT_MS = 1000,
    LONGEST_PAUSE_MS = 10000,
    ROUNDS_WITHOUT_WARNING = 3,
    PLACE_SIZE = 600,
};

#define CODES_LOCK_NOT_HAD "1146 1205 1213 1317"
#define CODES_LOCK_NOT_ALLOWED "1044 1142 1290"
#define START "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

/* The lock on the tables that their engines keep. The others always get one for reading. */
typedef enum {
    LOCK_NONE,
    LOCK_READ,  /* it yields to writers that wait, and so may never be had */
    LOCK_WRITE, /* it does not, but must wait for readers too */
    LOCK_KINDS
} Lock;

/* In MariaDB's log. */
typedef struct {
    char file[PLACE_SIZE];
    uint64_t offset;
} LogPlace;

typedef struct {
    MySnapshot *snapshot;
    My *keeper;
    LogPlace *places; /* of each reader */
    LogPlace chosen;
    bool needs_position;
    bool is_taken;
    Error obstacle;
} Start;

static bool send_query(My *my, const char *sql, Error *error)
{
    return mysql_send_query(my->conn, sql, strlen(sql)) == 0 || my_fail(my, error);
}

static bool take_answer(My *my, Error *error)
{
    return mysql_read_query_result(my->conn) == 0 || my_fail(my, error);
}

static bool begin_all(MySnapshot *snapshot, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->reader_count; i++)
        ok = send_query(&snapshot->readers[i].my, START, error);
    for (size_t i = 0; ok && i < snapshot->reader_count; i++)
        ok = take_answer(&snapshot->readers[i].my, error);
    return ok;
}

/* A GTID is owned from before its transaction can be seen until it counts as executed. */
static bool try_mysql(Start *start, Lock lock, Error *error)
{
    static const char executed[] = "SELECT @@GLOBAL.gtid_executed";
    My *my = start->keeper;
    Buffer before = {0};
    Buffer owned = {0};
    Buffer after = {0};
    bool ok = my_take_text(my_query(my, error, executed), &before) &&
              begin_all(start->snapshot, error) &&
              my_take_text(my_query(my, error, "SELECT @@GLOBAL.gtid_owned"), &owned) &&
              my_take_text(my_query(my, error, executed), &after);
    start->is_taken =
        ok && (lock != LOCK_NONE ||
               (owned.size == 0 && text_equal(buffer_text(&before), buffer_text(&after))));
    if (start->is_taken &&
        !my_position_from_server(buffer_text(&after), &start->snapshot->position))
        ok = fail(error, MYSQL_SNAPSHOT_UNPLACED, buffer_text(&after));
    buffer_free(&before);
    buffer_free(&owned);
    buffer_free(&after);
    return ok;
}

static bool read_place(My *my, LogPlace *place, Error *error)
{
    MyRows rows = my_query(my, error, "SHOW SESSION STATUS LIKE 'binlog_snapshot_%'");
    *place = (LogPlace){0};
    while (my_next(&rows)) {
        if (strcasestr(my_field(&rows, 0), "file") != NULL)
            snprintf(place->file, sizeof(place->file), "%s", my_field(&rows, 1));
        else
            place->offset = my_number(&rows, 1);
    }
    return my_finish(&rows);
}

static bool same_place(const LogPlace *a, const LogPlace *b)
{
    return a->offset == b->offset && text_equal(a->file, b->file);
}

static bool count_xa_commits(My *my, uint64_t *count, Error *error)
{
    return my_take_number(my_query(my, error,
                                   "SELECT variable_value FROM information_schema.GLOBAL_STATUS"
                                   " WHERE variable_name = 'COM_XA_COMMIT'"),
                          count);
}

/* Returns how many readers have it. */
static size_t choose_place(Start *start)
{
    size_t most = 0;
    for (size_t i = 0; i < start->snapshot->reader_count; i++) {
        size_t count = 0;
        for (size_t j = 0; j < start->snapshot->reader_count; j++)
            count += same_place(&start->places[i], &start->places[j]);
        if (count > most)
            start->chosen = start->places[i];
        most = count > most ? count : most;
    }
    return most;
}

/* A snapshot's place is exact but for XA COMMIT, which is logged before it can be seen. */
static bool try_mariadb(Start *start, size_t enough, Error *error)
{
    MySnapshot *snapshot = start->snapshot;
    My *my = start->keeper;
    uint64_t before = 0;
    uint64_t under_way = 0;
    uint64_t after = 0;
    bool ok =
        count_xa_commits(my, &before, error) &&
        (before == 0 ||
         my_take_number(my_query(my, error,
                                 "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE id"
                                 " <> CONNECTION_ID() AND info RLIKE '(?i)XA\\s+COMMIT'"),
                        &under_way)) &&
        begin_all(snapshot, error) && count_xa_commits(my, &after, error);
    for (size_t i = 0; ok && i < snapshot->reader_count; i++)
        ok = read_place(&snapshot->readers[i].my, &start->places[i], error);
    start->is_taken = ok && under_way == 0 && before == after && choose_place(start) >= enough;
    return ok;
}

/* As time passes, fewer readers will do. The views then share them. */
static bool try_for(Start *start, Lock lock, int64_t duration_ms, Error *error)
{
    size_t count = start->snapshot->reader_count;
    int64_t began = clock_ms();
    if (!start->needs_position) {
        start->is_taken = true;
        return begin_all(start->snapshot, error);
    }
    for (int64_t spent = 0;; spent = clock_ms() - began) {
        bool is_last = spent >= duration_ms;
        size_t enough = is_last ? 1 : count - count * (size_t)spent / (size_t)duration_ms;
        if (!(start->keeper->is_mariadb ? try_mariadb(start, enough, error)
                                        : try_mysql(start, lock, error)))
            return false;
        if (start->is_taken || is_last)
            return true;
        if (!stop_sleep_ms(1, error))
            return false;
    }
}

static void write_lock(const MySnapshot *snapshot, Lock lock, Buffer *sql)
{
    for (size_t i = 0; i < snapshot->table_count; i++) {
        const MyLoadedTable *table = &snapshot->tables[i];
        bool by_engine = table->keeping == MY_KEPT_BY_ENGINE;
        if (table->keeping == MY_NOT_KEPT || (by_engine && lock == LOCK_NONE))
            continue;
        buffer_add_text(sql, sql->size == 0 ? "LOCK TABLES " : ", ");
        my_add_table_name(sql, table->name);
        buffer_add_text(sql, by_engine && lock == LOCK_WRITE ? " WRITE" : " READ");
    }
}

/* The server's own timeout is in whole seconds, and for each table. */
static bool lock_briefly(Start *start, Lock lock, const char *sql, int wait_ms, bool *is_locked,
                         Error *error)
{
    My *my = start->keeper;
    char kill[64];
    snprintf(kill, sizeof(kill), "KILL QUERY %lu", mysql_thread_id(my->conn));
    if (!send_query(my, sql, error) ||
        (!my_has_input(my, wait_ms) && !my_do(&start->snapshot->readers[0].my, error, kill)))
        return false;
    *is_locked = take_answer(my, error);
    if (*is_locked)
        return true;
    start->obstacle = *error;
    if (my_code_in(my->code, CODES_LOCK_NOT_HAD))
        return fail(&start->obstacle, LOCK_TIMEOUT, "source", "it uses a table of the load") ||
               true;
    if (!my_code_in(my->code, CODES_LOCK_NOT_ALLOWED))
        return false;
    error_wrap(error, "locking the tables whose engines have no snapshots");
    error_add_hint(error, "That needs the privilege LOCK TABLES.");
    return lock != LOCK_NONE;
}

static bool attempt(Start *start, Lock lock, int wait_ms, Error *error)
{
    Buffer sql = {0};
    write_lock(start->snapshot, lock, &sql);
    bool needs_lock = sql.size > 0;
    bool is_locked = false;
    bool ok =
        !needs_lock || lock_briefly(start, lock, buffer_text(&sql), wait_ms, &is_locked, error);
    buffer_free(&sql);
    if (!ok || needs_lock != is_locked)
        return ok;
    return try_for(start, lock, is_locked ? LOCKED_TRIES_MS : UNLOCKED_TRIES_MS, error) &&
           (!start->is_taken || my_snapshot_keep(start->snapshot, error)) &&
           (!is_locked || my_do(start->keeper, error, "UNLOCK TABLES"));
}

/* Asking for a lock holds others up for as long as it waits, which is in vain beside these. */
static bool find_long_query(Start *start, bool *found, Error *error)
{
    uint64_t count = 0;
    bool ok = my_take_number(
        my_query(start->keeper, error,
                 "SELECT COUNT(*) FROM information_schema.PROCESSLIST"
                 " WHERE command IN ('Query', 'Execute') AND time >= 2 AND info IS NOT NULL"
                 " AND user NOT IN ('system user', 'event_scheduler')"),
        &count);
    *found = count > 0;
    return ok;
}

static bool try_each_lock(Start *start, unsigned round, Error *error)
{
    int wait_ms = SHORTEST_LOCK_WAIT_MS * (int)(round + 1);
    wait_ms = wait_ms < LONGEST_LOCK_WAIT_MS ? wait_ms : LONGEST_LOCK_WAIT_MS;
    for (int lock = 0; lock < LOCK_KINDS && !start->is_taken; lock++) {
        bool is_futile = false;
        if ((lock == LOCK_WRITE && round < ROUNDS_WITHOUT_WARNING &&
             !find_long_query(start, &is_futile, error)) ||
            (!is_futile && !attempt(start, (Lock)lock, wait_ms, error)))
            return false;
    }
    return true;
}

static bool settle_mariadb(Start *start, Error *error)
{
    MySnapshot *snapshot = start->snapshot;
    for (size_t i = 0; i < snapshot->reader_count; i++) {
        if (!same_place(&start->places[i], &start->chosen))
            my_close(&snapshot->readers[i].my);
    }
    char offset[24];
    snprintf(offset, sizeof(offset), "%" PRIu64, start->chosen.offset);
    Buffer gtids = {0};
    bool ok = my_take_text(my_query(start->keeper, error,
                                    "SELECT COALESCE(BINLOG_GTID_POS(?, ?), 'it gave NULL')",
                                    start->chosen.file, offset),
                           &gtids) &&
              (my_position_from_server(buffer_text(&gtids), &snapshot->position) ||
               fail(error, MYSQL_SNAPSHOT_UNPLACED, buffer_text(&gtids)));
    buffer_free(&gtids);
    return ok;
}

static bool check_gtid_mode(My *my, Error *error)
{
    uint64_t is_on = 0;
    return my->is_mariadb ||
           (my_take_number(my_query(my, error, "SELECT @@gtid_mode = 'ON'"), &is_on) &&
            (is_on || fail(error, MYSQL_SNAPSHOT_UNPLACED, "gtid_mode is not ON")));
}

bool my_snapshot_start(MySnapshot *snapshot, const SourceOptions *options, Error *error)
{
    Start start = {snapshot, &snapshot->keeper.my,
                   memory_new(snapshot->reader_count, sizeof(LogPlace)),
                   .needs_position = !options->needs_no_position};
    fail(&start.obstacle, DATABASE_BUSY, "source", "it commits without a pause");
    bool ok = !start.needs_position || check_gtid_mode(start.keeper, error);
    for (unsigned round = 0; ok && !start.is_taken; round++) {
        if (round == ROUNDS_WITHOUT_WARNING)
            log_message(MYSQL_SNAPSHOT_WAITS, start.obstacle.text);
        int pause_ms = (int)round * LONGEST_LOCK_WAIT_MS;
        ok = stop_sleep_ms(pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS, error) &&
             my_snapshot_list(snapshot, options, error) && try_each_lock(&start, round, error);
    }
    ok =
        ok && (!start.keeper->is_mariadb || !start.needs_position || settle_mariadb(&start, error));
    free(start.places);
    return ok;
}
