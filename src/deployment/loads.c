#include "deployment/loads.h"

enum {
    LOADS_FORMAT = 1,
    LARGEST_LOADS = 64 * 1024 * 1024,
};

void loads_write(const Group *extract, json_t *tables)
{
    json_t *json = json_object();
    json_put_number(json, "format", LOADS_FORMAT);
    json_object_set_new(json, "tables", tables);
    json_write_report(extract->loads_path, json);
}

json_t *loads_read(const Group *extract)
{
    json_t *json = json_read_report(extract->loads_path, LARGEST_LOADS, LOADS_FORMAT);
    json_t *tables = json_incref(json_object_get(json, "tables"));
    json_decref(json);
    return tables != NULL ? tables : json_array();
}
