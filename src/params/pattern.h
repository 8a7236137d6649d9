/* Names with wildcards. `*` matches any run of characters and `?` any one, also inside quotes. A
 * quoted name matches in its exact case, a bare one in any. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/table_def.h"

typedef struct {
    const char *text;
    bool quoted;
} NamePattern;

typedef struct {
    NamePattern schema;
    NamePattern table;
} TablePattern;

/* Read one name, or schema.table, from the start of `*text`, and move past it. A bare name ends
 * at a dot, a comma or an equals sign. */
bool name_pattern_read(const char **text, Arena *arena, NamePattern *pattern);
bool table_pattern_read(const char **text, Arena *arena, TablePattern *pattern);

/* Write a pattern as a parameter file spells it. */
void name_pattern_write(NamePattern pattern, Buffer *out);
void table_pattern_write(TablePattern pattern, Buffer *out);

bool name_pattern_matches(NamePattern pattern, const char *name);
bool table_pattern_matches(TablePattern pattern, TableName name);

/* The name that a target pattern gives: `*` stands for `source`, and bare text is lower-cased. */
const char *name_pattern_expand(NamePattern pattern, const char *source, Arena *arena);
