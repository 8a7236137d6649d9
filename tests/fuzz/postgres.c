/* A piece is a message. The relations 1 and 2 are captured, and only the first has a key. */
#include <stdlib.h>

#include "drivers/postgres/news.h"
#include "drivers/postgres/pgoutput.h"
#include "drivers/postgres/tracking.h"
#include "support.h"
#include "targets.h"

enum {
    WATCH_TABLE = 3,
};

static bool selects(const void *selection, TableName table)
{
    (void)selection, (void)table;
    return true;
}

static void capture(PgSource *source, int64_t oid)
{
    TableDef *def = make_table(oid, "abc", oid == 1);
    def->columns[1].type.logical = TYPE_BINARY;
    PgPart part = {oid, "t", .holds_rows = true};
    pg_tracking_add(
        source, def,
        &(PgTable){oid, .column_stamps = "", .stamp = "", .parts = &part, .part_count = 1});
    table_def_free(def);
}

static bool take_message(PgOutput *output, Cursor message)
{
    pgoutput_feed(output, 1, message);
    for (SourceEvent event = {SOURCE_BEGIN}; event.kind != SOURCE_IDLE;) {
        if (!pgoutput_next(output, &event, &(Error){0}))
            return false;
        if (event.kind == SOURCE_CHANGE)
            fuzz_touch_change(&event.change);
    }
    return true;
}

void fuzz_pgoutput(Cursor input)
{
    PgSource source = {.options.selects = selects,
                       .control.role = "source",
                       .object_name = "fuzz",
                       .watch_table = WATCH_TABLE,
                       .is_watched = true,
                       .watch_is_known = true};
    PgOutput output = {&source};
    capture(&source, 1);
    capture(&source, 2);
    for (bool ok = true; ok && input.left > 0;) {
        Cursor message = fuzz_take_piece(&input);
        ok = take_message(&output, message);

        /* The same bytes as a line of COPY, which is changed in place. */
        Value row[3];
        TableDef *def = make_table(1, "abc", 1);
        def->columns[1].type.logical = TYPE_BINARY;
        pg_copy_parse((char *)message.next, message.left, def, row);
        table_def_free(def);
        free((void *)message.next);
    }
    pgoutput_free(&output);
    pg_tracking_free(&source);
    pg_news_free(&source);
    arena_free(&source.arena);
}
