/* STATS. */
#include "admin/counts.h"

#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/paths.h"
#include "admin/terminal.h"
#include "admin/timestamp.h"
#include "base/memory.h"
#include "deployment/status.h"

static bool take_rate(Request *request)
{
    static const struct {
        const char *keyword;
        const char *unit;
        unsigned seconds;
    } units[] = {{"HR", "an hour", 3600}, {"MIN", "a minute", 60}, {"SEC", "a second", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (phrase_accept(&request->phrase, units[i].keyword)) {
            request->display.rate_unit = units[i].unit;
            request->display.rate_seconds = units[i].seconds;
            return true;
        }
    }
    return phrase_expected(&request->phrase, NULL);
}

static bool take_option(Request *request)
{
    static const ForeignOption foreign[] = {
        {"LATEST DAILY HOURLY RESET", .notice = "counts are always since the group's start"},
        {"REPORTDETAIL NOREPORTDETAIL REPORTFETCH NOREPORTFETCH REPORTCDR REPORTCHARCONV",
         .notice = "all counts that are kept are shown"},
        {0},
    };
    Phrase *phrase = &request->phrase;
    if (phrase_accept(phrase, "TOTAL"))
        return true;
    if (phrase_accept(phrase, "REPORTRATE"))
        return take_rate(request);
    if (phrase_accept(phrase, "TOTALSONLY"))
        request->display.only_totals = true;
    else if (!phrase_accept(phrase, "TABLE"))
        return request_take_foreign(request, foreign);
    request->text = "*.*";
    if (request->display.only_totals && phrase_at_end(phrase))
        return true;
    if (!phrase_take_table(phrase, 1, &request->tables))
        return false;
    request->text = table_pattern_spell(request->tables, &request->arena);
    return true;
}

bool counts_parse(Request *request)
{
    bool ok = request_take_groups(request);
    while (ok && !phrase_at_end(&request->phrase))
        ok = take_option(request);
    return ok;
}

/* Either name may itself have a dot in it. */
static bool label_matches(TablePattern pattern, const char *label, Arena *arena)
{
    if (label == NULL)
        return false;
    for (const char *dot = strchr(label, '.'); dot != NULL; dot = strchr(dot + 1, '.')) {
        TableName name = {.schema = arena_slice(arena, label, (size_t)(dot - label)),
                          .name = dot + 1};
        if (table_pattern_matches(pattern, name))
            return true;
    }
    return pattern.schema.text == NULL && name_pattern_matches(pattern.table, label);
}

static json_t *sum_tables(const json_t *tables, const char *label)
{
    json_t *sum = json_object();
    json_put_text(sum, "source", label);
    json_put_text(sum, "target", "all targets");
    for (size_t tally = 0; tally < TALLY_COUNT; tally++) {
        int64_t total = 0;
        for (size_t i = 0; i < json_array_size(tables); i++)
            total += json_get_number(json_array_get(tables, i), tally_names[tally]);
        json_put_number(sum, tally_names[tally], total);
    }
    return sum;
}

static void print_rate(const Group *group, const Display *display, const json_t *stats,
                       const json_t *sum)
{
    json_t *status = status_read(group);
    int64_t since_us = 0;
    int64_t until_us = 0;
    int64_t changes = 0;
    for (size_t tally = 0; tally < CHANGE_KIND_COUNT; tally++)
        changes += json_get_number(sum, tally_names[tally]);
    if (timestamp_parse(json_get_text(stats, "since"), &since_us) &&
        timestamp_parse(json_get_text(status, "updated"), &until_us) && until_us > since_us)
        terminal_print("Rate: %.2f changes %s",
                       (double)changes * 1e6 * display->rate_seconds /
                           (double)(until_us - since_us),
                       display->rate_unit);
    json_decref(status);
}

void counts_print(Group *group, const Request *request)
{
    if (group->kind == GROUP_PATH) {
        paths_print_counts(group);
        return;
    }
    json_t *stats = stats_read(group);
    json_t *tables = json_object_get(stats, "tables");
    bool of_replicat = group->kind == GROUP_REPLICAT;
    for (size_t i = json_array_size(tables); i-- > 0;) {
        const json_t *table = json_array_get(tables, i);
        const char *target = of_replicat ? json_get_text(table, "target") : NULL;
        if (!label_matches(request->tables, json_get_text(table, "source"), &group->arena) &&
            !label_matches(request->tables, target, &group->arena))
            json_array_remove(tables, i);
    }
    if (json_array_size(tables) == 0) {
        terminal_print("%s has counted no changes%s.", groups_title(group),
                       request->tables.table.text != NULL ? " of these tables" : "");
        json_decref(stats);
        return;
    }

    json_t *sum = sum_tables(tables, request->text);
    if (request->display.only_totals) {
        json_array_clear(tables);
        json_array_append(tables, sum);
    }
    Buffer text = {0};
    stats_describe(stats, group->kind, &text);
    terminal_print("%s:", groups_title(group));
    terminal_print_text(buffer_text(&text));
    if (request->display.rate_unit != NULL)
        print_rate(group, &request->display, stats, sum);
    buffer_free(&text);
    json_decref(sum);
    json_decref(stats);
}

bool counts_show(Session *session, const Request *request, Error *error)
{
    GroupList groups;
    bool ok = groups_select(session, request->groups, &groups, error) &&
              groups_await_reports(groups.items, groups.count, error);
    for (size_t i = 0; ok && i < groups.count; i++)
        counts_print(&groups.items[i], request);
    group_list_close(&groups);
    return ok;
}
