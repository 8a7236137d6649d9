/* What an application needs beside the tables, in a source or a target. */
#pragma once

#include "drivers/postgres/connection.h"
#include "drivers/source.h"

bool pg_list_objects(Pg *pg, Inventory *inventory, Error *error);

bool pg_take_inventory(Source *source, const TableDefList *tables, Inventory *inventory,
                       Error *error);
bool pg_find_writer(Source *source, const TableDefList *tables, Buffer *writer, Error *error);
