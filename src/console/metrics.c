#include "console/metrics.h"

#include "base/memory.h"
#include "base/text.h"
#include "deployment/stats.h"

typedef struct {
    const char *name;
    const char *help;
    const char *parent; /* the member that holds `member`, or NULL */
    const char *member;
} Metric;

static const Metric group_metrics[] = {
    {"lag_seconds", "How far the group is behind the source, by its heartbeats.", NULL,
     "behind_ms"},
    {"heartbeat_age_seconds", "The age of the last heartbeat that passed it.", "heartbeat",
     "age_ms"},
    {"backlog_bytes", "The trail that it has yet to apply or send.", NULL, "trail_backlog_bytes"},
    {"transactions_total", "Transactions since its start.", "counts", "transactions"},
    {"inserts_total", "Inserted rows since its start.", "counts", "inserts"},
    {"updates_total", "Updated rows since its start.", "counts", "updates"},
    {"deletes_total", "Deleted rows since its start.", "counts", "deletes"},
    {"truncates_total", "Truncates since its start.", "counts", "truncates"},
    {"loaded_rows_total", "Rows of loads since its start.", "counts", "loaded_rows"},
    {"load_rows", "Rows that the running load has read.", "load", "rows"},
    {"load_expected_rows", "Rows that it is expected to read.", "load", "expected_rows"},
    {"load_tables", "Tables of an extract that is loading.", "load", "tables"},
    {"load_finished_tables", "Those of them that are done.", "load", "finished_tables"},
    {"source_log_held_bytes", "The log that the source keeps for it.", "source_log", "held_bytes"},
    {"source_log_free_bytes", "How much more the source would keep.", "source_log", "free_bytes"},
};

static const Metric trail_metrics[] = {
    {"trail_bytes", "The size of the trail's files.", NULL, "bytes"},
    {"trail_free_bytes", "What is free on the trail's disk.", NULL, "free_bytes"},
};

typedef struct {
    Buffer *out;
    const char *name; /* of the family that is being written */
} Writer;

typedef struct {
    const char *name;
    const char *value;
} Label;

/* As Prometheus's naming has it, counters and no others end in _total. */
static void begin_family(Writer *writer, const char *name, const char *help)
{
    writer->name = name;
    buffer_format(writer->out, "# HELP tailrace_%s %s\n# TYPE tailrace_%s %s\n", name, help, name,
                  text_equal(strrchr(name, '_'), "_total") ? "counter" : "gauge");
}

static void add_label(Buffer *out, char before, Label label)
{
    buffer_format(out, "%c%s=\"", before, label.name);
    for (const char *at = label.value != NULL ? label.value : ""; *at != '\0'; at++) {
        if (strchr("\\\"\n", *at) != NULL)
            buffer_add_char(out, '\\');
        buffer_add(out, *at == '\n' ? "n" : at, 1);
    }
    buffer_add_char(out, '"');
}

/* The labels end with an empty one. Of a family in seconds, the value is in milliseconds. */
static void add_sample(Writer *writer, const Label *labels, int64_t value)
{
    buffer_format(writer->out, "tailrace_%s", writer->name);
    for (const Label *label = labels; label->name != NULL; label++)
        add_label(writer->out, label == labels ? '{' : ',', *label);
    buffer_add_text(writer->out, labels->name != NULL ? "} " : " ");
    if (text_equal(strrchr(writer->name, '_'), "_seconds"))
        buffer_format(writer->out, "%.3f\n", (double)value / 1000);
    else
        buffer_format(writer->out, "%" PRId64 "\n", value);
}

static void add_group_sample(Writer *writer, const json_t *group, Label further, int64_t value)
{
    add_sample(writer,
               (Label[]){{"group", json_get_text(group, "name")},
                         {"type", json_get_text(group, "type")},
                         further,
                         {0}},
               value);
}

static void write_numbers(Writer *writer, const Metric *metric, const json_t *items)
{
    begin_family(writer, metric->name, metric->help);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const json_t *holder =
            metric->parent != NULL ? json_object_get(item, metric->parent) : item;
        const char *trail = json_get_text(item, "path");
        int64_t value = json_get_number(holder, metric->member);
        if (json_object_get(holder, metric->member) == NULL)
            continue;
        if (trail != NULL)
            add_sample(writer, (Label[]){{"trail", trail}, {0}}, value);
        else
            add_group_sample(writer, item, (Label){0}, value);
    }
}

static void write_states(Writer *writer, const json_t *groups)
{
    size_t i = 0;
    const json_t *group = NULL;
    begin_family(writer, "group_healthy", "1 if the health check passes for the group.");
    json_array_foreach(groups, i, group)
        add_group_sample(writer, group, (Label){0}, json_object_get(group, "problem") == NULL);
    begin_family(writer, "group_activity", "1, with what the group is doing.");
    json_array_foreach(groups, i, group)
        add_group_sample(writer, group, (Label){"activity", json_get_text(group, "activity")}, 1);
    begin_family(writer, "group_error", "1, with the code of the error that the group has.");
    for (i = 0; (group = json_array_get(groups, i)) != NULL; i++) {
        const char *code = json_get_text(json_object_get(group, "error"), "code");
        if (code != NULL)
            add_group_sample(writer, group, (Label){"code", code}, 1);
    }
}

static void write_discards(Writer *writer, const json_t *groups)
{
    begin_family(writer, "discards_total", "Changes written to the discard file since its start.");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *tables = json_object_get(json_array_get(groups, i), "tables");
        int64_t sum = 0;
        for (size_t j = 0; j < json_array_size(tables); j++)
            sum += json_get_number(json_array_get(tables, j), "discards");
        add_group_sample(writer, json_array_get(groups, i), (Label){0}, sum);
    }
}

static void write_tables(Writer *writer, const json_t *group)
{
    const json_t *tables = json_object_get(group, "tables");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        for (size_t j = 0; j < TALLY_COUNT; j++)
            add_sample(writer,
                       (Label[]){{"group", json_get_text(group, "name")},
                                 {"table", json_get_text(table, "source")},
                                 {"target", json_get_text(table, "target")},
                                 {"kind", tally_names[j]},
                                 {0}},
                       json_get_number(table, tally_names[j]));
    }
}

void metrics_write(const json_t *pipeline, const json_t *tables, bool by_table, Buffer *out)
{
    Writer writer = {out};
    const json_t *groups = json_object_get(pipeline, "groups");
    const json_t *counted = json_object_get(tables, "groups");
    begin_family(&writer, "build_info", "1, with the program's version.");
    add_sample(&writer, (Label[]){{"version", TAILRACE_VERSION}, {0}}, 1);
    begin_family(&writer, "healthy", "1 if the health check passes.");
    add_sample(&writer, &(Label){0}, json_get_flag(pipeline, "healthy"));
    write_states(&writer, groups);
    for (size_t i = 0; i < COUNT_OF(group_metrics); i++)
        write_numbers(&writer, &group_metrics[i], groups);
    for (size_t i = 0; i < COUNT_OF(trail_metrics); i++)
        write_numbers(&writer, &trail_metrics[i], json_object_get(pipeline, "trails"));
    write_discards(&writer, counted);
    if (!by_table)
        return;
    begin_family(&writer, "table_changes_total", "A table's counts since the group's start.");
    for (size_t i = 0; i < json_array_size(counted); i++)
        write_tables(&writer, json_array_get(counted, i));
}
