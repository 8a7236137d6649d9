/* A source whose connection leads nowhere, and which knows a few of Unicode's collations. */
#include <stdio.h>
#include <stdlib.h>

#include "drivers/mysql/delivery.h"
#include "drivers/mysql/tracker_state.h"
#include "drivers/mysql/unpack.h"
#include "support.h"
#include "targets.h"

static bool selects(const void *selection, TableName table)
{
    (void)selection, (void)table;
    return true;
}

static void open_source(MySource *source, bool is_mariadb)
{
    static const struct {
        uint64_t number;
        const char *name;
        unsigned width;
    } collations[] = {{46, "utf8mb4_bin", 4},         {45, "utf8mb4_general_ci", 4},
                      {255, "utf8mb4_0900_ai_ci", 4}, {33, "utf8mb3_general_ci", 3},
                      {35, "ucs2_general_ci", 2},     {54, "utf16_general_ci", 4},
                      {60, "utf32_general_ci", 4},    {63, "binary", 1}};
    *source = (MySource){.control = {mysql_init(NULL), "source", .is_mariadb = is_mariadb,
                                     .version = is_mariadb ? 101106 : 80403}};
    MyTracker *tracker = source->tracker =
        my_tracker_new(&source->control, &(SourceOptions){.selects = selects}, my_reached);
    tracker->has_met_server = true;
    json_put_text(tracker->databases, "db", "utf8mb4_general_ci");
    for (size_t i = 0; i < COUNT_OF(collations); i++) {
        my_charsets_learn_collation(tracker->charsets, collations[i].number, collations[i].name);
        my_charsets_learn_default(tracker->charsets, collations[i].name, collations[i].width);
    }
    my_group_init(&source->stream.group, P_tmpdir, selects, NULL);
}

static void close_source(MySource *source)
{
    my_delivery_free(&source->delivery);
    my_judge_free(&source->judge);
    my_group_free(&source->stream.group);
    buffer_free(&source->stream.next);
    buffer_free(&source->stream.position);
    buffer_free(&source->stream.previous);
    my_gtids_free(&source->stream.scanned);
    my_tracker_free(source->tracker);
    mysql_close(source->control.conn);
}

static bool deliver(MySource *source)
{
    buffer_set_text(&source->stream.next, "0-1-1");
    source->delivery.is_open = true;
    source->delivery.binding_count = 0;
    source->delivery.statements_read = source->delivery.rows_read = 0;
    for (SourceEvent event; source->delivery.is_open;) {
        if (!my_read(&source->base, 0, &event, &(Error){0}))
            return false;
        if (event.kind == SOURCE_CHANGE)
            fuzz_touch_change(&event.change);
    }
    return true;
}

static bool take_event(MySource *source, const BinlogEvent *event)
{
    MyGroup *group = &source->stream.group;
    bool was_open = group->state == MY_GROUP_OPEN;
    return my_group_take(group, event, "binlog", &(Error){0}) &&
           (!was_open || group->state != MY_GROUP_ENDED || deliver(source));
}

static bool take_payload(MySource *source, BinlogEvent event)
{
    MyPayload payload = {0};
    bool ok = my_payload_open(&payload, &event);
    while (ok && payload.is_open)
        ok = my_payload_next(&payload, &event) && (!payload.is_open || take_event(source, &event));
    my_payload_free(&payload);
    return ok;
}

/* After a byte that is odd for MariaDB, a piece is an event's type and its body. */
void fuzz_binlog(Cursor input)
{
    MySource source;
    open_source(&source, cursor_byte(&input) & 1);
    for (bool ok = true; ok && input.left > 0;) {
        Cursor piece = fuzz_take_piece(&input);
        BinlogEvent event = {.time = 1, .body = piece};
        binlog_parse_event(piece, &(bool){false}, &(BinlogEvent){0});
        event.type = cursor_byte(&event.body);
        ok = event.type == BINLOG_PAYLOAD
                 ? take_payload(&source, event)
                 : binlog_is_aside(event.type) || take_event(&source, &event);
        free((void *)piece.next);
    }
    close_source(&source);
}

/* After that byte, statements. */
void fuzz_mysql_ddl(Cursor input)
{
    static const char session[] = "\1\0\0\0\0\0\0\0\0\4\55\0\55\0\55\0";
    MySource source;
    open_source(&source, cursor_byte(&input) & 1);
    for (bool ok = true; ok && input.left > 0;) {
        char *text = fuzz_take_text(&input);
        MyStatement statement = {cursor_over(text, strlen(text)),
                                 cursor_over(session, sizeof(session) - 1), "db",
                                 .position = "0-1-1"};
        ok = my_tracker_take_statement(source.tracker, &statement, &(MyVerdict){0}, &(Error){0});
        for (SourceEvent event; my_tracker_next_news(source.tracker, &event);)
            continue;
        free(text);
    }
    json_t *state = json_object();
    my_tracker_save(source.tracker, "0-1-1", state);
    json_decref(state);
    close_source(&source);
}
