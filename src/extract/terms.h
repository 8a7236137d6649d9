/* What an extract's parameters ask of its source, and whether the source can give it. */
#pragma once

#include "deployment/group.h"
#include "drivers/source.h"

SourceOptions extract_source_options(const Group *group);
SourcePurpose extract_source_purpose(const Group *group, bool resuming);

/* Where the user wants it to begin, or NULL. */
const char *extract_first_position(const Group *group);

/* Checks that a first start can begin where the parameters say. Changes nothing. */
bool extract_check_first_start(const Group *group, Source *source, Findings *findings,
                               Error *error);

/* Finds the TABLE statements that match none of the tables described. */
void extract_check_selection(const Params *params, const TableDefList *tables, bool resuming,
                             Findings *findings);
