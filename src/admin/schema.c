/* INFO SCHEMA. */
#include "admin/groups.h"
#include "admin/handlers.h"
#include "admin/schema_changes.h"
#include "admin/terminal.h"
#include "base/map.h"
#include "base/text.h"
#include "extract/history.h"

#define CHANGE "    "

typedef struct {
    TablePattern wanted;
    bool found;
    const char **names; /* of all tables, with as many parts as `wanted` has */
    size_t name_count;
    Arena arena;
} Search;

bool schema_parse_info(Request *request)
{
    return phrase_take_table(&request->phrase, 1, &request->tables);
}

static void print_changes(const TableDef *older, const TableDef *newer)
{
    json_t *changes = schema_changes(older, newer);
    for (size_t i = 0; i < json_array_size(changes); i++)
        terminal_print(CHANGE "%s", json_string_value(json_array_get(changes, i)));
    json_decref(changes);
}

static void print_columns(const HistoryEntry *last)
{
    const TableDef *def = last->def;
    terminal_print("  Columns%s:", last->event == HISTORY_DROPPED ? " when it was dropped" : "");
    for (size_t i = 0; i < def->column_count; i++)
        terminal_print(CHANGE "%-24s %s%s%s", def->columns[i].name, def->columns[i].type.name,
                       def->columns[i].not_null ? " NOT NULL" : "",
                       table_def_in_key(def, i) ? ", key" : "");
}

static void print_table(Group *extract, const History *history, const HistoryEntry *last)
{
    const TableDef *older = NULL;
    size_t number = 0;
    terminal_print("%s, in %s", last->def->label, groups_title(extract));
    for (const HistoryEntry *entry = history->entries; entry <= last; entry++) {
        if (entry->def->id != last->def->id)
            continue;
        if (entry->event == HISTORY_DROPPED) {
            terminal_print("  Dropped, %s", entry->time);
            continue;
        }
        terminal_print("  Version %zu at position %s, %s%s", ++number, entry->def->version,
                       entry->time, entry->event == HISTORY_LOADED ? ", with a load" : "");
        if (older != NULL)
            print_changes(older, entry->def);
        older = entry->def;
    }
    print_columns(last);
}

/* A table is found by any name that it has had. */
static void print_matches(Search *search, Group *extract, const History *history)
{
    Map last_entries = {0};
    Map printed = {0};
    for (size_t i = 0; i < history->count; i++)
        map_put_id(&last_entries, (uint64_t)history->entries[i].def->id, &history->entries[i]);
    for (size_t i = 0; i < history->count; i++) {
        const TableDef *def = history->entries[i].def;
        *ARENA_PUSH(&search->arena, search->names, search->name_count) = arena_text(
            &search->arena, search->wanted.schema.text != NULL ? def->label : def->name.name);
        if (!table_pattern_matches(search->wanted, def->name) ||
            map_get_id(&printed, (uint64_t)def->id) != NULL)
            continue;
        map_put_id(&printed, (uint64_t)def->id, search);
        print_table(extract, history, map_get_id(&last_entries, (uint64_t)def->id));
        search->found = true;
    }
    map_free(&printed);
    map_free(&last_entries);
}

bool schema_show(Session *session, const Request *request, Error *error)
{
    Search search = {request->tables};
    GroupList groups;
    bool ok = group_list_open(&groups, session->directory, error);
    for (size_t i = 0; ok && i < groups.count; i++) {
        History history = {0};
        ok = groups.items[i].kind != GROUP_EXTRACT ||
             history_read(&groups.items[i], &history, error);
        if (ok)
            print_matches(&search, &groups.items[i], &history);
        history_free(&history);
    }
    if (ok && !search.found) {
        const char *name = table_pattern_spell(search.wanted, &search.arena);
        const char *nearest = text_nearest(name, search.names, search.name_count);
        ok = fail(error, TABLE_NOT_CAPTURED, session->directory, name,
                  nearest != NULL ? "; the nearest is " : "", nearest != NULL ? nearest : "");
    }
    arena_free(&search.arena);
    group_list_close(&groups);
    return ok;
}
