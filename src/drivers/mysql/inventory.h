/* What an application needs beside the tables, in a source or a target. */
#pragma once

#include "drivers/mysql/connection.h"
#include "drivers/source.h"

bool my_list_objects(My *my, Inventory *inventory, Error *error);

bool my_take_inventory(Source *source, const TableDefList *tables, Inventory *inventory,
                       Error *error);
bool my_find_writer(Source *source, const TableDefList *tables, Buffer *writer, Error *error);
