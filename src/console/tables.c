#include "console/tables.h"

#include "deployment/loads.h"
#include "deployment/stats.h"

bool tables_describe(const char *directory, json_t *answer, Error *error)
{
    GroupList groups;
    json_t *all = json_put_array(answer, "groups");
    bool ok = group_list_open(&groups, directory, error);
    for (size_t i = 0; ok && i < groups.count; i++) {
        const Group *group = &groups.items[i];
        json_t *json = json_push_object(all);
        json_t *stats = stats_read(group);
        json_put_text(json, "name", group->name);
        json_put_text(json, "type", group_kind_name(group->kind));
        json_put_text(json, "since", json_get_text(stats, "since"));
        json_array_extend(json_put_array(json, "tables"), json_object_get(stats, "tables"));
        json_object_set_new(json, "loads", loads_read(group));
        json_decref(stats);
    }
    group_list_close(&groups);
    return ok;
}
