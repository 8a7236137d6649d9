#include "console/versions.h"

#include "admin/schema_changes.h"
#include "base/text.h"
#include "console/timeline.h"
#include "extract/history.h"

enum {
    MOST_VERSIONS = 1000,
};

static void put_columns(json_t *columns, const TableDef *def)
{
    for (size_t i = 0; i < def->column_count; i++) {
        json_t *column = json_push_object(columns);
        json_put_text(column, "name", def->columns[i].name);
        json_put_text(column, "type", def->columns[i].type.name);
        json_put_flag(column, "not_null", def->columns[i].not_null);
        json_put_flag(column, "key", table_def_in_key(def, i));
    }
}

static void put_version(json_t *json, const HistoryEntry *entry, const TableDef *older)
{
    bool is_dropped = entry->event == HISTORY_DROPPED;
    json_put_text(json, "table", entry->def->label);
    json_put_text(json, "time", entry->time);
    json_put_text(json, "position", is_dropped ? NULL : entry->def->version);
    json_put_text(json, "event", is_dropped ? "dropped" : older != NULL ? "changed" : "captured");
    json_put_flag(json, "loaded", entry->event == HISTORY_LOADED);
    json_object_set_new(json, "changes",
                        older != NULL && !is_dropped ? schema_changes(older, entry->def)
                                                     : json_array());
    put_columns(json_put_array(json, "columns"), entry->def);
}

static void add_versions(json_t *versions, const Group *extract, const History *history,
                         const char *table)
{
    Map wanted = {0};
    Map latest = {0};
    for (size_t i = 0; i < history->count; i++) {
        TableDef *def = history->entries[i].def;
        if (text_equal(def->label, table))
            map_put_id(&wanted, (uint64_t)def->id, def);
    }
    for (size_t i = 0; i < history->count; i++) {
        TableDef *def = history->entries[i].def;
        const TableDef *older = map_get_id(&latest, (uint64_t)def->id);
        map_put_id(&latest, (uint64_t)def->id, def);
        if (table != NULL ? map_get_id(&wanted, (uint64_t)def->id) == NULL
                          : history->count - i > MOST_VERSIONS)
            continue;
        json_t *json = json_push_object(versions);
        json_put_text(json, "group", extract->name);
        put_version(json, &history->entries[i], older);
    }
    map_free(&latest);
    map_free(&wanted);
}

bool versions_describe(const char *directory, const char *table, json_t *answer, Error *error)
{
    GroupList groups;
    json_t *versions = json_array();
    bool ok = group_list_open(&groups, directory, error);
    for (size_t i = 0; ok && i < groups.count; i++) {
        History history = {0};
        ok = history_read(&groups.items[i], &history, error);
        add_versions(versions, &groups.items[i], &history, table);
        history_free(&history);
    }
    json_object_set_new(answer, "versions", timeline_newest(versions, MOST_VERSIONS));
    group_list_close(&groups);
    return ok;
}
