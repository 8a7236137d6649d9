#include "cli/differences.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "deployment/status.h"
#include "drivers/registry.h"

enum {
    USUAL_CONNECTIONS = 4,
};

static const char *const fault_names[ROW_FAULT_COUNT] = {"extra", "different", "missing"};

static void print_item(Listing *listing, json_t *item)
{
    fputs(listing->count++ == 0 ? "{\"differences\": [\n" : ",\n", stdout);
    json_dumpf(item, stdout, 0);
    json_decref(item);
}

static json_t *new_item(const char *kind, const Subject *subject)
{
    json_t *item = json_object();
    json_put_text(item, "kind", kind);
    json_put_text(item, "table", subject->label);
    return item;
}

static void put_value(json_t *object, const char *name, const Column *column, Value value,
                      bool is_whole)
{
    Buffer text = {0};
    size_t size = is_whole || value.size <= LEDGER_SHOWN_BYTES ? value.size : LEDGER_SHOWN_BYTES;
    if (column->type.logical == TYPE_BINARY)
        buffer_add_hex(&text, value.data, size);
    else
        buffer_add(&text, value.data, size);
    buffer_add_text(&text, size < value.size ? "..." : "");
    if (value.state == VALUE_PRESENT && text_is_utf8(buffer_text(&text), text.size))
        json_object_set_new(object, name, json_stringn(text.data, text.size));
    else
        json_put_text(object, name, value.state == VALUE_PRESENT ? buffer_text(&text) : NULL);
    buffer_free(&text);
}

static json_t *row_as_json(const Subject *subject, const TableDef *shape, const Mismatch *mismatch)
{
    const Value *row = mismatch->source != NULL ? mismatch->source : mismatch->target;
    json_t *item = new_item(fault_names[mismatch->fault], subject);
    json_t *key = json_put_object(item, "key");
    json_t *columns = json_put_array(item, "columns");
    json_put_number(item, "copies", (int64_t)mismatch->copies);
    bool has_both = mismatch->source != NULL && mismatch->target != NULL;
    for (size_t i = 0; i < shape->column_count; i++) {
        const Column *column = &shape->columns[i];
        if (shape->key_count > 0 ? table_def_in_key(shape, i) : value_is_known(row[i]))
            put_value(key, column->name, column, row[i], shape->key_count > 0);
        if (!has_both || !mismatch->differs[i])
            continue;
        json_t *both = json_push_object(columns);
        json_put_text(both, "name", column->name);
        put_value(both, "source", column, mismatch->source[i], false);
        put_value(both, "target", column, mismatch->target[i], false);
    }
    return item;
}

static void add_value(Buffer *line, const Column *column, Value value, const char *side)
{
    const char *quote = value.state == VALUE_PRESENT ? "'" : "";
    buffer_add_text(line, quote);
    value_describe(column, value, line);
    buffer_format(line, "%s in the %s", quote, side);
}

static void list_row(void *context, const Subject *subject, const TableDef *shape,
                     const Mismatch *mismatch)
{
    Listing *listing = context;
    progress_erase(&listing->progress);
    if (listing->is_json) {
        print_item(listing, row_as_json(subject, shape, mismatch));
        return;
    }
    Buffer line = {0};
    const char *separator = ": ";
    row_describe(shape, mismatch->source != NULL ? mismatch->source : mismatch->target, &line);
    if (mismatch->copies > 1)
        buffer_format(&line, ", %" PRIu64 " times", mismatch->copies);
    bool has_both = mismatch->source != NULL && mismatch->target != NULL;
    for (size_t i = 0; has_both && i < shape->column_count; i++) {
        if (!mismatch->differs[i])
            continue;
        buffer_format(&line, "%s%s is ", separator, shape->columns[i].name);
        add_value(&line, &shape->columns[i], mismatch->source[i], "source, ");
        add_value(&line, &shape->columns[i], mismatch->target[i], "target");
        separator = "; ";
    }
    command_print("%-9s %s %s", fault_names[mismatch->fault], subject->label, buffer_text(&line));
    buffer_free(&line);
}

static void list_lack(void *context, const Subject *subject, const char *column)
{
    Listing *listing = context;
    progress_erase(&listing->progress);
    if (!listing->is_json) {
        command_print("%-9s %s: the target lacks the %s%s", fault_names[ROW_MISSING],
                      subject->label, column != NULL ? "column " : "table",
                      column != NULL ? column : "");
        return;
    }
    json_t *item = new_item(column != NULL ? "missing_column" : "missing_table", subject);
    if (column != NULL)
        json_put_text(item, "column", column);
    print_item(listing, item);
}

