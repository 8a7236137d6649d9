#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/stop.h"
#include "base/text.h"
#include "cli/commands.h"
#include "extract/positions.h"

enum {
    WATCH_INTERVAL_MS = 2000,
};

static void add_backlog(json_t *report, const Group *group)
{
    TrailPosition at = trail_position_get(report, "trail");
    uint64_t bytes = 0;
    if (group->trail_count > 0 && trail_bytes_after(group->trails[0].path, at, &bytes, &(Error){0}))
        json_put_number(report, "trail_backlog_bytes", (int64_t)bytes);
}

static json_t *report_on(Group *group)
{
    json_t *report = positions_observe(group);
    if (group->kind != GROUP_EXTRACT && !text_equal(json_get_text(report, "state"), "standby"))
        add_backlog(report, group);
    return report;
}

static const char *or_dash(const char *text)
{
    return text != NULL ? text : "-";
}

static void print_source_log(const json_t *log)
{
    char size[TEXT_QUANTITY_SIZE];
    if (json_get_text(log, "unknown") != NULL)
        command_print("  log held    unknown: %s", json_get_text(log, "unknown"));
    else if (json_get_text(log, "holder") == NULL)
        puts("  log held    none");
    else
        command_print("  log held    %s, by %s",
                      text_of_bytes((uint64_t)json_get_number(log, "held_bytes"), size),
                      json_get_text(log, "holder"));
}

static void print_field(const char *label, const char *text)
{
    char lower[16];
    snprintf(lower, sizeof(lower), "%s", label);
    command_print("  %-11s %s", text_lower(lower), text);
}

static void print_report(const json_t *report)
{
    const json_t *counts = json_object_get(report, "counts");
    const json_t *load = json_object_get(report, "load");
    const json_t *error = json_object_get(report, "error");
    TrailPosition trail = trail_position_get(report, "trail");
    char size[TEXT_QUANTITY_SIZE];

    printf("%s (%s): %s", json_get_text(report, "name"), json_get_text(report, "type"),
           json_get_text(report, "state"));
    if (json_get_number(report, "pid") != 0)
        printf(", process %" PRId64 ", lag %.1f s", json_get_number(report, "pid"),
               (double)json_get_number(report, "lag_ms") / 1000);
    printf("\n  source      position %s, last commit %s\n",
           or_dash(json_get_text(report, "source_position")),
           or_dash(json_get_text(report, "commit_time")));
    printf("  trail       file %" PRIu64 ", offset %" PRIu64, trail.sequence, trail.offset);
    if (json_object_get(report, "trail_backlog_bytes") != NULL)
        printf(", %s to %s",
               text_of_bytes((uint64_t)json_get_number(report, "trail_backlog_bytes"), size),
               text_equal(json_get_text(report, "type"), "replicat") ? "apply" : "send");
    printf("\n  counts      %" PRId64 " transactions, %" PRId64 " inserts, %" PRId64
           " updates, %" PRId64 " deletes, %" PRId64 " truncates, %" PRId64 " rows loaded\n",
           json_get_number(counts, "transactions"), json_get_number(counts, "inserts"),
           json_get_number(counts, "updates"), json_get_number(counts, "deletes"),
           json_get_number(counts, "truncates"), json_get_number(counts, "loaded_rows"));
    if (load != NULL)
        printf("  load        %" PRId64 " of about %" PRId64 " rows, %" PRId64 " of %" PRId64
               " tables\n",
               json_get_number(load, "rows"), json_get_number(load, "expected_rows"),
               json_get_number(load, "finished_tables"), json_get_number(load, "tables"));
    if (json_object_get(report, "source_log") != NULL)
        print_source_log(json_object_get(report, "source_log"));
    positions_print(report, true, print_field);
    if (error != NULL) {
        command_print("  error       %s %s", or_dash(json_get_text(error, "code")),
                      or_dash(json_get_text(error, "message")));
        command_print("  hint        %s", or_dash(json_get_text(error, "hint")));
    }
}

static bool look(const char *directory, json_t *reports, Error *error)
{
    GroupList groups;
    bool ok = group_list_open(&groups, directory, error) &&
              (groups.count > 0 || fail(error, NO_DEPLOYMENT, directory));
    for (size_t i = 0; ok && i < groups.count; i++)
        json_array_append_new(reports, report_on(&groups.items[i]));
    group_list_close(&groups);
    return ok;
}

/* A terminal shows one look at a time; elsewhere they follow each other. */
static void print_heading(void)
{
    char time[CLOCK_TEXT_SIZE];
    printf("%s--- %s\n", isatty(STDOUT_FILENO) ? "\033[H\033[J" : "",
           clock_format(clock_wall_us(), time));
}

static void print_look(const json_t *all, const Options *options)
{
    bool watches = options->values[OPTION_WATCH] != NULL;
    const json_t *reports = json_object_get(all, "groups");
    if (options->values[OPTION_JSON] != NULL) {
        json_dumpf(all, stdout, watches ? JSON_COMPACT : JSON_INDENT(2));
        puts("");
        return;
    }
    if (watches)
        print_heading();
    for (size_t i = 0; i < json_array_size(reports); i++)
        print_report(json_array_get(reports, i));
}

int command_status(const Options *options)
{
    bool watches = options->values[OPTION_WATCH] != NULL;
    bool ok = true;
    Error error;
    do {
        json_t *all = json_object();
        ok = look(options->directory, json_put_array(all, "groups"), &error);
        if (ok && !(watches && stop_requested()))
            print_look(all, options);
        json_decref(all);
    } while (ok && watches && fflush(stdout) == 0 && stop_sleep_ms(WATCH_INTERVAL_MS, &error));
    return command_conclude(ok, &error);
}
