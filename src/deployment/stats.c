#include "deployment/stats.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum {
    STATS_FORMAT = 1,
    LARGEST_STATS = 256 * 1024 * 1024,
};

const char *const tally_names[TALLY_COUNT] = {
#define X(id, name) name,
    TALLIES(X)
#undef X
};

TableStats *stats_of_table(Stats *stats, const char *source, const char *target)
{
    Buffer key = {0};
    buffer_add(&key, source, strlen(source) + 1);
    buffer_add_text(&key, target);
    void **place = map_place(&stats->by_names, key.data, key.size);
    buffer_free(&key);
    if (*place == NULL) {
        TableStats *table = *place = arena_new(&stats->arena, 1, sizeof(TableStats));
        table->source = arena_text(&stats->arena, source);
        table->target = arena_text(&stats->arena, target);
        stats->tables =
            arena_grow(&stats->arena, stats->tables, stats->count, sizeof(TableStats *));
        stats->tables[stats->count++] = table;
    }
    return *place;
}

void stats_settle(Stats *stats, bool committed)
{
    for (TableStats *table = stats->first_pending; table != NULL; table = table->next_pending) {
        for (size_t i = 0; committed && i < TALLY_COUNT; i++) {
            table->settled[i] += (uint64_t)table->pending[i];
            stats->records += i != TALLY_REPLACED ? (uint64_t)table->pending[i] : 0;
        }
        memset(table->pending, 0, sizeof(table->pending));
        table->is_pending = false;
    }
    stats->first_pending = NULL;
}

void stats_free(Stats *stats)
{
    map_free(&stats->by_names);
    arena_free(&stats->arena);
    *stats = (Stats){0};
}

/* One table at a time: as one tree, the counts of many would take a kilobyte each. */
static void stats_to_text(const Stats *stats, Buffer *out)
{
    static const uint64_t nothing[TALLY_COUNT];
    char time[CLOCK_TEXT_SIZE];
    const char *separator = "";
    buffer_format(out, "{\"format\":%d,\"since\":\"%s\",\"tables\":[", STATS_FORMAT,
                  clock_format(stats->since_us, time));
    for (size_t i = 0; i < stats->count; i++) {
        const TableStats *table = stats->tables[i];
        if (memcmp(table->settled, nothing, sizeof(nothing)) == 0)
            continue;
        json_t *counts = json_object();
        json_put_text(counts, "source", table->source);
        json_put_text(counts, "target", table->target);
        for (size_t tally = 0; tally < TALLY_COUNT; tally++)
            json_put_number(counts, tally_names[tally], (int64_t)table->settled[tally]);
        buffer_add_text(out, separator);
        json_move_to_buffer(counts, out);
        separator = ",";
    }
    buffer_add_text(out, "]}");
}

json_t *stats_to_json(const Stats *stats)
{
    Buffer text = {0};
    stats_to_text(stats, &text);
    json_t *json = json_loadb(text.data, text.size, 0, NULL);
    buffer_free(&text);
    return json;
}

json_t *stats_read(const Group *group)
{
    return json_read_report(group->stats_path, LARGEST_STATS, STATS_FORMAT);
}

void stats_write(Stats *stats, const Group *group)
{
    Buffer text = {0};
    stats_to_text(stats, &text);
    file_replace(group->stats_path, &text, FILE_VOLATILE, &(Error){0});
    buffer_free(&text);
    stats->records_written = stats->records;
}

static void add_printable(Buffer *out, const char *before, const char *text)
{
    char printable[ERROR_TEXT_SIZE];
    text_make_printable(printable, sizeof(printable), text != NULL ? text : "");
    buffer_format(out, "%s%s", before, printable);
}

void stats_describe(const json_t *stats, GroupKind kind, Buffer *out)
{
    char time[CLOCK_TEXT_SIZE];
    const json_t *tables = json_object_get(stats, "tables");
    buffer_format(out, "Counts at %s", clock_format(clock_wall_us(), time));
    if (json_get_text(stats, "since") != NULL)
        add_printable(out, ", since ", json_get_text(stats, "since"));
    buffer_add_text(out, json_array_size(tables) > 0 ? ":\n" : ": no changes.\n");

    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        add_printable(out, "\nFrom table ", json_get_text(table, "source"));
        add_printable(out, kind == GROUP_EXTRACT ? " to trail " : " to ",
                      json_get_text(table, "target"));
        buffer_add_text(out, ":\n");
        for (size_t tally = 0; tally < TALLY_COUNT; tally++) {
            int64_t count = json_get_number(table, tally_names[tally]);
            bool usual = tally <= TALLY_DISCARDS && tally != TALLY_TRUNCATES;
            if (usual || count != 0)
                buffer_format(out, "    %12s: %12" PRId64 "\n", tally_names[tally], count);
        }
    }
}