static void show_progress(void *context, const VerifyProgress *progress)
{
    progress_show(&((Listing *)context)->progress,
                  &(Headway){(int64_t)progress->rows, (int64_t)progress->expected_rows,
                             (int64_t)progress->finished_tables, (int64_t)progress->tables, true});
}

bool differences_check_arguments(const char *command, const Options *options, Error *error)
{
    if (options->argument_count == 1)
        return fail(error, USAGE, command, command_find(command)->arguments);
    if (options->argument_count == 0)
        return true;
    const TargetDriver *driver = registry_find_source(options->arguments[0], error) != NULL
                                     ? registry_find_target(options->arguments[1], error)
                                     : NULL;
    return driver != NULL && (driver->stream == NULL || fail(error, TARGET_HAS_NO_TABLES, command));
}

bool differences_listen(Listing *listing, Verifier *verifier, const Options *options, Error *error)
{
    const char *given = options->values[OPTION_CONNECTIONS];
    uint64_t connections = USUAL_CONNECTIONS;
    *listing = (Listing){options->values[OPTION_JSON] != NULL};
    verifier->listener = (VerifyListener){list_row, list_lack, show_progress, listing};
    if (given != NULL && (!text_to_number(given, &connections) || connections == 0 ||
                          connections > PARAMS_MOST_CONNECTIONS))
        return fail(error, OPTION_OUT_OF_RANGE, "--connections", (uint64_t)PARAMS_MOST_CONNECTIONS);
    verifier->connections = connections;
    return true;
}

static void put_counts(json_t *json, const Subject *subject)
{
    json_put_number(json, "rows", (int64_t)subject->rows);
    for (int fault = 0; fault < ROW_FAULT_COUNT; fault++)
        json_put_number(json, fault_names[fault], (int64_t)subject->faults[fault]);
    json_put_number(json, "repaired", (int64_t)subject->repaired);
}

static void conclude_in_json(const Listing *listing, const Verifier *verifier, const Subject *total,
                             json_t *more, const Error *fault)
{
    json_t *json = json_object();
    json_t *tables = json_put_array(json, "tables");
    for (size_t i = 0; fault == NULL && i < verifier->subject_count; i++) {
        const Subject *subject = verifier->subjects[i];
        json_t *table = json_push_object(tables);
        json_put_text(table, "table", subject->label);
        put_counts(table, subject);
        json_put_flag(table, "equal", !subject->is_wrong && subject->not_compared == NULL);
        json_put_text(table, "not_compared", subject->not_compared);
    }
    put_counts(json, total);
    json_put_flag(json, "equal", fault == NULL && !total->is_wrong);
    if (more != NULL)
        json_object_update(json, more);
    if (fault != NULL)
        status_put_error(json_put_object(json, "error"), fault);
    fputs(listing->count == 0 ? "{\"differences\": [],\n" : "\n],\n", stdout);
    json_dumpf(json, stdout, JSON_EMBED);
    puts("}");
    json_decref(json);
}

static void print_counts(const char *name, const Subject *subject)
{
    char repaired[48] = "";
    if (subject->repaired > 0)
        snprintf(repaired, sizeof(repaired), "; %" PRIu64 " repaired", subject->repaired);
    command_print("%s: %" PRIu64 " rows compared, %" PRIu64 " missing, %" PRIu64 " extra, %" PRIu64
                  " different%s",
                  name, subject->rows, subject->faults[ROW_MISSING], subject->faults[ROW_EXTRA],
                  subject->faults[ROW_DIFFERENT], repaired);
}

void differences_conclude(Listing *listing, const Verifier *verifier, json_t *more,
                          const Error *fault)
{
    Subject total = {0};
    size_t left_out = 0;
    progress_erase(&listing->progress);
    for (size_t i = 0; i < verifier->subject_count; i++) {
        const Subject *subject = verifier->subjects[i];
        total.rows += subject->rows;
        total.repaired += subject->repaired;
        total.is_wrong |= subject->is_wrong;
        left_out += subject->not_compared != NULL;
        for (int kind = 0; kind < ROW_FAULT_COUNT; kind++)
            total.faults[kind] += subject->faults[kind];
        if (!listing->is_json && fault == NULL && (subject->is_wrong || subject->repaired > 0))
            print_counts(subject->label, subject);
    }
    if (listing->is_json)
        conclude_in_json(listing, verifier, &total, more, fault);
    if (listing->is_json || fault != NULL)
        return;
    char name[80];
    size_t count = verifier->subject_count - left_out;
    snprintf(name, sizeof(name), "%zu table%s", count, count == 1 ? "" : "s");
    print_counts(name, &total);
    if (total.is_wrong)
        command_print("The target differs from the source.");
    else if (left_out > 0)
        command_print("Those tables equal the source's; %zu could not be compared.", left_out);
    else
        command_print("The target equals the source.");
}
