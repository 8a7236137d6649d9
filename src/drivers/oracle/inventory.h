/* What an application needs beside the tables, in a source or a target. */
#pragma once

#include "drivers/oracle/connection.h"
#include "drivers/source.h"

/* `views` is "DBA" or "ALL". */
bool ora_list_objects(Ora *ora, const char *views, Inventory *inventory, Error *error);

bool ora_take_inventory(Source *source, const TableDefList *tables, Inventory *inventory,
                        Error *error);
